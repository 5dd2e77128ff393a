//! Finds the receipts that are not in the file as they are in the table, with no scan.
//!
//! A receipt changes by arriving, by moving to another state, or by losing its body.

use std::collections::{BTreeMap, BTreeSet};

use futures::TryStreamExt;
use hookbook_books::EndpointName;
use hookbook_engine::{Engine, endpoints};
use hookbook_store::{ALL_TIME, IndexEntry, List, Listing, Order, ReceiptKey, ReceiptState, Table};
use jiff::Timestamp;
use rusqlite::Connection;

use super::bookmark::Bookmark;
use crate::Result;
use crate::columns::Queries;

/// What has changed since a bookmark.
pub(super) struct Changes {
    pub(super) receipts: BTreeSet<ReceiptKey>,
    /// The processed receipt that arrived last, if it is since the bookmark.
    pub(super) newest: Option<IndexEntry>,
}

pub(super) async fn find(
    file: &Connection,
    engine: &Engine,
    then: &Bookmark,
    present: &Bookmark,
) -> Result<Changes> {
    let table = &engine.table;
    // Receipts move from the other lists to that of the processed, so that is read last.
    let mut receipts = moved(file, engine).await?;

    let mut newest = None;
    let mut arrivals = processed_since(table, present, then.arrivals.complete_until);
    while let Some(entry) = arrivals.try_next().await? {
        let key = entry.receipt_key()?;
        if !has_as_processed(file, &key)? {
            receipts.insert(key);
        }
        newest.get_or_insert(entry);
    }

    if then.erased < present.erased {
        receipts.extend(table.erased_bodies_after(then.erased).await?);
    }
    for (endpoint, &until) in &present.expired_until {
        let from = then.expired_until.get(endpoint).copied();
        if from != Some(until) {
            let expired = from.unwrap_or_default()..=until;
            receipts.extend(
                table
                    .receipt_keys(&[processed_at(endpoint)], expired)
                    .await?,
            );
        }
    }
    Ok(Changes { receipts, newest })
}

/// Lists the processed receipts that arrived from some time on, newest first.
pub(super) fn processed_since<'a>(
    table: &'a Table,
    present: &Bookmark,
    since: Timestamp,
) -> Listing<'a, IndexEntry> {
    let lists: Vec<_> = present.pins.keys().map(processed_at).collect();
    table.list(&lists, since..=Timestamp::MAX, Order::NewestFirst)
}

fn processed_at(endpoint: &EndpointName) -> List {
    List::Settled(ReceiptState::Processed, endpoint.clone())
}

/// Names the receipts that have come onto the waiting, failed or void list, or have left it. A
/// damaged one is among them too, so it is tried again each time.
async fn moved(file: &Connection, engine: &Engine) -> Result<BTreeSet<ReceiptKey>> {
    let names = endpoints::select(engine, None).await?;
    let mut listed = BTreeMap::new();
    for state in [
        ReceiptState::Received,
        ReceiptState::Failed,
        ReceiptState::Void,
    ] {
        let settled = |name: &EndpointName| List::Settled(state, name.clone());
        let lists = match state {
            ReceiptState::Received => vec![List::Waiting],
            _ => names.keys().map(settled).collect(),
        };
        for key in engine.table.receipt_keys(&lists, ALL_TIME).await? {
            listed.insert(key, state.to_string());
        }
    }

    let known = unprocessed_in(file)?;
    let keys = listed.keys().chain(known.keys());
    let moved = keys.filter(|key| listed.get(key) != known.get(key));
    Ok(moved.cloned().collect())
}

/// Returns the state of each receipt that the file does not have as processed, unless it is so
/// damaged that it has no key to read it by.
fn unprocessed_in(file: &Connection) -> Result<BTreeMap<ReceiptKey, String>> {
    let sql = "SELECT endpoint, id, variant, state
               FROM receipts WHERE state != 'processed' AND endpoint != ''";
    let states = file.select(sql, [], |row| Ok((row.receipt_key()?, row.get("state")?)))?;
    Ok(states.into_iter().collect())
}

fn has_as_processed(file: &Connection, key: &ReceiptKey) -> Result<bool> {
    let sql = "SELECT 1 FROM receipts
               WHERE (endpoint, id, variant) = (?, ?, ?) AND state = 'processed'";
    let found = file.find(sql, super::intake::columns_of(key), |_| Ok(()))?;
    Ok(found.is_some())
}
