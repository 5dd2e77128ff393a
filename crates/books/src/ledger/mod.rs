//! Money: a record for each payment, refunded charge and dispute, and the dated entries of each.

mod dispute;
mod payment;
mod refunds;
mod totals;
mod view;

use serde::{Deserialize, Serialize};

pub use dispute::{Dispute, Movement};
pub use payment::{Paid, Payment, Settlement};
pub use refunds::{RefundStatus, RefundTerms, Refunds};
pub use totals::{DayTotal, Figures, Totals, utc_day};
pub use view::{Entry, MoneyKind, MoneyView};

use crate::merge::merge_fields;
use crate::{CustomerId, IntentId, PaymentId, SubscriptionId};

/// What a money object belongs to. These fill in whenever they arrive, and no total depends on
/// them.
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

/// Says which payment an attempt to collect was for. Its refunds and disputes inherit this.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Intent {
    pub(crate) payment: Option<PaymentId>,
}
merge_fields!(Intent: payment);
