//! Removes the bodies that are older than an endpoint's `retain_bodies_days`.

use futures::TryStreamExt;
use futures::future::try_join_all;
use hookbook_books::Rules;
use hookbook_config::Endpoint;
use hookbook_store::{IndexEntry, Job, List, Order, ReceiptState, Removal, Table};
use jiff::Timestamp;

use crate::apply::ApplyError;
use crate::read::reading_if_any;
use crate::{Engine, Result};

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
        try_join_all(page.iter().map(|entry| expire_body(table, entry, rules))).await?;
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

/// Leaves the receipt's reading in its body's place.
async fn expire_body(table: &Table, entry: &IndexEntry, rules: &Rules) -> Result<()> {
    let receipt = table.receipt(&entry.receipt_key()?).await?;
    let Some(mut receipt) = receipt.filter(|receipt| receipt.state == ReceiptState::Processed)
    else {
        return Ok(());
    };
    if receipt.has_body() {
        // Without a reading the books could not be rebuilt, so the body stays. `rebuild` names it.
        let Some(reading) = reading_if_any(table, &receipt, rules).await? else {
            return Ok(());
        };
        receipt.remove_body(Some(&reading), Removal::Expired);
        if !table.update_receipt(&mut receipt, &[]).await? {
            return Err(ApplyError::Contended.into());
        }
    }
    // This also finishes a removal that an earlier run was cut off in.
    Ok(table.delete_removed_body(&receipt).await?)
}
