//! Drains the queue of receipts.
//!
//! A batch is taken one message at a time, so that its events never race each other, and so that a
//! receipt which kills the process is known.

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
    let mut unfinished = Vec::new();
    for message in &event.records {
        let Some(key) = key_in::<ReceiptKey>(message) else {
            poison.push(message);
            continue;
        };
        if deadline.duration_since(engine.now()) < TIME_FOR_ONE_MESSAGE {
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

fn may_come_again(message: &SqsMessage) -> bool {
    receive_count(message) < RECEIVES_WITHOUT_CRASH
}

fn receive_count(message: &SqsMessage) -> u32 {
    let count = message.attributes.get("ApproximateReceiveCount");
    count.and_then(|count| count.parse().ok()).unwrap_or(1)
}
