//! The things that the books know about, each under the provider's id for it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Subscription;
use crate::ledger::{Dispute, Payment, Refunds};
use crate::merge::{Id, Latest, Merge, id_of, merge_fields};

/// What one event says about one object.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fact {
    pub id: String,
    pub record: Record,
}

impl Fact {
    pub fn key(&self) -> Key {
        Key {
            kind: Kind::from(&self.record),
            id: self.id.clone(),
        }
    }
}

/// The kind is part of the key, since some providers number each kind of object from 1.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Key {
    pub kind: Kind,
    pub id: String,
}

impl Key {
    pub fn new(kind: Kind, id: &str) -> Self {
        Self {
            kind,
            id: id.into(),
        }
    }
}

/// All that a set of events says about one object.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::EnumDiscriminants)]
#[serde(rename_all = "lowercase")]
#[strum_discriminants(
    name(Kind),
    derive(
        PartialOrd,
        Ord,
        Serialize,
        Deserialize,
        strum::Display,
        strum::EnumString
    )
)]
#[strum_discriminants(serde(rename_all = "lowercase"), strum(serialize_all = "lowercase"))]
pub enum Record {
    Subscription(Subscription),
    Customer(Customer),
    Checkout(Checkout),
    Payment(Payment),
    Refund(Refunds),
    Dispute(Dispute),
    Intent(Intent),
}

impl Record {
    pub fn empty(kind: Kind) -> Self {
        match kind {
            Kind::Subscription => Self::Subscription(Subscription::default()),
            Kind::Customer => Self::Customer(Customer::default()),
            Kind::Checkout => Self::Checkout(Checkout::default()),
            Kind::Payment => Self::Payment(Payment::default()),
            Kind::Refund => Self::Refund(Refunds::default()),
            Kind::Dispute => Self::Dispute(Dispute::default()),
            Kind::Intent => Self::Intent(Intent::default()),
        }
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::empty(self.into())
    }

    /// Without metadata and references. Scrubbing facts and then merging gives the same as merging and then
    /// scrubbing, which is why a rebuild still agrees with the books after an erasure.
    #[must_use]
    pub fn scrubbed(self) -> Self {
        match self {
            Self::Subscription(subscription) => Self::Subscription(subscription.scrubbed()),
            Self::Customer(_) => Self::empty(Kind::Customer),
            ids_and_amounts => ids_and_amounts,
        }
    }
}

impl Merge for Record {
    fn merge(self, other: Self) -> Self {
        match (self, other) {
            (Self::Subscription(a), Self::Subscription(b)) => Self::Subscription(a.merge(b)),
            (Self::Customer(a), Self::Customer(b)) => Self::Customer(a.merge(b)),
            (Self::Checkout(a), Self::Checkout(b)) => Self::Checkout(a.merge(b)),
            (Self::Payment(a), Self::Payment(b)) => Self::Payment(a.merge(b)),
            (Self::Refund(a), Self::Refund(b)) => Self::Refund(a.merge(b)),
            (Self::Dispute(a), Self::Dispute(b)) => Self::Dispute(a.merge(b)),
            (Self::Intent(a), Self::Intent(b)) => Self::Intent(a.merge(b)),
            _ => unreachable!("records are merged under one key, and a key has one kind"),
        }
    }
}

/// Who a customer is to the app. Each of the customer's subscriptions inherits this.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Customer {
    /// From the customer's metadata, which a later event may clear.
    pub reference: Option<Latest<Option<String>>>,
    /// Set by an operator, and stronger than anything the provider says.
    pub linked: Option<Latest<String>>,
}
merge_fields!(Customer: reference, linked);

/// Refunds and disputes name only the attempt to collect. This says which payment that was, and they inherit it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Intent {
    pub payment: Id,
}
merge_fields!(Intent: payment);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Checkout {
    pub state: CheckoutState,
    pub subscription: Id,
}
merge_fields!(Checkout: state, subscription);

impl Checkout {
    pub fn subscription(&self) -> Option<String> {
        id_of(&self.subscription)
    }
}

/// A checkout only moves down this list.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum CheckoutState {
    #[default]
    Pending,
    Expired,
    Failed,
    Complete,
}

impl Merge for CheckoutState {
    fn merge(self, other: Self) -> Self {
        self.max(other)
    }
}
