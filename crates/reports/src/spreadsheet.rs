//! Writes CSV in which no cell is a formula.

use std::fmt::Display;

use hookbook_engine::inert::cell;

use crate::Result;

/// Returns the rows as CSV, under a header.
pub fn to_csv<Row: IntoIterator<Item = String>>(
    header: impl IntoIterator<Item = impl AsRef<str>>,
    rows: impl IntoIterator<Item = Row>,
) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut csv = csv::Writer::from_writer(&mut bytes);
    csv.write_record(header.into_iter().map(|name| cell(name.as_ref())))?;
    for row in rows {
        csv.write_record(row.into_iter().map(|text| number_or_cell(&text)))?;
    }
    csv.flush().map_err(csv::Error::from)?;
    drop(csv);
    Ok(bytes)
}

/// Writes a value for CSV, or nothing if there is none.
pub fn or_empty(value: Option<impl Display>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// A negative number begins as a formula does, but is harmless.
fn number_or_cell(text: &str) -> String {
    let is_number = serde_json::from_str::<serde_json::Number>(text).is_ok() && text.trim() == text;
    if is_number { text.into() } else { cell(text) }
}
