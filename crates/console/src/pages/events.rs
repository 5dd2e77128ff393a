//! The list of events.

use axum::extract::{Query, State};
use hookbook_books::EndpointName;
use hookbook_engine::endpoints;
use hookbook_engine::events::{self, Filter};
use hookbook_engine::query::EventSummary;
use jiff::Timestamp;
use maud::{Markup, html};
use serde::Deserialize;

use super::Shared;
use crate::layout::{Page, Section, badge, table};
use crate::links::{self, href};
use crate::text::{or_dash, time};

const PAGE: usize = 50;
const STATES: [&str; 4] = ["received", "processed", "failed", "void"];

/// The filters as the form sends them, with its empty fields.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Form {
    state: String,
    endpoint: String,
    r#type: String,
    until: String,
}

impl Form {
    fn filter(&self) -> Filter {
        Filter {
            state: self.state.parse().ok(),
            endpoint: given(&self.endpoint),
            kind: given(&self.r#type),
            until: self.until.parse().ok(),
            ..Filter::default()
        }
    }

    /// Returns the address of the page with these filters that begins at `until`.
    fn href_until(&self, until: Timestamp) -> String {
        let until = until.to_string();
        href(
            "events",
            &[
                ("state", &self.state),
                ("endpoint", &self.endpoint),
                ("type", &self.r#type),
                ("until", &until),
            ],
        )
    }
}

fn given<'a, T: From<&'a str>>(field: &'a str) -> Option<T> {
    match field.trim() {
        "" => None,
        text => Some(text.into()),
    }
}

pub(super) async fn page(State(site): Shared, Query(form): Query<Form>) -> Page {
    let filter = form.filter();
    let page = events::list(&site.engine, &filter, PAGE).await?;
    let endpoints = endpoints::select(&site.engine, None).await?;
    let names: Vec<_> = endpoints.keys().map(EndpointName::as_str).collect();

    let when_empty = if filter == Filter::default() {
        html! { "No events have arrived yet. Send one with " code { "hookbook send ENDPOINT FILE" } "." }
    } else {
        html! { "No events match. " a href="events" { "Show all" } }
    };
    let content = html! {
        form .filters {
            label { "State" select name="state" { (options(&STATES, &form.state)) } }
            label { "Endpoint" select name="endpoint" { (options(&names, &form.endpoint)) } }
            label { "Type" input name="type" value=(form.r#type) placeholder="invoice.paid"; }
            button { "Filter" }
        }
        (events_table(&page.events, when_empty))
        @if let Some(next) = page.next {
            p { a .button rel="next" href=(form.href_until(next)) { "Older" } }
        }
    };
    Ok(site.section_page(Section::EVENTS, content))
}

fn options(choices: &[&str], chosen: &str) -> Markup {
    html! {
        option value="" { "any" }
        @for &choice in choices { option selected[choice == chosen] { (choice) } }
    }
}

pub(super) fn events_table(events: &[EventSummary], when_empty: Markup) -> Markup {
    let headings = ["Arrived", "Event", "Type", "Endpoint", "Created", "State"];
    table(&headings, events.iter().map(row), when_empty)
}

fn row(event: &EventSummary) -> Markup {
    html! {
        td .time { (time(event.received_at)) }
        td {
            (links::to_event(&event.key()))
            @if let Some(reason) = &event.reason { div .note { (reason) } }
        }
        td { (or_dash(event.r#type.as_ref())) }
        td { (event.endpoint) }
        td .time { (time(event.created)) }
        td { (badge(event.state)) }
    }
}
