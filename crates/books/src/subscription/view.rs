//! What the app sees of a subscription.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::{Item, Status, Subscription, tie};
use crate::merge::Greatest;
use crate::{CustomerId, Reference, SubscriptionId};

/// A subscription's present state. Times are Unix seconds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SubscriptionView {
    /// The provider's id for the subscription.
    #[schema(value_type = String)]
    pub id: SubscriptionId,
    /// The provider's id for its customer.
    #[schema(value_type = Option<String>)]
    pub customer: Option<CustomerId>,
    /// The app's own id for the user.
    #[schema(value_type = Option<String>)]
    pub reference: Option<Reference>,
    /// The status, in the same words for every provider.
    pub status: Status,
    /// The provider's word for the status. Null until a subscription object has been seen.
    pub provider_status: Option<String>,
    /// Whether to grant access.
    pub entitled: bool,
    /// The provider has been told to collect nothing for now. That leaves the status as it is.
    pub collection_paused: bool,
    /// The greatest end of a period that was paid for. It is never lowered.
    pub paid_through: Option<i64>,
    /// The end of the period that was billed, paid or not.
    pub current_period_end: Option<i64>,
    /// When a scheduled cancellation takes effect.
    pub cancel_at: Option<i64>,
    /// When the trial ends, or ended.
    pub trial_end: Option<i64>,
    /// What is subscribed to.
    pub items: Vec<Item>,
    /// The subscription's own metadata at the provider.
    pub metadata: BTreeMap<String, Value>,
    /// Some items or metadata were left out, since each is capped at 8 KiB.
    pub truncated: bool,
    /// Events of one instant disagree, and nothing in them says which came last.
    pub ambiguous: bool,
}

impl Subscription {
    /// Returns `None` until some event has given the subscription a status.
    pub(crate) fn view(
        &self,
        id: SubscriptionId,
        reference: Option<Reference>,
    ) -> Option<SubscriptionView> {
        let decision = tie::decide(&self.claims)?;
        let mut snapshot = decision.winner.snapshot.clone();
        let mut entitled = decision.winner.entitled;
        if self.is_canceled_since_its_object() {
            snapshot.status = Status::Canceled;
            snapshot.provider_status = None;
            entitled = false;
        }
        Some(SubscriptionView {
            id,
            customer: self.customer().cloned(),
            reference,
            status: snapshot.status,
            provider_status: snapshot.provider_status,
            entitled,
            collection_paused: snapshot.collection_paused,
            paid_through: self.paid_through.map(|Greatest(end)| end.as_second()),
            current_period_end: snapshot.current_period_end.map(Timestamp::as_second),
            cancel_at: snapshot.cancel_at.map(Timestamp::as_second),
            trial_end: snapshot.trial_end.map(Timestamp::as_second),
            items: snapshot.items,
            metadata: snapshot.metadata,
            truncated: snapshot.truncated,
            ambiguous: decision.ambiguous,
        })
    }
}
