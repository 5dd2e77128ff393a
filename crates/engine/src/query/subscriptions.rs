//! A subscription, by its own id or by that of its checkout.

use hookbook_books::{
    CheckoutId, CheckoutState, EndpointName, ObjectKey, Reference, SubscriptionId, SubscriptionView,
};
use hookbook_store::{RecordKey, StoredRecord};
use serde::Serialize;
use utoipa::ToSchema;

use super::QueryError;
use crate::Engine;

/// A subscription in one endpoint's books.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Subscription {
    /// Its present state.
    #[serde(flatten)]
    pub view: SubscriptionView,
    /// The endpoint whose books hold it.
    #[schema(value_type = String)]
    pub endpoint: EndpointName,
    /// Grows with each visible change. Drop a notice whose version you have passed.
    pub version: i64,
}

impl Subscription {
    /// Returns the subscription in a record, if it is one and has a status.
    pub fn of(stored: &StoredRecord) -> Option<Self> {
        Some(Self {
            view: stored.record.subscription()?,
            endpoint: stored.endpoint.clone(),
            version: stored.version,
        })
    }

    /// Names its record.
    pub fn key(&self) -> RecordKey {
        RecordKey::new(&self.endpoint, ObjectKey::from(&self.view.id))
    }
}

/// A checkout, for the page that the buyer returns to.
#[derive(Default, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Checkout {
    /// How far it has come.
    pub state: CheckoutState,
    /// Null until the subscription's own events have arrived, and for a one-off payment.
    pub subscription: Option<Subscription>,
    /// The id of the subscription that it started.
    #[schema(value_type = Option<String>)]
    pub subscription_id: Option<SubscriptionId>,
    /// The app's own id for the buyer.
    #[schema(value_type = Option<String>)]
    pub reference: Option<Reference>,
}

/// Finds a subscription in any endpoint's books, or in those that `only` names.
pub async fn subscription(
    engine: &Engine,
    id: &SubscriptionId,
    only: Option<&EndpointName>,
) -> Result<Subscription, QueryError> {
    let mut records = records_of(engine, &id.into(), only).await?;
    records.retain(|stored| stored.record.subscription().is_some());
    let stored = at_most_one(records)?;
    stored
        .as_ref()
        .and_then(Subscription::of)
        .ok_or(QueryError::NoSuchSubscription)
}

/// Says how far a checkout has come. One that no event has told of is pending.
pub async fn checkout(
    engine: &Engine,
    id: &CheckoutId,
    only: Option<&EndpointName>,
) -> Result<Checkout, QueryError> {
    let mut records = records_of(engine, &id.into(), only).await?;
    records.retain(|stored| !stored.record.is_empty());
    let Some(stored) = at_most_one(records)? else {
        return Ok(Checkout::default());
    };
    let Some(checkout) = stored.record.checkout() else {
        return Ok(Checkout::default());
    };

    let mut subscription = None;
    if let Some(id) = &checkout.subscription {
        let key = RecordKey::new(&stored.endpoint, id.into());
        let started = engine.table.record(&key).await?;
        subscription = Subscription::of(&started.intact()?);
    }
    Ok(Checkout {
        state: checkout.state,
        subscription,
        subscription_id: checkout.subscription.clone(),
        reference: stored.record.reference(),
    })
}

async fn records_of(
    engine: &Engine,
    object: &ObjectKey,
    only: Option<&EndpointName>,
) -> Result<Vec<StoredRecord>, QueryError> {
    let mut records = engine.table.records_of(object).await?;
    records.retain(|stored| only.is_none_or(|only| *only == stored.endpoint));
    Ok(records)
}

/// Fails if several endpoints have a record of the object.
fn at_most_one(mut records: Vec<StoredRecord>) -> Result<Option<StoredRecord>, QueryError> {
    if let [first, _, ..] = records.as_slice() {
        let names: Vec<_> = records
            .iter()
            .map(|stored| stored.endpoint.as_str())
            .collect();
        return Err(QueryError::Ambiguous {
            kind: first.record.key().kind,
            endpoints: names.join(", "),
        });
    }
    Ok(records.pop())
}
