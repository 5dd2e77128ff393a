//! Removes the bodies that are older than an endpoint's `retain_bodies_days`.

use futures::TryStreamExt;
use futures::future::try_join_all;
use hookbook_books::Rules;
use hookbook_config::Endpoint;
use hookbook_store::{
    IndexEntry, Job, List, Order, Receipt, ReceiptState, Removal, StoreError, Table,
};
use jiff::Timestamp;

use crate::apply::ApplyError;
use crate::read::reading_of;
use crate::{Engine, Error, ReadError, Result, log_trouble};

const AT_ONCE: usize = 50;

/// Walks the processed receipts from where the last run stopped. It can be cut off at any point.
pub(super) async fn expire_bodies(
    engine: &Engine,
    endpoint: &Endpoint,
    rules: &Rules,
) -> Result<()> {
    let Some(retention) = endpoint.retain_bodies else {
        return Ok(());
    };
    let table = &engine.table;
    let bookmark = table.job(Job::Retention, &endpoint.name).await?;
    let from = bookmark.unwrap_or(Timestamp::UNIX_EPOCH);
    let until = engine.now() - retention;

    let processed = [List::Settled(
        ReceiptState::Processed,
        endpoint.name.clone(),
    )];
    let mut pages = table
        .list(&processed, from..=until, Order::OldestFirst)
        .try_chunks(AT_ONCE);
    while let Some(page) = pages.try_next().await.map_err(|failed| failed.1)? {
        try_join_all(page.iter().map(|entry| expire_or_name(table, entry, rules))).await?;
        if let Some(last) = page.last()
            && last.position > from
        {
            table
                .save_job(Job::Retention, &endpoint.name, &last.position)
                .await?;
        }
    }
    Ok(())
}

/// Expires one body. If the receipt itself stands in the way, it is logged and keeps its body.
async fn expire_or_name(table: &Table, entry: &IndexEntry, rules: &Rules) -> Result<()> {
    match expire_body(table, entry, rules).await {
        Err(
            fault @ (Error::Read(ReadError::Unreadable(_) | ReadError::Damaged(_))
            | Error::Store(StoreError::Damaged { .. })
            | Error::ReadingTooLarge),
        ) => {
            let key = entry.receipt_key()?;
            log_trouble("expiring bodies", format!("{key} keeps its body: {fault}"));
            Ok(())
        }
        result => result,
    }
}

/// Leaves the receipt's reading in its body's place.
async fn expire_body(table: &Table, entry: &IndexEntry, rules: &Rules) -> Result<()> {
    let receipt = table.receipt(&entry.receipt_key()?).await?;
    let Some(mut receipt) = receipt.filter(|receipt| receipt.state == ReceiptState::Processed)
    else {
        return Ok(());
    };
    if receipt.has_body() {
        // Without its reading, the books could not be rebuilt.
        let reading = reading_of(table, &receipt, rules).await?;
        if !Receipt::can_keep(&reading) {
            return Err(Error::ReadingTooLarge);
        }
        receipt.remove_body(Some(&reading), Removal::Expired);
        if !table.update_receipt(&mut receipt).await? {
            return Err(ApplyError::Contended.into());
        }
    }
    // This also finishes a removal that an earlier run was cut off in.
    Ok(table.delete_removed_body(&receipt).await?)
}
