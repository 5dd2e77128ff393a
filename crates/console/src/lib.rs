//! The web console: pages that are drawn on the server from the engine's answers, with no script.
//!
//! It listens on loopback only, and every path starts with a random token. Unlike a cookie, a
//! browser never adds that to another site's request, and never shows it to another server on this
//! machine.
//!
//! This crate never reads or writes the table itself, and never calls a command or a function.

mod chart;
mod guard;
pub mod lab;
mod layout;
mod links;
mod pages;
pub mod text;

use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;

use anyhow::{Context, Result};
use axum::Router;
use axum::middleware::from_fn_with_state;
use hookbook_engine::{Engine, secrets};
use hookbook_verify::Secret;
use tokio::net::TcpListener;

use lab::Lab;

const TOKEN_BYTES: usize = 16;

/// What the console shows.
pub struct Site {
    /// Answers for the deployment.
    pub engine: Engine,
    /// Names the deployment at the foot of each page.
    pub deployment: String,
    /// Plays the moves that are made on the lab's page.
    pub lab: Box<dyn Lab>,
}

/// A console that has its port.
pub struct Console {
    url: String,
    listener: TcpListener,
    router: Router,
}

impl Console {
    /// Takes a port on loopback, and draws a token. Port 0 picks a free one.
    pub async fn bind(site: Site, port: u16) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
            .await
            .with_context(|| format!("cannot listen on port {port}"))?;
        let token = hex::encode(&secrets::entropy()?[..TOKEN_BYTES]);
        let url = format!("http://{}/{token}/", listener.local_addr()?);
        let guard = from_fn_with_state(Secret::new(&token)?, guard::guard);
        let router = pages::routes().layer(guard).with_state(Arc::new(site));
        Ok(Self {
            url,
            listener,
            router,
        })
    }

    /// Returns the link to open, which holds the token.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Serves pages until this is dropped.
    pub async fn run(self) -> io::Result<()> {
        axum::serve(self.listener, self.router).await
    }
}
