//! Counts what the functions use of the things that AWS charges for.

use std::mem;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::Result;
use aws_lambda_events::sqs::SqsEvent;
use axum::Router;
use axum::extract::State;
use futures::TryStreamExt;
use hookbook::embedded::{Embedded, Ports};
use hookbook_local::{Dynamo, Task, loopback};
use hookbook_store::{ALL_TIME, List, Order, Table, sdk_for_loopback};
use http::{HeaderMap, StatusCode};
use serde_json::Value;

use crate::events::{MONTH, Renewal, T0};
use crate::handlers::Handlers;

/// CloudWatch charges for this many bytes more than each line has.
pub(crate) const LINE_OVERHEAD_BYTES: f64 = 26.0;

#[derive(Default)]
pub(crate) struct Usage {
    pub(crate) write_units: f64,
    pub(crate) read_units: f64,
    pub(crate) table_calls: f64,
    /// How many of the calls began while no other was under way.
    pub(crate) round_trips: f64,
    pub(crate) log_bytes: f64,
    pub(crate) messages: f64,
    pub(crate) batches: f64,
}

impl Usage {
    fn per_event(self, events: usize) -> Self {
        let events = events as f64;
        Self {
            write_units: self.write_units / events,
            read_units: self.read_units / events,
            table_calls: self.table_calls / events,
            round_trips: self.round_trips / events,
            log_bytes: self.log_bytes / events,
            messages: self.messages / events,
            batches: self.batches / events,
        }
    }
}

#[derive(Clone, Default)]
struct SharedUsage(Arc<Mutex<Usage>>);

impl SharedUsage {
    fn lock(&self) -> MutexGuard<'_, Usage> {
        self.0.lock().expect("no holder panics")
    }
}

/// The handlers, with a count of what they use.
pub(crate) struct Meter<'a> {
    pub(crate) handlers: Handlers,
    embedded: &'a Embedded,
    usage: SharedUsage,
    _proxy: Task,
}

impl<'a> Meter<'a> {
    /// `more_config` is added to the default settings.
    pub(crate) async fn start(embedded: &'a Embedded, more_config: &str) -> Result<Self> {
        let usage = SharedUsage::default();
        let proxy = TableProxy {
            client: hookbook_providers::http_client()?,
            table_url: format!("http://127.0.0.1:{}", embedded.ports.table),
            usage: usage.clone(),
            under_way: Arc::default(),
        };
        let routes = Router::new().fallback(forward).with_state(proxy);
        let (listener, proxy_port) = loopback().await?;
        let ports = Ports {
            table: proxy_port,
            ..embedded.ports.clone()
        };

        let log_usage = usage.clone();
        let count_line = move |line: &str| {
            log_usage.lock().log_bytes += line.len() as f64 + LINE_OVERHEAD_BYTES;
        };
        Ok(Self {
            handlers: Handlers::logging(&ports, more_config, count_line),
            embedded,
            usage,
            _proxy: Task::spawn(axum::serve(listener, routes).into_future()),
        })
    }

    /// Returns what has been used so far, and starts again from zero.
    pub(crate) fn take(&self) -> Usage {
        mem::take(&mut self.usage.lock())
    }

    /// Returns what one event of these customers' renewals uses, on average.
    pub(crate) async fn renewal_event(
        &self,
        customers: Range<u64>,
        batch_size: usize,
    ) -> Result<Usage> {
        // The first month makes the subscriptions, so only the second is counted.
        self.renew(customers.clone(), T0, batch_size).await?;
        self.take();
        let events = self.renew(customers, T0 + MONTH, batch_size).await?;
        Ok(self.take().per_event(events))
    }

    /// Takes renewals through the receiver, the worker and the courier, and counts their events.
    async fn renew(&self, customers: Range<u64>, start: i64, batch_size: usize) -> Result<usize> {
        let mut events = 0;
        for customer in customers {
            for body in Renewal::new(customer, start).into_bodies() {
                self.handlers.receive(&body).await?;
                events += 1;
            }
        }
        let ports = &self.embedded.ports;
        let batches = self.poll(&ports.receipts_queue, events, batch_size).await?;
        self.handlers.work(batches).await;

        let notices = self.waiting_notices().await?;
        let batches = self.poll(&ports.notices_queue, notices, batch_size).await?;
        self.handlers.deliver(batches).await?;
        Ok(events)
    }

    /// Takes `count` new messages from a queue, and returns them in batches.
    async fn poll(&self, queue: &str, count: usize, batch_size: usize) -> Result<Vec<SqsEvent>> {
        let mut messages = Vec::new();
        while messages.len() < count {
            let mut received = self.embedded.sqs.receive(queue).await?.records;
            // Nothing deletes a message here, so those of earlier calls come round again.
            received.retain(|message| message.attributes["ApproximateReceiveCount"] == "1");
            messages.extend(received);
        }
        let mut batches = Vec::new();
        for records in messages.chunks(batch_size) {
            let mut batch = SqsEvent::default();
            batch.records = records.to_vec();
            batches.push(batch);
        }

        let mut usage = self.usage.lock();
        usage.messages += messages.len() as f64;
        usage.batches += batches.len() as f64;
        Ok(batches)
    }

    /// Asks the table directly, so that the question is not counted.
    async fn waiting_notices(&self) -> Result<usize> {
        let table = Table::new(&sdk_for_loopback(self.embedded.ports.table), Dynamo::TABLE);
        let listing = table.list(&[List::NoticesWaiting], ALL_TIME, Order::OldestFirst);
        let notices: Vec<_> = listing.try_collect().await?;
        Ok(notices.len())
    }
}

/// Stands between the SDK and the table, and adds up the capacity that each call consumed.
#[derive(Clone)]
struct TableProxy {
    client: reqwest::Client,
    table_url: String,
    usage: SharedUsage,
    under_way: Arc<AtomicUsize>,
}

async fn forward(
    State(proxy): State<TableProxy>,
    mut headers: HeaderMap,
    body: String,
) -> (StatusCode, String) {
    let operation = headers["x-amz-target"].to_str().unwrap_or_default();
    let is_read = operation.ends_with("GetItem") || operation.ends_with("Query");

    let is_alone = proxy.under_way.fetch_add(1, SeqCst) == 0;

    // The table reports capacity only when it is asked to.
    let body = body.replacen('{', r#"{"ReturnConsumedCapacity":"INDEXES","#, 1);
    headers.remove("content-length");
    let request = proxy.client.post(&proxy.table_url).headers(headers);
    let sent = request.body(body).send().await;
    let response = sent.expect("the table is in this process");
    let status = response.status();
    let answer: Value = response.json().await.unwrap_or_default();

    let mut usage = proxy.usage.lock();
    proxy.under_way.fetch_sub(1, SeqCst);
    usage.table_calls += 1.0;
    usage.round_trips += f64::from(is_alone);
    if is_read {
        usage.read_units += capacity_units(&answer);
    } else {
        usage.write_units += capacity_units(&answer);
    }
    (status, answer.to_string())
}

fn capacity_units(answer: &Value) -> f64 {
    let reported = &answer["ConsumedCapacity"];
    // A transaction reports a list, with one entry for each table.
    let consumed = reported.get(0).unwrap_or(reported);
    // A write whose condition fails reports nothing, but is paid for too.
    consumed["CapacityUnits"].as_f64().unwrap_or(1.0)
}
