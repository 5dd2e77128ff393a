//! Tables and JSON. Results go to standard output, and everything else to standard error.

use std::fmt::Display;
use std::io::{Write, stdout};

use anstream::eprintln;
use anyhow::Result;
use comfy_table::{Table, presets};
use hookbook_console::text::Field;
use hookbook_engine::LeftUndone;
use hookbook_engine::inert::{printable, printable_json};
use serde::Serialize;

use crate::cli::{Exit, Options};

const COLUMN_GAP: u16 = 2;

impl Options {
    /// Prints `value` as JSON if `--json` was given, and otherwise what `text` returns.
    pub(crate) fn show(&self, value: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        if self.json {
            print_json(value)
        } else {
            print_line(text())
        }
    }
}

/// Prints a line. Unlike `println!`, it returns an error if the reader has left.
pub(crate) fn print_line(text: impl Display) -> Result<()> {
    Ok(writeln!(stdout(), "{text}")?)
}

pub(crate) fn print_json(value: &impl Serialize) -> Result<()> {
    print_line(printable_json(&serde_json::to_string_pretty(value)?))
}

pub(crate) fn print_csv(csv: &[u8]) -> Result<()> {
    Ok(stdout().write_all(csv)?)
}

/// Names on standard error whatever a command had to pass over, which is a problem.
pub(crate) fn name_left_undone(left: &LeftUndone) -> Exit {
    for what in left.iter() {
        eprintln!("not done: {}", printable(what));
    }
    Exit::problem_if(!left.is_empty())
}

/// Renders the rows as a table.
pub(crate) fn table<Row: IntoIterator<Item = String>>(
    header: impl IntoIterator<Item = impl AsRef<str>>,
    rows: impl IntoIterator<Item = Row>,
) -> String {
    let mut table = borderless(rows);
    table.set_header(
        header
            .into_iter()
            .map(|name| printable(&name.as_ref().to_uppercase())),
    );
    render(table)
}

/// Renders the rows as a table, or returns `when_empty` if there are none.
pub(crate) fn table_or<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
    when_empty: &str,
) -> String {
    let mut rows = rows.into_iter().peekable();
    match rows.peek() {
        Some(_) => table(header, rows),
        None => when_empty.into(),
    }
}

/// Renders names and values, one pair to a line.
pub(crate) fn field_list(fields: impl IntoIterator<Item = Field>) -> String {
    render(borderless(
        fields.into_iter().map(|field| [field.name, field.value]),
    ))
}

fn borderless<Row: IntoIterator<Item = String>>(rows: impl IntoIterator<Item = Row>) -> Table {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING);
    for row in rows {
        table.add_row(row.into_iter().map(|cell| printable(&cell)));
    }
    table
}

fn render(mut table: Table) -> String {
    for column in table.column_iter_mut() {
        column.set_padding((0, COLUMN_GAP));
    }
    table.trim_fmt()
}

/// Says on standard error that a list has stopped at its `--limit`.
pub(crate) fn say_there_are_more(limit: usize) {
    eprintln!("There are more than these {limit}; raise --limit.");
}
