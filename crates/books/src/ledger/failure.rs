//! An invoice that could not be collected.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Currency, CustomerId, PaymentId, Reference, SubscriptionId};

/// What is owed on an invoice, and how it can be paid.
#[derive(
    Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema,
)]
#[serde(rename_all = "camelCase")]
pub struct Debt {
    /// What is left to pay, in minor units.
    pub amount: Option<i64>,
    /// The currency's code, in lower case.
    #[schema(value_type = Option<String>)]
    pub currency: Option<Currency>,
    /// When the provider will try again, if it says.
    pub next_attempt: Option<i64>,
    /// The provider's page on which the customer can pay.
    pub pay_url: Option<String>,
}

/// An unpaid invoice, as of the latest attempt to collect it.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct FailedPayment {
    /// The provider's id for the invoice or transaction.
    #[schema(value_type = String)]
    pub invoice: PaymentId,
    /// The subscription that it is for.
    #[schema(value_type = Option<String>)]
    pub subscription: Option<SubscriptionId>,
    /// The customer who owes it.
    #[schema(value_type = Option<String>)]
    pub customer: Option<CustomerId>,
    /// The app's own id for that user.
    #[schema(value_type = Option<String>)]
    pub reference: Option<Reference>,
    /// When the attempt failed, in Unix seconds.
    #[serde(with = "jiff::fmt::serde::timestamp::second::required")]
    #[schema(value_type = i64)]
    pub failed_at: Timestamp,
    /// What is owed.
    #[serde(flatten)]
    pub debt: Debt,
}
