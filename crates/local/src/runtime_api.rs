//! Hosts a real function's process behind the Lambda Runtime API, for tests and benchmarks.

use std::process::{Child, Command};
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, bail};
use axum::Router;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, Path};
use axum::http::{HeaderMap, StatusCode};
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value, json};
use tokio::sync::{Mutex, mpsc, watch};

use crate::{Task, loopback};

const TIMEOUT: Duration = Duration::from_secs(30);

/// A running function. It is killed when this is dropped.
pub struct Function {
    process: Child,
    events: mpsc::Sender<String>,
    results: mpsc::Receiver<(String, Bytes)>,
    /// Whether the process is waiting for its next event, which is when Lambda would freeze it.
    idle: watch::Receiver<bool>,
    _server: Task,
}

impl Function {
    pub async fn start(command: &mut Command) -> Result<Self> {
        let (events, waiting) = mpsc::channel::<String>(1);
        let (finished, results) = mpsc::channel(1);
        let (set_idle, idle) = watch::channel(false);
        let waiting = Arc::new(Mutex::new(waiting));
        let next = move || async move {
            set_idle.send_replace(true);
            let event = waiting.lock().await.recv().await.unwrap_or_default();
            set_idle.send_replace(false);
            let deadline = (SystemTime::now() + TIMEOUT)
                .duration_since(UNIX_EPOCH)
                .unwrap_or_default()
                .as_millis();
            let headers = [
                ("content-type", "application/json".into()),
                (
                    "lambda-runtime-aws-request-id",
                    "8476a536-e9f4-11e8-9739-2dfe598c3fcd".into(),
                ),
                (
                    "lambda-runtime-invoked-function-arn",
                    "arn:aws:lambda:us-east-1:000000000000:function:local".into(),
                ),
                ("lambda-runtime-deadline-ms", deadline.to_string()),
            ];
            (headers, event)
        };
        let finish = move |Path((_, outcome)): Path<(String, String)>, body: Bytes| async move {
            finished
                .send((outcome, body))
                .await
                .map_or(StatusCode::GONE, |()| StatusCode::ACCEPTED)
        };
        let routes = Router::new()
            .route("/2018-06-01/runtime/invocation/next", get(next))
            .route(
                "/2018-06-01/runtime/invocation/{id}/{outcome}",
                post(finish),
            )
            .layer(DefaultBodyLimit::max(6 << 20));
        let (listener, port) = loopback().await?;
        let server = Task::spawn(
            axum::serve(
                listener.tap_io(|stream| drop(stream.set_nodelay(true))),
                routes,
            )
            .into_future(),
        );
        let process = (command.env("AWS_LAMBDA_RUNTIME_API", format!("127.0.0.1:{port}")))
            .env("AWS_LAMBDA_FUNCTION_NAME", "local")
            .env("AWS_LAMBDA_FUNCTION_MEMORY_SIZE", "256")
            .env("AWS_LAMBDA_FUNCTION_VERSION", "$LATEST")
            .spawn()
            .with_context(|| format!("cannot start {}", command.get_program().display()))?;
        Ok(Self {
            process,
            events,
            results,
            idle,
            _server: server,
        })
    }

    /// Returns as soon as the function has posted its response.
    pub async fn invoke(&mut self, event: String) -> Result<Value> {
        self.events.send(event).await?;
        let (outcome, body) = tokio::time::timeout(TIMEOUT, self.results.recv())
            .await?
            .context("the host has stopped")?;
        if outcome != "response" {
            bail!("the function failed: {}", String::from_utf8_lossy(&body));
        }
        Ok(serde_json::from_slice(&body)?)
    }

    /// Waits for the work that follows a response.
    pub async fn settle(&mut self) -> Result<()> {
        tokio::time::timeout(TIMEOUT, self.idle.wait_for(|idle| *idle)).await??;
        Ok(())
    }

    pub fn process_id(&self) -> u32 {
        self.process.id()
    }
}

impl Drop for Function {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

/// A request in the HTTP API's payload format 2.0.
pub fn gateway_event(
    method: &str,
    target: &str,
    headers: &HeaderMap,
    body: &[u8],
    as_base64: bool,
) -> String {
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let host = "a1b2c3d4e5.execute-api.us-east-1.amazonaws.com";
    let lossy = |bytes| Value::from(String::from_utf8_lossy(bytes));
    let mut all_headers: Map<_, _> = headers
        .iter()
        .map(|(name, value)| (name.to_string(), lossy(value.as_bytes())))
        .collect();
    all_headers.extend(
        [("host", host), ("x-forwarded-proto", "https")]
            .map(|(name, value)| (name.into(), value.into())),
    );
    let http = json!({"method": method, "path": path, "protocol": "HTTP/1.1", "sourceIp": "192.0.2.1", "userAgent": "test"});
    json!({
        "version": "2.0",
        "routeKey": "$default",
        "rawPath": path,
        "rawQueryString": query,
        "headers": all_headers,
        "requestContext": {
            "accountId": "000000000000", "apiId": "a1b2c3d4e5", "domainName": host, "domainPrefix": "a1b2c3d4e5",
            "http": http, "requestId": "JKJaXmPLvHcESHA=", "routeKey": "$default", "stage": "$default",
            "time": "01/Jan/2026:00:00:00 +0000", "timeEpoch": 1_767_225_600_000_u64,
        },
        "body": if as_base64 { BASE64_STANDARD.encode(body).into() } else { lossy(body) },
        "isBase64Encoded": as_base64,
    })
    .to_string()
}
