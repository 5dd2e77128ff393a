//! The ways to find a record, other than by its own key.

use serde::{Deserialize, Serialize};

use crate::{CustomerId, IntentId, ObjectKey, PaymentId, RecordKind, Reference, SubscriptionId};

/// A row that leads to a record.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Lookup {
    /// What the reader knows.
    pub by: LookupKey,
    /// The record that it leads to.
    pub target: ObjectKey,
}

/// A value by which records are found.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum LookupKey {
    /// Leads to a customer's subscriptions.
    Customer(CustomerId),
    /// Leads to a user's subscriptions, and to whatever else bears on their access.
    Reference(Reference),
    /// Leads to the money that an attempt to collect moved.
    Intent(IntentId),
    /// Leads to a customer's checkouts and payments that have no subscription.
    Purchaser(CustomerId),
    /// Leads to a subscription's checkouts and payments.
    Subscription(SubscriptionId),
    /// Leads to a payment's refunds and disputes.
    Payment(PaymentId),
}

impl LookupKey {
    /// Returns the keys that lead to the children of `parent`.
    pub fn of_children(parent: &ObjectKey) -> Vec<Self> {
        let to_subscriptions = Self::of_child(parent, RecordKind::Subscription);
        let to_others = Self::of_child(parent, RecordKind::Payment);
        let mut keys: Vec<_> = to_subscriptions.into_iter().chain(to_others).collect();
        keys.dedup();
        keys
    }

    /// Returns the key that leads from `parent` to a child of this kind.
    pub(crate) fn of_child(parent: &ObjectKey, child: RecordKind) -> Option<Self> {
        let id = parent.id.as_str();
        match parent.kind {
            // The app asks for a customer's subscriptions, and must not wait for their purchases.
            RecordKind::Customer if child == RecordKind::Subscription => {
                Some(Self::Customer(id.into()))
            }
            RecordKind::Customer => Some(Self::Purchaser(id.into())),
            RecordKind::Intent => Some(Self::Intent(id.into())),
            RecordKind::Subscription => Some(Self::Subscription(id.into())),
            RecordKind::Payment => Some(Self::Payment(id.into())),
            RecordKind::Checkout | RecordKind::Refund | RecordKind::Dispute | RecordKind::Grant => {
                None
            }
        }
    }

    /// Puts a key together again from its [`kind`](Self::kind) and [`value`](Self::value).
    pub fn from_parts(kind: &str, value: &str) -> Option<Self> {
        match kind {
            "customer" => Some(Self::Customer(value.into())),
            "reference" => Some(Self::Reference(value.into())),
            "intent" => Some(Self::Intent(value.into())),
            "purchaser" => Some(Self::Purchaser(value.into())),
            "subscription" => Some(Self::Subscription(value.into())),
            "payment" => Some(Self::Payment(value.into())),
            _ => None,
        }
    }

    /// Returns the word for its kind, as it is stored.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Customer(_) => "customer",
            Self::Reference(_) => "reference",
            Self::Intent(_) => "intent",
            Self::Purchaser(_) => "purchaser",
            Self::Subscription(_) => "subscription",
            Self::Payment(_) => "payment",
        }
    }

    /// Returns the id or reference as text.
    pub fn value(&self) -> &str {
        match self {
            Self::Customer(id) | Self::Purchaser(id) => id.as_str(),
            Self::Reference(reference) => reference.as_str(),
            Self::Intent(id) => id.as_str(),
            Self::Subscription(id) => id.as_str(),
            Self::Payment(id) => id.as_str(),
        }
    }
}
