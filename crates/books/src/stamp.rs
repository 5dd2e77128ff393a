//! When something was said, and by which event.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::EventId;

/// Dates a fact, and names its source so that ties break the same way in any order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    /// When the event was created, or when the object was fetched.
    pub at: Timestamp,
    /// Whether the source is a fetched object. Its time is an estimate, so it loses ties.
    pub fetched: bool,
    /// The receipt that holds the source.
    pub event: EventId,
}

impl Stamp {
    /// Stamps what an event says, as of its creation.
    pub fn of_event(event: EventId, at: Timestamp) -> Self {
        Self {
            at,
            fetched: false,
            event,
        }
    }

    /// Stamps what an object from the provider's API says, as of about the time of the request.
    pub fn of_fetch(event: EventId, at: Timestamp) -> Self {
        Self {
            at,
            fetched: true,
            event,
        }
    }
}
