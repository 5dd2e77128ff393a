//! The notice that passes an event on: `event.received`, or a raw destination's request.

use hookbook_config::{Config, Destination, NoticeType};
use hookbook_store::{Notice, Payload, Receipt, ReceiptState};
use jiff::Timestamp;
use serde_json::json;

use super::{Draft, attribute};

/// Returns the notices of a receipt itself. There are none until it is settled.
pub(crate) fn notices_of_event(config: &Config, receipt: &Receipt, now: Timestamp) -> Vec<Notice> {
    if receipt.state == ReceiptState::Received {
        return Vec::new();
    }
    let notice_for =
        |destination| draft_of_event(receipt, destination)?.notice_for(destination, now);
    let mut notices = Vec::from_iter(config.destinations.values().filter_map(notice_for));
    attribute(&mut notices, &receipt.key, config);
    notices
}

/// Drafts the notice, if the receipt holds an event of the provider's that the destination takes.
pub(crate) fn draft_of_event(receipt: &Receipt, destination: &Destination) -> Option<Draft> {
    let is_taken = receipt.origin.is_event()
        && !receipt.is_probe()
        && destination.hears_of(&receipt.key.endpoint)
        && destination.takes_event(receipt.kind.as_deref());
    is_taken.then(|| Draft {
        kind: NoticeType::EventReceived,
        endpoint: receipt.key.endpoint.clone(),
        happened: receipt.happened(),
        subject: json!(receipt.key),
        payload: Payload::Receipt(receipt.key.clone()),
    })
}
