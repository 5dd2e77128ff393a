//! Who a customer is to the app.

use serde::{Deserialize, Serialize};

use crate::Reference;
use crate::heritage::{RankedReference, ReferenceSource};
use crate::merge::{Latest, Unanimous, merge_fields};

/// The customer's subscriptions and purchases inherit this.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Customer {
    /// The reference in the customer's metadata, which a later event may clear.
    #[serde(rename = "reference")]
    pub(crate) in_metadata: Option<Latest<Option<Reference>>>,
    /// The reference that an operator gave, which is stronger than anything the provider says.
    pub(crate) linked: Option<Latest<Reference>>,
    /// The reference that the customer's checkouts gave. Several users may share one customer.
    pub(crate) in_checkouts: Option<Unanimous<Reference>>,
}
merge_fields!(Customer: in_metadata, linked, in_checkouts);

impl Customer {
    pub(crate) fn reference(&self) -> Option<RankedReference> {
        let in_metadata = Latest::value_of(&self.in_metadata).and_then(Option::as_ref);
        let in_checkouts = self.in_checkouts.as_ref().and_then(Unanimous::value);
        ReferenceSource::Link
            .gave(Latest::value_of(&self.linked))
            .or(ReferenceSource::CustomerMetadata.gave(in_metadata))
            .or(ReferenceSource::CustomersCheckouts.gave(in_checkouts))
    }
}
