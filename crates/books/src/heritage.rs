//! What a record hands down to its children, and the copies that they keep of it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{CustomerId, ObjectKey, Paid, PaymentId, Reference, SubscriptionId};

/// All that a child can know of one parent. It holds no stamps, so that a child is not written
/// again for an event that only repeats what its parent knew.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Heritage {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) reference: Option<RankedReference>,
    /// The payment that an attempt to collect was for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) payment: Option<PaymentId>,
    /// The checkout that counts an attempt's money as its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) checkout: Option<PaymentId>,
    /// What an attempt captured of a hold.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) captured: Option<Paid>,
    /// When a payment's money first came in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) paid_at: Option<Timestamp>,
    /// The subscription that a payment was for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) subscription: Option<SubscriptionId>,
    /// The customer who made a payment.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) customer: Option<CustomerId>,
}

/// A reference, and where it was found. Of several, the greatest holds.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde_tuple::Serialize_tuple, Deserialize,
)]
pub(crate) struct RankedReference {
    source: ReferenceSource,
    pub(crate) reference: Reference,
}

/// Where a reference can be found, from the weakest to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ReferenceSource {
    CustomersCheckouts,
    CustomerMetadata,
    OwnCheckout,
    SubscriptionMetadata,
    Link,
    /// A grant has no other.
    Grant,
}

impl ReferenceSource {
    /// Ranks the reference that was found here, if any was.
    pub(crate) fn gave(self, reference: Option<&Reference>) -> Option<RankedReference> {
        Some(RankedReference {
            source: self,
            reference: reference?.clone(),
        })
    }
}

/// A child's copy of each parent's heritage, in order of key. An empty one is not kept.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Inheritance(Vec<(ObjectKey, Heritage)>);

impl Inheritance {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn of(&self, parent: &ObjectKey) -> Option<&Heritage> {
        let (_, heritage) = self.0.iter().find(|(key, _)| key == parent)?;
        Some(heritage)
    }

    /// Returns the first value that any parent gives for a field.
    pub(crate) fn find<T: Clone>(&self, field: impl Fn(&Heritage) -> &Option<T>) -> Option<T> {
        let mut values = self.0.iter().map(|(_, heritage)| field(heritage));
        values.find_map(Option::clone)
    }

    pub(crate) fn best_reference(&self) -> Option<RankedReference> {
        let references = self.0.iter().map(|(_, heritage)| &heritage.reference);
        references.max()?.clone()
    }

    pub(crate) fn set(&mut self, parent: &ObjectKey, heritage: Heritage) {
        self.0.retain(|(key, _)| key != parent);
        if heritage != Heritage::default() {
            let place = self.0.partition_point(|(key, _)| key < parent);
            self.0.insert(place, (parent.clone(), heritage));
        }
    }

    pub(crate) fn keep_only(&mut self, parents: &[ObjectKey]) {
        self.0.retain(|(key, _)| parents.contains(key));
    }

    pub(crate) fn scrubbed(self) -> Self {
        let mut scrubbed = Self::default();
        for (parent, mut heritage) in self.0 {
            heritage.reference = None;
            scrubbed.set(&parent, heritage);
        }
        scrubbed
    }
}
