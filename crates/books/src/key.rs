//! What names a record.

use serde::{Deserialize, Serialize};

use crate::{
    CheckoutId, CustomerId, GrantId, IntentId, MoneyKind, ObjectId, PaymentId, SubscriptionId,
};

/// The kinds of object that the books keep a record of.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum RecordKind {
    /// A subscription, with its status and plans.
    Subscription,
    /// Who a customer is to the app.
    Customer,
    /// A checkout, for the page that the buyer returns to.
    Checkout,
    /// Money that came in.
    Payment,
    /// The refunds of one charge, or a single refund.
    Refund,
    /// Money that a bank took back, and perhaps returned.
    Dispute,
    /// An attempt to collect, which leads from a refund or dispute to its payment.
    Intent,
    /// A plan that was given to a user.
    Grant,
}

impl RecordKind {
    /// Returns a number that is greater for a child's kind than for any of its parents'.
    pub fn generation(self) -> u8 {
        match self {
            Self::Customer | Self::Intent | Self::Grant => 0,
            Self::Subscription => 1,
            Self::Checkout | Self::Payment => 2,
            Self::Refund | Self::Dispute => 3,
        }
    }
}

impl From<MoneyKind> for RecordKind {
    fn from(kind: MoneyKind) -> Self {
        match kind {
            MoneyKind::Payment => Self::Payment,
            MoneyKind::Refund => Self::Refund,
            MoneyKind::Dispute => Self::Dispute,
        }
    }
}

/// Names one object in an endpoint's books.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ObjectKey {
    /// The kind is part of the key, since some providers number each kind of object from 1.
    pub kind: RecordKind,
    /// The provider's id for the object.
    pub id: ObjectId,
}

impl ObjectKey {
    /// Names the object of this kind and id.
    pub fn new(kind: RecordKind, id: &str) -> Self {
        Self {
            kind,
            id: id.into(),
        }
    }
}

/// Lets each typed id name its record, so that no caller pairs it with another kind.
macro_rules! keys_from_ids {
    ($($id:ty => $kind:ident,)+) => {$(
        impl From<&$id> for ObjectKey {
            fn from(id: &$id) -> Self {
                Self::new(RecordKind::$kind, id.as_str())
            }
        }
    )+};
}

keys_from_ids! {
    CheckoutId => Checkout,
    CustomerId => Customer,
    GrantId => Grant,
    IntentId => Intent,
    PaymentId => Payment,
    SubscriptionId => Subscription,
}
