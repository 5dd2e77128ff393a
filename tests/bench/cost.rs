//! What a million renewal events cost on AWS, from counted capacity units, messages and log bytes.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use axum::Router;
use axum::http::HeaderMap;
use futures::TryStreamExt;
use hookbook::embedded::{Embedded, Ports};
use hookbook_functions::courier::Courier;
use hookbook_functions::{Context, receiver, worker};
use hookbook_local::{Task, loopback};
use hookbook_store::{ALL_TIME, Bus, List, Order, sdk_for_loopback};
use jiff::Timestamp;
use serde_json::Value;

use crate::events::{MONTH, T0, renewal, settings, signed};
use crate::table;

const CUSTOMERS: u64 = 100;
/// A line of the gateway's access log, and what CloudWatch adds to each line.
const ACCESS_LOG_BYTES: f64 = 110.0;
const LINE_OVERHEAD_BYTES: f64 = 26.0;
/// Lambda's time is not measured here: each call that a function makes is taken to last 5 ms.
const CALL_SECONDS: f64 = 0.005;
const MEMORY_GB: f64 = 0.5;

#[derive(Clone, Default)]
pub(crate) struct Used {
    pub(crate) write_units: f64,
    pub(crate) read_units: f64,
    table_calls: f64,
    log_bytes: f64,
    messages: f64,
    batches: f64,
}

/// Stands between the SDK and the table, and adds up the capacity that the table says each call consumed.
pub(crate) async fn metered(
    ports: &Ports,
    more_config: &str,
) -> Result<(Context, Arc<Mutex<Used>>, Task)> {
    let (used, client, url) = (
        Arc::<Mutex<Used>>::default(),
        hookbook_providers::http_client()?,
        format!("http://127.0.0.1:{}", ports.table),
    );
    let (meter, log) = (used.clone(), used.clone());
    let forward = move |mut headers: HeaderMap, body: String| async move {
        let is_read = headers["x-amz-target"]
            .to_str()
            .is_ok_and(|target| target.ends_with("GetItem") || target.ends_with("Query"));
        headers.remove("content-length");
        let request = client.post(url).headers(headers).body(body.replacen(
            '{',
            r#"{"ReturnConsumedCapacity":"INDEXES","#,
            1,
        ));
        let response = request.send().await.expect("the table is in this process");
        let (status, answer) = (
            response.status(),
            response.json::<Value>().await.unwrap_or_default(),
        );
        let consumed = answer["ConsumedCapacity"]
            .get(0)
            .unwrap_or(&answer["ConsumedCapacity"]);
        let mut used = meter.lock().expect("no holder panics");
        // A write whose condition fails is paid for too.
        *(if is_read {
            &mut used.read_units
        } else {
            &mut used.write_units
        }) += consumed["CapacityUnits"].as_f64().unwrap_or(1.0);
        used.table_calls += 1.0;
        (status, answer.to_string())
    };
    let (listener, table) = loopback().await?;
    let proxy = Task::spawn(axum::serve(listener, Router::new().fallback(forward)).into_future());
    let telemetry = move |report: &hookbook_functions::LogEvent| {
        log.lock().expect("no holder panics").log_bytes +=
            report.log_line("hookbook", Timestamp::now()).len() as f64 + LINE_OVERHEAD_BYTES;
    };
    Ok((
        Ports {
            table,
            ..ports.clone()
        }
        .context(settings(more_config), Arc::new(telemetry)),
        used,
        proxy,
    ))
}

