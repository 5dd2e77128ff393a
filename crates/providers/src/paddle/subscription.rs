//! Paddle's subscription object.

use hookbook_books::{
    CustomerId, Item, PriceId, ProductId, Snapshot, Stamp, Status, Step, SubscriptionId,
};
use jiff::Timestamp;
use serde::{Deserialize, Deserializer};

use super::pricing::details_of_subscription;
use crate::document::Reader;
use crate::json::{Object, Result, field};

#[derive(Deserialize)]
struct Subscription {
    items: Vec<SubscriptionItem>,
    #[serde(deserialize_with = "status")]
    status: Status,
    #[serde(deserialize_with = "field::optional_id")]
    customer_id: Option<CustomerId>,
    #[serde(
        rename = "current_billing_period.ends_at",
        deserialize_with = "field::optional_time"
    )]
    current_period_end: Option<Timestamp>,
    scheduled_change: ScheduledChange,
    #[serde(deserialize_with = "field::id")]
    id: SubscriptionId,
}

#[derive(Deserialize)]
struct SubscriptionItem {
    #[serde(
        rename = "trial_dates.ends_at",
        deserialize_with = "field::optional_time"
    )]
    trial_end: Option<Timestamp>,
    #[serde(deserialize_with = "field::optional_id")]
    price: Option<PriceId>,
    #[serde(rename = "price.product_id", deserialize_with = "field::optional_id")]
    product: Option<ProductId>,
    #[serde(deserialize_with = "field::optional_integer")]
    quantity: Option<i64>,
}

impl From<SubscriptionItem> for Item {
    fn from(item: SubscriptionItem) -> Self {
        Self {
            price: item.price,
            lookup_key: None,
            product: item.product,
            quantity: item.quantity,
        }
    }
}

#[derive(Deserialize)]
struct ScheduledChange {
    #[serde(deserialize_with = "field::word")]
    action: String,
    #[serde(deserialize_with = "field::optional_time")]
    effective_at: Option<Timestamp>,
}

/// Reads a status. Paddle's words for one are ours too.
fn status<'de, D: Deserializer<'de>>(field: D) -> Result<Status, D::Error> {
    field::known_word(field, "subscription status", |word| word.parse().ok())
}

/// Reads a subscription object. `step` is the state that its event says it came from.
pub(super) fn read(reader: &mut Reader, stamp: &Stamp, step: Step, object: Object) -> Result<()> {
    let subscription: Subscription = object.parse()?;
    let custom_data = object.at("custom_data");
    let change = subscription.scheduled_change;
    let cancel_at = change.effective_at.filter(|_| change.action == "cancel");
    let trial_ends = subscription.items.iter().filter_map(|item| item.trial_end);
    let mut snapshot = Snapshot {
        status: subscription.status,
        provider_status: Some(subscription.status.to_string()),
        customer: subscription.customer_id,
        reference: reader.reference_in(custom_data),
        current_period_end: subscription.current_period_end,
        cancel_at,
        trial_end: trial_ends.max(),
        ..Snapshot::default()
    };
    snapshot.set_items(subscription.items.into_iter().map(Item::from).collect());
    snapshot.set_metadata(custom_data.all_members());
    reader.add_subscription(&subscription.id, stamp, snapshot, step);
    reader.describe_subscription(&subscription.id, details_of_subscription(stamp, object));
    Ok(())
}
