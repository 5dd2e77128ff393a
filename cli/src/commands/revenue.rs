//! `hookbook revenue`

use anyhow::Result;
use clap::Args;
use hookbook_books::EndpointName;
use hookbook_engine::endpoints;
use hookbook_engine::query::{self, Period, Selection};
use jiff::civil::Date;

use crate::arguments;
use crate::cli::{Finding, Options};
use crate::deployment::{Deployment, Needs};
use crate::output::table_or;

const HEADER: [&str; 8] = [
    "day", "currency", "payments", "gross", "tax", "refunded", "disputed", "net",
];

#[derive(Args)]
pub(crate) struct Range {
    /// The first UTC day
    #[arg(long, value_name = "YYYY-MM-DD", value_parser = arguments::day)]
    from: Option<Date>,
    /// The last UTC day, which is included
    #[arg(long, value_name = "YYYY-MM-DD", value_parser = arguments::day)]
    to: Option<Date>,
    /// Only this endpoint
    #[arg(long)]
    endpoint: Option<EndpointName>,
}

impl From<Range> for Selection {
    fn from(Range { from, to, endpoint }: Range) -> Self {
        Self { from, to, endpoint }
    }
}

pub(crate) async fn run(options: &Options, range: Range) -> Result<Finding> {
    let deployment = Deployment::open(options, Needs::Settings).await?;
    let selection = Selection::from(range);
    if let Some(name) = &selection.endpoint {
        endpoints::ensure_exists(&deployment.engine, name).await?;
    }
    let report = query::revenue(&deployment.engine, &selection).await?;
    options.show(&report, || {
        let periods = report.days.iter().chain(&report.totals);
        table_or(
            HEADER,
            periods.map(row),
            "No money has moved in this range.",
        )
    })?;
    Ok(Finding::Fine)
}

fn row(period: &Period) -> [String; HEADER.len()] {
    let figures = &period.figures;
    let amount = |minor_units| period.exponent.format(minor_units);
    [
        period.day.map_or("total".into(), |day| day.to_string()),
        period.currency.to_string(),
        figures.payments.to_string(),
        amount(figures.gross),
        amount(figures.tax),
        amount(figures.refunded),
        amount(figures.disputed),
        amount(period.net),
    ]
}
