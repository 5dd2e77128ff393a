//! What is known of one object, whether from one event or from all of them.

use serde::{Deserialize, Serialize};

use crate::customer::Customer;
use crate::grant::Grant;
use crate::heritage::{RankedReference, ReferenceSource};
use crate::ledger::Intent;
use crate::merge::Latest;
use crate::subscription::Subscription;
use crate::{Checkout, Dispute, Merge, Payment, RecordKind, Refunds};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ObjectState {
    Subscription(Subscription),
    Customer(Customer),
    Checkout(Checkout),
    Payment(Box<Payment>),
    Refund(Refunds),
    Dispute(Dispute),
    Intent(Intent),
    Grant(Grant),
}

impl ObjectState {
    pub(crate) fn empty(kind: RecordKind) -> Self {
        match kind {
            RecordKind::Subscription => Self::Subscription(Subscription::default()),
            RecordKind::Customer => Self::Customer(Customer::default()),
            RecordKind::Checkout => Self::Checkout(Checkout::default()),
            RecordKind::Payment => Self::Payment(Box::default()),
            RecordKind::Refund => Self::Refund(Refunds::default()),
            RecordKind::Dispute => Self::Dispute(Dispute::default()),
            RecordKind::Intent => Self::Intent(Intent::default()),
            RecordKind::Grant => Self::Grant(Grant::default()),
        }
    }

    pub(crate) fn kind(&self) -> RecordKind {
        match self {
            Self::Subscription(_) => RecordKind::Subscription,
            Self::Customer(_) => RecordKind::Customer,
            Self::Checkout(_) => RecordKind::Checkout,
            Self::Payment(_) => RecordKind::Payment,
            Self::Refund(_) => RecordKind::Refund,
            Self::Dispute(_) => RecordKind::Dispute,
            Self::Intent(_) => RecordKind::Intent,
            Self::Grant(_) => RecordKind::Grant,
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::empty(self.kind())
    }

    pub(crate) fn as_subscription(&self) -> Option<&Subscription> {
        match self {
            Self::Subscription(subscription) => Some(subscription),
            _ => None,
        }
    }

    /// Returns the best reference that the object has of its own.
    pub(crate) fn reference(&self) -> Option<RankedReference> {
        let from_checkout = |reference| ReferenceSource::OwnCheckout.gave(reference);
        match self {
            Self::Subscription(subscription) => subscription.reference(),
            Self::Customer(customer) => customer.reference(),
            Self::Checkout(checkout) => from_checkout(checkout.reference.as_ref()),
            Self::Payment(payment) => from_checkout(Latest::value_of(&payment.buyer)),
            Self::Intent(intent) => from_checkout(Latest::value_of(&intent.buyer)),
            Self::Grant(grant) => {
                ReferenceSource::Grant.gave(grant.view()?.terms.reference.as_ref())
            }
            Self::Refund(_) | Self::Dispute(_) => None,
        }
    }

    /// Removes metadata and references. Scrubbing facts and then merging gives the same as merging
    /// and then scrubbing, which is why a rebuild still agrees with the books after an erasure.
    pub(crate) fn scrubbed(mut self) -> Self {
        match &mut self {
            Self::Subscription(subscription) => subscription.scrub(),
            Self::Customer(customer) => *customer = Customer::default(),
            Self::Checkout(checkout) => checkout.reference = None,
            Self::Payment(payment) => payment.scrub(),
            Self::Intent(intent) => intent.buyer = None,
            Self::Grant(grant) => grant.scrub(),
            Self::Refund(_) | Self::Dispute(_) => {}
        }
        self
    }
}

impl Merge for ObjectState {
    fn merge(self, other: Self) -> Self {
        match (self, other) {
            (Self::Subscription(a), Self::Subscription(b)) => Self::Subscription(a.merge(b)),
            (Self::Customer(a), Self::Customer(b)) => Self::Customer(a.merge(b)),
            (Self::Checkout(a), Self::Checkout(b)) => Self::Checkout(a.merge(b)),
            (Self::Payment(a), Self::Payment(b)) => Self::Payment(Box::new(a.merge(*b))),
            (Self::Refund(a), Self::Refund(b)) => Self::Refund(a.merge(b)),
            (Self::Dispute(a), Self::Dispute(b)) => Self::Dispute(a.merge(b)),
            (Self::Intent(a), Self::Intent(b)) => Self::Intent(a.merge(b)),
            (Self::Grant(a), Self::Grant(b)) => Self::Grant(a.merge(b)),
            _ => unreachable!("states are merged under one key, and a key has one kind"),
        }
    }
}
