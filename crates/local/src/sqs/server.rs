//! Serves the SQS emulator over HTTP.

use std::pin::Pin;
use std::sync::Arc;

use axum::body::Bytes;
use axum::http::Response;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use rustack_sqs_core::config::SqsConfig;
use rustack_sqs_core::handler::RustackSqsHandler;
use rustack_sqs_core::provider::RustackSqs;
use rustack_sqs_http::body::SqsResponseBody;
use rustack_sqs_http::dispatch::SqsHandler;
use rustack_sqs_http::service::{SqsHttpConfig, SqsHttpService};
use rustack_sqs_model::error::SqsError;
use rustack_sqs_model::operations::SqsOperation;
use serde_json::{Map, Value};
use tokio::net::TcpListener;

use crate::{Task, send_without_delay};

/// Answers on `listener` until the task is dropped. Its `port` goes into the queues' URLs.
pub(super) fn spawn(listener: TcpListener, port: u16) -> Task {
    let queues = RustackSqs::new(SqsConfig {
        host: "127.0.0.1".into(),
        port,
        ..SqsConfig::default()
    });
    let handler = WithoutGroups(RustackSqsHandler::new(Arc::new(queues)));
    let service = SqsHttpService::new(Arc::new(handler), SqsHttpConfig::default());
    Task::spawn(async move {
        loop {
            let Ok((mut stream, _)) = listener.accept().await else {
                continue;
            };
            send_without_delay(&mut stream);
            let service = service.clone();
            tokio::spawn(async move {
                let http = auto::Builder::new(TokioExecutor::new());
                http.serve_connection(TokioIo::new(stream), service).await
            });
        }
    })
}

/// Takes `MessageGroupId` out of requests. It asks a standard queue for fair queuing, which the
/// emulator lacks and would refuse.
struct WithoutGroups(RustackSqsHandler);

impl SqsHandler for WithoutGroups {
    fn handle_operation(
        &self,
        operation: SqsOperation,
        body: Bytes,
    ) -> Pin<Box<dyn Future<Output = Result<Response<SqsResponseBody>, SqsError>> + Send>> {
        self.0.handle_operation(operation, without_group(body))
    }
}

fn without_group(body: Bytes) -> Bytes {
    let mut request: Map<String, Value> = serde_json::from_slice(&body).unwrap_or_default();
    match request.remove("MessageGroupId") {
        Some(_) => Value::from(request).to_string().into(),
        None => body,
    }
}
