//! Plays API Gateway: turns HTTP into a request with a whole body and a whole URL.

use std::io;

use axum::body::{Body, Bytes, to_bytes};
use axum::extract::Request;
use axum::http::request::Parts;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use serde_json::json;
use tokio::net::TcpListener;

use crate::serve;

/// This is API Gateway's own limit. The receiver has a lower one, which it enforces itself.
const MAX_REQUEST_BYTES: usize = 10 << 20;

/// Hands every request that reaches `listener` to `handler`, whatever its method and path.
///
/// A body of more than 10 MiB is answered with 413, and a panic in the handler with 500.
pub async fn serve_gateway<H, F>(listener: TcpListener, handler: H) -> io::Result<()>
where
    H: Fn(Request<Bytes>) -> F + Clone + Send + Sync + 'static,
    F: Future<Output = Response<String>> + Send + 'static,
{
    let route = move |request: Request| async move {
        let (mut parts, body) = request.into_parts();
        let Ok(body) = to_bytes(body, MAX_REQUEST_BYTES).await else {
            return body_too_large();
        };
        if let Some(url) = whole_url(&parts) {
            parts.uri = url;
        }
        // A Lambda runs to its end even if the client hangs up, and so does a task of its own.
        let invocation = tokio::spawn(handler(Request::from_parts(parts, body)));
        match invocation.await {
            Ok(response) => response.map(Body::from),
            Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
        }
    };
    serve(listener, Router::new().fallback(route)).await
}

/// Returns the URL that the client called, which some senders sign.
fn whole_url(request: &Parts) -> Option<Uri> {
    let header = |name: &str| request.headers.get(name)?.to_str().ok();
    let protocol = header("x-forwarded-proto").unwrap_or("http");
    let host = header("host").unwrap_or("localhost");
    format!("{protocol}://{host}{}", request.uri).parse().ok()
}

fn body_too_large() -> Response {
    let body = json!({"error": {"type": "body_too_large", "message": "Body is too large."}});
    (StatusCode::PAYLOAD_TOO_LARGE, Json(body)).into_response()
}
