//! The read API, for the app's backend.

mod guard;
mod openapi;
mod path;
mod query_string;
mod routes;

use std::sync::LazyLock;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::response::IntoResponse;
use hookbook_engine::{Engine, log_trouble};
use http::header::CACHE_CONTROL;
use http::{HeaderValue, Request, Response, StatusCode};
use tower::ServiceExt;

pub use openapi::openapi;

use crate::problem::Problem;

/// The parameters that the API's role may read.
pub const FOLDERS: &[&str] = &["api", "config"];
/// The one route that needs no key.
const HEALTH_PATH: &str = "/healthz";

static ROUTER: LazyLock<Router> = LazyLock::new(|| routes::all().into());

/// Tells whether API Gateway sends requests for this path to the read API.
pub fn serves(path: &str) -> bool {
    path == HEALTH_PATH || path.starts_with("/api/")
}

/// Answers one request.
pub async fn respond<B>(engine: &Engine, request: &Request<B>) -> Response<String> {
    let (mut head, body) = route(engine, request).await.into_response().into_parts();
    head.headers
        .insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    let body = to_bytes(body, usize::MAX)
        .await
        .expect("every body is in memory already");
    Response::from_parts(head, String::from_utf8_lossy(&body).into_owned())
}

async fn route<B>(engine: &Engine, request: &Request<B>) -> Result<Response<Body>, Problem> {
    guard::check(engine, request).await?;

    let path = path::for_router(request)?;
    let query = request.uri().query().unwrap_or_default();
    let routed = Request::get(format!("{path}?{query}"))
        .extension(engine.clone())
        .body(Body::empty())
        .map_err(Problem::invalid)?;
    let Ok(response) = ROUTER.clone().oneshot(routed).await;
    Ok(response)
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response<Body> {
        if self.status == StatusCode::SERVICE_UNAVAILABLE {
            log_trouble("reading the books", self.for_log());
        }
        self.response().map(Body::from)
    }
}
