//! Who a customer is to the app.

use serde::{Deserialize, Serialize};

use crate::Reference;
use crate::merge::{Latest, merge_fields};

/// Each of the customer's subscriptions inherits this.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Customer {
    /// The reference in the customer's metadata, which a later event may clear.
    pub(crate) reference: Option<Latest<Option<Reference>>>,
    /// The reference that an operator gave, which is stronger than anything the provider says.
    pub(crate) linked: Option<Latest<Reference>>,
}
merge_fields!(Customer: reference, linked);

impl Customer {
    pub(crate) fn linked_reference(&self) -> Option<&Reference> {
        self.linked.as_ref().map(|linked| &linked.value)
    }

    pub(crate) fn metadata_reference(&self) -> Option<&Reference> {
        self.reference.as_ref()?.value.as_ref()
    }
}
