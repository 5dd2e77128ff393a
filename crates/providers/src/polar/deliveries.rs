//! Polar lists no events, but only its attempts to deliver them.
//!
//! An event has another id for each webhook that it is sent to, so only our own webhook's count.

use std::collections::BTreeSet;

use serde::Deserialize;
use url::Url;

use super::api::{FIELDS, get_page};
use crate::api::{Http, Listing, OwnUrl, Result, Route, Webhook};
use crate::{EventTypes, Fetched, Page, ProviderError};

/// A webhook at Polar.
#[derive(Deserialize)]
pub(super) struct Endpoint {
    id: String,
    url: Url,
    events: EventTypes,
    pub(super) enabled: bool,
}

impl From<Endpoint> for Webhook {
    fn from(endpoint: Endpoint) -> Self {
        Self {
            url: endpoint.url,
            event_types: endpoint.events,
        }
    }
}

/// Returns the webhooks that are sent events as they are, and not as messages for a chat.
pub(super) async fn endpoints(http: &Http) -> Result<Vec<Endpoint>> {
    let mut endpoints = Vec::new();
    let mut after = None;
    loop {
        let route = Route::new(&["v1", "webhooks", "endpoints"]);
        let (reply, next) = get_page(http, route, after.as_ref()).await?;
        let raw = reply
            .list("items")?
            .iter()
            .filter(|item| item["format"] == "raw");
        endpoints.extend(raw.filter_map(|item| Endpoint::deserialize(item).ok()));
        if next.is_none() {
            return Ok(endpoints);
        }
        after = next;
    }
}

/// Returns the events in one page of attempts. Those are in order of the attempt, so a page of old
/// events does not end the listing.
pub(super) async fn list(http: &Http, listing: Listing<'_>) -> Result<Page> {
    let mut route =
        Route::new(&["v1", "webhooks", "deliveries"]).with("start_timestamp", listing.since);
    for endpoint in own_endpoints(http, listing.own_url).await? {
        route = route.with("endpoint_id", endpoint.id);
    }
    let (reply, next) = get_page(http, route, listing.after).await?;

    let mut items = Vec::new();
    for delivery in reply.list("items")? {
        let event = &delivery["webhook_event"];
        // One that has no payload is older than any listing reaches.
        if let Some(payload) = event["payload"].as_str() {
            items.push(Fetched {
                json: payload.into(),
                ..reply.item(event, &FIELDS)?
            });
        }
    }
    Ok(Page { items, next })
}

async fn own_endpoints(http: &Http, own_url: &OwnUrl) -> Result<Vec<Endpoint>> {
    let mut endpoints = endpoints(http).await?;
    own_url.keep_own(&mut endpoints, |endpoint| &endpoint.url);

    let path = &own_url.path;
    let hosts = BTreeSet::from_iter(endpoints.iter().map(|endpoint| endpoint.url.authority()));
    let fault = match hosts.len() {
        0 => format!(
            "no webhook of the format Raw has the path {path}; add one, or set `public_url`"
        ),
        2.. => format!(
            "webhooks on several hosts have the path {path}; set `public_url` to this one's URL"
        ),
        1 if endpoints.iter().any(|endpoint| endpoint.enabled) => return Ok(endpoints),
        1 => format!(
            "the webhook for {path} is disabled, and no events are kept for it; enable it, and run `hookbook backfill`"
        ),
    };
    Err(ProviderError::Refused(fault))
}
