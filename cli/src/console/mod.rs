//! The web console: pages drawn on the server, with no script.
//!
//! It listens on loopback only, and every path starts with a random token. Unlike a cookie, a browser never adds that
//! to another site's request, and never shows it to another server on this machine.

mod chart;
mod events;
mod lab;
mod layout;
mod notices;
mod overview;
mod reconciliation;
mod subscriptions;

use std::net::Ipv4Addr;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use axum::Router;
use axum::extract::{Request, State};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use clap::Args;
use hookbook_functions::Context;
use hookbook_local::Task;
use hookbook_verify::Secret;
use http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, HOST, REFERRER_POLICY,
    X_CONTENT_TYPE_OPTIONS,
};
use http::{Method, StatusCode};
use tokio::net::TcpListener;

use crate::cli::{Finding, Options};
use crate::deployment::{Deployment, Needs};
use crate::operations::secrets::entropy;
use crate::output;

const POLICY: &str = "default-src 'none'; style-src 'self'; img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

/// Serve the web console on this machine
#[derive(Args)]
#[command(after_help = "Example:\n  hookbook console --stack hookbook")]
pub(crate) struct Console {
    /// The port on 127.0.0.1; 0 picks a free one
    #[arg(long, default_value_t = 0)]
    port: u16,
}

impl Console {
    pub(crate) async fn run(self, options: &Options) -> Result<Finding> {
        let deployment = Deployment::open(options, Needs::Settings).await?;
        let (url, _server) = serve(
            deployment.context.clone(),
            deployment.place.to_string(),
            self.port,
        )
        .await?;
        output::line(format!("Console: {url}"))?;
        tokio::signal::ctrl_c().await?;
        Ok(Finding::Fine)
    }
}

struct Site {
    context: Context,
    /// Which deployment this is, for the header.
    name: String,
    token: Secret,
}

type Shared = State<Arc<Site>>;

/// Returns the link to open.
pub(crate) async fn serve(context: Context, name: String, port: u16) -> Result<(String, Task)> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
        .await
        .with_context(|| format!("cannot listen on port {port}"))?;
    let token = hex::encode(&entropy()?[..16]);
    let url = format!("http://{}/{token}/", listener.local_addr()?);
    let site = Arc::new(Site {
        context,
        name,
        token: Secret::new(&token)?,
    });
    // All pages lie at one depth, so their links are relative and need not know the token.
    let routes = Router::new()
        .route("/{token}/", get(overview::page))
        .route("/{token}/events", get(events::list))
        .route("/{token}/event", get(events::one))
        .route("/{token}/raw", get(events::raw))
        .route("/{token}/retry-event", post(events::retry))
        .route("/{token}/search", get(subscriptions::search))
        .route("/{token}/subscription", get(subscriptions::timeline))
        .route("/{token}/notices", get(notices::list))
        .route("/{token}/retry-notices", post(notices::retry))
        .route("/{token}/reconciliation", get(reconciliation::page))
        .route("/{token}/lab", get(lab::page))
        .route(
            "/{token}/style.css",
            get(([(CONTENT_TYPE, "text/css")], include_str!("style.css"))),
        )
        .layer(from_fn_with_state(site.clone(), guard))
        .with_state(site);
    Ok((
        url,
        Task::spawn(axum::serve(listener, routes).into_future()),
    ))
}

async fn guard(State(site): Shared, request: Request, next: Next) -> Response {
    let headers = request.headers();
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let has_token = site.token.matches(
        request
            .uri()
            .path()
            .split('/')
            .nth(1)
            .unwrap_or_default()
            .as_bytes(),
    );
    // Another site's name can be made to resolve to this machine.
    let is_local = matches!(
        header(HOST.as_str()).and_then(|host| host.split(':').next()),
        Some("127.0.0.1" | "localhost")
    );
    let is_ours = request.method() == Method::GET
        || header("sec-fetch-site").is_none_or(|site| site == "same-origin");
    let response = match has_token && is_local && is_ours {
        true => next.run(request).await,
        false => (
            StatusCode::FORBIDDEN,
            "Open the link that `hookbook console` or `hookbook dev` printed.",
        )
            .into_response(),
    };
    let headers = [
        (CONTENT_SECURITY_POLICY, POLICY),
        (REFERRER_POLICY, "no-referrer"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (CACHE_CONTROL, "no-store"),
    ];
    (headers, response).into_response()
}
