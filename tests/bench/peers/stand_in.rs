//! A stand-in for DynamoDB, SQS and Parameter Store, which gives fixed answers after a fixed delay.

use std::io;
use std::net::SocketAddr;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use axum::Router;
use axum::extract::State;
use axum::response::IntoResponse;
use axum::serve::Listener;
use hookbook_local::{Task, loopback};
use http::HeaderMap;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::json;
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::CryptoProvider;
use tokio_rustls::rustls::pki_types::PrivateKeyDer;
use tokio_rustls::server::TlsStream;

use crate::events::SECRET;
use crate::sleep_exactly;

type Authority = CertifiedIssuer<'static, KeyPair>;

/// A running stand-in. It speaks TLS, since a handshake is part of every real cold start.
pub(super) struct StandIn {
    pub(super) url: String,
    /// The certificate to trust, as PEM.
    pub(super) authority: String,
    service: Arc<Service>,
    _server: Task,
}

struct Service {
    delay: Duration,
    answered: Mutex<Vec<Instant>>,
}

impl Service {
    fn answered(&self) -> MutexGuard<'_, Vec<Instant>> {
        self.answered.lock().expect("no holder panics")
    }
}

impl StandIn {
    pub(super) async fn start(delay: Duration) -> Result<Self> {
        let authority = new_authority()?;
        let (tcp, port) = loopback().await?;
        let listener = TlsListener {
            tcp,
            acceptor: acceptor_certified_by(&authority)?,
        };
        let service = Arc::new(Service {
            delay,
            answered: Mutex::default(),
        });
        let routes = Router::new().fallback(answer).with_state(service.clone());
        Ok(Self {
            url: format!("https://127.0.0.1:{port}"),
            authority: authority.pem(),
            service,
            _server: Task::spawn(axum::serve(listener, routes).into_future()),
        })
    }

    /// Returns how many calls were answered within this time.
    pub(super) fn calls(&self, within: Range<Instant>) -> usize {
        let answered = self.service.answered();
        answered.iter().filter(|&at| within.contains(at)).count()
    }
}

async fn answer(
    State(service): State<Arc<Service>>,
    headers: HeaderMap,
    body: String,
) -> impl IntoResponse {
    if !service.delay.is_zero() {
        sleep_exactly(service.delay).await;
    }
    service.answered().push(Instant::now());
    let answer = match operation(&headers) {
        Some("SendMessage") => json!({"MessageId": "1"}),
        Some("GetParameter") => json!({"Parameter": {"Name": "/peer/secret", "Value": SECRET}}),
        Some("GetParametersByPath") if body.contains("signing") => {
            json!({"Parameters": [{"Name": "/bench/signing/stripe/1", "Value": SECRET}]})
        }
        _ => json!({}),
    };
    let headers = [("content-type", "application/x-amz-json-1.0")];
    (headers, answer.to_string())
}

fn operation(headers: &HeaderMap) -> Option<&str> {
    let target = headers.get("x-amz-target")?.to_str().ok()?;
    let (_service, operation) = target.split_once('.')?;
    Some(operation)
}

fn new_authority() -> Result<Authority> {
    let mut parameters = CertificateParams::default();
    parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    parameters
        .distinguished_name
        .push(DnType::CommonName, "benchmark authority");
    Ok(Authority::self_signed(parameters, KeyPair::generate()?)?)
}

fn acceptor_certified_by(authority: &Authority) -> Result<TlsAcceptor> {
    let key = KeyPair::generate()?;
    let certificate = CertificateParams::new(["127.0.0.1".into()])?.signed_by(&key, authority)?;
    let private_key = PrivateKeyDer::Pkcs8(key.serialize_der().into());

    // Making a client installs the TLS provider.
    hookbook_providers::http_client()?;
    let provider = CryptoProvider::get_default().context("no TLS provider")?;
    let config = ServerConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(vec![certificate.into()], private_key)?;
    Ok(Arc::new(config).into())
}

struct TlsListener {
    tcp: TcpListener,
    acceptor: TlsAcceptor,
}

impl Listener for TlsListener {
    type Io = TlsStream<TcpStream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        loop {
            if let Ok((stream, address)) = self.tcp.accept().await
                && stream.set_nodelay(true).is_ok()
                && let Ok(stream) = self.acceptor.accept(stream).await
            {
                return (stream, address);
            }
        }
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.tcp.local_addr()
    }
}
