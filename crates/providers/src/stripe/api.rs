//! Stripe's HTTP API.

use async_trait::async_trait;
use hookbook_books::{Basis, ObjectId, ObjectKind, Rules, Stamp, ThinEvent};
use hookbook_verify::Secret;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::event_types::snapshot_type;
use super::{Stripe, event};
use crate::api::{FieldNames, Http, KeyForm, Listing, Result, Route, Webhook, unless_refused};
use crate::document::Reader;
use crate::json::Object;
use crate::{Api, BackfillStep, Collection, Cursor, Fetched, Page, ProviderError, Unreadable};

const PAGE_SIZE: usize = 100;
/// An invoice is read to its end, up to this many pages of lines.
const MAX_LINE_PAGES: usize = 20;
/// A route under `/v2` has no default version.
const V2_VERSION: &str = "2026-12-16.endive";
const FIELDS: FieldNames = FieldNames {
    id: "id",
    event_type: "type",
    created: "created",
    object: "/data/object/id",
};

fn route(collection: Collection) -> Route {
    let Collection::Objects(kind) = collection else {
        return Route::new(&["v1", "events"]);
    };
    match kind {
        ObjectKind::Customer => Route::new(&["v1", "customers"]),
        ObjectKind::Checkout | ObjectKind::LineItems => {
            Route::new(&["v1", "checkout", "sessions"]).with("status", "complete")
        }
        // Without `all`, canceled subscriptions are left out.
        ObjectKind::Subscription => Route::new(&["v1", "subscriptions"]).with("status", "all"),
        ObjectKind::Invoice => Route::new(&["v1", "invoices"]).with("status", "paid"),
        ObjectKind::InvoicePayment => {
            Route::new(&["v1", "invoice_payments"]).with("status", "paid")
        }
        ObjectKind::Charge => Route::new(&["v1", "charges"]),
        ObjectKind::Refund => Route::new(&["v1", "refunds"]),
        ObjectKind::Dispute => Route::new(&["v1", "disputes"]),
    }
}

#[async_trait]
impl Api for Stripe {
    fn key_form(&self) -> KeyForm {
        KeyForm {
            description: "Stripe's `rk_…` or `sk_…`",
            prefixes_of_other_keys: &["whsec_", "pk_"],
        }
    }

    fn key_is_live(&self, key: &Secret) -> Option<bool> {
        match key.expose().split('_').nth(1)? {
            "live" => Some(true),
            "test" => Some(false),
            _ => None,
        }
    }

