//! Paddle's HTTP API.

use async_trait::async_trait;
use hookbook_books::{ObjectId, ObjectKind, RecordKind, Rules, Stamp, Step, ThinEvent};
use hookbook_verify::Secret;
use jiff::SignedDuration;
use serde_json::Value;

use super::Paddle;
use crate::api::{FieldNames, Http, KeyForm, Listing, Result, Route, Webhook};
use crate::document::Reader;
use crate::json::Object;
use crate::{Api, BackfillStep, Collection, Cursor, Fetched, Page, ProviderError, Unreadable};

const EVENT_FIELDS: FieldNames = FieldNames {
    id: "event_id",
    event_type: "event_type",
    created: "occurred_at",
    object: "/data/id",
};
const OBJECT_FIELDS: FieldNames = FieldNames {
    id: "id",
    event_type: "type",
    created: "created_at",
    ..EVENT_FIELDS
};

/// Returns the route of a collection, with the largest page that Paddle allows there.
fn route(collection: Collection) -> Result<Route> {
    let paged = |name, size: u32| Route::new(&[name]).with("per_page", size);
    let Collection::Objects(kind) = collection else {
        return Ok(paged("events", 200));
    };
    match kind {
        ObjectKind::Customer => Ok(paged("customers", 200).with("status", "active,archived")),
        ObjectKind::Subscription => Ok(paged("subscriptions", 200)),
        ObjectKind::Invoice => Ok(paged("transactions", 30).with("status", "paid,completed")),
        ObjectKind::Refund => Ok(paged("adjustments", 50)),
        _ => Err(ProviderError::Refused(format!(
            "the provider has no {kind} objects"
        ))),
    }
}

#[async_trait]
impl Api for Paddle {
    fn key_form(&self) -> KeyForm {
        KeyForm {
            description: "Paddle's `pdl_…_apikey_…`",
            prefixes_of_other_keys: &["pdl_ntfset_"],
        }
    }

    /// Keys of the older form do not say.
    fn key_is_live(&self, key: &Secret) -> Option<bool> {
        match key.expose().strip_prefix("pdl_")?.split_once('_')? {
            ("live", _) => Some(true),
            ("sdbx", _) => Some(false),
            _ => None,
        }
    }

    fn default_url(&self, key: &Secret, _: &Rules) -> &'static str {
        match self.key_is_live(key) {
            Some(false) => "https://sandbox-api.paddle.com",
            _ => "https://api.paddle.com",
        }
    }

    fn event_retention(&self) -> SignedDuration {
        SignedDuration::from_hours(90 * 24)
    }

    fn payment_kind(&self, _: &Rules) -> ObjectKind {
        ObjectKind::Invoice
    }

    fn backfill_plan(&self, _: &Rules) -> Vec<BackfillStep> {
        let kinds = [
            ObjectKind::Customer,
            ObjectKind::Subscription,
            ObjectKind::Invoice,
            ObjectKind::Refund,
        ];
        kinds.map(BackfillStep::required).into()
    }

    fn read_object(
        &self,
        reader: &mut Reader,
        kind: ObjectKind,
        stamp: Stamp,
        _: Option<&ThinEvent>,
        object: Object,
    ) -> Result<(), Unreadable> {
        reader.mention(RecordKind::Customer, object.at("customer_id"));
        if kind == ObjectKind::Invoice {
            super::transaction::note_names(reader, object);
        }
        super::read_object(reader, kind, &stamp, Step::Unknown, object)
    }

    fn lists_event(&self, event: Object, _: &Rules) -> Result<bool, Unreadable> {
        Ok(!super::is_simulated(event))
    }

    async fn list(&self, http: &Http, listing: Listing<'_>) -> Result<Page> {
        let mut route = route(listing.collection)?.with("order_by", "id[DESC]");
        if let Some(Cursor(id)) = listing.after {
            route = route.with("after", id);
        }
        let reply = http.get(&route).await?;
        let fields = match listing.collection {
            Collection::Events => &EVENT_FIELDS,
            Collection::Objects(_) => &OBJECT_FIELDS,
        };
        let has_more = reply.json["meta"]["pagination"]["has_more"] == true;
        let page = Page::with_last_id_as_cursor(reply.items("data", fields)?, has_more);
        // Paddle cannot filter by time.
        Ok(page.ending_before(listing.since))
    }

    async fn fetch(&self, http: &Http, kind: ObjectKind, id: &ObjectId) -> Result<Fetched> {
        let reply = http
            .get(&route(Collection::Objects(kind))?.below(id.as_str()))
            .await?;
        reply.item(&reply.json["data"], &OBJECT_FIELDS)
    }

    async fn webhooks(&self, http: &Http) -> Result<Vec<Webhook>> {
        let reply = http
            .get(&Route::new(&["notification-settings"]).with("per_page", 200))
            .await?;
        let active = reply.list("data")?.iter().filter(|setting| {
            setting["active"] != false && setting["traffic_source"] != "simulation"
        });
        Ok(active.filter_map(webhook).collect())
    }
}

fn webhook(setting: &Value) -> Option<Webhook> {
    let events = setting["subscribed_events"].as_array()?.iter();
    Some(Webhook {
        url: setting["destination"].as_str()?.parse().ok()?,
        event_types: events.filter_map(|event| event["name"].as_str()).collect(),
    })
}
