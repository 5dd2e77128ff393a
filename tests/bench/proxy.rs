//! Stands between the SDK and the table. It makes each call take as long as on AWS, and adds up
//! what the calls use.

use std::mem;
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::Result;
use axum::Router;
use axum::extract::State;
use hookbook_local::{Task, loopback};
use http::{HeaderMap, StatusCode};
use serde_json::Value;

use crate::{CALL_TIME, sleep_exactly};

const READS: [&str; 3] = ["GetItem", "Query", "Scan"];

#[derive(Default)]
pub(crate) struct TableUsage {
    pub(crate) write_units: f64,
    pub(crate) read_units: f64,
    /// The longest chain of calls in which each began after the one before had ended.
    pub(crate) round_trips: f64,
}

pub(crate) struct TableProxy {
    pub(crate) port: u16,
    relay: Arc<Relay>,
    _server: Task,
}

struct Relay {
    client: reqwest::Client,
    table_url: String,
    usage: Mutex<TableUsage>,
}

impl Relay {
    fn usage(&self) -> MutexGuard<'_, TableUsage> {
        self.usage.lock().expect("no holder panics")
    }
}

impl TableProxy {
    pub(crate) async fn start(table_port: u16) -> Result<Self> {
        let relay = Arc::new(Relay {
            client: hookbook_providers::http_client()?,
            table_url: format!("http://127.0.0.1:{table_port}"),
            usage: Mutex::default(),
        });
        let routes = Router::new().fallback(forward).with_state(relay.clone());
        let (listener, port) = loopback().await?;
        Ok(Self {
            port,
            relay,
            _server: Task::spawn(axum::serve(listener, routes).into_future()),
        })
    }

    /// Returns what has been used so far, and starts again from zero.
    pub(crate) fn take(&self) -> TableUsage {
        mem::take(&mut self.relay.usage())
    }
}

async fn forward(
    State(relay): State<Arc<Relay>>,
    mut headers: HeaderMap,
    body: String,
) -> (StatusCode, String) {
    let operation = headers["x-amz-target"].to_str().unwrap_or_default();
    let is_read = READS.iter().any(|read| operation.ends_with(read));
    let place_in_chain = relay.usage().round_trips + 1.0;

    // The table reports capacity only when it is asked to.
    let body = body.replacen('{', r#"{"ReturnConsumedCapacity":"INDEXES","#, 1);
    headers.remove("content-length");
    let asking = async {
        let request = relay.client.post(&relay.table_url).headers(headers);
        let sent = request.body(body).send().await;
        let response = sent.expect("the table is in this process");
        (response.status(), response.text().await.unwrap_or_default())
    };
    let ((), (status, answer)) = tokio::join!(sleep_exactly(CALL_TIME), asking);

    let mut usage = relay.usage();
    usage.round_trips = usage.round_trips.max(place_in_chain);
    if is_read {
        usage.read_units += capacity_units(&answer);
    } else {
        usage.write_units += capacity_units(&answer);
    }
    (status, answer)
}

fn capacity_units(answer: &str) -> f64 {
    let answer: Value = serde_json::from_str(answer).unwrap_or_default();
    let reported = &answer["ConsumedCapacity"];
    // A transaction reports a list, with one entry for each table.
    let consumed = reported.get(0).unwrap_or(reported);
    // A write whose condition fails reports nothing, but is paid for too.
    consumed["CapacityUnits"].as_f64().unwrap_or(1.0)
}
