//! The ledger, one CSV row to an entry.

use std::io::{self, Write};

use futures::StreamExt;
use hookbook_books::{EndpointName, Entry, Exponent, MoneyView, utc_day};
use hookbook_providers::provider_of;

use crate::inert::cell;
use crate::query::Selection;
use crate::sqlite::temporary_database;
use crate::{Engine, LeftUndone, Result, endpoints};

const COLUMNS: [&str; 14] = [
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
    "reference",
];
/// A row is about this long, and the CSV writer's own buffer is far longer.
const ROW_BYTES: usize = 512;

/// Writes the entries of the selected days, in order of time.
pub async fn ledger(
    engine: &Engine,
    selection: &Selection,
    out: &mut impl Write,
) -> Result<LeftUndone> {
    let days = selection.days()?;
    let endpoints = endpoints::select(engine, selection.endpoint.as_ref()).await?;
    // A line begins with its day and time, so sorting the lines on disk puts them in order.
    let sorter = temporary_database("CREATE TABLE lines (line BLOB)")?;

    let mut left = LeftUndone::default();
    let mut records = engine.table.scan_records();
    while let Some(stored) = records.next().await {
        let Some(stored) = left.unless_damaged(stored)? else {
            continue;
        };
        let Some(rules) = endpoints.get(&stored.endpoint) else {
            continue;
        };
        let Some(stored) = left.unless_damaged(stored.intact())? else {
            continue;
        };
        let Some(money) = stored.record.money() else {
            continue;
        };
        let exponent = provider_of(&rules.format)?.exponent(&money.currency);
        for entry in &money.entries {
            if days.contains(&utc_day(entry.at)) {
                let line = csv_line(row(&stored.endpoint, &money, entry, exponent))?;
                sorter
                    .prepare_cached("INSERT INTO lines VALUES (?)")?
                    .execute([line])?;
            }
        }
    }

    out.write_all(&csv_line(COLUMNS)?)?;
    let mut select = sorter.prepare("SELECT line FROM lines ORDER BY line")?;
    for line in select.query_map([], |row| row.get::<_, Vec<u8>>(0))? {
        out.write_all(&line?)?;
    }
    out.flush()?;
    Ok(left)
}

fn row(
    endpoint: &EndpointName,
    money: &MoneyView,
    entry: &Entry,
    exponent: Exponent,
) -> [String; COLUMNS.len()] {
    [
        utc_day(entry.at).to_string(),
        entry.at.strftime("%T").to_string(),
        cell(endpoint.as_str()),
        money.kind.to_string(),
        cell(entry.id.as_str()),
        cell(money.id.as_str()),
        money.currency.to_string(),
        entry.amount.to_string(),
        entry.tax.to_string(),
        exponent.format(entry.amount),
        cell_or_empty(money.payment.as_ref()),
        cell_or_empty(money.subscription.as_ref()),
        cell_or_empty(money.customer.as_ref()),
        cell_or_empty(money.reference.as_ref()),
    ]
}

fn cell_or_empty(id: Option<&impl ToString>) -> String {
    id.map(|id| cell(&id.to_string())).unwrap_or_default()
}

fn csv_line(cells: impl IntoIterator<Item = impl AsRef<[u8]>>) -> io::Result<Vec<u8>> {
    let mut writer = csv::WriterBuilder::new()
        .buffer_capacity(ROW_BYTES)
        .from_writer(Vec::new());
    writer.write_record(cells)?;
    writer.into_inner().map_err(csv::IntoInnerError::into_error)
}
