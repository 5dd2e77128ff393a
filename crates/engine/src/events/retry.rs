//! Gives failed and void events another run of attempts.

use hookbook_books::EndpointName;
use hookbook_store::{
    ALL_TIME, ItemKey, List, QUEUE_GRACE, Receipt, ReceiptKey, ReceiptState, Retry,
};

use crate::apply::Applier;
use crate::query::{self, EventSummary};
use crate::{Engine, Error, Result, endpoints};

/// Tells whether trying the event again could change anything. A processed receipt that has a
/// reason still lacks a fetch.
pub fn can_retry(receipt: &Receipt) -> bool {
    receipt.state != ReceiptState::Processed || receipt.reason.is_some()
}

/// Applies the event again as it was read, and returns what became of it. It fails if the receipt
/// has been written since, so that nothing comes back which someone has just voided.
pub async fn retry(engine: &Engine, receipt: Receipt) -> Result<EventSummary> {
    let applier = Applier::for_command(engine).await?;
    retry_with(&applier, engine, receipt).await
}

/// Applies again the receipts with this id, or the one variant that the key names, and returns what
/// became of them. Among several, a void one is a forgery, and comes back only if it is named.
pub async fn retry_with_id(engine: &Engine, key: &ReceiptKey) -> Result<Vec<EventSummary>> {
    endpoints::ensure_exists(engine, &key.endpoint).await?;
    let mut receipts = engine
        .table
        .receipts_with_id(&key.endpoint, &key.id)
        .await?;
    if receipts.is_empty() {
        return Err(Error::NoSuchEvent {
            endpoint: key.endpoint.clone(),
            id: key.id.clone(),
        });
    }

    if key.variant.is_some() {
        // Stored keys are compared, since there the variant `-` names the first receipt.
        receipts.retain(|receipt| ItemKey::from(&receipt.key) == ItemKey::from(key));
    } else if receipts.len() > 1 {
        receipts.retain(|receipt| receipt.state != ReceiptState::Void);
    }
    if receipts.is_empty() {
        return Err(Error::VariantNeeded);
    }
    let applier = Applier::for_command(engine).await?;
    let mut outcomes = Vec::new();
    for receipt in receipts {
        outcomes.push(retry_with(&applier, engine, receipt).await?);
    }
    Ok(outcomes)
}

/// Applies again every failed event, or those of one endpoint, and returns what became of them.
pub async fn retry_failed(
    engine: &Engine,
    only: Option<&EndpointName>,
) -> Result<Vec<EventSummary>> {
    let names = endpoints::select(engine, only).await?.into_keys();
    let lists: Vec<_> = names
        .map(|name| List::Settled(ReceiptState::Failed, name))
        .collect();
    let keys = engine.table.receipt_keys(&lists, ALL_TIME).await?;
    let applier = Applier::for_command(engine).await?;
    let mut outcomes = Vec::new();
    for key in &keys {
        // Someone may have voided it since it was listed.
        let receipt = engine.table.receipt(key).await?;
        if let Some(receipt) = receipt.filter(|receipt| receipt.state == ReceiptState::Failed) {
            outcomes.push(retry_with(&applier, engine, receipt).await?);
        }
    }
    Ok(outcomes)
}

/// Applies the receipt in this process, so that its outcome can be shown.
async fn retry_with(
    applier: &Applier<'_>,
    engine: &Engine,
    mut receipt: Receipt,
) -> Result<EventSummary> {
    if can_retry(&receipt) {
        reopen(engine, &mut receipt).await?;
        applier.apply_or_enqueue(&receipt.key).await?;
    }
    Ok(query::event(engine, &receipt.key).await?)
}

/// Makes a receipt wait again, with all its attempts.
async fn reopen(engine: &Engine, receipt: &mut Receipt) -> Result<()> {
    if receipt.state == ReceiptState::Void {
        receipt.earlier_voids.extend(receipt.reason.take());
    }
    receipt.retry = Some(Retry {
        at: engine.now(),
        earlier_attempts: receipt.total_attempts(),
    });
    receipt.state = ReceiptState::Received;
    receipt.attempts = 0;
    receipt.reason = None;
    receipt.waiting_children.clear();
    receipt.due = engine.now() + QUEUE_GRACE;
    if !engine.table.update_receipt(receipt).await? {
        return Err(Error::ReceiptChanged);
    }
    Ok(())
}
