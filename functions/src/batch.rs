//! What the worker and the courier both need of a batch from SQS.

use aws_lambda_events::sqs::{SqsBatchResponse, SqsMessage};
use hookbook_engine::log_trouble;
use hookbook_store::ItemKey;

/// Returns the key that a message holds. A message without one is poison. It is logged here, and
/// must be handed back until it is a dead letter.
pub(crate) fn key_in<K: for<'a> TryFrom<&'a ItemKey>>(message: &SqsMessage) -> Option<K> {
    let body = message.body.as_deref().unwrap_or_default();
    let item: Option<ItemKey> = serde_json::from_str(body).ok();
    let key = item.and_then(|item| K::try_from(&item).ok());
    if key.is_none() {
        log_trouble(
            "reading a message",
            "it does not name an item for this queue",
        );
    }
    key
}

/// Tells SQS to deliver these messages again, and to delete the rest of the batch.
pub(crate) fn handing_back<'a>(
    messages: impl IntoIterator<Item = &'a SqsMessage>,
) -> SqsBatchResponse {
    let mut response = SqsBatchResponse::default();
    for message in messages {
        if let Some(id) = &message.message_id {
            response.add_failure(id);
        }
    }
    response
}
