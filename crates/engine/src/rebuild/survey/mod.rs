//! What is known of one endpoint's books and receipts, read while the workers go on writing.
//!
//! The records are scanned before the receipts, so every receipt that a scanned record stems from is
//! known. What the workers do later is found through the index. That may lag, so a record which
//! holds anything that no known receipt explains is never taken to be wrong.

mod catch_up;
mod scan;

use std::collections::{BTreeMap, BTreeSet};

use hookbook_books::{EndpointName, Lookup, ObjectKey, Reading, Record, RecordKind, Rules, Totals};
use hookbook_store::{Receipt, ReceiptKey, ReceiptState, StoredRecord, Table};
use jiff::Timestamp;

use super::scratch::{Scratch, Version};
use crate::read::reading_of;
use crate::{ReadError, Result};

pub(super) struct Survey<'a> {
    table: &'a Table,
    pub(super) endpoint: EndpointName,
    pub(super) rules: Rules,
    scratch: Scratch,
    /// The customers and objects that have been erased.
    erased: BTreeSet<ObjectKey>,
    /// The scan has met every receipt that arrived before this.
    scanned_until: Timestamp,
    /// The receipts that were not processed when they were last read.
    unprocessed: BTreeMap<ReceiptKey, ReceiptState>,
    /// How many receipts are processed.
    pub(super) receipts: usize,
    /// The sum of the records as they were last read, which the stored totals must equal.
    pub(super) totals: Totals,
    /// The records that may differ from their receipts, or may have changed since they were read.
    pub(super) suspects: BTreeSet<ObjectKey>,
    /// The processed receipts that cannot be read under these rules, and why.
    pub(super) unreadable: BTreeMap<ReceiptKey, String>,
    /// The processed receipts whose facts are lost, and why.
    pub(super) damaged: BTreeMap<ReceiptKey, String>,
    /// Whether the books count any event of a connected account.
    pub(super) counts_connected: bool,
    /// The processed receipts whose bodies have been removed, and of which nothing was kept.
    pub(super) removed_unread: BTreeSet<ReceiptKey>,
}

/// How a stored record stands to the receipts.
pub(super) enum Standing {
    /// It is right, or will be once the receipts that wait have been applied.
    Right,
    /// It should be this.
    Wrong(Box<Record>),
    /// It holds something of a receipt that the survey has not met yet.
    Ahead,
    /// It differs, but may be all that is left of what a damaged receipt said.
    MayStemFromDamaged,
}