pub(crate) async fn count() -> Result<()> {
    let (listener, port) = loopback().await?;
    let _app =
        Task::spawn(axum::serve(listener, Router::new().fallback(async || ())).into_future());
    let destination = format!("[destinations.app]\nurl = \"http://127.0.0.1:{port}\"");
    let mut rows = Vec::new();
    for (name, batch, config) in [
        ("batches of 10", 10, ""),
        ("unbatched", 1, ""),
        ("batches of 10, one destination", 10, &*destination),
    ] {
        let embedded = Embedded::start(None).await?;
        let (context, used, _proxy) = metered(&embedded.ports, config).await?;
        // The first month makes the subscriptions, and the second is the one that is counted.
        for start in [T0, T0 + MONTH] {
            *used.lock().expect("no holder panics") = Used::default();
            renew(&embedded, &context, &used, 0..CUSTOMERS, start, batch).await?;
        }
        rows.push(
            [
                vec![name.into()],
                priced(
                    &used.lock().expect("no holder panics"),
                    3.0 * CUSTOMERS as f64,
                ),
            ]
            .concat(),
        );
    }
    let header = [
        "renewals",
        "write units",
        "read units",
        "log bytes",
        "DynamoDB $",
        "SQS $",
        "gateway $",
        "Lambda $",
        "logs $",
        "$ a million",
    ];
    table(&header, rows);
    Ok(())
}

/// Takes the customers' renewals through the door, the worker and the courier.
pub(crate) async fn renew(
    embedded: &Embedded,
    context: &Context,
    used: &Mutex<Used>,
    customers: std::ops::Range<u64>,
    start: i64,
    batch: usize,
) -> Result<()> {
    let count = 3 * customers.clone().count();
    for body in customers.flat_map(|customer| renewal(customer, start)) {
        receiver::receive(context, &signed(&body)?.request()?)
            .await
            .1
            .run(context)
            .await;
    }
    let batches = async |queue: &str, count: usize| {
        let mut messages = Vec::new();
        while messages.len() < count {
            // Nothing deletes a message here, so those of earlier calls come round again.
            let received = embedded.sqs.receive(queue).await?.records.into_iter();
            messages.extend(
                received.filter(|message| message.attributes["ApproximateReceiveCount"] == "1"),
            );
        }
        let mut used = used.lock().expect("no holder panics");
        (used.messages, used.batches) = (
            used.messages + count as f64,
            used.batches + count.div_ceil(batch) as f64,
        );
        let event = |records: &[_]| {
            let mut event = aws_lambda_events::sqs::SqsEvent::default();
            event.records = records.to_vec();
            event
        };
        anyhow::Ok(messages.chunks(batch).map(event).collect::<Vec<_>>())
    };
    for event in batches(&embedded.ports.receipts_queue, count).await? {
        worker::work(context, event, Timestamp::MAX).await;
    }
    let unmetered = embedded.ports.context(settings(""), Arc::new(|_| ())).table;
    let notices: Vec<_> = unmetered
        .list(&[List::NoticesWaiting], ALL_TIME, Order::OldestFirst)
        .try_collect()
        .await?;
    let courier = Courier::new(
        context.clone(),
        Bus::new(&sdk_for_loopback(0)),
        Duration::from_secs(10),
    )?;
    for event in batches(&embedded.ports.notices_queue, notices.len()).await? {
        courier.deliver(event).await;
    }
    Ok(())
}

/// us-east-1 prices. A price for each million units is also dollars for each million events, given units an event.
fn priced(used: &Used, events: f64) -> Vec<String> {
    let [writes, reads, calls, log, messages, batches] = [
        used.write_units,
        used.read_units,
        used.table_calls,
        used.log_bytes,
        used.messages,
        used.batches,
    ]
    .map(|total| total / events);
    let log = log + ACCESS_LOG_BYTES + LINE_OVERHEAD_BYTES;
    let dollars = [
        writes * 0.625 + reads * 0.125,
        (messages + 2.0 * batches) * 0.40,
        1.00,
        (1.0 + batches) * 0.20 + (calls + messages) * CALL_SECONDS * MEMORY_GB * 13.3334,
        log / 1000.0 * 0.50,
    ];
    [writes, reads, log]
        .into_iter()
        .chain(dollars)
        .chain([dollars.iter().sum()])
        .map(|figure| format!("{figure:.2}"))
        .collect()
}
