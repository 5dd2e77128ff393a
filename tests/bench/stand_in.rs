//! A stand-in for DynamoDB, SQS and Parameter Store over TLS, with fixed answers after a fixed delay.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use anyhow::{Context, Result};
use axum::Router;
use axum::http::HeaderMap;
use hookbook_local::{Task, loopback};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::json;
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::CryptoProvider;
use tokio_rustls::rustls::pki_types::PrivateKeyDer;
use tokio_rustls::{TlsAcceptor, server::TlsStream};

use crate::events::SECRET;

pub(crate) struct StandIn {
    pub(crate) url: String,
    /// The certificate to trust, as PEM.
    pub(crate) authority: String,
    pub(crate) calls: Arc<AtomicUsize>,
    _server: Task,
}

impl StandIn {
    pub(crate) async fn start(delay: Duration) -> Result<Self> {
        // Installs the TLS provider.
        hookbook_providers::http_client()?;
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority
            .distinguished_name
            .push(DnType::CommonName, "benchmark authority");
        let (authority, key) = (
            CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?,
            KeyPair::generate()?,
        );
        let certificate =
            CertificateParams::new(["127.0.0.1".into()])?.signed_by(&key, &authority)?;
        let provider = CryptoProvider::get_default()
            .context("no TLS provider")?
            .clone();
        let tls = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(
                vec![certificate.into()],
                PrivateKeyDer::Pkcs8(key.serialize_der().into()),
            )?;

        let calls = Arc::<AtomicUsize>::default();
        let counted = calls.clone();
        let answer = move |headers: HeaderMap, body: String| async move {
            counted.fetch_add(1, SeqCst);
            if !delay.is_zero() {
                // tokio's own timer is good only to a millisecond.
                let _ = tokio::task::spawn_blocking(move || std::thread::sleep(delay)).await;
            }
            let answer = match headers
                .get("x-amz-target")
                .and_then(|target| target.to_str().ok()?.split('.').nth(1))
            {
                Some("SendMessage") => json!({"MessageId": "1"}),
                Some("GetParameter") => {
                    json!({"Parameter": {"Name": "/peer/secret", "Value": SECRET}})
                }
                Some("GetParametersByPath") if body.contains("signing") => {
                    json!({"Parameters": [{"Name": "/bench/signing/stripe/1", "Value": SECRET}]})
                }
                _ => json!({}),
            };
            (
                [("content-type", "application/x-amz-json-1.0")],
                answer.to_string(),
            )
        };
        let (listener, port) = loopback().await?;
        let server = Task::spawn(
            axum::serve(
                Tls(listener, Arc::new(tls).into()),
                Router::new().fallback(answer),
            )
            .into_future(),
        );
        Ok(Self {
            url: format!("https://127.0.0.1:{port}"),
            authority: authority.pem(),
            calls,
            _server: server,
        })
    }
}

struct Tls(TcpListener, TlsAcceptor);

impl axum::serve::Listener for Tls {
    type Io = TlsStream<TcpStream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        loop {
            if let Ok((stream, address)) = self.0.accept().await
                && stream.set_nodelay(true).is_ok()
                && let Ok(stream) = self.1.accept(stream).await
            {
                return (stream, address);
            }
        }
    }

    fn local_addr(&self) -> std::io::Result<SocketAddr> {
        self.0.local_addr()
    }
}
