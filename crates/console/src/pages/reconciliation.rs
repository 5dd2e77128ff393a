//! What each comparison of the books with the provider has found.

use hookbook_books::EndpointName;
use hookbook_engine::endpoints;
use hookbook_engine::reconcile::{self, DAYS_KEPT, Mode, PastRuns, Reconciliation};
use hookbook_reports::Zone;
use maud::{Markup, Render, html};

use crate::links;
use crate::params::Params;
use crate::text::{Discrepancy, Field, Subject, discrepancies, time_in, unchecked};
use crate::trouble::Result;
use crate::view::Column::Text;
use crate::view::{Detail, Page, Section, badge, button, details, empty, heading, table_or, when};
use crate::visit::Visit;

pub(crate) async fn page(visit: &Visit) -> Result {
    let mut of_endpoints = Vec::new();
    for name in endpoints::select(visit.engine(), None).await?.into_keys() {
        let past_runs = reconcile::past_runs(visit.engine(), &name).await?;
        if !past_runs.reports.is_empty() {
            of_endpoints.push((name, past_runs));
        }
    }
    let content = html! {
        p .note {
            "Each day Hookbook compares the books with what the provider lists. "
            "A run that found anything can be read here for " (DAYS_KEPT) " days after the next."
        }
        @for (name, past_runs) in &of_endpoints { (endpoint(name, past_runs, &visit.zone)) }
        @if of_endpoints.is_empty() {
            (empty(html! {
                "Nothing has been reconciled yet. An endpoint needs its provider's key, from "
                code { "hookbook secret add provider ENDPOINT" } "." br;
                "To run it now: " code { "hookbook reconcile ENDPOINT" } "."
            }))
        }
    };
    Ok(Page::of_section(Section::Reconciliation, content))
}

fn endpoint(name: &EndpointName, past_runs: &PastRuns, zone: &Zone) -> Markup {
    let dismiss = Params::default()
        .with("endpoint", name)
        .href("dismiss-findings");
    html! {
        (heading(name.as_str(), html! { @if past_runs.has_open_findings { (button("Dismiss the findings", dismiss)) } }))
        @for report in &past_runs.reports {
            h3 { "The run of " (when(zone, report.started.as_second())) }
            (run(report, zone))
        }
    }
}

fn run(report: &Reconciliation, zone: &Zone) -> Markup {
    let mut fields = vec![
        Field::new("from", time_in(zone, report.since.as_second())),
        Field::new("to", time_in(zone, report.until.as_second())),
        Field::new("events listed", report.listed),
        Field::new("missing", report.missing_count),
        Field::new("surplus", report.surplus_count),
        Field::new("amounts that differ", report.drift_count),
        Field::new("not compared", report.skipped_count),
    ];
    fields.extend(unchecked(report));
    let counted =
        report.missing_count + report.surplus_count + report.drift_count + report.skipped_count;
    let named =
        report.missing.len() + report.surplus.len() + report.drift.len() + report.skipped.len();
    let rows = discrepancies(report, Mode::Record).into_iter().map(row);
    html! {
        (details(fields.into_iter().filter_map(Detail::of)))
        (table_or(&["Finding", "Id", "Detail"].map(Text), rows, "The provider and the books agree."))
        @if counted > named { p .note { "Of " (counted - named) " more findings, only the count is kept." } }
    }
}

fn row(discrepancy: Discrepancy) -> [Markup; 3] {
    let id = match &discrepancy.subject {
        Subject::Event(key) => links::to_event(key),
        Subject::Money => links::to_search(&discrepancy.id),
        Subject::Unknown => html! { span .id { (discrepancy.id) } },
    };
    [badge(discrepancy.finding), id, discrepancy.detail.render()]
}
