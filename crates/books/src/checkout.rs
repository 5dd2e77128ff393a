//! A checkout, as the page that the buyer returns to needs it, and what it sold.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::merge::merge_fields;
use crate::{CustomerId, Merge, Purchase, Reference, SubscriptionId};

/// How far a checkout has come, and what it started.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Checkout {
    /// The furthest state that any event has shown.
    pub state: CheckoutState,
    /// The subscription that it started. A one-off payment has none.
    pub subscription: Option<SubscriptionId>,
    /// Who checked out. A guest is no customer.
    pub customer: Option<CustomerId>,
    /// The app's own id for the buyer, if the app gave the checkout one.
    pub reference: Option<Reference>,
    /// What it sold, if that is paid for only once.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub purchase: Option<Purchase>,
}
merge_fields!(Checkout: state, subscription, customer, reference, purchase);

impl Checkout {
    /// Returns the purchase, unless another event has shown that it began a subscription after all.
    pub(crate) fn one_off_purchase(&self) -> Option<&Purchase> {
        self.purchase
            .as_ref()
            .filter(|_| self.subscription.is_none())
    }
}

/// A checkout only moves down this list.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum CheckoutState {
    /// It is open, or its payment is still under way.
    #[default]
    Pending,
    /// The buyer left it unfinished.
    Expired,
    /// Its payment failed after the buyer had finished.
    Failed,
    /// It is finished and paid for.
    Complete,
}

impl Merge for CheckoutState {
    fn merge(self, other: Self) -> Self {
        self.max(other)
    }
}
