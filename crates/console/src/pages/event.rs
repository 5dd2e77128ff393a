//! One event, with its body.

use anyhow::Context;
use axum::extract::{Form, Query, State};
use axum::response::{IntoResponse, Redirect, Response};
use hookbook_engine::events;
use hookbook_engine::notices::{self, NoticeSummary};
use hookbook_store::{Receipt, ReceiptKey};
use http::header::CONTENT_TYPE;
use maud::{Markup, html};

use super::Shared;
use crate::Site;
use crate::layout::{Page, Section, badge, field_panel, table};
use crate::links::{self, href, receipt_query};
use crate::text::{receipt_fields, time};

/// The rest of a longer body is left to the raw view.
const MAX_SHOWN_CHARS: usize = 100_000;

pub(super) async fn page(State(site): Shared, Query(key): Query<ReceiptKey>) -> Page {
    let receipt = find(&site, &key).await?;
    let body = events::body(&site.engine, &receipt).await?;
    let caused = notices::caused_by(&site.engine, &key).await?;
    let content = html! {
        (field_panel(receipt_fields(&receipt)))
        div .actions {
            @if events::can_retry(&receipt) { (retry_button(&key)) }
            @if let Some(id) = &receipt.subscription {
                span { "Subscription " (links::to_subscription(&key.endpoint, id)) }
            }
        }
        (notices_section(&caused))
        @match body {
            Some(body) => (body_section(&key, &body)),
            None => {
                div .heading { h2 { "Body" } }
                p .panel .empty {
                    "The body has been removed, by retention or erasure. "
                    "Its ids and amounts are still in the books."
                }
            }
        }
    };
    Ok(site.page(Some(Section::EVENTS), key.id.as_str(), content))
}

fn retry_button(key: &ReceiptKey) -> Markup {
    html! {
        form method="post" action="retry-event" {
            @for (name, value) in receipt_query(key) {
                @if !value.is_empty() { input type="hidden" name=(name) value=(value); }
            }
            button .primary { "Retry" }
        }
    }
}

fn notices_section(caused: &[NoticeSummary]) -> Markup {
    let row = |notice: &NoticeSummary| {
        html! {
            td .time { (time(notice.created)) }
            td { (notice.destination) }
            td { (notice.r#type) div .id { (notice.id) } }
            td { (badge(notice.state)) }
            td .note { (notice.reason.as_deref().unwrap_or_default()) }
        }
    };
    let headings = ["Created", "Destination", "Notice", "State", "Last answer"];
    html! {
        h2 { "Notices" }
        (table(&headings, caused.iter().map(row), html! { "No notice of it is on record." }))
    }
}

fn body_section(key: &ReceiptKey, body: &[u8]) -> Markup {
    let start: String = String::from_utf8_lossy(body)
        .chars()
        .take(MAX_SHOWN_CHARS)
        .collect();
    html! {
        div .heading {
            h2 { "Body" }
            a href=(href("raw", &receipt_query(key))) { "The exact " (body.len()) " bytes" }
        }
        pre .panel tabindex="0" { (start) }
    }
}

pub(super) async fn raw(State(site): Shared, Query(key): Query<ReceiptKey>) -> Page<Response> {
    let receipt = find(&site, &key).await?;
    let body = events::body(&site.engine, &receipt).await?;
    let body = body.context("the body has been removed")?;
    Ok(([(CONTENT_TYPE, "text/plain; charset=utf-8")], body).into_response())
}

pub(super) async fn retry(State(site): Shared, Form(key): Form<ReceiptKey>) -> Page<Redirect> {
    let receipt = find(&site, &key).await?;
    events::requeue(&site.engine, receipt).await?;
    Ok(Redirect::to(&href("event", &receipt_query(&key))))
}

async fn find(site: &Site, key: &ReceiptKey) -> anyhow::Result<Receipt> {
    events::find(&site.engine, key)
        .await?
        .context("no such event has arrived")
}
