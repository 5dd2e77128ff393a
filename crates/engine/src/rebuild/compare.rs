//! Holds one endpoint's books against its survey, and mends them if the mode says so.
//!
//! Records and lookups are mended while the workers run, each on condition that its record has not
//! been written since it was read. Only what keeps moving needs a pause: a busy record, or a total.

use std::collections::BTreeSet;
use std::mem::take;

use futures::{StreamExt, TryStreamExt, stream};
use hookbook_books::{Change, Derived, Lookup, ObjectKey, Record, Totals};
use hookbook_store::{
    ALL_DAYS, CommitOutcome, Control, PinnedRules, Receipt, ReceiptState, RecordKey, StoredRecord,
};

use super::mender::Mender;
use super::survey::{Standing, Survey};
use super::{Difference, Differences, Mode, Rebuild};
use crate::notify::Audience;
use crate::{READS_AT_ONCE, Result, Stage};

/// One round at one endpoint.
pub(super) struct Comparison<'a> {
    rebuild: &'a Rebuild<'a>,
    survey: Survey<'a>,
    mender: Mender<'a>,
    /// What this round has found.
    found: Differences,
    /// The records that differ and have not been mended.
    unmended: BTreeSet<ObjectKey>,
}

impl<'a> Comparison<'a> {
    /// Adds what it finds to `found`. Returns false if the endpoint needs another round. `control`
    /// must have been read before the survey began.
    pub(super) async fn run(
        rebuild: &'a Rebuild<'a>,
        control: &Control,
        survey: Survey<'a>,
        found: &mut Differences,
    ) -> Result<bool> {
        let mut comparison = Self {
            rebuild,
            mender: Mender::new(rebuild, control.fence(&survey.endpoint)),
            survey,
            found: Differences::default(),
            unmended: BTreeSet::new(),
        };
        let result = match rebuild.mode {
            Mode::Compare => comparison.report(control).await.map(|()| true),
            Mode::Mend => comparison.mend(control).await,
        };

        if matches!(result, Ok(true)) {
            found.add_last_round(comparison.found_in_all());
        } else if rebuild.mode == Mode::Mend {
            found.add_mended(comparison.found);
        }
        result
    }

    async fn report(&mut self, control: &Control) -> Result<()> {
        let totals_before = self.stored_totals().await?;
        self.compare_while_workers_run(control).await?;

        let endpoint = &self.survey.endpoint;
        let totals_after = self.stored_totals().await?;
        for change in self.corrections_of(totals_after.clone()) {
            let difference = Difference::of_derived(endpoint, &change);
            if let Change::Total { day, currency, .. } = &change
                && totals_before.on(*day, currency) != totals_after.on(*day, currency)
            {
                self.found.add_moving(endpoint, "total", &difference.id);
            } else {
                self.found.add(difference);
            }
        }
        for key in &self.survey.suspects {
            self.found.add_moving(endpoint, key.kind, &key.id);
        }
        self.mender.ensure_not_overtaken().await
    }

    /// Returns true if there was nothing to mend.
    async fn mend(&mut self, control: &Control) -> Result<bool> {
        self.compare_while_workers_run(control).await?;

        let totals = self.stored_totals().await?;
        let needs_pause = totals != self.survey.totals || !self.survey.suspects.is_empty();
        if needs_pause {
            self.mender.pause().await?;
            let result = self.mend_what_was_moving().await;
            self.mender.resume().await?;
            result?;
        } else if self.found.count > 0 {
            // The next round must see the writes of any worker that began before the mending.
            self.rebuild.workers.drain().await;
        }

        if self.found.count > 0 || !self.survey.suspects.is_empty() {
            return Ok(false);
        }
        let was_begun = needs_pause || control.is_half_mended(&self.survey.endpoint);
        if was_begun && self.unmended.is_empty() {
            self.mender.finish().await?;
        } else {
            self.mender.ensure_not_overtaken().await?;
        }
        Ok(true)
    }

    async fn compare_while_workers_run(&mut self, control: &Control) -> Result<()> {
        self.compare_rules(control).await?;
        self.rebuild.workers.wait_for_indexes().await;
        self.compare_records().await?;
        self.compare_lookups().await
    }

