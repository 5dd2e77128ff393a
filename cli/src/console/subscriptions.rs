//! Search by any id, and a subscription's timeline.

use axum::extract::{Query, State};
use hookbook_books::{ObjectKey, RecordKind};
use hookbook_functions::api::{self, EventSummary, Scope, Subscription};
use maud::{Markup, html};
use serde::Deserialize;

use super::Shared;
use super::events::events_table;
use super::layout::{Page, badge, event_link, facts, subscription_link, table};
use crate::commands::books::describe;
use crate::operations::explain::{Explained, explain};
use crate::output::{or_dash, time};

const MAX_EVENTS: usize = 100;

#[derive(Deserialize)]
pub(super) struct Sought {
    id: String,
    endpoint: Option<String>,
}

pub(super) async fn search(State(site): Shared, Query(sought): Query<Sought>) -> Page {
    let (table, id, scope) = (&site.context.table, sought.id.trim(), &Scope::default());
    let mut events = Vec::new();
    for endpoint in crate::operations::endpoints(&site.context, None)
        .await?
        .keys()
    {
        events.extend(
            table
                .receipts_with_id(endpoint, &id.into())
                .await?
                .iter()
                .map(EventSummary::from),
        );
    }
    let mut subscriptions: Vec<_> = table
        .records_of(&ObjectKey::new(RecordKind::Subscription, id))
        .await?
        .iter()
        .filter_map(Subscription::of)
        .collect();
    subscriptions.extend(api::customer(table, id, scope).await?.subscriptions);
    subscriptions.extend(api::reference(table, id, scope).await?.subscriptions);

    let row = |Subscription { view, endpoint, .. }: &Subscription| {
        html! {
            td { (subscription_link(endpoint, &view.id)) }
            td { (endpoint) }
            td .id { (or_dash(view.customer.as_ref())) }
            td .id { (or_dash(view.reference.as_ref())) }
            td { (badge(view.status)) }
        }
    };
    let headings = [
        "Subscription",
        "Endpoint",
        "Customer",
        "Reference",
        "Status",
    ];
    let content = html! {
        h2 { "Subscriptions" }
        (self::table(&headings, subscriptions.iter().map(row), html! { "No subscription, customer or user has exactly this id." }))
        h2 { "Events" }
        (events_table(&events, html! { "No event has exactly this id." }))
    };
    site.page("", &format!("Search for {id}"), content)
}

pub(super) async fn timeline(
    State(site): Shared,
    Query(Sought { id, endpoint }): Query<Sought>,
) -> Page {
    let subscription = api::subscription(
        &site.context.table,
        &id,
        &Scope {
            endpoint,
            after: None,
        },
    )
    .await?;
    let explanation = explain(&site.context, subscription, MAX_EVENTS).await?;
    let row = |(
        index,
        Explained {
            event,
            arrival,
            verdict,
        },
    ): (usize, &Explained)| {
        html! {
            td { (explanation.omitted + index + 1) }
            td .time { (time(event.created)) }
            td .time { (time(event.received_at)) div .note { "number " (arrival) " to arrive" } }
            td { (event_link(event)) div .note { (or_dash(event.r#type.as_ref())) } }
            td { @if let Some(status) = verdict.says { (badge(status)) } }
            td { @if verdict.won { (badge("won")) " " } span .note[!verdict.won] { (verdict.why) } }
        }
    };
    let content = html! {
        (facts(describe(&explanation.subscription)))
        h2 { "Created against arrived" }
        (crossings(&explanation.events))
        h2 { "Events, in order of creation" }
        @if explanation.omitted > 0 { p .note { (explanation.omitted) " older events are left out; " code { "hookbook explain --limit" } " shows them." } }
        (table(&["#", "Created", "Arrived", "Event", "Says", "Verdict"], explanation.events.iter().enumerate().map(row), html! { "Its events have not reached the index yet." }))
    };
    site.page("", &id, content)
}

/// A line for each event, from its place by creation to its place by arrival. Lines cross where events overtook.
fn crossings(events: &[Explained]) -> Markup {
    let x = |place: usize| 90.0 + 960.0 * (place as f64 + 0.5) / events.len() as f64;
    html! {
        svg .panel .chart .crossings viewBox="0 0 1080 130" role="img" aria-label="The order of creation against the order of arrival" {
            text x="20" y="30" { "created" }
            text x="20" y="108" { "arrived" }
            @for (created, explained) in events.iter().enumerate() {
                @let (from, to) = (x(created), x(events.iter().filter(|other| other.arrival < explained.arrival).count()));
                g .won[explained.verdict.won] {
                    title { (explained.event.id) }
                    path d={ "M" (from) " 26 C" (from) " 65 " (to) " 65 " (to) " 104" } {}
                    circle cx=(from) cy="26" r="4" {}
                    circle cx=(to) cy="104" r="4" {}
                }
            }
        }
    }
}
