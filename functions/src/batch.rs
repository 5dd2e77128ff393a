//! What the worker and the courier share of SQS.

use aws_lambda_events::sqs::{SqsBatchResponse, SqsMessage};
use hookbook_store::{ItemKey, StoreError};

use crate::{Context, LogEvent};

/// The item that a message names. Anything else is poison: it is reported as failed until it is a dead letter.
pub(crate) fn key_in<K: for<'a> TryFrom<&'a ItemKey, Error = StoreError>>(
    context: &Context,
    message: &SqsMessage,
) -> Option<K> {
    let key = serde_json::from_str(message.body.as_deref().unwrap_or_default())
        .ok()
        .and_then(|key| K::try_from(&key).ok());
    if key.is_none() {
        context.log(LogEvent::trouble(
            "reading a message",
            "it does not name an item for this queue",
        ));
    }
    key
}

pub(crate) fn receive_count(message: &SqsMessage) -> u32 {
    message
        .attributes
        .get("ApproximateReceiveCount")
        .and_then(|count| count.parse().ok())
        .unwrap_or(1)
}

/// Only these come back; the rest of the batch is deleted.
pub(crate) fn failing<'a>(messages: impl IntoIterator<Item = &'a SqsMessage>) -> SqsBatchResponse {
    let mut response = SqsBatchResponse::default();
    messages
        .into_iter()
        .filter_map(|message| message.message_id.as_ref())
        .for_each(|id| response.add_failure(id));
    response
}
