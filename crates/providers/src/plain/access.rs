//! The `hookbook.*` events, which give access and move no money.

use hookbook_books::{
    Currency, CustomerId, Details, Fact, GrantId, GrantTerms, Interval, Item, PlanName, PriceId,
    Pricing, Rate, RecordKind, Reference, Snapshot, Stamp, Status, Step, SubscriptionId,
};
use jiff::Timestamp;
use serde::{Deserialize, Deserializer};

use super::DEFAULT_CURRENCY;
use crate::document::Reader;
use crate::json::{Object, Result, field};

#[derive(Deserialize)]
struct Subscription {
    #[serde(deserialize_with = "field::id")]
    subscription: SubscriptionId,
    #[serde(deserialize_with = "status")]
    status: Status,
    #[serde(deserialize_with = "field::optional_id")]
    customer: Option<CustomerId>,
    #[serde(deserialize_with = "field::optional_reference")]
    reference: Option<Reference>,
    items: Vec<SubscriptionItem>,
    #[serde(rename = "currentPeriodEnd", deserialize_with = "field::optional_time")]
    current_period_end: Option<Timestamp>,
    #[serde(rename = "cancelAt", deserialize_with = "field::optional_time")]
    cancel_at: Option<Timestamp>,
    #[serde(rename = "trialEnd", deserialize_with = "field::optional_time")]
    trial_end: Option<Timestamp>,
}

#[derive(Deserialize)]
struct SubscriptionItem {
    #[serde(deserialize_with = "field::optional_id")]
    price: Option<PriceId>,
    #[serde(deserialize_with = "field::optional_count")]
    quantity: Option<i64>,
    /// The price of one, without tax.
    #[serde(deserialize_with = "field::optional_amount")]
    amount: Option<i64>,
    #[serde(deserialize_with = "field::optional_currency")]
    currency: Option<Currency>,
    #[serde(deserialize_with = "interval")]
    interval: Option<Interval>,
}

impl SubscriptionItem {
    fn currency(&self) -> Option<Currency> {
        let by_default = self.amount.map(|_| DEFAULT_CURRENCY.into());
        self.currency.clone().or(by_default)
    }

    fn rate(&self) -> Option<Rate> {
        let interval = self.interval.unwrap_or(Interval::MONTH);
        Rate::new(self.amount?.into(), self.quantity.unwrap_or(1), interval)
    }
}

fn interval<'de, D: Deserializer<'de>>(field: D) -> Result<Option<Interval>, D::Error> {
    field::optional_known_word(field, "interval: day, week, month or year", |word| {
        Interval::new(1, &word.trim().to_lowercase())
    })
}

/// The subscription has a price if each item has an amount, and all are in one currency.
fn details_of(items: &[SubscriptionItem]) -> Details {
    let currency = items.iter().find_map(SubscriptionItem::currency);
    let is_in_one = currency.is_some() && items.iter().all(|item| item.currency() == currency);
    let list: Option<Rate> = items.iter().map(SubscriptionItem::rate).sum();
    Details {
        pricing: list.filter(|_| is_in_one).map(Pricing::from),
        currency,
        ..Details::default()
    }
}

impl From<SubscriptionItem> for Item {
    fn from(item: SubscriptionItem) -> Self {
        Self {
            price: item.price,
            lookup_key: None,
            product: None,
            quantity: item.quantity,
        }
    }
}

fn status<'de, D: Deserializer<'de>>(field: D) -> Result<Status, D::Error> {
    field::known_word(field, "subscription status", |word| {
        word.trim().to_lowercase().parse().ok()
    })
}

pub(super) fn read_subscription(reader: &mut Reader, stamp: &Stamp, data: Object) -> Result<()> {
    let data: Subscription = data.parse()?;
    let mut snapshot = Snapshot {
        status: data.status,
        provider_status: Some(data.status.to_string()),
        customer: data.customer,
        reference: data.reference,
        current_period_end: data.current_period_end,
        cancel_at: data.cancel_at,
        trial_end: data.trial_end,
        ..Snapshot::default()
    };
    reader.describe_subscription(&data.subscription, details_of(&data.items));
    snapshot.set_items(data.items.into_iter().map(Item::from).collect());
    reader.add_subscription(&data.subscription, stamp, snapshot, Step::Unknown);
    Ok(())
}

#[derive(Deserialize)]
struct Grant {
    #[serde(deserialize_with = "field::id")]
    grant: GrantId,
    #[serde(deserialize_with = "field::reference")]
    reference: Reference,
    #[serde(deserialize_with = "field::id")]
    plan: PlanName,
    #[serde(deserialize_with = "field::optional_time")]
    until: Option<Timestamp>,
    #[serde(deserialize_with = "field::optional_count")]
    quantity: Option<i64>,
    #[serde(deserialize_with = "field::optional_text")]
    reason: Option<String>,
}

pub(super) fn read_grant(reader: &mut Reader, stamp: &Stamp, data: Object) -> Result<()> {
    reader.mention(RecordKind::Grant, data.at("grant"));
    let data: Grant = data.parse()?;
    let terms = GrantTerms {
        reference: Some(data.reference),
        plan: data.plan,
        until: data.until,
        quantity: data.quantity.unwrap_or(1),
        reason: data.reason,
        is_by_operator: reader.is_from_operator,
    };
    reader.reading.add(Fact::granted(&data.grant, stamp, terms));
    Ok(())
}

pub(super) fn read_revocation(reader: &mut Reader, stamp: &Stamp, data: Object) -> Result<()> {
    reader.mention(RecordKind::Grant, data.at("grant"));
    let grant = data.field("grant", field::id)?;
    reader.reading.add(Fact::revoked(&grant, stamp));
    Ok(())
}
