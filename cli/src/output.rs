//! Tables, JSON and progress bars. Results go to standard output, and everything else to standard error.

use std::fmt::Display;
use std::io::{Write, stdout};
use std::time::Duration;

use anyhow::Result;
use comfy_table::{Table, presets};
use indicatif::{ProgressBar, ProgressStyle};
use jiff::Timestamp;
use serde::Serialize;

use crate::cli::Options;

impl Options {
    /// Prints `value` with `--json`, and otherwise `text`.
    pub(crate) fn show(&self, value: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        if self.json { json(value) } else { line(text()) }
    }
}

pub(crate) fn line(text: impl Display) -> Result<()> {
    Ok(writeln!(stdout(), "{text}")?)
}

pub(crate) fn json(value: &impl Serialize) -> Result<()> {
    line(serde_json::to_string_pretty(value)?)
}

/// A sender's text must not move the cursor or forge a line.
pub(crate) fn printable(text: &str) -> String {
    text.chars()
        .map(|c| {
            if c.is_control() {
                c.escape_default().to_string()
            } else {
                c.into()
            }
        })
        .collect()
}

/// Or `when_empty`, if there are no rows.
pub(crate) fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
    when_empty: &str,
) -> String {
    let mut table = borderless(rows);
    if table.is_empty() {
        when_empty.into()
    } else {
        tidy(table.set_header(header.map(str::to_uppercase)))
    }
}

/// Names and values, one pair to a line.
pub(crate) fn fields<'a>(pairs: impl IntoIterator<Item = (&'a str, String)>) -> String {
    tidy(&mut borderless(
        pairs.into_iter().map(|(name, value)| [name.into(), value]),
    ))
}

fn borderless<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> Table {
    let mut table = Table::new();
    table
        .load_preset(presets::NOTHING)
        .add_rows(rows.into_iter().map(|row| row.map(|cell| printable(&cell))));
    table
}

fn tidy(table: &mut Table) -> String {
    table
        .column_iter_mut()
        .for_each(|column| _ = column.set_padding((0, 2)));
    table.trim_fmt()
}

pub(crate) fn or_dash(value: Option<impl Display>) -> String {
    value.map_or_else(|| "-".into(), |value| value.to_string())
}

/// Unix seconds, in UTC.
pub(crate) fn time(seconds: impl Into<Option<i64>>) -> String {
    or_dash(
        seconds
            .into()
            .and_then(|seconds| Timestamp::from_second(seconds).ok())
            .map(|at| at.strftime("%F %T")),
    )
}

/// For times that are kept to the minute.
pub(crate) fn minute(seconds: Option<i64>) -> String {
    seconds
        .and_then(|seconds| Timestamp::from_second(seconds).ok())
        .map_or("never".into(), |at| at.strftime("%F %R").to_string())
}

/// Counts what has been done: neither a table scan nor a provider's list says how much is left.
pub(crate) fn progress() -> ProgressBar {
    let style =
        ProgressStyle::with_template("{spinner} {msg}: {human_pos} in {elapsed} ({per_sec})");
    let bar = ProgressBar::no_length()
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
    bar.enable_steady_tick(Duration::from_millis(120));
    bar.with_finish(indicatif::ProgressFinish::AndClear)
}
