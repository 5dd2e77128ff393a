//! Waits for a worker to deal with an event that the receiver has taken.

use std::time::Duration;

use hookbook_books::EndpointName;
use hookbook_store::{Receipt, ReceiptKey, ReceiptState, StoreError};
use hookbook_verify::Event;
use tokio::time::{Instant, sleep};

use crate::Engine;

const TIMEOUT: Duration = Duration::from_secs(30);
const LOOK_EVERY: Duration = Duration::from_millis(50);

/// Where an event got stuck.
#[derive(Debug, thiserror::Error)]
pub enum Stuck {
    /// The table could not be read.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The receiver writes to some other table.
    #[error("the door answered, but the receipt is not in this table")]
    NotRecorded,
    /// The worker has tried it, and gave this reason.
    #[error("the worker could not apply it: {0}")]
    NotApplied(String),
    /// It is still waiting.
    #[error("it was recorded, but no worker took it within {TIMEOUT:?}")]
    NotTaken,
}

/// Returns the event's receipt once that is no longer waiting.
pub async fn wait_until_settled(
    engine: &Engine,
    endpoint: &EndpointName,
    event: &Event,
) -> Result<Receipt, Stuck> {
    let table = &engine.table;
    let key = ReceiptKey::new(endpoint.clone(), event.id.as_str().into());
    // An event that reuses an id with another body has a receipt of its own.
    let as_variant = ReceiptKey {
        variant: event.content_hash.clone(),
        ..key.clone()
    };
    let key = match table.receipt_summary(&as_variant).await? {
        Some(_) => as_variant,
        None => key,
    };

    let deadline = Instant::now() + TIMEOUT;
    loop {
        let receipt = table
            .receipt_summary(&key)
            .await?
            .ok_or(Stuck::NotRecorded)?;
        if receipt.state != ReceiptState::Received {
            return Ok(receipt);
        }
        if Instant::now() > deadline {
            return Err(receipt.reason.map_or(Stuck::NotTaken, Stuck::NotApplied));
        }
        sleep(LOOK_EVERY).await;
    }
}
