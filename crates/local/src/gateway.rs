//! API Gateway's part: turns HTTP into a request with a whole body and a whole URL.

use axum::body::{Body, Bytes, to_bytes};
use axum::extract::Request;
use axum::http::{Response, StatusCode, header::HOST};
use axum::response::IntoResponse;
use axum::serve::ListenerExt;
use axum::{Json, Router};
use serde_json::json;
use tokio::net::TcpListener;

/// API Gateway's own limit. The door's is lower, and the door answers for it.
const MAX_REQUEST_BYTES: usize = 10 << 20;

pub async fn serve_gateway<H, F>(listener: TcpListener, handler: H) -> std::io::Result<()>
where
    H: Fn(Request<Bytes>) -> F + Clone + Send + Sync + 'static,
    F: Future<Output = Response<String>> + Send + 'static,
{
    let route = move |request: Request| async move {
        let (mut parts, body) = request.into_parts();
        let Ok(body) = to_bytes(body, MAX_REQUEST_BYTES).await else {
            let error =
                json!({"error": {"type": "body_too_large", "message": "Body is too large."}});
            return (StatusCode::PAYLOAD_TOO_LARGE, Json(error)).into_response();
        };
        let header = |name| {
            parts
                .headers
                .get(name)
                .and_then(|value| value.to_str().ok())
        };
        let (protocol, host) = (
            header("x-forwarded-proto").unwrap_or("http"),
            header(HOST.as_str()).unwrap_or("localhost"),
        );
        if let Ok(url) = format!("{protocol}://{host}{}", parts.uri).parse() {
            parts.uri = url;
        }
        // On a task of its own, so that it runs to its end as a Lambda does when the client hangs up.
        match tokio::spawn(handler(Request::from_parts(parts, body))).await {
            Ok(response) => response.map(Body::from),
            Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
        }
    };
    axum::serve(
        listener.tap_io(|stream| drop(stream.set_nodelay(true))),
        Router::new().fallback(route),
    )
    .await
}
