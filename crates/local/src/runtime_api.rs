//! Hosts a real function's process behind the Lambda Runtime API, for tests and benchmarks.

use std::process::{Child, Command};
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, bail};
use axum::Router;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, Path, State};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::routing::{get, post};
use serde_json::Value;
use tokio::sync::{Mutex, mpsc, watch};
use tokio::time::timeout;

use crate::{Task, loopback, serve};

const TIMEOUT: Duration = Duration::from_secs(30);
/// This is Lambda's own limit.
const MAX_RESPONSE_BYTES: usize = 6 << 20;
const REQUEST_ID: &str = "8476a536-e9f4-11e8-9739-2dfe598c3fcd";
const FUNCTION_ARN: &str = "arn:aws:lambda:us-east-1:000000000000:function:local";

/// A running function. It is killed when this is dropped.
pub struct Function {
    process: Child,
    events: mpsc::Sender<String>,
    outcomes: mpsc::Receiver<Outcome>,
    /// Whether the process is waiting for its next event, which is when Lambda would freeze it.
    idle: watch::Receiver<bool>,
    _server: Task,
}

/// What a function posts when it has handled an event.
enum Outcome {
    Response(Bytes),
    Error(Bytes),
}

impl Function {
    /// Starts the command, with the environment that leads it to a Runtime API of its own.
    pub async fn start(command: &mut Command) -> Result<Self> {
        let (event_sender, event_receiver) = mpsc::channel(1);
        let (outcome_sender, outcome_receiver) = mpsc::channel(1);
        let (idle_sender, idle_receiver) = watch::channel(false);
        let api = RuntimeApi {
            events: Mutex::new(event_receiver),
            outcomes: outcome_sender,
            idle: idle_sender,
        };
        let (listener, port) = loopback().await?;
        let server = Task::spawn(serve(listener, api.into_routes()));

        let process = command
            .env("AWS_LAMBDA_RUNTIME_API", format!("127.0.0.1:{port}"))
            .env("AWS_LAMBDA_FUNCTION_NAME", "local")
            .env("AWS_LAMBDA_FUNCTION_MEMORY_SIZE", "256")
            .env("AWS_LAMBDA_FUNCTION_VERSION", "$LATEST")
            .spawn()
            .with_context(|| format!("cannot start {}", command.get_program().display()))?;
        Ok(Self {
            process,
            events: event_sender,
            outcomes: outcome_receiver,
            idle: idle_receiver,
            _server: server,
        })
    }

    /// Hands the function an event, and returns its response as soon as it has posted one.
    pub async fn invoke(&mut self, event: String) -> Result<Value> {
        self.events.send(event).await?;
        let outcome = timeout(TIMEOUT, self.outcomes.recv()).await?;
        match outcome.context("the host has stopped")? {
            Outcome::Response(body) => Ok(serde_json::from_slice(&body)?),
            Outcome::Error(body) => {
                bail!("the function failed: {}", String::from_utf8_lossy(&body))
            }
        }
    }

    /// Waits until the function has done the work that follows its response.
    pub async fn settle(&mut self) -> Result<()> {
        timeout(TIMEOUT, self.idle.wait_for(|idle| *idle)).await??;
        Ok(())
    }

    /// Returns the operating system's id for the function's process.
    pub fn process_id(&self) -> u32 {
        self.process.id()
    }
}

impl Drop for Function {
    fn drop(&mut self) {
        if self.process.kill().is_ok() {
            // Waiting only reaps the process, so its result is of no use.
            let _ = self.process.wait();
        }
    }
}

/// The server's ends of the channels to a [`Function`].
struct RuntimeApi {
    events: Mutex<mpsc::Receiver<String>>,
    outcomes: mpsc::Sender<Outcome>,
    idle: watch::Sender<bool>,
}

impl RuntimeApi {
    fn into_routes(self) -> Router {
        let invocation = "/2018-06-01/runtime/invocation";
        Router::new()
            .route(&format!("{invocation}/next"), get(next_event))
            .route(&format!("{invocation}/{{id}}/{{outcome}}"), post(finish))
            .layer(DefaultBodyLimit::max(MAX_RESPONSE_BYTES))
            .with_state(Arc::new(self))
    }
}

async fn next_event(State(api): State<Arc<RuntimeApi>>) -> impl IntoResponse {
    api.idle.send_replace(true);
    let event = api.events.lock().await.recv().await.unwrap_or_default();
    api.idle.send_replace(false);

    let deadline = SystemTime::now() + TIMEOUT;
    let since_epoch = deadline.duration_since(UNIX_EPOCH).unwrap_or_default();
    let deadline_ms = since_epoch.as_millis().to_string();
    let headers = [
        ("content-type", "application/json".into()),
        ("lambda-runtime-aws-request-id", REQUEST_ID.into()),
        ("lambda-runtime-invoked-function-arn", FUNCTION_ARN.into()),
        ("lambda-runtime-deadline-ms", deadline_ms),
    ];
    (headers, event)
}

async fn finish(
    State(api): State<Arc<RuntimeApi>>,
    Path((_request_id, outcome)): Path<(String, String)>,
    body: Bytes,
) -> StatusCode {
    let outcome = match outcome.as_str() {
        "response" => Outcome::Response(body),
        _ => Outcome::Error(body),
    };
    match api.outcomes.send(outcome).await {
        Ok(()) => StatusCode::ACCEPTED,
        Err(_) => StatusCode::GONE,
    }
}