    /// While nobody writes, the stored totals must be the sum of the records to the cent.
    async fn mend_what_was_moving(&mut self) -> Result<()> {
        self.compare_records().await?;
        let changes = self.corrections_of(self.stored_totals().await?);
        if !changes.is_empty() {
            self.correct(&changes, None).await?;
        }
        Ok(())
    }

    async fn compare_rules(&mut self, control: &Control) -> Result<()> {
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
                since: pinned.since,
            };
            self.mender.adopt_rules(&adopted).await?;
        }
        self.found
            .add(Difference::of_rules(endpoint, &pinned.rules, rules));
        Ok(())
    }

    /// Reports the receipts that cannot be read under these rules, and fails them.
    async fn fail_unreadable_receipts(&mut self) -> Result<()> {
        for (key, why) in take(&mut self.survey.unreadable) {
            if self.rebuild.mode == Mode::Mend {
                let fail = |receipt: &mut Receipt| {
                    receipt.state = ReceiptState::Failed;
                    receipt.reason = Some(why.clone());
                };
                self.mender.rewrite_receipt(&key, fail).await?;
            }
            self.found.add(Difference::of_unreadable(&key, &why));
        }
        Ok(())
    }

    /// Reads each suspect anew, and judges it. Those that are still moving stay suspects.
    async fn compare_records(&mut self) -> Result<()> {
        self.rebuild.progress.begin(Stage::ComparingRecords);
        self.survey.catch_up().await?;
        self.fail_unreadable_receipts().await?;

        let table = &self.rebuild.engine.table;
        let endpoint = self.survey.endpoint.clone();
        let suspects = take(&mut self.survey.suspects);
        let keys = suspects
            .into_iter()
            .map(|object| RecordKey::new(&endpoint, object));
        // Reads that ran on beside the mending would time out while nobody polled them.
        let mut batches = stream::iter(keys).chunks(READS_AT_ONCE);
        while let Some(batch) = batches.next().await {
            let reads = stream::iter(&batch).map(|key| table.record(key));
            let records: Vec<_> = reads.buffered(READS_AT_ONCE).try_collect().await?;
            for stored in records {
                self.rebuild.progress.advance(1);
                self.compare_record(stored).await?;
            }
        }
        Ok(())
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
                Audience::AsOf(self.rebuild.engine.now())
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
                self.found.add(Difference::of_record(&stored, &rebuilt));
                self.survey.remember(&rebuilt)?;
            }
            CommitOutcome::LostRace => {
                self.survey.suspects.insert(key);
            }
            CommitOutcome::TooLarge => self.leave(&stored, "it would outgrow one item"),
        }
        Ok(())
    }

    fn leave(&mut self, stored: &StoredRecord, why: &str) {
        let key = stored.record.key();
        self.found.left.add(format!(
            "{} {} at {} is left as it is, since {why}",
            key.kind, key.id, stored.endpoint
        ));
        self.unmended.insert(key.clone());
    }

    async fn compare_lookups(&mut self) -> Result<()> {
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
    async fn correct(
        &mut self,
        changes: &[Change],
        follow_from: Option<&StoredRecord>,
    ) -> Result<bool> {
        if self.rebuild.mode == Mode::Mend && !self.mender.correct(changes, follow_from).await? {
            return Ok(false);
        }
        for change in changes {
            self.found
                .add(Difference::of_derived(&self.survey.endpoint, change));
        }
        Ok(true)
    }

    async fn stored_totals(&self) -> Result<Totals> {
        let table = &self.rebuild.engine.table;
        Ok(table.totals(ALL_DAYS, Some(&self.survey.endpoint)).await?)
    }

    /// Lists what must change for these totals to be the sum of the records.
    fn corrections_of(&self, stored: Totals) -> Vec<Change> {
        let only = |totals| Derived {
            totals,
            ..Derived::default()
        };
        only(stored).changes_to(&only(self.survey.totals.clone()))
    }

    /// Completes what this round has found with what its survey knows.
    fn found_in_all(mut self) -> Differences {
        self.found.receipts = self.survey.receipts;
        for (key, why) in &self.survey.damaged {
            self.found.left.add_damaged_event(key, why);
        }
        self.found
    }
}
