//! Stripe's subscription object.

use hookbook_books::{CustomerId, Item, PriceId, ProductId, Snapshot, Status, Step};
use jiff::Timestamp;
use serde::{Deserialize, Deserializer};

use super::event::Sighting;
use crate::document::Reader;
use crate::json::{Object, Result, field};

#[derive(Deserialize)]
struct Subscription {
    #[serde(deserialize_with = "status")]
    status: Status,
    #[serde(deserialize_with = "field::optional_time")]
    current_period_end: Option<Timestamp>,
    #[serde(rename = "items.data")]
    items: Vec<SubscriptionItem>,
    #[serde(rename = "items.has_more", deserialize_with = "field::is_true")]
    has_more_items: bool,
    #[serde(deserialize_with = "field::optional_id")]
    customer: Option<CustomerId>,
    #[serde(deserialize_with = "field::optional_time")]
    cancel_at: Option<Timestamp>,
    #[serde(deserialize_with = "field::is_true")]
    cancel_at_period_end: bool,
    #[serde(deserialize_with = "field::optional_time")]
    trial_end: Option<Timestamp>,
}

#[derive(Deserialize)]
struct SubscriptionItem {
    /// Since basil, each item has a period of its own.
    #[serde(deserialize_with = "field::optional_time")]
    current_period_end: Option<Timestamp>,
    #[serde(deserialize_with = "field::optional_id")]
    price: Option<PriceId>,
    #[serde(rename = "price.lookup_key", deserialize_with = "field::lenient")]
    lookup_key: Option<String>,
    #[serde(rename = "price.product", deserialize_with = "field::optional_id")]
    product: Option<ProductId>,
    /// Versions from before prices have only a plan.
    #[serde(deserialize_with = "field::optional_id")]
    plan: Option<PriceId>,
    #[serde(rename = "plan.product", deserialize_with = "field::optional_id")]
    plan_product: Option<ProductId>,
    #[serde(deserialize_with = "field::optional_integer")]
    quantity: Option<i64>,
}

impl From<SubscriptionItem> for Item {
    fn from(item: SubscriptionItem) -> Self {
        let (price, product) = match item.price {
            Some(price) => (Some(price), item.product),
            None => (item.plan, item.plan_product),
        };
        Self {
            price,
            lookup_key: item.lookup_key,
            product,
            quantity: item.quantity,
        }
    }
}

fn status<'de, D: Deserializer<'de>>(field: D) -> Result<Status, D::Error> {
    field::known_word(field, "subscription status", |word| match word {
        "incomplete_expired" => Some(Status::Canceled),
        same_as_ours => same_as_ours.parse().ok(),
    })
}

pub(super) fn read(reader: &mut Reader, sighting: &Sighting) -> Result<()> {
    let snapshot = snapshot(reader, sighting.object)?;
    let step = step(reader, sighting);
    reader.add_subscription(&sighting.object.id()?, &sighting.stamp, snapshot, step);
    Ok(())
}

/// Works out which state the event says that the subscription came from.
fn step(reader: &Reader, sighting: &Sighting) -> Step {
    if sighting.verb == Some("created") {
        return Step::Created;
    }
    let Some(old_values) = sighting.previous_attributes else {
        return Step::Unknown;
    };
    match snapshot(reader, sighting.object.with_changes(old_values)) {
        Ok(before) => Step::From(before.fingerprint()),
        // The state before only helps in a tie, so one that cannot be read fails nothing.
        Err(_) => Step::Unknown,
    }
}

fn snapshot(reader: &Reader, object: Object) -> Result<Snapshot> {
    let subscription: Subscription = object.parse()?;
    let metadata = object.at("metadata");

    // The subscription lasts as long as any of its items does.
    let last_item_end = subscription
        .items
        .iter()
        .filter_map(|item| item.current_period_end)
        .max();
    let current_period_end = subscription.current_period_end.max(last_item_end);
    let cancel_at = match subscription.cancel_at {
        None if subscription.cancel_at_period_end => current_period_end,
        stated => stated,
    };
    let mut snapshot = Snapshot {
        status: subscription.status,
        provider_status: object.at("status").scalar(),
        customer: subscription.customer,
        reference: reader.reference_in(metadata),
        current_period_end,
        cancel_at,
        trial_end: subscription.trial_end,
        truncated: subscription.has_more_items,
        ..Snapshot::default()
    };
    snapshot.set_items(subscription.items.into_iter().map(Item::from).collect());
    snapshot.set_metadata(metadata.all_members());
    Ok(snapshot)
}