impl Survey<'_> {
    /// Judges a record that has been read since the survey last caught up.
    pub(super) fn standing_of(&self, stored: &StoredRecord) -> Result<Standing> {
        let record = &stored.record;
        let rebuilt = self.rebuilt(record.key())?;
        if !stored.is_damaged && self.will_come_right(record, &rebuilt)? {
            return Ok(Standing::Right);
        }
        let scanned = self.scratch.record(record.key(), Version::Scanned)?;
        if !record.is_explained_by(&scanned, &rebuilt) {
            return Ok(Standing::Ahead);
        }
        if self.may_stem_from_damaged(record, &rebuilt)? {
            return Ok(Standing::MayStemFromDamaged);
        }
        Ok(Standing::Wrong(Box::new(rebuilt)))
    }

    fn may_stem_from_damaged(&self, record: &Record, rebuilt: &Record) -> Result<bool> {
        if self.damaged.is_empty() {
            return Ok(false);
        }
        if self.cites_damaged(record)? {
            return Ok(true);
        }
        // These hold money that bears no stamp, so they may lose only what has been voided.
        let key = record.key();
        if !matches!(key.kind, RecordKind::Refund | RecordKind::Dispute) {
            return Ok(false);
        }
        let voided = self.scratch.record(key, Version::Voided)?;
        Ok(!record.is_explained_by(rebuilt, &voided))
    }

    /// Looks at the record's ancestors too, since what it inherits bears no stamp.
    fn cites_damaged(&self, record: &Record) -> Result<bool> {
        for parent in record.parents() {
            if self.cites_damaged(&self.scratch.record(&parent, Version::Latest)?)? {
                return Ok(true);
            }
        }
        Ok(self.damaged.keys().any(|key| record.cites(&key.id)))
    }

    /// Notes what the table holds of a record now.
    pub(super) fn remember(&mut self, record: &Record) -> Result<()> {
        let before = self.scratch.record(record.key(), Version::Latest)?;
        let change = record.derived().totals.minus(&before.derived().totals);
        self.totals.extend(change.days());
        Ok(self.scratch.put_record(record, Version::Latest)?)
    }

    /// Tells whether the record is of an erased customer, or of one of their objects.
    pub(super) fn is_erased(&self, record: &Record) -> bool {
        self.erased.contains(record.key())
            || record.parents().iter().any(|key| self.erased.contains(key))
    }

    /// Returns each receipt that was fetched for a void one and is not void yet, with that one. It
    /// returns none twice.
    pub(super) fn take_fetches_of_void(&self) -> Result<Vec<(ReceiptKey, ReceiptKey)>> {
        let mut fetches = Vec::new();
        for (cause, state) in &self.unprocessed {
            if *state == ReceiptState::Void {
                for fetch in self.scratch.remove_fetches(cause)? {
                    fetches.push((fetch, cause.clone()));
                }
            }
        }
        Ok(fetches)
    }

    /// Returns the lookups that the scans found without their record, or the other way round.
    pub(super) fn unmatched_lookups(&self) -> Result<Vec<Lookup>> {
        Ok(self.scratch.unmatched_lookups()?)
    }

    /// Returns the record that the processed and the waiting receipts give. Those that wait are in
    /// it because a worker may have merged one already, and would not do so again.
    fn rebuilt(&self, key: &ObjectKey) -> rusqlite::Result<Record> {
        let folded = self.scratch.record(key, Version::Folded)?;
        self.with_pending(folded)?
            .inheriting(|parent| self.rebuilt(parent))
    }

    /// Returns the record that the processed receipts alone give.
    fn settled(&self, key: &ObjectKey) -> rusqlite::Result<Record> {
        let folded = self.scratch.record(key, Version::Folded)?;
        folded.inheriting(|parent| self.settled(parent))
    }

    fn with_pending(&self, record: Record) -> rusqlite::Result<Record> {
        let pending = self.scratch.pending_facts(record.key())?;
        Ok(pending.into_iter().fold(record, Record::with_fact))
    }

    /// Tells whether a stored record is right, or lacks only what the waiting receipts will bring.
    fn will_come_right(&self, stored: &Record, rebuilt: &Record) -> rusqlite::Result<bool> {
        let merged = self.with_pending(stored.clone())?;
        let inheriting = merged.clone().inheriting(|parent| self.rebuilt(parent))?;
        if inheriting != *rebuilt {
            return Ok(false);
        }
        // A worker reads all the parents when they change, and hands down whatever it changes.
        Ok(merged == inheriting
            || merged.parents() != stored.parents()
            || merged == merged.clone().inheriting(|parent| self.settled(parent))?)
    }

    /// Takes in a receipt, in place of whatever was known of it. Returns the records that it bears
    /// on.
    async fn take_in(&mut self, receipt: Receipt) -> Result<Vec<ObjectKey>> {
        let key = &receipt.key;
        let mut touched = self.scratch.remove_pending(key)?;
        let is_processed = receipt.state == ReceiptState::Processed;
        if is_processed {
            self.unprocessed.remove(key);
            self.receipts += usize::from(self.scratch.add_processed(key)?);
        } else {
            self.unprocessed.insert(key.clone(), receipt.state);
        }
        if let Some(cause) = receipt.key_of_cause()
            && receipt.state != ReceiptState::Void
        {
            self.scratch.add_fetch(&cause, key)?;
        }
        if receipt.state == ReceiptState::Failed {
            return Ok(touched);
        }

        let mut reading = match reading_of(self.table, &receipt, &self.rules).await {
            Ok(reading) => reading,
            // It is void, or the worker will fail it.
            Err(ReadError::Unreadable(_) | ReadError::Damaged(_)) if !is_processed => {
                return Ok(touched);
            }
            Err(ReadError::Unreadable(why)) => {
                self.unreadable.insert(receipt.key, why);
                return Ok(touched);
            }
            Err(ReadError::Damaged(why)) => {
                self.damaged.insert(receipt.key, why);
                return Ok(touched);
            }
            Err(not_its_fault) => return Err(not_its_fault.into()),
        };
        if is_processed
            && !receipt.has_body()
            && !receipt.is_probe()
            && reading == Reading::default()
        {
            self.removed_unread.insert(key.clone());
        }
        // An erasure may not have reached this receipt yet.
        if reading.owners().iter().any(|key| self.erased.contains(key)) {
            reading = reading.scrubbed();
        }

        self.counts_connected |=
            is_processed && reading.is_of_connected_account() && reading.counts(&self.rules);
        for fact in reading.facts(&self.rules) {
            touched.push(fact.key());
            match receipt.state {
                ReceiptState::Received => self.scratch.add_pending(key, &fact)?,
                ReceiptState::Void => self.scratch.fold(fact, Version::Voided)?,
                _ => self.scratch.fold(fact, Version::Folded)?,
            }
        }
        Ok(touched)
    }
}
