//! `hookbook sql`

use anyhow::{Result, bail};
use clap::Args;
use hookbook_console::text::DASH;
use hookbook_reports::{Rows, to_csv};
use serde_json::Value;

use super::{InZone, Reports, exit_of};
use crate::cli::{Exit, Options};
use crate::output::{print_csv, table};

const EXAMPLES: &str = "\
The views are customers, subscriptions, ledger, mrr_changes and events. docs/reports.md lists their columns.

Example:
  hookbook sql \"SELECT month, currency, sum(amount) FROM ledger GROUP BY 1, 2\"";

/// Put one SELECT to the report file, in SQLite's dialect
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Sql {
    /// The query
    #[arg(allow_hyphen_values = true)]
    query: String,
    #[command(flatten)]
    zone: InZone,
    /// Print CSV, not a table
    #[arg(long, conflicts_with = "json")]
    csv: bool,
}

impl Sql {
    pub(crate) async fn run(self, options: &Options) -> Result<Exit> {
        let reports = Reports::open(options, self.zone).await?;
        let answer = reports.ask(|file| file.sql(&self.query)).await?;
        let rows = &answer.value;
        if options.json
            && let Some(name) = rows.repeated_column()
        {
            bail!("two columns are named {name:?}, and JSON can hold only one; rename one with AS");
        }
        if self.csv {
            print_csv(&to_csv(&rows.columns, cells(rows, ""))?)?;
        } else {
            options.show(rows, || table(&rows.columns, cells(rows, DASH)))?;
        }
        Ok(exit_of(&answer.freshness))
    }
}

fn cells(rows: &Rows, for_null: &str) -> impl Iterator<Item = Vec<String>> {
    let cell = move |value: &Value| match value {
        Value::Null => for_null.into(),
        Value::String(text) => text.clone(),
        number => number.to_string(),
    };
    rows.values
        .iter()
        .map(move |row| row.iter().map(cell).collect())
}
