//! One module for each page, and the routes to them.

mod event;
mod events;
mod lab;
mod notices;
mod overview;
mod reconciliation;
mod search;
mod subscription;

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::routing::{get, post};
use http::header::CONTENT_TYPE;

use crate::Site;

type Shared = State<Arc<Site>>;

pub(crate) fn routes() -> Router<Arc<Site>> {
    let style = ([(CONTENT_TYPE, "text/css")], include_str!("../style.css"));
    Router::new()
        .route("/{token}/", get(overview::page))
        .route("/{token}/events", get(events::page))
        .route("/{token}/event", get(event::page))
        .route("/{token}/raw", get(event::raw))
        .route("/{token}/retry-event", post(event::retry))
        .route("/{token}/search", get(search::page))
        .route("/{token}/subscription", get(subscription::page))
        .route("/{token}/notices", get(notices::page))
        .route("/{token}/retry-notices", post(notices::retry))
        .route("/{token}/reconciliation", get(reconciliation::page))
        .route("/{token}/lab", get(lab::page))
        .route("/{token}/style.css", get(style))
}
