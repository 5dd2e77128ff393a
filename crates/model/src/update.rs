//! What a provider does when something happens: it stores an object, and usually sends an event.

use serde_json::Value;

/// A new state of one of the provider's objects.
pub(crate) struct Update {
    /// The API's list that holds the object, such as `invoices`.
    pub(crate) collection: &'static str,
    pub(crate) object: Value,
    /// The type of the event that announces the update, if one does.
    pub(crate) event_type: Option<&'static str>,
    /// The old values of what changed, which Stripe sends with some events.
    pub(crate) previous_attributes: Option<Value>,
}

impl Update {
    /// Makes an update that is sent as an event of this type.
    pub(crate) fn announced(
        event_type: &'static str,
        collection: &'static str,
        object: Value,
    ) -> Self {
        Self {
            event_type: Some(event_type),
            ..Self::silent(collection, object)
        }
    }

    /// Makes an update that shows only in the API.
    pub(crate) fn silent(collection: &'static str, object: Value) -> Self {
        Self {
            collection,
            object,
            event_type: None,
            previous_attributes: None,
        }
    }
}
