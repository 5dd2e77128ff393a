//! Fills a local table with a year of renewals, each of which arrived when it happened.

use std::ops::Range;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use futures::{StreamExt, TryStreamExt, stream};
use hookbook::embedded::Embedded;
use hookbook_engine::apply::Applier;
use hookbook_store::{Receipt, ReceiptKey};
use jiff::Timestamp;
use serde_json::Value;

use crate::events::{MONTH, Renewal, T0};
use crate::handlers::Handlers;

/// 100,000 events are a year of these customers' renewals.
const CUSTOMERS: u64 = 2800;
const RENEWALS_AT_ONCE: usize = 16;

pub(super) async fn store_renewals(table: &Path, numbers: Range<u64>) -> Result<()> {
    let embedded = Embedded::start(Some(table)).await?;
    let handlers = Handlers::new(&embedded.ports);
    let applier = Applier::for_worker(&handlers.engine).await?;
    let store_one = async |number| {
        for body in bodies_of_renewal(number)? {
            applier
                .record_and_apply(receipt_of(&body)?, body.as_bytes())
                .await?;
        }
        Ok(())
    };
    stream::iter(numbers)
        .map(Ok)
        .try_for_each_concurrent(RENEWALS_AT_ONCE, store_one)
        .await
}

/// Each customer adds a seat every quarter, and the first has an id that can be asked for.
fn bodies_of_renewal(number: u64) -> Result<[String; Renewal::EVENTS]> {
    let customer = number % CUSTOMERS;
    let start = T0 - MONTH + (number * MONTH.unsigned_abs() / CUSTOMERS).cast_signed();
    let seats = format!(r#""quantity": {}"#, 1 + number / CUSTOMERS / 3);
    let renewal = Renewal::new(customer, start);

    let invoice: Value = serde_json::from_str(&renewal.invoice_paid)?;
    let id = invoice["data"]["object"]["customer"]
        .as_str()
        .context("no customer")?;
    let new_id = if customer == 0 { "cus_EXAMPLE" } else { id };
    let edit = |body: String| body.replace(r#""quantity": 1"#, &seats).replace(id, new_id);
    Ok(renewal.into_bodies().map(edit))
}

fn receipt_of(body: &str) -> Result<Receipt> {
    let event: Value = serde_json::from_str(body)?;
    let text = |name: &str| event[name].as_str().context("a field is missing");
    let created = Timestamp::from_second(event["created"].as_i64().context("no time")?)?;
    let key = ReceiptKey::new("stripe".into(), text("id")?.into());
    Ok(Receipt::reconciled(key, text("type")?, created, created))
}

/// Reads every receipt, and neither unpacks nor keeps any.
pub(super) async fn time_bare_scan(table: &Path) -> Result<Duration> {
    let embedded = Embedded::start(Some(table)).await?;
    let receipts = Handlers::new(&embedded.ports).engine.table.scan_receipts();
    let began = Instant::now();
    receipts.try_for_each(async |_| Ok(())).await?;
    Ok(began.elapsed())
}
