//! The last reconciliation of each endpoint.

use axum::extract::State;
use maud::html;

use super::Shared;
use super::layout::{Page, badge, facts, href, table};
use crate::commands::provider::findings;
use crate::operations::status::status;
use crate::output::time;

pub(super) async fn page(State(site): Shared) -> Page {
    let reports: Vec<_> = status(&site.context)
        .await?
        .endpoints
        .into_iter()
        .filter_map(|endpoint| endpoint.reconciliation)
        .collect();
    let row = |[finding, id, detail]: [String; 3]| {
        html! { td { (badge(finding)) } td { a .id href=(href("search", &[("id", &id)])) { (id) } } td .note { (detail) } }
    };
    let content = html! {
        @for report in &reports {
            h2 { (report.endpoint) }
            (facts(vec![
                ("ran", time(report.started.as_second())),
                ("from", time(report.since.as_second())),
                ("to", time(report.until.as_second())),
                ("events listed", report.listed.to_string()),
                ("missing", report.missing_count.to_string()),
                ("surplus", report.surplus_count.to_string()),
                ("amounts that differ", report.drift_count.to_string()),
            ]))
            (table(&["Finding", "Id", "Detail"], findings(report, false).into_iter().map(row), html! { "The provider and the books agree." }))
        }
        @if reports.is_empty() {
            p .panel .empty {
                "Nothing has been reconciled yet. It runs daily for each Stripe or Paddle endpoint that has a key: "
                code { "hookbook secret add provider ENDPOINT" } "." br; "To run it now: " code { "hookbook reconcile ENDPOINT" } "."
            }
        }
    };
    site.page("Reconciliation", "Reconciliation", content)
}
