//! Writes the events, one JSON object to a line.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, Write};

use futures::{StreamExt, TryStreamExt, stream};
use hookbook_books::utc_day;
use hookbook_store::{Receipt, ReceiptKey, StoreError, Table};
use rusqlite::Connection;
use serde::Serialize;
use serde_json::value::RawValue;

use crate::inert::printable_json;
use crate::query::{EventSummary, Selection};
use crate::sqlite::{from_json, temporary_database, to_json};
use crate::{Engine, Error, LeftUndone, READS_AT_ONCE, Result, endpoints};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ExportedEvent<'a> {
    #[serde(flatten)]
    summary: EventSummary,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    earlier_voids: &'a [String],
    headers: &'a BTreeMap<String, String>,
    /// This is null once the body has been removed, and if it is damaged.
    payload: Option<&'a RawValue>,
}

/// A receipt's line, and what is wrong with its body, if anything.
struct Line {
    key: ReceiptKey,
    json: String,
    damage: Option<String>,
}

/// Writes the receipts that were created on the selected days, in order of arrival.
pub async fn events(
    engine: &Engine,
    selection: &Selection,
    out: &mut impl Write,
) -> Result<LeftUndone> {
    let mut left = LeftUndone::default();
    let selected = select(engine, selection, &mut left).await?;

    let mut in_order = selected.prepare("SELECT key FROM receipts ORDER BY arrival, key")?;
    let mut lines = stream::iter(in_order.query_map([], from_json)?)
        .err_into::<Error>()
        .map_ok(|key| line_of(&engine.table, key))
        .try_buffered(READS_AT_ONCE);
    while let Some(line) = lines.try_next().await? {
        writeln!(out, "{}", line.json)?;
        if let Some(why) = line.damage {
            left.add_damaged_event(&line.key, why);
        }
    }
    out.flush()?;
    Ok(left)
}

/// Puts the keys of the selected receipts into a temporary table. A scan meets each receipt once,
/// whereas one that a worker settles moves between the lists of the index.
async fn select(
    engine: &Engine,
    selection: &Selection,
    left: &mut LeftUndone,
) -> Result<Connection> {
    let days = selection.days()?;
    let only = selection.endpoint.as_ref();
    if let Some(name) = only {
        endpoints::ensure_exists(engine, name).await?;
    }

    let selected = temporary_database("CREATE TABLE receipts (arrival INTEGER, key TEXT)")?;
    let mut receipts = engine.table.scan_receipts();
    while let Some(receipt) = receipts.next().await {
        if let Some(receipt) = left.unless_damaged(receipt)?
            && only.is_none_or(|only| *only == receipt.key.endpoint)
            && days.contains(&utc_day(receipt.happened()))
        {
            let mut insert = selected.prepare_cached("INSERT INTO receipts VALUES (?, ?)")?;
            insert.execute((receipt.received.as_microsecond(), to_json(&receipt.key)?))?;
        }
    }
    Ok(selected)
}

async fn line_of(table: &Table, key: ReceiptKey) -> Result<Line> {
    let Some(receipt) = table.receipt(&key).await? else {
        return Err(Error::ReceiptChanged);
    };
    let (payload, damage) = match payload_of(table, &receipt).await {
        Ok(payload) => (payload, None),
        Err(Error::Store(StoreError::Damaged { why, .. })) => (None, Some(why)),
        Err(Error::Body(unusable)) => (None, Some(unusable.to_string())),
        Err(error) => return Err(error),
    };
    let event = ExportedEvent {
        summary: EventSummary::from(&receipt),
        earlier_voids: &receipt.earlier_voids,
        headers: &receipt.headers,
        payload: payload.as_deref(),
    };
    let json = serde_json::to_string(&event).map_err(io::Error::from)?;
    // The payload is as it was sent, but a raw line end in JSON can only be spacing.
    let json = printable_json(&json.replace(['\n', '\r'], ""));
    Ok(Line { key, json, damage })
}

async fn payload_of(table: &Table, receipt: &Receipt) -> Result<Option<Box<RawValue>>> {
    let Some(bytes) = table.body(receipt).await? else {
        return Ok(None);
    };
    let json = hookbook_verify::payload(&bytes, receipt.is_form)?;
    Ok(Some(Cow::into_owned(json)))
}
