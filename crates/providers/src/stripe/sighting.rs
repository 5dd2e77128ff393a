//! One of Stripe's objects, and the occasion on which it was seen.

use hookbook_books::{Stamp, ThinEvent};
use jiff::Timestamp;

use crate::json::{Json, Object, Result, field};

pub(super) struct Sighting<'a> {
    pub(super) object: Object<'a>,
    /// The object was in this state at about this time.
    pub(super) stamp: Stamp,
    /// The last word of its event's type, such as `created`. A listed object has no event.
    pub(super) verb: Option<&'a str>,
    /// When its event was created.
    pub(super) announced: Option<Timestamp>,
    /// If its event is thin, about when it was fetched.
    pub(super) fetched_at: Option<Timestamp>,
    /// The old values of whatever an update changed.
    pub(super) previous_attributes: Option<Json<'a>>,
}

impl<'a> Sighting<'a> {
    pub(super) fn in_event(object: Object<'a>, stamp: Stamp, event_type: &'a str) -> Self {
        Self {
            verb: event_type.rsplit('.').next(),
            announced: Some(stamp.at),
            ..Self::without_event(object, stamp)
        }
    }

    /// The object is at least as new as its event, however cautiously the fetch was stamped.
    pub(super) fn for_thin_event(object: Object<'a>, fetch: Stamp, thin: &'a ThinEvent) -> Self {
        let fetched_at = fetch.at;
        let stamp = Stamp {
            at: fetched_at.max(thin.created),
            ..fetch
        };
        Self {
            announced: Some(whole_second(thin.created)),
            fetched_at: Some(fetched_at),
            ..Self::in_event(object, stamp, &thin.event_type)
        }
    }

    pub(super) fn without_event(object: Object<'a>, stamp: Stamp) -> Self {
        Self {
            object,
            stamp,
            verb: None,
            announced: None,
            fetched_at: None,
            previous_attributes: None,
        }
    }

    /// Dates money that has no date of its own: by the event, or else by the object's creation.
    pub(super) fn date(&self) -> Result<Timestamp> {
        match self.announced {
            Some(announced) => Ok(announced),
            None => self.object.field("created", field::time),
        }
    }

    /// Stamps money that has moved, or failed to. Where the event's type says so, that was known as of the event.
    /// A late fetch for an earlier event may show it too, and must not be the one to date it.
    pub(super) fn stamp_of_movement(&self) -> Stamp {
        let at = match (self.verb, self.announced) {
            (
                Some("async_payment_succeeded" | "captured" | "failed" | "payment_failed"),
                Some(announced),
            ) => announced,
            _ => self.stamp.at,
        };
        Stamp {
            at,
            ..self.stamp.clone()
        }
    }
}

/// Drops the fraction of a second, which only thin events have.
pub(super) fn whole_second(time: Timestamp) -> Timestamp {
    Timestamp::from_second(time.as_second()).unwrap_or(time)
}
