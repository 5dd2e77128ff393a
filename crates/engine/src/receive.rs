//! Takes a delivery: [`admit`] it, [`record`] it, answer, and only then [`follow_up`].
//!
//! The provider waits for one write. Everything else comes after the reply.

use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use hookbook_books::EndpointName;
use hookbook_config::Endpoint;
use hookbook_store::{Receipt, ReceiptState, Recorded, StoreError};
use hookbook_verify::{Contents, Delivery, Event, MAX_BODY_BYTES, Refusal, Unusable};
use jiff::Timestamp;

use crate::apply::{Attempt, log_outcome};
use crate::engine::EnqueueTimeout;
use crate::{Engine, LogEvent, Settings, health};

/// All the events of a batch share this, and it lies within the function's timeout.
const RECORD_TIMEOUT: Duration = Duration::from_secs(9);
/// This must cover DNS and TLS on a third of a core. A miss leaves the event to the sweeper.
const ENQUEUE_TIMEOUT: EnqueueTimeout = EnqueueTimeout(Duration::from_millis(1500));
const FOLLOW_UP_TIMEOUT: Duration = Duration::from_secs(2);
const CALLS_AT_ONCE: usize = 32;

/// Why a delivery is turned away. Sending the same request again would not help.
#[derive(Debug, thiserror::Error)]
pub enum Rejection {
    /// There is nothing to verify it with.
    #[error("This endpoint has no signing secret yet.")]
    NotConfigured,
    /// It is past the limit on size.
    #[error("Body is larger than 4 MiB.")]
    TooLarge,
    /// Its signature does not hold.
    #[error(transparent)]
    Signature(#[from] Refusal),
    /// Its signature holds, but it has no usable event.
    #[error(transparent)]
    Unusable(#[from] Unusable),
}

impl Rejection {
    /// Returns the word by which programs tell the causes apart.
    pub fn code(&self) -> &'static str {
        match self {
            Self::NotConfigured => "not_configured",
            Self::TooLarge => "body_too_large",
            Self::Signature(refusal) => refusal.code(),
            Self::Unusable(unusable) => unusable.code(),
        }
    }
}

/// Verifies a delivery and opens it into its events. Nothing is stored.
pub fn admit(
    settings: &Settings,
    endpoint: &Endpoint,
    delivery: Delivery,
    now: Timestamp,
) -> Result<Contents, Rejection> {
    let secrets = settings.secrets.signing(&endpoint.name);
    if secrets.is_empty() {
        return Err(Rejection::NotConfigured);
    }
    if delivery.body.len() > MAX_BODY_BYTES {
        return Err(Rejection::TooLarge);
    }
    let verified = endpoint.scheme.verify(delivery, secrets, now)?;
    Ok(verified.open()?)
}

/// Stores each event unless it is there already. Only after this may the provider be told 2xx.
pub async fn record(
    engine: &Engine,
    endpoint: &EndpointName,
    events: Vec<Event>,
    now: Timestamp,
) -> Result<Vec<Recorded>, StoreError> {
    let recording = stream::iter(events)
        .map(|event| record_event(engine, endpoint, event, now))
        .buffered(CALLS_AT_ONCE)
        .try_collect();
    match tokio::time::timeout(RECORD_TIMEOUT, recording).await {
        Ok(recorded) => recorded,
        Err(elapsed) => Err(StoreError::Other(elapsed.to_string())),
    }
}

/// Stores one event. Where the signature does not cover the id, a known id with another body is no
/// duplicate. It is kept beside the first as a failed receipt, for an operator to judge.
async fn record_event(
    engine: &Engine,
    endpoint: &EndpointName,
    event: Event,
    now: Timestamp,
) -> Result<Recorded, StoreError> {
    let mut receipt = Receipt::delivered(endpoint, &event, now);
    let recorded = engine
        .table
        .record_once(receipt.clone(), &event.body)
        .await?;
    let reuses_id = match (&recorded.receipt.content_hash, &event.content_hash) {
        (Some(stored), Some(arrived)) => stored != arrived,
        _ => false,
    };
    if !reuses_id {
        return Ok(recorded);
    }

    receipt.key.variant = event.content_hash;
    receipt.state = ReceiptState::Failed;
    receipt.reason = Some("id reused with a different body".into());
    engine.table.record_once(receipt, &event.body).await
}

/// Logs the receipts and enqueues them. The provider need not wait for that.
pub async fn follow_up(engine: &Engine, recorded: &[Recorded], reply_ms: i64) {
    for recorded in recorded {
        log_delivery(engine, recorded, reply_ms);
    }

    // A duplicate that still waits is enqueued again, since the first message may have been lost.
    let receipts = recorded.iter().map(|recorded| &recorded.receipt);
    let waiting: Vec<_> = receipts
        .filter(|receipt| receipt.state == ReceiptState::Received)
        .collect();
    let enqueuing = stream::iter(waiting).for_each_concurrent(CALLS_AT_ONCE, |receipt| {
        engine.enqueue(&receipt.key, ENQUEUE_TIMEOUT)
    });
    // The sweeper takes up whatever is cut off here.
    let _ = tokio::time::timeout(FOLLOW_UP_TIMEOUT, enqueuing).await;

    let is_copy = |recorded: &&Recorded| recorded.is_duplicate && !recorded.receipt.is_probe();
    if let Some(copy) = recorded.iter().find(is_copy) {
        health::note_copy(engine, &copy.receipt.key.endpoint).await;
    }
}

fn log_delivery(engine: &Engine, recorded: &Recorded, reply_ms: i64) {
    let receipt = &recorded.receipt;
    engine.log(LogEvent::Delivery {
        endpoint: receipt.key.endpoint.clone(),
        id: receipt.key.id.clone(),
        kind: receipt.kind.clone(),
        duplicate: recorded.is_duplicate,
        reply_ms,
    });
    // No worker will see a receipt that failed on arrival.
    if receipt.state == ReceiptState::Failed && !recorded.is_duplicate {
        log_outcome(engine, receipt, &Attempt::default(), receipt.received);
    }
}
