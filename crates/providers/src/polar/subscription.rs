//! Polar's subscription object.

use hookbook_books::{CustomerId, Snapshot, Stamp, Status, Step, SubscriptionId};
use jiff::Timestamp;
use serde::{Deserialize, Deserializer};

use super::{customer, pricing};
use crate::document::Reader;
use crate::json::{Object, Result, field};

#[derive(Deserialize)]
struct Subscription {
    #[serde(deserialize_with = "status")]
    status: Status,
    #[serde(deserialize_with = "field::id")]
    id: SubscriptionId,
    #[serde(deserialize_with = "field::id")]
    customer_id: CustomerId,
    #[serde(deserialize_with = "field::optional_time")]
    current_period_end: Option<Timestamp>,
    #[serde(deserialize_with = "field::optional_time")]
    trial_end: Option<Timestamp>,
    #[serde(deserialize_with = "field::is_true")]
    cancel_at_period_end: bool,
    /// This is also set by a cancellation that was never scheduled.
    #[serde(deserialize_with = "field::optional_time")]
    ends_at: Option<Timestamp>,
}

fn status<'de, D: Deserializer<'de>>(field: D) -> Result<Status, D::Error> {
    field::known_word(field, "subscription status", |word| match word {
        "incomplete_expired" => Some(Status::Canceled),
        _ => word.parse().ok(),
    })
}

/// Reads a subscription object. The event's type does not give the status: `subscription.canceled`
/// mostly tells of a cancellation that is only scheduled.
pub(super) fn read(reader: &mut Reader, stamp: &Stamp, step: Step, object: Object) -> Result<()> {
    let subscription: Subscription = object.parse()?;
    customer::read(
        reader,
        stamp,
        &subscription.customer_id,
        object.at("customer"),
    );

    let metadata = object.at("metadata");
    let scheduled_end = subscription.ends_at.or(subscription.current_period_end);
    let mut snapshot = Snapshot {
        status: subscription.status,
        provider_status: Some(object.at("status").word()),
        customer: Some(subscription.customer_id),
        reference: reader.reference_in(metadata),
        current_period_end: subscription.current_period_end,
        cancel_at: scheduled_end.filter(|_| subscription.cancel_at_period_end),
        trial_end: subscription.trial_end,
        ..Snapshot::default()
    };
    let prices = pricing::licensed_prices(object)?;
    let price = prices.first().and_then(|price| price.id().ok());
    snapshot.set_items(vec![pricing::item(object, price)?]);
    snapshot.set_metadata(metadata.all_members());
    reader.add_subscription(&subscription.id, stamp, snapshot, step);

    let details = pricing::details_of_subscription(stamp, object, &prices);
    reader.describe_subscription(&subscription.id, details);
    Ok(())
}
