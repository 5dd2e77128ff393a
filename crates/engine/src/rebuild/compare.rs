//! Holds one endpoint's books against its survey, and mends them if the mode says so.
//!
//! Records and lookups are mended while the workers run, each on condition that its record has not
//! been written since it was read. Only what keeps moving needs a pause: a busy record, or a total.

use std::collections::BTreeSet;
use std::mem::take;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use hookbook_books::{Change, Derived, Lookup, ObjectKey, Record, Totals};
use hookbook_store::{
    ALL_DAYS, CommitOutcome, Control, PinnedRules, Receipt, ReceiptState, RecordKey, StoredRecord,
};
use tokio::time::{Instant, sleep};

use super::mender::Mender;
use super::survey::{Standing, Survey};
use super::{Difference, Differences, Mode, Rebuild};
use crate::notify::Audience;
use crate::workers::LONGEST_PAUSE;
use crate::{Error, READS_AT_ONCE, Result, Stage, Workers};

/// A pause has time to read this many records anew, even from far away.
const MAX_READS_IN_PAUSE: usize = 1000;
/// How long a rebuild waits for the workers to bring their backlog below that.
const BACKLOG_PATIENCE: Duration = Duration::from_secs(120);
const LOOK_AGAIN_AFTER: Duration = Duration::from_secs(2);

/// What an endpoint's earlier rounds pass on to its next.
#[derive(Default)]
pub(super) struct EarlierRounds {
    /// By how much the stored totals were off, and were left so.
    drift: Totals,
    /// How long its workers have been paused.
    paused: Duration,
}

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
        earlier: &mut EarlierRounds,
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
            Mode::Mend => comparison.mend(control, earlier).await,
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
        for change in changes_between(totals_after.clone(), self.survey.totals.clone()) {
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
    async fn mend(&mut self, control: &Control, earlier: &mut EarlierRounds) -> Result<bool> {
        self.compare_while_workers_run(control).await?;

        let totals = self.stored_totals().await?;
        let needs_pause = totals != self.survey.totals || !self.survey.suspects.is_empty();
        if needs_pause {
            self.keep_up_until_little_moves().await?;
            let began = Instant::now();
            self.mender.pause(earlier.paused).await?;
            let result = self.mend_what_was_moving(&earlier.drift).await;
            earlier.paused += began.elapsed().min(LONGEST_PAUSE.unsigned_abs());
            self.mender.resume().await?;
            earlier.drift = result?;
        } else {
            earlier.drift = Totals::default();
            if self.found.count > 0 {
                // The next round must see the writes of any worker that began before the mending.
                self.rebuild.workers.drain().await;
            }
        }

        let is_in_doubt = earlier.drift != Totals::default() || !self.survey.suspects.is_empty();
        if self.found.count > 0 || is_in_doubt {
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

    /// Compares what has happened meanwhile, until little enough of that is left for a pause.
    async fn keep_up_until_little_moves(&mut self) -> Result<()> {
        let mut deadline = None;
        while self.compare_records().await? > MAX_READS_IN_PAUSE
            && self.rebuild.workers == Workers::Running
        {
            if Instant::now() > *deadline.get_or_insert(Instant::now() + BACKLOG_PATIENCE) {
                return Err(Error::Backlog(self.survey.endpoint.clone()));
            }
            sleep(LOOK_AGAIN_AFTER).await;
        }
        Ok(())
    }

    /// While nobody writes, the stored totals must be the sum of the records to the cent. But an
    /// event that the index does not show yet would look like drift too, so a total is corrected
    /// only if the round before found it off by as much. Returns the drift that is left.
    async fn mend_what_was_moving(&mut self, earlier_drift: &Totals) -> Result<Totals> {
        self.compare_records().await?;
        let stored = self.stored_totals().await?;
        let (confirmed, doubtful): (Vec<_>, Vec<_>) = stored
            .minus(&self.survey.totals)
            .days()
            .partition(|drift| earlier_drift.on(drift.day, &drift.currency) == drift.figures);

        if !confirmed.is_empty() {
            let corrected = stored.minus(&Totals::from_iter(confirmed));
            self.correct(&changes_between(stored, corrected), None)
                .await?;
        }
        Ok(Totals::from_iter(doubtful))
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

    /// Reads each suspect anew and judges it, and returns how many there were. Those that are still
    /// moving stay suspects.
    async fn compare_records(&mut self) -> Result<usize> {
        self.rebuild.progress.begin(Stage::ComparingRecords);
        self.survey.catch_up().await?;
        self.fail_unreadable_receipts().await?;

        let table = &self.rebuild.engine.table;
        let endpoint = self.survey.endpoint.clone();
        let suspects = take(&mut self.survey.suspects);
        let count = suspects.len();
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

    /// Completes what this round has found with what its survey knows.
    fn found_in_all(mut self) -> Differences {
        self.found.receipts = self.survey.receipts;
        for (key, why) in &self.survey.damaged {
            self.found.left.add_damaged_event(key, why);
        }
        self.found
    }
}

fn changes_between(stored: Totals, wanted: Totals) -> Vec<Change> {
    let only = |totals| Derived {
        totals,
        ..Derived::default()
    };
    only(stored).changes_to(&only(wanted))
}