    fn default_url(&self, _: &Secret, _: &Rules) -> &'static str {
        "https://api.stripe.com"
    }

    fn retry_advice_header(&self) -> Option<&'static str> {
        Some("stripe-should-retry")
    }

    fn context_header(&self) -> Option<&'static str> {
        Some("stripe-context")
    }

    fn event_retention(&self) -> SignedDuration {
        SignedDuration::from_hours(30 * 24)
    }

    fn payment_kind(&self, rules: &Rules) -> ObjectKind {
        match rules.revenue {
            Basis::Invoices => ObjectKind::Invoice,
            Basis::Charges => ObjectKind::Charge,
        }
    }

    fn backfill_plan(&self, rules: &Rules) -> Vec<BackfillStep> {
        let mut plan = vec![
            BackfillStep::required(ObjectKind::Customer),
            BackfillStep::required(ObjectKind::Checkout),
            BackfillStep::required(ObjectKind::Subscription),
            BackfillStep::required(ObjectKind::Invoice),
        ];
        if rules.revenue == Basis::Invoices {
            // Versions before basil have none of these.
            plan.push(BackfillStep::optional(ObjectKind::InvoicePayment));
        }
        plan.extend([
            // Under either basis, only its charge tells the release of a hold from a refund.
            BackfillStep::required(ObjectKind::Charge),
            BackfillStep::required(ObjectKind::Refund),
            BackfillStep::required(ObjectKind::Dispute),
        ]);
        plan
    }

    fn read_object(
        &self,
        reader: &mut Reader,
        kind: ObjectKind,
        stamp: Stamp,
        thin: Option<&ThinEvent>,
        object: Object,
    ) -> Result<(), Unreadable> {
        event::read_fetched(reader, kind, stamp, thin, object)
    }

    fn listed_type<'a>(&self, event_type: &'a str) -> &'a str {
        snapshot_type(event_type)
    }

    fn lists_event(&self, event: Object, rules: &Rules) -> Result<bool, Unreadable> {
        event::is_listed(event, rules)
    }

    async fn list(&self, http: &Http, listing: Listing<'_>) -> Result<Page> {
        let mut route = paged(route(listing.collection));
        if listing.since > Timestamp::UNIX_EPOCH {
            route = route.with("created[gte]", listing.since.as_second());
        }
        if let Some(Cursor(id)) = listing.after {
            route = route.with("starting_after", id);
        }
        let reply = http.get(&route).await?;
        let page =
            Page::with_last_id_as_cursor(reply.items("data", &FIELDS)?, has_more(&reply.json));
        Ok(page.ending_before(listing.since))
    }

    async fn fetch(&self, http: &Http, kind: ObjectKind, id: &ObjectId) -> Result<Fetched> {
        let route = route(Collection::Objects(kind)).below(id.as_str());
        if kind == ObjectKind::LineItems {
            return line_items(http, &route, id).await;
        }
        let mut reply = http.get(&route).await?;
        if kind == ObjectKind::Invoice && has_more(&reply.json["lines"]) {
            let lines = all_lines(http, &route).await?;
            reply.json["lines"] = json!({"object": "list", "data": lines, "has_more": false});
        }
        reply.item(&reply.json, &FIELDS)
    }

    async fn is_connected(&self, http: &Http, context: &str) -> Result<bool> {
        let account = match http.get(&Route::new(&["v1", "account"])).await {
            // An organisation's key has no account of its own, and the context is one of its members.
            Err(ProviderError::NotFound(_) | ProviderError::Refused(_)) => return Ok(false),
            reply => reply?.json,
        };
        Ok(account["object"] == "account" && account["id"] != context)
    }

    async fn webhooks(&self, http: &Http) -> Result<Vec<Webhook>> {
        let snapshot_endpoints = paged(Route::new(&["v1", "webhook_endpoints"]));
        // Only these can be sent thin events. Their URL is left out unless it is asked for.
        let destinations = paged(Route::new(&["v2", "core", "event_destinations"]))
            .with("include[0]", "webhook_endpoint.url")
            .with_header("stripe-version", V2_VERSION);

        let mut webhooks = Vec::new();
        for (route, url) in [
            (snapshot_endpoints, "/url"),
            (destinations, "/webhook_endpoint/url"),
        ] {
            if let Some(reply) = unless_refused(http.get(&route).await)? {
                webhooks.extend(
                    reply
                        .list("data")?
                        .iter()
                        .filter_map(|endpoint| webhook(endpoint, url)),
                );
            }
        }
        Ok(webhooks)
    }
}

fn paged(route: Route) -> Route {
    route.with("limit", PAGE_SIZE)
}

fn has_more(list: &Value) -> bool {
    list["has_more"] == true
}

/// A session that is paid once has at most 100 line items, which is one page.
async fn line_items(http: &Http, route: &Route, session: &ObjectId) -> Result<Fetched> {
    let reply = http.get(&paged(route.below("line_items"))).await?;
    // The list has no id, and its receipt must not be taken for the session's own.
    let list = json!({
        "id": format!("{session}:items"),
        "session": session,
        "data": reply.list("data")?,
    });
    reply.item(&list, &FIELDS)
}

async fn all_lines(http: &Http, invoice: &Route) -> Result<Vec<Value>> {
    let mut lines = Vec::<Value>::new();
    for _ in 0..MAX_LINE_PAGES {
        let mut route = paged(invoice.below("lines"));
        if let Some(last) = lines.last().and_then(|line| line["id"].as_str()) {
            route = route.with("starting_after", last);
        }
        let page = http.get(&route).await?;
        lines.extend_from_slice(page.list("data")?);
        if !has_more(&page.json) {
            return Ok(lines);
        }
    }
    let limit = MAX_LINE_PAGES * PAGE_SIZE;
    Err(ProviderError::Refused(format!(
        "the invoice has more than {limit} lines"
    )))
}

/// Reads an endpoint that is enabled. `url` points to where its URL is.
fn webhook(endpoint: &Value, url: &str) -> Option<Webhook> {
    if endpoint["status"] == "disabled" {
        return None;
    }
    let event_types = endpoint["enabled_events"].as_array()?.iter();
    Some(Webhook {
        url: endpoint.pointer(url)?.as_str()?.parse().ok()?,
        event_types: event_types
            .filter_map(Value::as_str)
            .map(snapshot_type)
            .collect(),
    })
}
