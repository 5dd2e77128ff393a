//! `hookbook revenue`

use std::collections::BTreeMap;

use anstream::eprintln;
use anyhow::Result;
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use hookbook_books::{EndpointName, Month};
use hookbook_engine::endpoints;
use hookbook_engine::query::Selection;
use hookbook_reports::{Converted, Freshness, Grouping, RevenueRow};
use jiff::civil::Date;
use serde::Serialize;
use strum::VariantNames;

use super::{InZone, Reports, exit_of};
use crate::arguments;
use crate::cli::{Exit, Options};
use crate::output::table_or;

const EXAMPLES: &str = "\
Examples:
  hookbook revenue --month 2026-11 --tz America/Los_Angeles --by plan
  hookbook revenue --from 2026-01-01 --to 2026-06-30 --by month";

#[derive(Args)]
pub(crate) struct Range {
    /// The first day
    #[arg(long, value_name = "YYYY-MM-DD", value_parser = arguments::day)]
    from: Option<Date>,
    /// The last day, which is included
    #[arg(long, value_name = "YYYY-MM-DD", value_parser = arguments::day)]
    to: Option<Date>,
    /// The days of this month
    #[arg(long, value_name = "YYYY-MM", conflicts_with_all = ["from", "to"])]
    month: Option<Month>,
    /// Only this endpoint
    #[arg(long)]
    endpoint: Option<EndpointName>,
}

impl From<Range> for Selection {
    fn from(range: Range) -> Self {
        Self {
            from: range.month.map(Month::first_day).or(range.from),
            to: range.month.map(Month::last_day).or(range.to),
            endpoint: range.endpoint,
        }
    }
}

/// Report the cash that moved, in each currency
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Revenue {
    #[command(flatten)]
    range: Range,
    #[command(flatten)]
    zone: InZone,
    /// What to break it down by
    #[arg(long, default_value = "day", ignore_case = true, value_parser = grouping())]
    by: Grouping,
}

fn grouping() -> impl TypedValueParser<Value = Grouping> {
    PossibleValuesParser::new(Grouping::VARIANTS).try_map(|word| word.parse())
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Report<'a> {
    basis: &'static str,
    time_zone: &'a str,
    totals: &'a [RevenueRow],
    #[serde(skip_serializing_if = "Option::is_none")]
    converted: Option<Converted>,
    /// One list, which is named for the grouping: `days`, `plans` and so on.
    #[serde(flatten)]
    rows: BTreeMap<String, &'a [RevenueRow]>,
    /// The read API has pages, and a program may read either.
    next: (),
    freshness: &'a Freshness,
}

impl Revenue {
    pub(crate) async fn run(self, options: &Options) -> Result<Exit> {
        let by = self.by;
        let selection = Selection::from(self.range);
        let reports = Reports::open(options, self.zone).await?;
        for (name, rules) in
            endpoints::select(reports.engine(), selection.endpoint.as_ref()).await?
        {
            if let Some(note) = endpoints::note_on_disputes(&name, &rules) {
                eprintln!("note: {note}");
            }
        }
        let answer = reports.ask(|file| file.revenue(&selection, by)).await?;

        let revenue = &answer.value;
        let conversion = reports.settings.config.reports.conversion.as_ref();
        let report = Report {
            basis: "cash",
            time_zone: reports.zone.name(),
            totals: &revenue.totals,
            converted: conversion
                .map(|rates| revenue.converted(rates))
                .transpose()?,
            rows: [(format!("{by}s"), revenue.rows.as_slice())].into(),
            next: (),
            freshness: &answer.freshness,
        };
        options.show(&report, || describe(&report, by))?;

        let left_out = report.converted.iter().flat_map(|total| &total.left_out);
        let mut exit = exit_of(&answer.freshness);
        for currency in left_out {
            eprintln!("not converted: {currency} has no rate in [reports]");
            exit = Exit::Problem;
        }
        Ok(exit)
    }
}

fn describe(report: &Report, by: Grouping) -> String {
    let header = [
        &by.to_string(),
        "currency",
        "payments",
        "gross",
        "tax",
        "refunded",
        "tax refunded",
        "disputed",
        "net",
    ];
    let converted = report
        .converted
        .as_ref()
        .filter(|_| !report.totals.is_empty());
    let rows = report.rows.values().copied().flatten().chain(report.totals);
    let rows = rows
        .map(|row| cells(row, "total"))
        .chain(converted.map(|converted| cells(&converted.total, "converted")));
    let mut text = table_or(header, rows, "No money has moved in this range.");
    if let Some(converted) = converted {
        text += &format!("\n\n{}", explain(converted));
    }
    text
}

fn cells(row: &RevenueRow, without_group: &str) -> [String; 9] {
    let figures = &row.figures;
    let amount = |minor_units| row.exponent.format(minor_units);
    [
        row.group
            .as_ref()
            .map_or(without_group.into(), ToString::to_string),
        row.currency.to_string(),
        figures.payments.to_string(),
        amount(figures.gross),
        amount(figures.tax),
        amount(figures.refunded),
        amount(row.tax_refunded),
        amount(figures.disputed),
        amount(row.net),
    ]
}

fn explain(converted: &Converted) -> String {
    let target = &converted.total.currency;
    let mut text = String::from("The converted total is at the fixed rates in the settings");
    for (currency, rate) in &converted.rates {
        text += &format!("; 1 {currency} = {rate} {target}");
    }
    for currency in &converted.left_out {
        text += &format!("; it leaves out {currency}");
    }
    text + "."
}
