//! A subscription, and the events behind it.

use axum::extract::{Query, State};
use hookbook_books::{EndpointName, SubscriptionId};
use hookbook_engine::events::{self, Explained, Explanation};
use hookbook_engine::query;
use maud::{Markup, html};
use serde::Deserialize;

use super::Shared;
use crate::layout::{Page, badge, field_panel, table};
use crate::links;
use crate::text::{or_dash, subscription_fields, time};

const MAX_EVENTS: usize = 100;

#[derive(Deserialize)]
pub(super) struct Which {
    id: SubscriptionId,
    endpoint: Option<EndpointName>,
}

pub(super) async fn page(State(site): Shared, Query(which): Query<Which>) -> Page {
    let found = query::subscription(&site.engine, &which.id, which.endpoint.as_ref()).await?;
    let Explanation {
        subscription,
        events,
        omitted,
    } = events::explain(&site.engine, found, MAX_EVENTS).await?;

    let headings = ["#", "Created", "Arrived", "Event", "Says", "Verdict"];
    let rows = events
        .iter()
        .zip(omitted + 1..)
        .map(|(explained, number)| row(number, explained));
    let content = html! {
        (field_panel(subscription_fields(&subscription)))
        h2 { "Created against arrived" }
        (crossings(&events))
        h2 { "Events, in order of creation" }
        @if omitted > 0 {
            p .note {
                (omitted) " older events are left out; " code { "hookbook explain --limit" } " shows them."
            }
        }
        (table(&headings, rows, html! { "Its events have not reached the index yet." }))
    };
    Ok(site.page(None, which.id.as_str(), content))
}

fn row(number: usize, explained: &Explained) -> Markup {
    let Explained {
        event,
        arrival,
        verdict,
    } = explained;
    html! {
        td { (number) }
        td .time { (time(event.created)) }
        td .time { (time(event.received_at)) div .note { "number " (arrival) " to arrive" } }
        td { (links::to_event(&event.key())) div .note { (or_dash(event.r#type.as_ref())) } }
        td { @if let Some(status) = verdict.says { (badge(status)) } }
        td { @if verdict.won { (badge("won")) " " } span .note[!verdict.won] { (verdict.why) } }
    }
}

/// Draws a line for each event, from its place by creation to its place by arrival. Lines cross
/// where one event overtook another.
fn crossings(events: &[Explained]) -> Markup {
    const LEFT: f64 = 90.0;
    const WIDTH: f64 = 960.0;
    let x = |place: usize| LEFT + WIDTH * (place as f64 + 0.5) / events.len() as f64;
    let place_by_arrival = |event: &Explained| {
        events
            .iter()
            .filter(|other| other.arrival < event.arrival)
            .count()
    };
    html! {
        svg .panel .chart .crossings viewBox="0 0 1080 130" role="img"
            aria-label="The order of creation against the order of arrival" {
            text x="20" y="30" { "created" }
            text x="20" y="108" { "arrived" }
            @for (place, explained) in events.iter().enumerate() {
                @let from = x(place);
                @let to = x(place_by_arrival(explained));
                g .won[explained.verdict.won] {
                    title { (explained.event.id) }
                    path d=(format!("M{from} 26 C{from} 65 {to} 65 {to} 104")) {}
                    circle cx=(from) cy="26" r="4" {}
                    circle cx=(to) cy="104" r="4" {}
                }
            }
        }
    }
}
