//! How cost and latency grow with the table, the range of a report, and the body.

use std::ops::Range;

use anyhow::{Context, Result};
use fastrand::Rng;
use futures::{StreamExt, TryStreamExt, stream};
use hookbook::embedded::Embedded;
use serde_json::Value;

use crate::events::{DAY, Renewal, T0, random_text};
use crate::handlers::Handlers;
use crate::meter::Meter;
use crate::{print_table, time_ms};

/// Each renews on a day of its own, so that money moves on every day of three years.
const CUSTOMERS: u64 = 1100;
const RENEWALS_AT_ONCE: usize = 16;
const BATCH_SIZE: usize = 10;
const READ_SAMPLES: usize = 201;
const BODY_SAMPLES: usize = 3;
/// This leaves room for the JSON around a body's text.
const ENVELOPE_BYTES: usize = 64;

struct Stage {
    stored_events: u64,
    /// These are new to the table, and their renewals are metered.
    metered_customers: Range<u64>,
}

const STAGES: [Stage; 2] = [
    Stage {
        stored_events: 10_000,
        metered_customers: 5000..5020,
    },
    Stage {
        stored_events: 100_000,
        metered_customers: 6000..6020,
    },
];

pub(crate) async fn measure() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let embedded = Embedded::start(Some(&folder.path().join("table.db"))).await?;
    // The meter's proxy takes time, so whatever is timed goes round it.
    let handlers = Handlers::new(&embedded.ports);
    let meter = Meter::start(&embedded, "").await?;
    as_the_table_grows(&handlers, &meter).await?;
    as_the_body_grows(&handlers, &meter).await
}

async fn as_the_table_grows(handlers: &Handlers, meter: &Meter<'_>) -> Result<()> {
    let paths = [
        &first_subscription_path()?,
        "/api/revenue?from=2026-01-01&to=2026-01-31",
        "/api/revenue?from=2026-01-01&to=2028-12-31",
    ];
    let mut rows = Vec::new();
    let mut stored_renewals = 0;
    for stage in STAGES {
        let wanted_renewals = stage.stored_events / Renewal::EVENTS as u64;
        store_renewals(handlers, stored_renewals..wanted_renewals).await?;
        stored_renewals = wanted_renewals;

        let usage = meter
            .renewal_event(stage.metered_customers, BATCH_SIZE)
            .await?;
        let mut row = vec![
            stage.stored_events.to_string(),
            format!("{:.2}", usage.write_units),
            format!("{:.2}", usage.read_units),
        ];
        for path in paths {
            let took = time_ms(READ_SAMPLES, async || handlers.get(path).await).await?;
            row.push(format!("{took:.2}"));
        }
        rows.push(row);
    }
    let header = [
        "stored events",
        "write units",
        "read units",
        "subscription, ms",
        "a month's revenue, ms",
        "three years', ms",
    ];
    print_table(&header, rows);
    Ok(())
}

fn first_subscription_path() -> Result<String> {
    let event: Value = serde_json::from_str(&Renewal::new(0, T0).subscription_updated)?;
    let id = event["data"]["object"]["id"].as_str().context("no id")?;
    Ok(format!("/api/subscriptions/{id}"))
}

pub(crate) async fn store_renewals(handlers: &Handlers, numbers: Range<u64>) -> Result<()> {
    let pipeline = handlers.without_queue().await?;
    let store_one = async |number: u64| {
        let customer = number % CUSTOMERS;
        // Each of a customer's renewals is later than the one before, so none ties.
        let start = T0 + customer.cast_signed() * DAY + number.cast_signed();
        for body in Renewal::new(customer, start).into_bodies() {
            pipeline.store(&body).await?;
        }
        Ok(())
    };
    stream::iter(numbers)
        .map(Ok)
        .try_for_each_concurrent(RENEWALS_AT_ONCE, store_one)
        .await
}

async fn as_the_body_grows(handlers: &Handlers, meter: &Meter<'_>) -> Result<()> {
    let timed = handlers.without_queue().await?;
    let metered = meter.handlers.without_queue().await?;
    let mut rows = Vec::new();
    for kibibytes in [64, 256, 1024, 4096] {
        let text = random_text(&mut Rng::new(), kibibytes * 1024 - ENVELOPE_BYTES);
        let new_body = || format!(r#"{{"id":"evt_{}","text":"{text}"}}"#, fastrand::u64(..));

        metered.store(&new_body()).await?;
        let usage = meter.take();
        let took = time_ms(BODY_SAMPLES, async || timed.store(&new_body()).await).await?;
        rows.push(vec![
            kibibytes.to_string(),
            format!("{:.0}", usage.write_units),
            format!("{took:.0}"),
        ]);
    }
    let header = [
        "body of random text, KiB",
        "write units",
        "recorded and applied, ms",
    ];
    print_table(&header, rows);
    Ok(())
}
