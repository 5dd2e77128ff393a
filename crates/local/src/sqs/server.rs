//! Serves the SQS emulator over HTTP.

use std::sync::Arc;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Response;
use axum::routing::post;
use rustack_sqs_core::config::SqsConfig;
use rustack_sqs_core::handler::RustackSqsHandler;
use rustack_sqs_core::provider::RustackSqs;
use rustack_sqs_http::dispatch::SqsHandler;
use rustack_sqs_http::response::error_to_response;
use rustack_sqs_http::router::resolve_operation;
use serde_json::{Map, Value};

/// Makes an emulator that has no queues yet. The `port` goes into their URLs.
pub(super) fn routes(port: u16) -> Router {
    let queues = RustackSqs::new(SqsConfig {
        host: "127.0.0.1".into(),
        port,
        ..SqsConfig::default()
    });
    let emulator = RustackSqsHandler::new(Arc::new(queues));
    Router::new()
        .fallback(post(answer))
        .with_state(Arc::new(emulator))
}

async fn answer(
    State(emulator): State<Arc<RustackSqsHandler>>,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let result = match resolve_operation(&headers) {
        Ok(operation) => {
            emulator
                .handle_operation(operation, without_group(body))
                .await
        }
        Err(error) => Err(error),
    };
    let response = result.unwrap_or_else(|error| error_to_response(&error, "local"));
    response.map(Body::new)
}

/// Takes `MessageGroupId` out of a request. It asks a standard queue for fair queuing, which the
/// emulator lacks and would refuse.
fn without_group(body: Bytes) -> Bytes {
    let mut request: Map<String, Value> = serde_json::from_slice(&body).unwrap_or_default();
    match request.remove("MessageGroupId") {
        Some(_) => Value::from(request).to_string().into(),
        None => body,
    }
}
