//! What a provider must supply.

use hookbook_books::{Cancellation, Currency, Exponent, Rules};

use crate::Api;
use crate::document::Reader;
use crate::json::{Object, Result};

/// A sender of billing events.
pub trait Provider: Sync {
    /// Gives `reader` the facts in an event, and the customer and objects that it mentions.
    ///
    /// If the provider has a test mode, this must first set `reader.reading.livemode`.
    ///
    /// An unknown type of event has no effect, and neither has an unknown field. A needed field
    /// that is missing or ill-typed is an error.
    fn read_event(&self, reader: &mut Reader, event: Object) -> Result<()>;

    /// Says whether a canceled subscription can come back.
    fn cancellation(&self) -> Cancellation;

    /// Lists the event types that the user must enable at the provider.
    fn needed_event_types(&self, rules: &Rules) -> Vec<&'static str>;

    /// Lists the further event types that tell of a failed payment.
    fn failure_event_types(&self) -> &'static [&'static str] {
        &[]
    }

    /// Tells whether it can send made-up events about real objects, signed as the real ones are.
    fn has_simulator(&self) -> bool {
        false
    }

    /// Tells whether it has disputes that no event tells of, so that revenue is too high by those.
    fn is_silent_on_disputes(&self) -> bool {
        false
    }

    /// Returns the provider's API. Without one there is no fetching, reconciliation or backfill.
    fn api(&self) -> Option<&'static dyn Api>;

    /// Says how many digits of the provider's amounts are minor units.
    fn exponent(&self, currency: &Currency) -> Exponent {
        Exponent::iso(currency)
    }

    /// Tells whether events have any effect. If not, their bodies need not even be loaded.
    fn keeps_books(&self) -> bool {
        true
    }
}
