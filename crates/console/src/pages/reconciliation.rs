//! The last reconciliation of each endpoint.

use axum::extract::State;
use hookbook_engine::health;
use hookbook_engine::reconcile::{Mode, Reconciliation};
use maud::{Markup, html};

use super::Shared;
use crate::layout::{Page, Section, badge, field_panel, table};
use crate::links;
use crate::text::{Discrepancy, Field, discrepancies, time, unchecked};

pub(super) async fn page(State(site): Shared) -> Page {
    let endpoints = health::status(&site.engine, health::Effort::Least)
        .await?
        .endpoints;
    let reports: Vec<_> = endpoints
        .into_iter()
        .filter_map(|endpoint| endpoint.reconciliation)
        .collect();
    let content = html! {
        @for report in &reports { (section(report)) }
        @if reports.is_empty() {
            p .panel .empty {
                "Nothing has been reconciled yet. "
                "It runs daily for each Stripe or Paddle endpoint that has a key: "
                code { "hookbook secret add provider ENDPOINT" } "." br;
                "To run it now: " code { "hookbook reconcile ENDPOINT" } "."
            }
        }
    };
    Ok(site.section_page(Section::RECONCILIATION, content))
}

fn section(report: &Reconciliation) -> Markup {
    let mut fields = vec![
        Field::new("ran", time(report.started.as_second())),
        Field::new("from", time(report.since.as_second())),
        Field::new("to", time(report.until.as_second())),
        Field::new("events listed", report.listed),
        Field::new("missing", report.missing_count),
        Field::new("surplus", report.surplus_count),
        Field::new("amounts that differ", report.drift_count),
        Field::new("not compared", report.skipped_count),
    ];
    fields.extend(unchecked(report));
    let rows = discrepancies(report, Mode::Record).into_iter().map(row);
    html! {
        h2 { (report.endpoint) }
        (field_panel(fields))
        (table(&["Finding", "Id", "Detail"], rows, html! { "The provider and the books agree." }))
    }
}

fn row(discrepancy: Discrepancy) -> Markup {
    html! {
        td { (badge(discrepancy.finding)) }
        td { (links::to_search(&discrepancy.id)) }
        td .note { (discrepancy.detail) }
    }
}
