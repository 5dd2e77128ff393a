//! The `data` of each type of notice. The comments are the OpenAPI document's descriptions.

use std::collections::BTreeMap;

use hookbook_books::{Access, EndpointName, EventId, FailedPayment, MoneyView};
use serde::Serialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use crate::query::Subscription;

/// The `data` of `subscription.changed`.
#[derive(Serialize, ToSchema)]
pub struct SubscriptionChanged {
    #[serde(flatten)]
    pub(super) subscription: Subscription,
    /// Null for a new subscription, in a replay, and after an erasure.
    pub(super) previous: Option<Subscription>,
    /// Every event about it has been voided. It is shown as canceled here, and the API no longer knows it.
    pub(super) removed: bool,
}

/// The `data` of `ledger.changed`: the whole money object, to be stored in place of any earlier version.
#[derive(Serialize, ToSchema)]
#[schema(as = Money)]
pub struct LedgerChanged {
    #[serde(flatten)]
    pub(super) money: MoneyView,
    #[schema(value_type = String)]
    pub(super) endpoint: EndpointName,
    pub(super) version: i64,
}

/// The `data` of `event.received`.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct EventReceived {
    #[schema(value_type = String)]
    pub(crate) endpoint: EndpointName,
    #[schema(value_type = String)]
    pub(crate) id: EventId,
    pub(crate) r#type: Option<String>,
    /// The request's headers that say something the body does not.
    pub(crate) headers: BTreeMap<String, String>,
    /// The provider's JSON.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Value>)]
    pub(crate) payload: Option<Box<RawValue>>,
    /// The payload is too large for the destination, or has been removed.
    pub(crate) payload_omitted: bool,
}

/// The `data` of `access.changed`: the user's access as it is when the notice is sent.
#[derive(Serialize, ToSchema)]
pub struct AccessChanged {
    #[serde(flatten)]
    pub(crate) access: Access,
    /// Greater for a later answer. Drop a notice whose version you have passed for this reference.
    pub(crate) version: i64,
}

/// The `data` of `payment.failed`.
#[derive(Serialize, ToSchema)]
pub struct PaymentFailed {
    #[serde(flatten)]
    pub(crate) payment: FailedPayment,
    #[schema(value_type = String)]
    pub(crate) endpoint: EndpointName,
}
