//! `hookbook dev` under load.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result};
use aws_sdk_dynamodb::types::AttributeValue;
use futures::future::{join_all, try_join_all};
use futures::{StreamExt, TryStreamExt, stream};
use hookbook::embedded::Ports;
use hookbook_local::Dynamo;
use hookbook_store::sdk_for_loopback;
use hookbook_verify::Signed;
use serde::Deserialize;
use tokio::sync::watch;
use tokio::time::sleep;

use crate::events::{Renewal, SECRET, STRIPE_PATH, T0, signed};
use crate::{median_ms, print_table};

const BURSTS: u64 = 15;
const EVENTS_IN_BURST: u64 = 20;
/// Each event of a burst is sent five times.
const REQUESTS_IN_BURST: usize = 100;
/// The messages of the copies are still being drained when the last event has been processed.
const PAUSE_AFTER_BURST: Duration = Duration::from_millis(500);
const BARE_ITEM_BYTES: usize = 900;

const STEADY_LOAD_TIME: Duration = Duration::from_secs(60);
const SENDERS: usize = 8;
/// With a small backlog, the rate is that of the whole pipeline and not of the receiver alone.
const MAX_BACKLOG: u64 = 300;

pub(crate) async fn measure() -> Result<()> {
    let home = tempfile::tempdir()?;
    let dev = Dev::start(home.path())?;

    let mut replies = Vec::new();
    let mut puts = Vec::new();
    for burst in 0..BURSTS {
        replies.push(dev.time_deliveries(burst).await?);
        sleep(PAUSE_AFTER_BURST).await;
        puts.push(dev.time_bare_puts(burst).await);
    }
    let rate = dev.events_a_second().await?;

    let row = |name: &str, figure: f64| vec![name.to_owned(), format!("{figure:.1}")];
    let rows = vec![
        row(
            "slowest of 100 replies (20 events, 5 times at once), ms",
            median_ms(replies),
        ),
        row("slowest of the same 100 bare puts, ms", median_ms(puts)),
        row("events a second, recorded and applied, for a minute", rate),
    ];
    print_table(&["hookbook dev", ""], rows);
    Ok(())
}

/// A process that is killed when this is dropped.
pub(crate) struct Process(pub(crate) Child);

impl Drop for Process {
    fn drop(&mut self) {
        if self.0.kill().is_ok() {
            // Waiting only reaps the process, so its result is of no use.
            let _ = self.0.wait();
        }
    }
}

/// What `hookbook dev` writes down about itself.
#[derive(Deserialize)]
struct Instance {
    url: String,
    ports: Ports,
}

struct Dev {
    webhook_url: String,
    client: reqwest::Client,
    dynamodb: aws_sdk_dynamodb::Client,
    /// How many events it has processed.
    processed: watch::Receiver<u64>,
    _process: Process,
}

impl Dev {
    fn start(home: &Path) -> Result<Self> {
        let child = Command::new(env!("CARGO_BIN_EXE_hookbook"))
            .args(["dev", "--listen", "127.0.0.1:0"])
            .current_dir(home)
            .env("HOOKBOOK_SECRET_STRIPE", SECRET)
            .stdout(Stdio::piped())
            .spawn()?;
        let mut process = Process(child);
        let output = process.0.stdout.take().context("dev has no output")?;
        let processed = count_processed(output)?;

        let instance = fs::read(home.join(".hookbook/instance.json"))?;
        let Instance { url, ports } = serde_json::from_slice(&instance)?;
        Ok(Self {
            webhook_url: format!("{url}{STRIPE_PATH}"),
            client: hookbook_providers::http_client()?,
            dynamodb: aws_sdk_dynamodb::Client::new(&sdk_for_loopback(ports.table)),
            processed,
            _process: process,
        })
    }

    async fn post(&self, event: Signed) -> Result<()> {
        let request = self.client.post(&self.webhook_url).headers(event.headers);
        request.body(event.body).send().await?.error_for_status()?;
        Ok(())
    }

    async fn wait_until_processed(&self, wanted: u64) -> Result<()> {
        let mut processed = self.processed.clone();
        processed.wait_for(|&count| count >= wanted).await?;
        Ok(())
    }

    /// Sends one burst and waits until it is processed. Returns the time to its slowest reply.
    async fn time_deliveries(&self, burst: u64) -> Result<Duration> {
        let sent_before = burst * EVENTS_IN_BURST;
        let sent_after = sent_before + EVENTS_IN_BURST;
        let mut events = Vec::new();
        for customer in sent_before..sent_after {
            events.push(signed(&Renewal::new(customer, T0).invoice_paid)?);
        }
        let copies = events.iter().cycle().take(REQUESTS_IN_BURST);

        let began = Instant::now();
        try_join_all(copies.map(|event| self.post(event.clone()))).await?;
        let took = began.elapsed();
        self.wait_until_processed(sent_after).await?;
        Ok(took)
    }

    /// Makes as many puts as a burst does, straight to the table. Returns the time to the slowest.
    async fn time_bare_puts(&self, burst: u64) -> Duration {
        let put = |event: u64| {
            self.dynamodb
                .put_item()
                .table_name(Dynamo::TABLE)
                .item("pk", AttributeValue::S(format!("bare#{burst}#{event}")))
                .item("sk", AttributeValue::S("-".into()))
                .item("b", AttributeValue::S("x".repeat(BARE_ITEM_BYTES)))
                .condition_expression("attribute_not_exists(pk)")
                .send()
        };
        let copies = (0..EVENTS_IN_BURST).cycle().take(REQUESTS_IN_BURST);

        let began = Instant::now();
        // The results are ignored, since each copy but the first is meant to fail its condition.
        join_all(copies.map(put)).await;
        began.elapsed()
    }

    async fn events_a_second(&self) -> Result<f64> {
        let began = Instant::now();
        let processed_before = *self.processed.borrow();
        let new_customers = BURSTS * EVENTS_IN_BURST..;
        let bodies = new_customers
            .flat_map(|customer| Renewal::new(customer, T0).into_bodies())
            .take_while(|_| began.elapsed() < STEADY_LOAD_TIME);
        let send = async |(body, number): (String, u64)| {
            self.wait_until_processed(number.saturating_sub(MAX_BACKLOG))
                .await?;
            self.post(signed(&body)?).await
        };
        stream::iter(bodies.zip(processed_before + 1..))
            .map(Ok)
            .try_for_each_concurrent(SENDERS, send)
            .await?;

        let processed = *self.processed.borrow() - processed_before;
        Ok(processed as f64 / began.elapsed().as_secs_f64())
    }
}

/// Waits until `hookbook dev` has started, and from then on counts the events that it processes.
///
/// Asking the table instead would take its time from the work that is measured.
fn count_processed(output: ChildStdout) -> Result<watch::Receiver<u64>> {
    let mut lines = BufReader::new(output).lines().map_while(Result::ok);
    lines
        .find(|line| line.starts_with("Console: "))
        .context("dev did not start")?;

    let (counter, processed) = watch::channel(0);
    thread::spawn(move || {
        for line in lines {
            if line.contains(" processed ") {
                counter.send_modify(|count| *count += 1);
            }
        }
    });
    Ok(processed)
}
