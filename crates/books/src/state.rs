//! What is known of one object, whether from one event or from all of them.

use serde::{Deserialize, Serialize};

use crate::customer::Customer;
use crate::ledger::Intent;
use crate::subscription::Subscription;
use crate::{Checkout, Dispute, Merge, Payment, PaymentId, RecordKind, Reference, Refunds};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ObjectState {
    Subscription(Subscription),
    Customer(Customer),
    Checkout(Checkout),
    Payment(Payment),
    Refund(Refunds),
    Dispute(Dispute),
    Intent(Intent),
}

/// All that a child can show of its parent.
#[derive(Default, PartialEq)]
pub(crate) struct ShownByChildren<'a> {
    linked_reference: Option<&'a Reference>,
    metadata_reference: Option<&'a Reference>,
    payment: Option<&'a PaymentId>,
}

impl ObjectState {
    pub(crate) fn empty(kind: RecordKind) -> Self {
        match kind {
            RecordKind::Subscription => Self::Subscription(Subscription::default()),
            RecordKind::Customer => Self::Customer(Customer::default()),
            RecordKind::Checkout => Self::Checkout(Checkout::default()),
            RecordKind::Payment => Self::Payment(Payment::default()),
            RecordKind::Refund => Self::Refund(Refunds::default()),
            RecordKind::Dispute => Self::Dispute(Dispute::default()),
            RecordKind::Intent => Self::Intent(Intent::default()),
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

    pub(crate) fn shown_by_children(&self) -> ShownByChildren<'_> {
        match self {
            Self::Customer(customer) => ShownByChildren {
                linked_reference: customer.linked_reference(),
                metadata_reference: customer.metadata_reference(),
                payment: None,
            },
            Self::Intent(intent) => ShownByChildren {
                payment: intent.payment.as_ref(),
                ..ShownByChildren::default()
            },
            _ => ShownByChildren::default(),
        }
    }

    /// Removes metadata and references. Scrubbing facts and then merging gives the same as merging
    /// and then scrubbing, which is why a rebuild still agrees with the books after an erasure.
    pub(crate) fn scrubbed(self) -> Self {
        match self {
            Self::Subscription(subscription) => Self::Subscription(subscription.scrubbed()),
            Self::Customer(_) => Self::empty(RecordKind::Customer),
            ids_and_amounts => ids_and_amounts,
        }
    }
}

impl Merge for ObjectState {
    fn merge(self, other: Self) -> Self {
        match (self, other) {
            (Self::Subscription(a), Self::Subscription(b)) => Self::Subscription(a.merge(b)),
            (Self::Customer(a), Self::Customer(b)) => Self::Customer(a.merge(b)),
            (Self::Checkout(a), Self::Checkout(b)) => Self::Checkout(a.merge(b)),
            (Self::Payment(a), Self::Payment(b)) => Self::Payment(a.merge(b)),
            (Self::Refund(a), Self::Refund(b)) => Self::Refund(a.merge(b)),
            (Self::Dispute(a), Self::Dispute(b)) => Self::Dispute(a.merge(b)),
            (Self::Intent(a), Self::Intent(b)) => Self::Intent(a.merge(b)),
            _ => unreachable!("states are merged under one key, and a key has one kind"),
        }
    }
}
