//! The events, one JSON object to a line.

use std::collections::BTreeMap;
use std::io::{self, Write};

use futures::TryStreamExt;
use futures::future::ready;
use hookbook_books::utc_day;
use hookbook_store::{ALL_TIME, IndexEntry, List, Order, ReceiptState, Table};
use serde::Serialize;
use serde_json::value::RawValue;

use crate::inert::printable_json;
use crate::query::{EventSummary, Selection};
use crate::{Engine, Error, READS_AT_ONCE, Result, endpoints};

#[derive(Serialize)]
struct ExportedEvent<'a> {
    #[serde(flatten)]
    summary: EventSummary,
    headers: &'a BTreeMap<String, String>,
    /// This is null once the body has been removed.
    payload: Option<&'a RawValue>,
}

/// Writes the receipts that were created on the selected days, in order of arrival.
pub async fn events(engine: &Engine, selection: &Selection, out: &mut impl Write) -> Result<()> {
    let table = &engine.table;
    let days = selection.days()?;
    let endpoints = endpoints::select(engine, selection.endpoint.as_ref()).await?;
    let mut lists = Vec::new();
    for name in endpoints.keys() {
        lists.extend(ReceiptState::SETTLED.map(|state| List::Settled(state, name.clone())));
    }
    lists.push(List::Waiting);

    let is_selected = |entry: &IndexEntry| {
        let has_endpoint = entry
            .endpoint()
            .is_some_and(|name| endpoints.contains_key(&name));
        has_endpoint && days.contains(&utc_day(entry.happened()))
    };
    let mut lines = table
        .list(&lists, ALL_TIME, Order::OldestFirst)
        .err_into::<Error>()
        .try_filter(|entry| ready(is_selected(entry)))
        .map_ok(|entry| line_of(table, entry))
        .try_buffered(READS_AT_ONCE);
    while let Some(line) = lines.try_next().await? {
        if let Some(line) = line {
            writeln!(out, "{line}")?;
        }
    }
    Ok(out.flush()?)
}

async fn line_of(table: &Table, entry: IndexEntry) -> Result<Option<String>> {
    let Some(receipt) = table.receipt(&entry.receipt_key()?).await? else {
        return Ok(None);
    };
    let body = table.body(&receipt).await?;
    let payload = match &body {
        Some(bytes) => Some(hookbook_verify::payload(bytes, receipt.is_form)?),
        None => None,
    };
    let event = ExportedEvent {
        summary: EventSummary::from(&receipt),
        headers: &receipt.headers,
        payload: payload.as_deref(),
    };
    let json = serde_json::to_string(&event).map_err(io::Error::from)?;
    // The payload is as it was sent, but a raw line end in JSON can only be spacing.
    Ok(Some(printable_json(&json.replace(['\n', '\r'], ""))))
}
