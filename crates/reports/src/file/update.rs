//! Brings the file up to date: from a scan if it is empty, and otherwise from what has changed.

use futures::{StreamExt, TryStreamExt};
use hookbook_engine::{Engine, Progress, Stage};
use hookbook_store::ReceiptKey;
use jiff::Timestamp;
use rusqlite::Connection;
use tokio::sync::mpsc;

use super::bookmark::{Arrivals, Bookmark};
use super::changes;
use super::intake::Intake;
use super::rows::StaleObjects;
use crate::{Freshness, Result};

/// How many receipts are read ahead of those that are being taken in.
const READ_AHEAD: usize = 800;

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
    let mut intake = Intake {
        file,
        table,
        pins: &present.pins,
        stale: StaleObjects::new(file),
    };
    let arrivals = match &stored {
        None => {
            let mut newest_first = changes::processed_since(table, &present, Timestamp::UNIX_EPOCH);
            let newest = newest_first.try_next().await?;
            take_in_all(&mut intake, progress).await?;
            Arrivals::after_scan(newest.as_ref(), began)
        }
        Some(stored) => {
            stored.ensure_leads_to(&present, table).await?;
            let changes = changes::find(file, engine, stored, &present).await?;
            take_in_these(&mut intake, Vec::from_iter(changes.receipts), progress).await?;
            if stored.plans != present.plans {
                intake.stale.add_all()?;
            }
            stored
                .arrivals
                .clone()
                .after_listing(changes.newest.as_ref(), began)
        }
    };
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

/// The scan has a task of its own, so that waiting for the table and writing the file overlap.
async fn take_in_all(intake: &mut Intake<'_>, progress: &dyn Progress) -> Result<()> {
    progress.begin(Stage::MakingReportFile);
    let mut receipts = intake.table.scan_receipts();
    let (sender, mut scanned) = mpsc::channel(READ_AHEAD);
    let scan = tokio::spawn(async move {
        while let Some(receipt) = receipts.next().await
            && sender.send(receipt).await.is_ok()
        {}
    });
    while let Some(receipt) = scanned.recv().await {
        intake.take_in(receipt).await?;
        progress.advance(1);
    }
    scan.await.expect("a scan does not panic");
    Ok(())
}

async fn take_in_these(
    intake: &mut Intake<'_>,
    keys: Vec<ReceiptKey>,
    progress: &dyn Progress,
) -> Result<()> {
    progress.begin(Stage::ReadingChanges);
    for some in keys.chunks(READ_AHEAD) {
        // A damaged one may have been deleted.
        some.iter().try_for_each(|key| intake.forget(key))?;
        for receipt in intake.table.receipts(some).await? {
            intake.take_in(receipt).await?;
            progress.advance(1);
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
