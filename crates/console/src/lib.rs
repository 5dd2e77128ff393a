//! The web console: pages that are drawn on the server, from the engine and the report file.
//!
//! It listens on loopback only, and every path starts with a random token. Unlike a cookie, a
//! browser never adds that to another site's request, and never shows it to another server on this
//! machine.
//!
//! Each request is a `Visit`, which `routes` hands to one of the `pages` or `actions`. Everything
//! works without the one script, which only keeps a waiting page up to date.
//!
//! This crate never reads or writes the table itself, and never calls a command or a function.

mod actions;
mod background;
mod guard;
pub mod lab;
mod links;
mod pages;
mod params;
mod period;
mod reports;
mod routes;
pub mod text;
mod trouble;
mod view;
mod visit;

use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;

use anyhow::{Context, Result};
use axum::Router;
use axum::middleware::from_fn_with_state;
use hookbook_engine::{Engine, Workers};
use hookbook_reports::ReportFile;
use hookbook_verify::Secret;
use tokio::net::TcpListener;

use lab::Lab;
use visit::Shared;

const TOKEN_BYTES: usize = 16;

/// What the console shows, and acts on.
pub struct Site {
    /// Answers for the deployment.
    pub engine: Engine,
    /// Names the deployment on each page.
    pub deployment: String,
    /// Answers the questions of support and finance.
    pub report_file: ReportFile,
    /// Names the person who has started the console. Their voids and grants are kept under that name.
    pub operator: String,
    /// Whether the deployment's worker and courier are running.
    pub workers: Workers,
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
        let token = hex::encode(&hookbook_verify::entropy()?[..TOKEN_BYTES]);
        let url = format!("http://{}/{token}/", listener.local_addr()?);
        let guard = from_fn_with_state(Secret::new(&token)?, guard::guard);
        let router = Router::new()
            .fallback(routes::answer)
            .layer(guard)
            .with_state(Arc::new(Shared::new(site)));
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
