//! Stripe's subscription object.

use hookbook_books::{CustomerId, Item, Snapshot, Status, Step};
use jiff::Timestamp;
use serde::{Deserialize, Deserializer};

use super::pricing::details_of_subscription;
use super::sighting::{Sighting, whole_second};
use crate::document::Reader;
use crate::json::{Object, Result, field};

#[derive(Deserialize)]
struct Subscription {
    #[serde(deserialize_with = "status")]
    status: Status,
    #[serde(deserialize_with = "field::optional_time")]
    current_period_end: Option<Timestamp>,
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
    #[serde(rename = "pause_collection", deserialize_with = "field::is_present")]
    collection_paused: bool,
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
    let mut stamp = sighting.stamp.clone();
    // The fetch for a thin event must be able to tie with the snapshots of its second.
    if sighting.fetched_at.is_some() {
        stamp.at = whole_second(stamp.at);
    }
    let id = sighting.object.id()?;
    reader.add_subscription(&id, &stamp, snapshot, step);
    reader.describe_subscription(&id, details_of_subscription(sighting));
    Ok(())
}

/// Works out which state the event says that the subscription came from.
fn step(reader: &Reader, sighting: &Sighting) -> Step {
    if let Some(fetched_at) = sighting.fetched_at {
        return Step::Fetched(fetched_at);
    }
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

    let mut items = Vec::new();
    let mut period_ends = Vec::from_iter(subscription.current_period_end);
    for element in object.list("items.data")? {
        // Since basil, each item has a period of its own.
        period_ends.extend(element.field("current_period_end", field::optional_time)?);
        items.push(item(element)?);
    }
    let cancel_at = match subscription.cancel_at {
        None if subscription.cancel_at_period_end => period_ends.iter().copied().min(),
        stated => stated,
    };
    let mut snapshot = Snapshot {
        status: subscription.status,
        provider_status: object.at("status").scalar(),
        collection_paused: subscription.collection_paused,
        customer: subscription.customer,
        reference: reader.reference_in(metadata),
        current_period_end: period_ends.into_iter().max(),
        cancel_at,
        trial_end: subscription.trial_end,
        truncated: subscription.has_more_items,
        ..Snapshot::default()
    };
    snapshot.set_items(items);
    snapshot.set_metadata(metadata.all_members());
    Ok(snapshot)
}

fn item(object: Object) -> Result<Item> {
    // Versions from before prices have only a plan.
    let price = object.choose("price", "plan");
    Ok(Item {
        price: object.field(price, field::optional_id)?,
        lookup_key: object.at(price).member("lookup_key").scalar(),
        product: object.field(&format!("{price}.product"), field::optional_id)?,
        quantity: object.field("quantity", field::optional_integer)?,
    })
}
