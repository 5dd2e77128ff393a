//! Reads links from a CSV file as a spreadsheet saves it.

use anyhow::{Result, bail, ensure};
use csv::{Position, ReaderBuilder, StringRecord, Trim};
use hookbook_engine::link::Links;

const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];

/// Reads the columns `customer` and `reference`. A title, empty rows and other columns are passed
/// over. The separator is whichever makes a header appear.
pub(super) fn parse(text: &str) -> Result<Links> {
    for separator in SEPARATORS {
        let mut rows = ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .trim(Trim::All)
            .delimiter(separator)
            .from_reader(text.as_bytes())
            .into_records();
        let header = rows
            .by_ref()
            .map_while(Result::ok)
            .find_map(|row| Header::of(&row));
        let Some(header) = header else { continue };

        let mut links = Links::new();
        for row in rows {
            header.read_row(&row?, &mut links)?;
        }
        return Ok(links);
    }
    bail!("no row has the column names `customer` and `reference`")
}

/// Says which columns hold what.
struct Header {
    customer: usize,
    reference: usize,
    width: usize,
}

impl Header {
    /// Returns `None` unless the row names both columns.
    fn of(row: &StringRecord) -> Option<Self> {
        let column = |name| row.iter().position(|cell| column_name(cell) == name);
        Some(Self {
            customer: column("customer")?,
            reference: column("reference")?,
            width: row.len(),
        })
    }

    /// Adds a row's link, unless the row is empty or repeats the header.
    fn read_row(&self, row: &StringRecord, links: &mut Links) -> Result<()> {
        if row.iter().all(str::is_empty) || Self::of(row).is_some() {
            return Ok(());
        }
        let line = row.position().map_or(0, Position::line);
        let customer = unquoted(row.get(self.customer).unwrap_or_default());
        let reference = unquoted(row.get(self.reference).unwrap_or_default());

        ensure!(
            row.iter().skip(self.width).all(str::is_empty),
            "line {line} has more cells than the header"
        );
        ensure!(
            !customer.is_empty() && !reference.is_empty(),
            "line {line} needs both a customer and a reference"
        );
        ensure!(
            !customer.contains(char::is_whitespace),
            "line {line}: {customer:?} is not a customer id"
        );
        ensure!(
            !is_rounded(reference),
            "line {line}: a spreadsheet has rounded the reference to {reference}; format the column as text"
        );

        if let Some(earlier) = links.insert(customer.into(), reference.into()) {
            ensure!(
                earlier == reference,
                "line {line} gives {customer:?} the reference {reference:?}, but an earlier line gives it {earlier:?}"
            );
        }
        Ok(())
    }
}

/// Reads `Customer ID` and `customer_id` as `customer`.
fn column_name(cell: &str) -> String {
    let name = unquoted(cell).to_lowercase();
    name.trim_end_matches("id")
        .trim_end_matches([' ', '_'])
        .into()
}

/// Removes quotes that follow a space. They are not CSV's, and so are still there.
fn unquoted(cell: &str) -> &str {
    let inner = cell
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'));
    inner.unwrap_or(cell).trim()
}

/// Tells whether a long number has been saved as `1.23457E+17`, with a point or a comma.
fn is_rounded(cell: &str) -> bool {
    let is_number = cell.replace(',', ".").parse::<f64>().is_ok();
    is_number && cell.to_uppercase().contains("E+")
}
