//! `hookbook metrics`

use anstream::eprintln;
use anyhow::Result;
use clap::Args;
use hookbook_books::Month;
use hookbook_console::text::{DASH, or_dash};
use hookbook_reports::{MonthRange, MonthlyMetrics};
use serde_json::json;

use super::{InZone, Reports, exit_of};
use crate::cli::{Exit, Options};
use crate::output::{print_csv, table_or};

/// Report MRR, its movements, customer churn and trial conversion by month
#[derive(Args)]
#[command(after_help = "Example:\n  hookbook metrics --from 2026-01 --to 2026-06")]
pub(crate) struct Metrics {
    /// The first month [default: that of the first subscription]
    #[arg(long, value_name = "YYYY-MM")]
    from: Option<Month>,
    /// The last month, which is included [default: the present one]
    #[arg(long, value_name = "YYYY-MM")]
    to: Option<Month>,
    /// Only this month
    #[arg(long, value_name = "YYYY-MM", conflicts_with_all = ["from", "to"])]
    month: Option<Month>,
    #[command(flatten)]
    zone: InZone,
    /// Print CSV, not a table
    #[arg(long, conflicts_with = "json")]
    csv: bool,
}

impl Metrics {
    pub(crate) async fn run(self, options: &Options) -> Result<Exit> {
        let range = MonthRange {
            from: self.month.or(self.from),
            to: self.month.or(self.to),
        };
        let reports = Reports::open(options, self.zone).await?;
        let answer = reports.ask(|file| file.metrics(range)).await?;
        let months = &answer.value;
        if self.csv {
            print_csv(&MonthlyMetrics::to_csv(months)?)?;
        } else {
            let report = json!({
                "timeZone": reports.zone.name(),
                "months": months,
                "freshness": answer.freshness,
            });
            options.show(&report, || describe(months))?;
        }

        if let Some(latest) = months.iter().rfind(|row| row.metrics.unpriced > 0) {
            eprintln!("{}", note_on_unpriced(latest.month));
        }
        Ok(exit_of(&answer.freshness))
    }
}

fn note_on_unpriced(month: Month) -> String {
    let query = format!(
        "SELECT subscription FROM mrr_changes WHERE month <= '{month}' GROUP BY endpoint, subscription \
         HAVING sum(certainty IS 'unpriced') > sum(certainty_before IS 'unpriced')"
    );
    format!(
        "note: the MRR of {month} leaves out subscriptions whose stored events give no price, or whose \
         bodies an earlier release removed; to name them, run\n  hookbook sql \"{query}\""
    )
}

fn describe(months: &[MonthlyMetrics]) -> String {
    let header = [
        "month",
        "currency",
        "mrr",
        "new",
        "expansion",
        "reactivation",
        "contraction",
        "churn",
        "customers",
        "lost",
        "trials converted",
        "estimated",
        "unpriced",
    ];
    table_or(
        header,
        months.iter().map(cells),
        "There is no subscription in these months, or they are still to come.",
    )
}

fn cells(row: &MonthlyMetrics) -> [String; 13] {
    let figures = &row.metrics;
    let [mrr, new, expansion, reactivation, contraction, churn] = row
        .amounts()
        .map(|amount| or_dash(row.exponent.map(|unit| unit.format(amount))));
    [
        row.month.to_string(),
        or_dash(row.currency.as_ref()),
        mrr,
        new,
        expansion,
        reactivation,
        contraction,
        churn,
        figures.customers.to_string(),
        share(
            figures.customers_lost,
            figures.customers_at_start,
            row.customer_churn,
        ),
        share(
            figures.trials_converted,
            figures.trials_ended,
            row.trial_conversion,
        ),
        figures.estimated.to_string(),
        figures.unpriced.to_string(),
    ]
}

fn share(part: i64, whole: i64, ratio: Option<f64>) -> String {
    match ratio {
        Some(ratio) => format!("{part}/{whole} ({:.1}%)", ratio * 100.0),
        None => DASH.into(),
    }
}
