//! Drains the queue of notices.

use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent};
use hookbook_engine::deliver::Courier;
use hookbook_store::NoticeKey;

use crate::batch::{handing_back, key_in};

/// The parameters that the courier's role may read.
pub const FOLDERS: &[&str] = &["config", "destination"];

/// Delivers the notices that a batch names. Only poison, and trouble with our own store, hand a
/// message back to SQS. The engine itself retries what the app does not take.
pub async fn deliver(courier: &Courier, event: SqsEvent) -> SqsBatchResponse {
    let keys: Vec<Option<NoticeKey>> = event.records.iter().map(key_in).collect();
    let unfinished = courier
        .deliver(keys.iter().flatten().cloned().collect())
        .await;

    let mut to_hand_back = Vec::new();
    for (message, key) in event.records.iter().zip(&keys) {
        if key.as_ref().is_none_or(|key| unfinished.contains(key)) {
            to_hand_back.push(message);
        }
    }
    handing_back(to_hand_back)
}
