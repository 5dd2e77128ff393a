//! Health and revenue at a glance.

use axum::extract::{Query, State};
use hookbook_books::{Currency, utc_day};
use hookbook_engine::health::{self, EndpointStatus, Problem, Status, count_in_words};
use hookbook_engine::query::{self, DailyTotals, Period, Revenue, Selection};
use jiff::civil::Date;
use maud::{Markup, html};
use serde::Deserialize;

use super::Shared;
use crate::chart;
use crate::layout::{Page, Section, table};
use crate::links::href;
use crate::text::{minute_or_never, or_dash, since};

#[derive(Deserialize)]
pub(super) struct Choice {
    currency: Option<Currency>,
}

pub(super) async fn page(State(site): Shared, Query(choice): Query<Choice>) -> Page {
    let status = health::status(&site.engine, health::Effort::Quick).await?;
    let totals = query::daily_totals(&site.engine, &Selection::default()).await?;
    let today = utc_day(site.engine.now());

    let headings = [
        "Name",
        "Path",
        "Format",
        "Last delivery",
        "Waiting",
        "Failed",
    ];
    let rows = status.endpoints.iter().map(endpoint_row);
    let content = html! {
        (health(&status))
        (revenue(&totals, choice.currency.as_ref(), today))
        h2 { "Endpoints" }
        (table(&headings, rows, html! { "The settings have no endpoints." }))
    };
    Ok(site.section_page(Section::OVERVIEW, content))
}

fn health(status: &Status) -> Markup {
    html! {
        @if status.problems.is_empty() { p .banner .good { "No problems." } }
        @for problem in &status.problems {
            p .banner .bad { (sentences(problem)) }
        }
        @for gap in &status.unchecked {
            p .banner { "But " (sentences(gap)) }
        }
        div .tiles {
            a .panel .tile href="events?state=received" {
                span { "Events waiting" } strong { (count_in_words(status.waiting)) }
            }
            a .panel .tile .alarming[status.failed > 0] href="events?state=failed" {
                span { "Events failed" } strong { (count_in_words(status.failed)) }
            }
            a .panel .tile href="notices" {
                span { "Notices waiting" } strong { (count_in_words(status.notices_waiting)) }
            }
            a .panel .tile .alarming[status.notices_failed > 0] href="notices" {
                span { "Notices failed" } strong { (count_in_words(status.notices_failed)) }
            }
        }
    }
}

fn sentences(problem: &Problem) -> Markup {
    html! {
        (problem.what) ". "
        @if let Some(time) = since(problem) { "Since " (time) ". " }
        "Next: " code { (problem.fix) }
    }
}

/// Shows the currency that was chosen, or else the one with the most payments.
fn revenue(totals: &DailyTotals, choice: Option<&Currency>, today: Date) -> Markup {
    let sums = Revenue::from(totals).totals;
    let chosen = sums.iter().find(|sum| Some(&sum.currency) == choice);
    let shown = chosen.or_else(|| sums.iter().max_by_key(|sum| sum.figures.payments));
    html! {
        div .heading {
            h2 { "Revenue" }
            nav .tabs aria-label="Currency" {
                @for Period { currency, .. } in &sums {
                    @let is_shown = shown.is_some_and(|shown| shown.currency == *currency);
                    @let link = href("./", &[("currency", currency.as_str())]);
                    a href=(link) aria-current=[is_shown.then_some("true")] { (currency.as_str().to_uppercase()) }
                }
            }
        }
        @if let Some(sum) = shown {
            section .panel {
                (figures(sum))
                (chart::net_by_day(totals, &sum.currency, today))
            }
        } @else {
            p .panel .empty {
                "No money has moved yet. Point a provider at an endpoint below, or run "
                code { "hookbook dev --demo" } "."
            }
        }
    }
}

fn figures(sum: &Period) -> Markup {
    let amount = |name: &str, minor_units| html! { div { dt { (name) } dd { (sum.exponent.format(minor_units)) } } };
    html! {
        dl .figures {
            (amount("Net, all time", sum.net))
            (amount("Gross", sum.figures.gross))
            (amount("Tax in gross", sum.figures.tax))
            (amount("Refunded", sum.figures.refunded))
            (amount("Disputed", sum.figures.disputed))
            div { dt { "Payments" } dd { (sum.figures.payments) } }
        }
    }
}

fn endpoint_row(endpoint: &EndpointStatus) -> Markup {
    html! {
        td { a href=(href("events", &[("endpoint", endpoint.name.as_str())])) { (endpoint.name) } }
        td .id { (or_dash(endpoint.path.as_ref())) }
        td { (endpoint.format) }
        td .time { (minute_or_never(endpoint.last_delivery)) }
        td { (count_in_words(endpoint.waiting)) @if endpoint.paused { " (paused for a rebuild)" } }
        td { (count_in_words(endpoint.failed)) }
    }
}
