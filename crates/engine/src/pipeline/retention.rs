//! Removes bodies that are older than an endpoint's `retain_bodies_days`.

use futures::{StreamExt, TryStreamExt, future::try_join_all};
use hookbook_books::{Reading, Rules};
use hookbook_store::{IndexEntry, Job, List, Order, Receipt, ReceiptKey, ReceiptState, Table};
use jiff::Timestamp;

use super::{ApplyError, reading_of};

const AT_ONCE: usize = 50;

/// Walks the processed receipts once, from where it last stopped. It can be cut off at any point.
pub(crate) async fn expire_bodies(
    table: &Table,
    endpoint: &hookbook_books::EndpointName,
    rules: &Rules,
    received_before: Timestamp,
) -> Result<(), ApplyError> {
    let from = table
        .job(Job::Retention, endpoint)
        .await?
        .unwrap_or(Timestamp::UNIX_EPOCH);
    let processed = [List::Settled(ReceiptState::Processed, endpoint.into())];
    let mut pages = table
        .list(&processed, from..=received_before, Order::OldestFirst)
        .chunks(AT_ONCE);
    while let Some(page) = pages.next().await {
        let page: Vec<IndexEntry> = futures::stream::iter(page).try_collect().await?;
        try_join_all(page.iter().map(|listed| expire(table, listed, rules))).await?;
        if let Some(last) = page.last().filter(|last| last.position > from) {
            table
                .save_job(Job::Retention, endpoint, &last.position)
                .await?;
        }
    }
    Ok(())
}

async fn expire(table: &Table, listed: &IndexEntry, rules: &Rules) -> Result<(), ApplyError> {
    let receipt = table.receipt(&ReceiptKey::try_from(&listed.key)?).await?;
    let Some(receipt) = receipt.filter(|receipt| receipt.state == ReceiptState::Processed) else {
        return Ok(());
    };
    if !receipt.has_body() {
        return Ok(table.delete_removed_body(&receipt).await?);
    }
    match reading_of(table, &receipt, rules).await {
        Ok(reading) => {
            remove_body(
                table,
                receipt,
                Some(&reading),
                hookbook_store::Removal::Expired,
            )
            .await
        }
        // Without its reading the books could not be rebuilt, so it keeps its body. `rebuild` names it.
        Err(ApplyError::Permanent(_)) => Ok(()),
        Err(error) => Err(error),
    }
}

/// Leaves the reading in the body's place.
pub async fn remove_body(
    table: &Table,
    mut receipt: Receipt,
    reading: Option<&Reading>,
    why: hookbook_store::Removal,
) -> Result<(), ApplyError> {
    receipt.remove_body(reading, why);
    if !table.update_receipt(&mut receipt, &[]).await? {
        return Err(ApplyError::Contended);
    }
    Ok(table.delete_removed_body(&receipt).await?)
}
