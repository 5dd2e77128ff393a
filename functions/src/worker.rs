//! Drains the queue of receipts.
//!
//! New messages are first applied together. Whatever that leaves is taken one message at a time, so
//! that a bad receipt fails alone, and so that one which kills the process is known.

use std::collections::BTreeSet;

use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent, SqsMessage};
use hookbook_engine::apply::Applier;
use hookbook_engine::{Engine, log_trouble};
use hookbook_store::ReceiptKey;
use jiff::{SignedDuration, Timestamp};

use crate::batch::{handing_back, key_in};

/// The parameters that the worker's role may read.
pub const FOLDERS: &[&str] = &["config", "provider"];
/// No message is begun with less time left than this.
pub const TIME_FOR_ONE_MESSAGE: SignedDuration = SignedDuration::from_secs(20);
/// A message that meets trouble is handed back to SQS once, and after that the sweeper has it. So
/// only a worker's death makes a message come a third time, and an outage of the store never uses
/// up a receipt's attempts.
const RECEIVES_WITHOUT_CRASH: u32 = 2;

/// Applies the receipts that a batch names, and says which messages are to come again.
pub async fn work(engine: &Engine, event: SqsEvent, deadline: Timestamp) -> SqsBatchResponse {
    let applier = match Applier::for_worker(engine).await {
        Ok(applier) => applier,
        Err(error) => {
            log_trouble("starting a batch", error);
            return handing_back(
                event
                    .records
                    .iter()
                    .filter(|message| may_come_again(message)),
            );
        }
    };

    let mut poison = Vec::new();
    let mut named = Vec::new();
    for message in &event.records {
        match key_in::<ReceiptKey>(message) {
            Some(key) => named.push((message, key)),
            None => poison.push(message),
        }
    }

    let has_time = || deadline.duration_since(engine.now()) >= TIME_FOR_ONE_MESSAGE;
    if has_time() {
        let finished = applier.apply_together(first_received(&named)).await;
        named.retain(|(_, key)| !finished.contains(key));
    }

    let mut unfinished = Vec::new();
    for (message, key) in named {
        if !has_time() {
            unfinished.push(message);
            continue;
        }
        let result = if receive_count(message) > RECEIVES_WITHOUT_CRASH {
            applier.apply_after_crash(&key).await
        } else {
            applier.apply(&key).await
        };
        if let Err(error) = result {
            log_trouble("applying a receipt", format!("{key}: {error}"));
            unfinished.push(message);
        }
    }

    unfinished.retain(|message| may_come_again(message));
    handing_back(unfinished.into_iter().chain(poison))
}

/// Names the receipts whose messages no worker has had before.
fn first_received(named: &[(&SqsMessage, ReceiptKey)]) -> BTreeSet<ReceiptKey> {
    named
        .iter()
        .filter(|(message, _)| receive_count(message) == 1)
        .map(|(_, key)| key.clone())
        .collect()
}

fn may_come_again(message: &SqsMessage) -> bool {
    receive_count(message) < RECEIVES_WITHOUT_CRASH
}

fn receive_count(message: &SqsMessage) -> u32 {
    let count = message.attributes.get("ApproximateReceiveCount");
    count.and_then(|count| count.parse().ok()).unwrap_or(1)
}
