//! Health and revenue at a glance.

use axum::extract::{Query, State};

use hookbook_functions::api::{self, RevenueQuery};
use maud::{Markup, html};
use serde::Deserialize;

use super::layout::{Page, href, table};
use super::{Shared, chart};
use crate::commands::books::decimals_of;
use crate::operations::status::{EndpointStatus, status};
use crate::output::{minute, or_dash};

#[derive(Deserialize)]
pub(super) struct Choice {
    currency: Option<String>,
}

pub(super) async fn page(State(site): Shared, Query(choice): Query<Choice>) -> Page {
    let context = &site.context;
    let (status, format) = (status(context).await?, decimals_of(context, None).await?);
    let query = RevenueQuery::default();
    let (revenue, totals) = (
        api::revenue(&context.table, &query).await?,
        context.table.totals(query.days()?, None).await?,
    );
    let chosen = revenue.totals.iter().max_by_key(|total| {
        (
            choice.currency.as_ref() == Some(&total.currency),
            total.figures.payments,
        )
    });

    let content = html! {
        @if status.problems.is_empty() {
            p .banner .good { "No problems." }
        }
        @for problem in &status.problems { p .banner .bad { (problem.what) ". Next: " code { (problem.fix) } } }
        div .tiles {
            (tile("Events waiting", status.waiting, "events?state=received", false))
            (tile("Events failed", status.failed, "events?state=failed", true))
            (tile("Notices waiting", status.notices_waiting, "notices", false))
            (tile("Notices failed", status.notices_failed, "notices", true))
        }
        div .heading {
            h2 { "Revenue" }
            nav .tabs aria-label="Currency" {
                @for total in &revenue.totals {
                    @let current = chosen.is_some_and(|chosen| chosen.currency == total.currency).then_some("true");
                    a href=(href("./", &[("currency", &total.currency)])) aria-current=[current] { (total.currency.to_uppercase()) }
                }
            }
        }
        @if let Some(total) = chosen {
            @let (figures, amount) = (total.figures, |minor| format.exponent(&total.currency).format(minor));
            section .panel {
                dl .figures {
                    @for (name, minor) in [("Net, all time", total.net), ("Gross", figures.gross), ("Tax in gross", figures.tax), ("Refunded", figures.refunded), ("Disputed", figures.disputed)] {
                        div { dt { (name) } dd { (amount(minor)) } }
                    }
                    div { dt { "Payments" } dd { (figures.payments) } }
                }
                (chart::net_by_day(&totals, &total.currency, &amount))
            }
        } @else {
            p .panel .empty { "No money has moved yet. Point a provider at an endpoint below, or run " code { "hookbook dev --demo" } "." }
        }
        h2 { "Endpoints" }
        (table(&["Name", "Path", "Format", "Last delivery", "Waiting", "Failed"], status.endpoints.iter().map(endpoint), html! { "The settings have no endpoints." }))
    };
    site.page("Overview", "Overview", content)
}

fn tile(name: &str, count: usize, href: &str, is_bad: bool) -> Markup {
    html! { a .panel .tile .alarming[is_bad && count > 0] href=(href) { span { (name) } strong { (count) } } }
}

fn endpoint(endpoint: &EndpointStatus) -> Markup {
    html! {
        td { a href=(href("events", &[("endpoint", &endpoint.name)])) { (endpoint.name) } }
        td .id { (or_dash(endpoint.path.as_ref())) }
        td { (endpoint.format) }
        td .time { (minute(endpoint.last_delivery)) }
        td { (endpoint.waiting) @if endpoint.paused { " (paused for a rebuild)" } }
        td { (endpoint.failed) }
    }
}
