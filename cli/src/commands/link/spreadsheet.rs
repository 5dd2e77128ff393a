//! Reads links from a CSV file as a spreadsheet saves it.

use anyhow::{Context, Result, bail, ensure};
use csv::{Position, ReaderBuilder, StringRecord, Trim};
use hookbook_engine::link::Links;

const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];
const MISSING_VALUES: [&str; 5] = ["#N/A", "#N/D", "#NV", "NULL", "\\N"];

/// Reads the columns `customer` and `reference`. A title, empty rows and other columns are passed
/// over. The separator is whichever makes a header appear.
pub(super) fn parse(text: &str) -> Result<Links> {
    let has_stray_quote = text.matches('"').count() % 2 == 1;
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
            let row = row?;
            let place = || format!("line {}", line_of(&row, text));
            // The reader takes all the lines after such a quote for one cell.
            if has_stray_quote && row.iter().any(has_line_break) {
                bail!("{}: it has a quote that is never closed", place());
            }
            header.read_row(&row, &mut links).with_context(place)?;
        }
        return Ok(links);
    }
    bail!("no row has the column names `customer` and `reference`")
}

fn has_line_break(cell: &str) -> bool {
    cell.contains(['\r', '\n'])
}

/// The reader's own count is that of where the last row ended, before any `\n` or empty lines.
fn line_of(row: &StringRecord, text: &str) -> usize {
    let after_last_row = row.position().map_or(0, Position::byte);
    let rest = text[after_last_row as usize..].trim_start_matches(['\r', '\n']);
    let before = &text[..text.len() - rest.len()];
    before.replace("\r\n", "\n").split(['\r', '\n']).count()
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
        let customer = unquoted(row.get(self.customer).unwrap_or_default());
        let reference = unquoted(row.get(self.reference).unwrap_or_default());

        ensure!(
            row.iter().skip(self.width).all(str::is_empty),
            "it has more cells than the header"
        );
        ensure!(
            !customer.is_empty() && !reference.is_empty(),
            "it needs both a customer and a reference"
        );
        ensure!(
            !customer.contains(char::is_whitespace),
            "{customer:?} is not a customer id"
        );
        ensure!(!has_line_break(reference), "its reference has a line break");
        ensure!(
            !is_missing_value(customer) && !is_missing_value(reference),
            "a cell says that its value is missing; fill it in, or leave the row out"
        );
        ensure!(
            !is_rounded(reference),
            "a spreadsheet has rounded the reference to {reference}; format the column as text"
        );

        if let Some(earlier) = links.insert(customer.into(), reference.into()) {
            ensure!(
                earlier == reference,
                "it gives {customer:?} the reference {reference:?}, but an earlier line gives it {earlier:?}"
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

/// Tells whether a cell has a formula's error, or a database's null. Taken for a reference, that
/// would make one user of many customers.
fn is_missing_value(cell: &str) -> bool {
    let is_error = cell.starts_with('#') && cell.ends_with(['!', '?']);
    is_error || MISSING_VALUES.contains(&cell.to_uppercase().as_str())
}

/// Tells whether a long number has been saved as `1.23457E+17`, with a point or a comma.
fn is_rounded(cell: &str) -> bool {
    let is_number = cell.replace(',', ".").parse::<f64>().is_ok();
    is_number && cell.to_uppercase().contains("E+")
}
