//! Polar's routes. The account has two webhooks, and each has ids of its own for the same events.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Api, ApiError, DEFAULT_PAGE_SIZE, Query, Row};
use crate::polar::{API_VERSION, ORGANIZATION, entity};

pub(super) const COLLECTIONS: &[&str] = &["customers", "subscriptions", "orders", "refunds"];
const MAX_PAGE_SIZE: usize = 100;

struct Webhook {
    id: &'static str,
    url: &'static str,
    /// What it adds to each event's id.
    suffix: &'static str,
}

const WEBHOOKS: [Webhook; 2] = [
    Webhook {
        id: "hook_books",
        url: "https://example.com/webhooks/polar",
        suffix: "",
    },
    Webhook {
        id: "hook_mail",
        url: "https://example.com/mail",
        suffix: "_for_mail",
    },
];
/// Every other event is tried again, this many seconds later.
const RETRY_DELAY: i64 = 1800;

pub(super) fn get(api: &Api, path: &str, query: Query) -> Result<Value, ApiError> {
    let events = &api.collections["events"].rows;
    match path.strip_prefix("/v1/").ok_or(ApiError::NotFound)? {
        "webhooks/endpoints" => page(
            WEBHOOKS
                .iter()
                .map(|webhook| endpoint(webhook, events))
                .collect(),
            query,
            Value::clone,
        ),
        "webhooks/deliveries" => page(attempts(events, query), query, Attempt::delivery),
        path => match path
            .strip_suffix('/')
            .and_then(|name| api.collections.get(name))
        {
            Some(collection) => page(collection.rows.iter().collect(), query, |row| {
                row.object.clone()
            }),
            None => api.object_at(path).cloned(),
        },
    }
}

fn page<T>(all: Vec<T>, query: Query, write: fn(&T) -> Value) -> Result<Value, ApiError> {
    let size = query.number("limit").unwrap_or(DEFAULT_PAGE_SIZE);
    let number = query.number("page").unwrap_or(1);
    if !(1..=MAX_PAGE_SIZE).contains(&size) || number == 0 {
        return Err(ApiError::InvalidRequest);
    }
    let items = all.chunks(size).nth(number - 1).unwrap_or_default();
    Ok(json!({
        "items": Vec::from_iter(items.iter().map(write)),
        "pagination": {"total_count": all.len(), "max_page": all.len().div_ceil(size)},
    }))
}

fn endpoint(webhook: &Webhook, events: &[Row]) -> Value {
    let types = BTreeSet::from_iter(events.iter().map(|event| event.object["type"].as_str()));
    entity(
        webhook.id,
        0,
        json!({
            "url": webhook.url,
            "api_version": API_VERSION,
            "format": "raw",
            "secret": "whsec_not_for_real_use",
            "organization_id": ORGANIZATION,
            "events": types,
            "enabled": true,
            "uses_standard_webhook_signature": true,
        }),
    )
}

struct Attempt<'a> {
    webhook: &'a Webhook,
    event: &'a Row,
    at: i64,
}

/// Returns the attempts that a query asks for, the latest first.
fn attempts<'a>(events: &'a [Row], query: Query) -> Vec<Attempt<'a>> {
    let since = query
        .number("start_timestamp")
        .map_or(0, Timestamp::as_second);
    let is_wanted = |webhook: &&Webhook| query.get("endpoint_id").is_none_or(|id| id == webhook.id);
    let mut attempts = Vec::new();
    for webhook in WEBHOOKS.iter().filter(is_wanted) {
        for (place, event) in events.iter().enumerate() {
            let delays: &[i64] = if place % 2 == 0 {
                &[0]
            } else {
                &[0, RETRY_DELAY]
            };
            attempts.extend(delays.iter().map(|delay| Attempt {
                webhook,
                event,
                at: event.created + delay,
            }));
        }
    }
    attempts.retain(|attempt| attempt.at >= since);
    attempts.sort_by_key(|attempt| Reverse(attempt.at));
    attempts
}

impl Attempt<'_> {
    fn delivery(&self) -> Value {
        let id = format!("{}{}", self.event.id, self.webhook.suffix);
        let body = &self.event.object;
        let event = entity(
            &id,
            self.event.created,
            json!({
                "created_at": body["timestamp"],
                "type": body["type"],
                "payload": body.to_string(),
                "api_version": API_VERSION,
                "skipped": false,
                "is_archived": false,
            }),
        );
        entity(
            &format!("{id}_at_{}", self.at),
            self.at,
            json!({
                "succeeded": false,
                "http_code": null,
                "response": null,
                "webhook_event": event,
            }),
        )
    }
}
