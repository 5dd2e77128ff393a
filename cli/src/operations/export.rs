//! The ledger as CSV, and the events as JSON Lines.

use std::collections::BTreeMap;
use std::io::Write;
use std::ops::RangeInclusive;

use anyhow::Result;
use futures::TryStreamExt;
use futures::future::ready;
use hookbook_books::{Entry, Exponent, MoneyView, utc_day};
use hookbook_functions::Context;
use hookbook_functions::api::EventSummary;
use hookbook_store::{ALL_TIME, IndexEntry, List, Order, ReceiptKey, StoredRecord};
use jiff::civil::Date;
use serde::Serialize;
use serde_json::value::RawValue;

use super::events::{READS_AT_ONCE, SETTLED};

const COLUMNS: [&str; 13] = [
    "day",
    "time",
    "endpoint",
    "kind",
    "id",
    "object",
    "currency",
    "amount",
    "tax",
    "amount_decimal",
    "payment",
    "subscription",
    "customer",
];

/// One row for each entry, in order of time. The rows are sorted on disk.
pub(crate) async fn ledger(
    context: &Context,
    only: Option<&hookbook_books::EndpointName>,
    days: RangeInclusive<Date>,
    out: &mut impl Write,
) -> Result<()> {
    let endpoints = super::endpoints(context, only).await?;
    let rows = super::scratch::temporary_database("CREATE TABLE rows (line BLOB)")?;
    let mut folios = context.table.scan_records();
    while let Some(stored) = folios.try_next().await? {
        let Some(rules) = endpoints.get(&stored.endpoint) else {
            continue;
        };
        let StoredRecord {
            endpoint,
            record: folio,
            ..
        } = stored.intact()?;
        let Some(money) = folio.money() else {
            continue;
        };
        for entry in money
            .entries
            .iter()
            .filter(|entry| days.contains(&utc_day(entry.at)))
        {
            rows.prepare_cached("INSERT INTO rows VALUES (?)")?
                .execute([csv_line(row(
                    &endpoint,
                    hookbook_providers::provider_of(&rules.format)?.exponent(&money.currency),
                    &money,
                    entry,
                ))?])?;
        }
    }
    out.write_all(&csv_line(COLUMNS.map(Into::into))?)?;
    for line in rows
        .prepare("SELECT line FROM rows ORDER BY line")?
        .query_map([], |row| row.get::<_, Vec<u8>>(0))?
    {
        out.write_all(&line?)?;
    }
    Ok(out.flush()?)
}

fn row(
    endpoint: &hookbook_books::EndpointName,
    exponent: Exponent,
    money: &MoneyView,
    entry: &Entry,
) -> [String; 13] {
    let link = |id: &Option<String>| inert(id.as_deref().unwrap_or_default());
    [
        utc_day(entry.at).to_string(),
        entry.at.strftime("%T").to_string(),
        inert(endpoint),
        money.kind.to_string(),
        inert(&entry.id),
        inert(&money.id),
        money.currency.clone(),
        entry.amount.to_string(),
        entry.tax.to_string(),
        exponent.format(entry.amount),
        link(&money.payment),
        link(&money.subscription),
        link(&money.customer),
    ]
}

/// A spreadsheet runs a cell that starts with one of these as a formula, and may start a cell after a `;` or a tab.
fn inert(text: &str) -> String {
    let pieces = text.split_inclusive([';', '\t', '\r', '\n']);
    pieces
        .flat_map(|piece| {
            [
                if piece.trim_start().starts_with(['=', '+', '-', '@']) {
                    "'"
                } else {
                    ""
                },
                piece,
            ]
        })
        .collect()
}

fn csv_line(cells: [String; 13]) -> Result<Vec<u8>> {
    let mut writer = csv::WriterBuilder::new()
        .buffer_capacity(512)
        .from_writer(Vec::new());
    writer.write_record(cells)?;
    Ok(writer.into_inner()?)
}

#[derive(Serialize)]
struct ExportedEvent<'a> {
    #[serde(flatten)]
    summary: EventSummary,
    headers: &'a BTreeMap<String, String>,
    /// Null once the body has been removed.
    payload: Option<&'a RawValue>,
}

/// The receipts that were created on these days, in order of arrival.
pub(crate) async fn events(
    context: &Context,
    only: Option<&hookbook_books::EndpointName>,
    days: RangeInclusive<Date>,
    out: &mut impl Write,
) -> Result<()> {
    let (table, endpoints) = (&context.table, super::endpoints(context, only).await?);
    let settled = endpoints
        .keys()
        .flat_map(|name| SETTLED.map(|state| List::Settled(state, name.clone())));
    let lists: Vec<_> = settled.chain([List::Waiting]).collect();
    let line = |listed: IndexEntry| async move {
        let Some(receipt) = table.receipt(&ReceiptKey::try_from(&listed.key)?).await? else {
            return Ok(String::new());
        };
        let bytes = table.body(&receipt).await?;
        let payload = bytes
            .as_ref()
            .map(|bytes| hookbook_verify::payload(bytes, receipt.is_form))
            .transpose()?;
        let event = ExportedEvent {
            summary: (&receipt).into(),
            headers: &receipt.headers,
            payload: payload.as_deref(),
        };
        // In JSON a raw line end can only be spacing.
        anyhow::Ok(serde_json::to_string(&event)?.replace(['\n', '\r'], "") + "\n")
    };
    let is_wanted = |listed: &IndexEntry| {
        days.contains(&utc_day(listed.created.unwrap_or(listed.received)))
            && ReceiptKey::try_from(&listed.key)
                .is_ok_and(|key| endpoints.contains_key(&key.endpoint))
    };
    let listed = table
        .list(&lists, ALL_TIME, Order::OldestFirst)
        .err_into::<anyhow::Error>();
    let lines = listed
        .try_filter(|listed| ready(is_wanted(listed)))
        .map_ok(line)
        .try_buffered(READS_AT_ONCE);
    lines
        .try_for_each(|line| ready(out.write_all(line.as_bytes()).map_err(Into::into)))
        .await?;
    Ok(out.flush()?)
}
