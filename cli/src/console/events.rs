//! The list of events, and one event with its body.

use anyhow::Context as _;
use axum::extract::{Form, Query, State};
use axum::response::{IntoResponse, Redirect, Response};
use hookbook_functions::api::EventSummary;
use hookbook_store::{Receipt, ReceiptKey};
use http::header::CONTENT_TYPE;
use maud::{Markup, html};
use serde::Deserialize;

use super::layout::{Page, badge, event_link, facts, href, subscription_link, table};
use super::{Shared, Site};
use crate::commands::events::describe;
use crate::operations::{self, events};
use crate::output::{or_dash, time};

const PAGE: usize = 50;
/// More than this is left to the raw view.
const MAX_SHOWN_CHARS: usize = 100_000;

/// A form sends its empty fields too.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Filters {
    state: String,
    endpoint: String,
    r#type: String,
    until: String,
}

pub(super) async fn list(State(site): Shared, Query(filters): Query<Filters>) -> Page {
    let given = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
    let (state, until) = (filters.state.parse().ok(), filters.until.parse().ok());
    let filter = events::Filter {
        state,
        endpoint: given(&filters.endpoint),
        kind: given(&filters.r#type),
        since: None,
        until,
    };
    let (page, endpoints) = (
        events::list(&site.context, &filter, PAGE).await?,
        operations::endpoints(&site.context, None).await?,
    );
    let select = |label: &str, name: &str, chosen: &str, options: Vec<&str>| {
        html! { label { (label) select name=(name) { option value="" { "any" } @for option in options { option selected[option == chosen] { (option) } } } } }
    };
    let when_empty = match (&filter.state, &filter.endpoint, &filter.kind, until) {
        (None, None, None, None) => {
            html! { "No events have arrived yet. Send one with " code { "hookbook send ENDPOINT FILE" } "." }
        }
        _ => html! { "No events match. " a href="events" { "Show all" } },
    };
    let content = html! {
        form .filters {
            (select("State", "state", &filters.state, vec!["received", "processed", "failed", "void"]))
            (select("Endpoint", "endpoint", &filters.endpoint, endpoints.keys().map(String::as_str).collect()))
            label { "Type" input name="type" value=(filters.r#type) placeholder="invoice.paid"; }
            button { "Filter" }
        }
        (events_table(&page.events, when_empty))
        @if let Some(next) = page.next {
            @let query = [("state", &*filters.state), ("endpoint", &filters.endpoint), ("type", &filters.r#type), ("until", &next.to_string())];
            p { a .button rel="next" href=(href("events", &query)) { "Older" } }
        }
    };
    site.page("Events", "Events", content)
}

pub(super) fn events_table(events: &[EventSummary], when_empty: Markup) -> Markup {
    let row = |event: &EventSummary| {
        html! {
            td .time { (time(event.received_at)) }
            td { (event_link(event)) @if let Some(reason) = &event.reason { div .note { (reason) } } }
            td { (or_dash(event.r#type.as_ref())) }
            td { (event.endpoint) }
            td .time { (time(event.created)) }
            td { (badge(event.state)) }
        }
    };
    table(
        &["Arrived", "Event", "Type", "Endpoint", "Created", "State"],
        events.iter().map(row),
        when_empty,
    )
}

pub(super) async fn one(State(site): Shared, Query(key): Query<ReceiptKey>) -> Page {
    let receipt = find(&site, &key).await?;
    let body = site.context.table.body(&receipt).await?;
    let content = html! {
        (facts(describe(&receipt)))
        div .actions {
            @if events::can_retry(&receipt) {
                form method="post" action="retry-event" {
                    @for (name, value) in query(&key) { @if !value.is_empty() { input type="hidden" name=(name) value=(value); } }
                    button .primary { "Retry" }
                }
            }
            @if let Some(id) = &receipt.subscription { span { "Subscription " (subscription_link(&key.endpoint, id)) } }
        }
        div .heading { h2 { "Body" } @if let Some(body) = &body { a href=(href("raw", &query(&key))) { "The exact " (body.len()) " bytes" } } }
        @match &body {
            Some(body) => pre .panel tabindex="0" { (String::from_utf8_lossy(body).chars().take(MAX_SHOWN_CHARS).collect::<String>()) },
            None => p .panel .empty { "The body has been removed, by retention or erasure. Its ids and amounts are still in the books." },
        }
    };
    site.page("Events", &key.id, content)
}

pub(super) async fn raw(State(site): Shared, Query(key): Query<ReceiptKey>) -> Page<Response> {
    let body = site
        .context
        .table
        .body(&find(&site, &key).await?)
        .await?
        .context("the body has been removed")?;
    Ok(([(CONTENT_TYPE, "text/plain; charset=utf-8")], body).into_response())
}

pub(super) async fn retry(State(site): Shared, Form(key): Form<ReceiptKey>) -> Page<Redirect> {
    if let Some(receipt) = Some(find(&site, &key).await?).filter(events::can_retry) {
        events::requeue(&site.context, receipt).await?;
        operations::enqueue(&site.context, &key).await;
    }
    Ok(Redirect::to(&href("event", &query(&key))))
}

async fn find(site: &Site, key: &ReceiptKey) -> anyhow::Result<Receipt> {
    site.context
        .table
        .receipt(key)
        .await?
        .context("no such event has arrived")
}

fn query(key: &ReceiptKey) -> [(&str, &str); 3] {
    [
        ("endpoint", &key.endpoint),
        ("id", &key.id),
        ("variant", key.variant.as_deref().unwrap_or_default()),
    ]
}
