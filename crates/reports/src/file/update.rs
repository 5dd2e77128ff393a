//! Brings the file up to date: from a scan if it is empty, and otherwise from what has changed.

use std::pin::pin;

use futures::{Stream, TryStreamExt};
use hookbook_engine::{Engine, Progress, Stage};
use jiff::Timestamp;
use rusqlite::Connection;

use super::bookmark::{Arrivals, Bookmark};
use super::changes;
use super::intake::Intake;
use super::reading::{Outcome, outcomes};
use crate::{Freshness, Result};

pub(super) async fn update(
    file: &Connection,
    engine: &Engine,
    progress: &dyn Progress,
) -> Result<Freshness> {
    let began = engine.now();
    let settings = engine.settings().await?;
    let policy = &settings.config.access;
    let table = &engine.table;

    let transaction = file.unchecked_transaction()?;
    let stored = Bookmark::load_or_create_tables(file)?;
    let present = Bookmark::of_table(table, policy).await?;
    let mut intake = Intake::new(file);
    let (receipts, arrivals) = match &stored {
        None => {
            let mut newest_first = changes::processed_since(table, &present, Timestamp::UNIX_EPOCH);
            let newest = newest_first.try_next().await?;
            progress.begin(Stage::MakingReportFile);
            let arrivals = Arrivals::after_scan(newest.as_ref(), began);
            (table.scan_receipts(), arrivals)
        }
        Some(stored) => {
            stored.ensure_leads_to(&present, table).await?;
            let changes = changes::find(file, engine, stored, &present).await?;
            progress.begin(Stage::ReadingChanges);
            for key in &changes.receipts {
                intake.forget(key)?;
            }
            if stored.plans != present.plans {
                intake.stale.add_all()?;
            }
            let arrivals = stored.arrivals.clone();
            let arrivals = arrivals.after_listing(changes.newest.as_ref(), began);
            (table.receipts(changes.receipts), arrivals)
        }
    };
    let batches = outcomes(receipts, table, &present.pins);
    take_in(&mut intake, batches, progress).await?;
    intake.stale.work_out(&present.pins, policy, progress)?;

    let mut bookmark = present.following(stored.as_ref(), arrivals);
    if stored.as_ref() != Some(&bookmark) {
        bookmark.save(file)?;
    }
    transaction.commit()?;
    if bookmark.purged < bookmark.erased {
        purge(file, &mut bookmark)?;
    }

    let outdated = bookmark.pins.iter().filter(|(_, pin)| pin.is_outdated());
    Freshness::of(
        file,
        began,
        outdated.map(|(name, _)| name.clone()).collect(),
    )
}

async fn take_in(
    intake: &mut Intake<'_>,
    batches: impl Stream<Item = Result<Vec<Outcome>>>,
    progress: &dyn Progress,
) -> Result<()> {
    let mut batches = pin!(batches);
    while let Some(batch) = batches.try_next().await? {
        progress.advance(batch.len());
        for outcome in batch {
            intake.take_in(outcome)?;
        }
    }
    Ok(())
}

/// Writes the whole file again after an erasure. SQLite overwrites a row that is deleted, but not
/// the copies that it left behind when it moved that row earlier.
fn purge(file: &Connection, bookmark: &mut Bookmark) -> Result<()> {
    file.execute_batch("VACUUM")?;
    let checkpoint = "PRAGMA wal_checkpoint(TRUNCATE)";
    let is_held_up_by_reader: bool = file.query_row(checkpoint, [], |row| row.get(0))?;
    if !is_held_up_by_reader {
        bookmark.purged = bookmark.erased;
        bookmark.save(file)?;
    }
    Ok(())
}
