//! What an event says apart from its object, which must go with whatever is fetched for it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{EventId, ObjectId};

/// The event that an object was fetched for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cause {
    /// Its receipt. Voiding that voids the fetched object too.
    pub event: EventId,
    /// The account that it came from, if it names one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context: Option<Context>,
    /// What it said, if the fetched object stands in for the one that it lacks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thin: Option<ThinEvent>,
}

/// The account in which an event's object can be fetched.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Context {
    /// The provider's name for the account.
    pub id: String,
    /// Whether it is known to be a seller's, who is connected to the user's platform.
    pub is_connected: bool,
}

/// All that an event says which names its object and does not hold it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ThinEvent {
    /// The type that the event would have if it held its object.
    pub event_type: String,
    /// When it was created.
    pub created: Timestamp,
    /// The object that it names.
    pub object: ObjectId,
    /// The event that tells of the same and holds the object, if it names that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub twin: Option<EventId>,
}
