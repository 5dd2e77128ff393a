//! Notices an endpoint that has stopped getting deliveries.

use hookbook_config::Endpoint;
use hookbook_store::Control;
use jiff::{SignedDuration, Timestamp};

/// An endpoint's last delivery is known only to this.
const DELIVERY_PRECISION: SignedDuration = SignedDuration::from_mins(1);

/// Tells whether an endpoint has gone without a delivery for longer than it expects. One that has
/// never had any is silent too.
pub(crate) fn is_silent(endpoint: &Endpoint, control: &Control, now: Timestamp) -> bool {
    let Some(expected_every) = endpoint.expect_every else {
        return false;
    };
    match control.last_delivery(&endpoint.name) {
        Some(last) => now.duration_since(last) - DELIVERY_PRECISION > expected_every,
        None => true,
    }
}
