//! Money: a record for each payment, refunded charge and dispute, and the dated entries of each.

mod dispute;
mod failure;
mod payment;
mod refunds;
mod tax;
mod totals;
mod view;

use serde::{Deserialize, Serialize};

pub use dispute::{Dispute, Movement};
pub use failure::{Debt, FailedPayment};
pub use payment::{Paid, Part, Payment, Settlement};
pub use refunds::{RefundStatus, RefundTerms, Refunds};
pub use tax::TaxShare;
pub use totals::{DayTotal, Figures, Totals, utc_day};
pub use view::{Entry, MoneyKind, MoneyView};

use crate::merge::{Earliest, Latest, merge_fields};
use crate::{CustomerId, IntentId, PaymentId, Reference, SubscriptionId};

/// What a money object belongs to. These fill in whenever they arrive.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Links {
    /// The payment that a refund or dispute takes back.
    pub payment: Option<PaymentId>,
    /// The subscription that the money was for.
    pub subscription: Option<SubscriptionId>,
    /// The customer who paid.
    pub customer: Option<CustomerId>,
    /// The attempt to collect, which leads to the payment where the provider does not name that.
    pub intent: Option<IntentId>,
}
merge_fields!(Links: payment, subscription, customer, intent);

/// An attempt to collect. Its payment, refunds and disputes inherit this.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Intent {
    pub(crate) payment: Option<PaymentId>,
    /// The checkout that counts the money as its own, even if an invoice shows it too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) checkout: Option<PaymentId>,
    /// What was captured, if the money was first only held.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) captured: Option<Earliest<Paid>>,
    /// The reference of the checkout that made the attempt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) buyer: Option<Latest<Reference>>,
}
merge_fields!(Intent: payment, checkout, captured, buyer);
