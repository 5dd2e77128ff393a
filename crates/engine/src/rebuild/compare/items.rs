//! Compares single items with what they should be, and mends them if the mode says so.

use std::mem::take;

use futures::{StreamExt, stream};
use hookbook_books::{Change, Lookup, Record};
use hookbook_store::{
    CommitOutcome, Control, PinnedRules, Receipt, ReceiptKey, ReceiptState, RecordKey, StoredRecord,
};

use super::Comparison;
use crate::apply::void_cause;
use crate::notify::Audience;
use crate::rebuild::survey::{Standing, Survey};
use crate::rebuild::{Difference, Mode};
use crate::{READS_AT_ONCE, Result, Stage};

impl Comparison<'_> {
    pub(super) async fn compare_rules(&mut self, control: &Control) -> Result<()> {
        let Survey {
            endpoint, rules, ..
        } = &self.survey;
        let pinned = control.pinned.get(endpoint);
        let Some(pinned) = pinned.filter(|pinned| pinned.rules != *rules) else {
            return Ok(());
        };
        if self.rebuild.mode == Mode::Mend {
            let adopted = PinnedRules {
                rules: rules.clone(),
                ..pinned.clone()
            };
            self.mender.adopt_rules(&adopted).await?;
        }
        self.found
            .add(Difference::of_rules(endpoint, &pinned.rules, rules));
        Ok(())
    }

    /// Fails the receipts that cannot be read under these rules, and voids those that were fetched
    /// for a void one.
    async fn compare_receipts(&mut self) -> Result<()> {
        for (key, why) in take(&mut self.survey.unreadable) {
            self.take_out(&key, ReceiptState::Failed, &why).await?;
        }
        for (key, cause) in self.survey.take_fetches_of_void()? {
            // The event may have been put back since the survey read it, and have fetched anew.
            if let Some(why) = void_cause(&self.rebuild.engine.table, &cause).await? {
                self.take_out(&key, ReceiptState::Void, &why).await?;
            }
        }
        Ok(())
    }

    async fn take_out(&mut self, key: &ReceiptKey, state: ReceiptState, why: &str) -> Result<()> {
        if self.rebuild.mode == Mode::Mend {
            let edit = |receipt: &mut Receipt| {
                receipt.state = state;
                receipt.reason = Some(why.into());
            };
            self.mender.rewrite_receipt(key, edit).await?;
        }
        self.found.add(Difference::of_receipt(key, state, why));
        Ok(())
    }

    /// Reads each suspect anew and judges it, and returns how many there were. Those that are still
    /// moving stay suspects.
    pub(super) async fn compare_records(&mut self) -> Result<usize> {
        self.rebuild.progress.begin(Stage::ComparingRecords);
        self.survey.catch_up().await?;
        self.compare_receipts().await?;

        let endpoint = self.survey.endpoint.clone();
        let suspects = take(&mut self.survey.suspects);
        let count = suspects.len();
        let keys = suspects
            .into_iter()
            .map(|object| RecordKey::new(&endpoint, object));
        // Reads that ran on beside the mending would time out while nobody polled them.
        let mut batches = stream::iter(keys).chunks(READS_AT_ONCE);
        while let Some(batch) = batches.next().await {
            for stored in self.rebuild.engine.table.records(&batch).await? {
                self.rebuild.progress.advance(1);
                self.compare_record(stored).await?;
            }
        }
        Ok(count)
    }

    async fn compare_record(&mut self, stored: StoredRecord) -> Result<()> {
        self.survey.remember(&stored.record)?;
        match self.survey.standing_of(&stored)? {
            Standing::Right => {}
            Standing::Wrong(rebuilt) => self.replace_record(stored, *rebuilt).await?,
            Standing::Ahead => {
                self.survey.suspects.insert(stored.record.key().clone());
            }
            Standing::MayStemFromDamaged => self.leave(&stored, "it may stem from a damaged event"),
        }
        Ok(())
    }

    async fn replace_record(&mut self, stored: StoredRecord, rebuilt: Record) -> Result<()> {
        let key = rebuilt.key().clone();
        let outcome = if self.rebuild.mode == Mode::Mend {
            let audience = if self.survey.is_erased(&stored.record) {
                Audience::WithoutHistory
            } else {
                Audience::OfCorrection
            };
            self.mender
                .replace_record(stored.clone(), rebuilt.clone(), audience)
                .await?
        } else {
            self.unmended.insert(key.clone());
            CommitOutcome::Committed
        };

        match outcome {
            CommitOutcome::Committed => {
                self.note(Difference::of_record(&stored, &rebuilt));
                self.survey.remember(&rebuilt)?;
            }
            CommitOutcome::LostRace => {
                self.survey.suspects.insert(key);
            }
            CommitOutcome::TooLarge => self.leave(&stored, "it would outgrow one item"),
        }
        Ok(())
    }

    /// In books of an earlier edition nearly every item differs in form, which would hide the few
    /// that differ in meaning.
    fn note(&mut self, difference: Difference) {
        if self.outdated_pin.is_some() && !difference.is_visible {
            self.found.outdated += 1;
        } else {
            self.found.add(difference);
        }
    }

    fn leave(&mut self, stored: &StoredRecord, why: &str) {
        let key = stored.record.key();
        self.found.left.add(format!(
            "{} {} at {} is left as it is, since {why}",
            key.kind, key.id, stored.endpoint
        ));
        self.unmended.insert(key.clone());
    }

    pub(super) async fn compare_lookups(&mut self) -> Result<()> {
        self.rebuild.progress.begin(Stage::ComparingLookups);
        for lookup in self.survey.unmatched_lookups()? {
            self.rebuild.progress.advance(1);
            if !self.unmended.contains(&lookup.target) {
                self.compare_lookup(lookup).await?;
            }
        }
        Ok(())
    }

    /// A lookup moves with its record, so the two are compared at a moment when that stood still.
    async fn compare_lookup(&mut self, lookup: Lookup) -> Result<()> {
        let table = &self.rebuild.engine.table;
        let key = RecordKey::new(&self.survey.endpoint, lookup.target.clone());
        loop {
            let stored = table.record(&key).await?;
            let is_wanted = stored.record.derived().lookups.contains(&lookup);
            let is_stored = table.has_lookup(&key.endpoint, &lookup).await?;
            let change = match (is_stored, is_wanted) {
                (true, false) => Change::RemoveLookup(lookup.clone()),
                (false, true) => Change::AddLookup(lookup.clone()),
                _ => return Ok(()),
            };
            let stood_still = table.record(&key).await?.is_same_revision_as(&stored);
            if stood_still && self.correct(&[change], Some(&stored)).await? {
                return Ok(());
            }
        }
    }

    /// Reports derived rows that are not as they should be, and mends them. Returns false if the
    /// record that they follow from has changed.
    pub(super) async fn correct(
        &mut self,
        changes: &[Change],
        follow_from: Option<&StoredRecord>,
    ) -> Result<bool> {
        if self.rebuild.mode == Mode::Mend && !self.mender.correct(changes, follow_from).await? {
            return Ok(false);
        }
        for change in changes {
            self.note(Difference::of_derived(&self.survey.endpoint, change));
        }
        Ok(true)
    }
}
