//! Whatever has exactly the id that was typed.

use axum::extract::{Query, State};
use hookbook_engine::events;
use hookbook_engine::query::Subscription;
use maud::{Markup, html};
use serde::Deserialize;

use super::Shared;
use super::events::events_table;
use crate::layout::{Page, badge, table};
use crate::links;
use crate::text::or_dash;

#[derive(Deserialize)]
pub(super) struct Sought {
    id: String,
}

pub(super) async fn page(State(site): Shared, Query(sought): Query<Sought>) -> Page {
    let id = sought.id.trim();
    let found = events::search(&site.engine, id).await?;

    let headings = [
        "Subscription",
        "Endpoint",
        "Customer",
        "Reference",
        "Status",
    ];
    let rows = found.subscriptions.iter().map(row);
    let content = html! {
        h2 { "Subscriptions" }
        (table(&headings, rows, html! { "No subscription, customer or user has exactly this id." }))
        h2 { "Events" }
        (events_table(&found.events, html! { "No event has exactly this id." }))
    };
    Ok(site.page(None, &format!("Search for {id}"), content))
}

fn row(subscription: &Subscription) -> Markup {
    let view = &subscription.view;
    html! {
        td { (links::to_subscription(&subscription.endpoint, &view.id)) }
        td { (subscription.endpoint) }
        td .id { (or_dash(view.customer.as_ref())) }
        td .id { (or_dash(view.reference.as_ref())) }
        td { (badge(view.status)) }
    }
}
