//! The course of one round at one endpoint, which holds its books against its survey.
//!
//! Records and lookups are mended while the workers run, each on condition that its record has not
//! been written since it was read. Only what keeps moving needs a pause: a busy record, or a total.

mod items;

use std::collections::BTreeSet;
use std::time::Duration;

use hookbook_books::{Change, Derived, EDITION, ObjectKey, Totals};
use hookbook_store::{ALL_DAYS, Control, PinnedRules};
use tokio::time::{Instant, sleep};

use super::mender::Mender;
use super::survey::Survey;
use super::{Difference, Differences, Mode, Rebuild};
use crate::workers::LONGEST_PAUSE;
use crate::{Error, Result, Workers};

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

/// How a round at an endpoint came out.
pub(super) enum Round {
    /// The books are as the round has found them.
    Proven,
    /// It mended something, or left something in doubt, so another round must follow.
    Unproven,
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
    /// The endpoint's pin, if its books are of an earlier edition.
    outdated_pin: Option<PinnedRules>,
}

impl<'a> Comparison<'a> {
    /// Adds what it finds to `found`. `control` must have been read before the survey began.
    pub(super) async fn run(
        rebuild: &'a Rebuild<'a>,
        control: &Control,
        survey: Survey<'a>,
        earlier: &mut EarlierRounds,
        found: &mut Differences,
    ) -> Result<Round> {
        let pinned = control.pinned.get(&survey.endpoint);
        let mut comparison = Self {
            rebuild,
            outdated_pin: pinned.filter(|pinned| pinned.is_outdated()).cloned(),
            mender: Mender::new(rebuild, control.fence(&survey.endpoint)),
            survey,
            found: Differences::default(),
            unmended: BTreeSet::new(),
        };
        let result = match rebuild.mode {
            Mode::Compare => comparison.report(control).await.map(|()| Round::Proven),
            Mode::Mend => comparison.mend(control, earlier).await,
        };

        if matches!(result, Ok(Round::Proven)) {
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
                self.found
                    .add_moving(endpoint, Difference::TOTAL, &difference.id);
            } else {
                self.found.add(difference);
            }
        }
        for key in &self.survey.suspects {
            self.found.add_moving(endpoint, key.kind, &key.id);
        }
        self.mender.ensure_not_overtaken().await
    }

    async fn mend(&mut self, control: &Control, earlier: &mut EarlierRounds) -> Result<Round> {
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
            if self.found.is_any() {
                // The next round must see the writes of any worker that began before the mending.
                self.rebuild.workers.drain().await;
            }
        }

        let is_in_doubt = earlier.drift != Totals::default() || !self.survey.suspects.is_empty();
        if self.found.is_any() || is_in_doubt {
            return Ok(Round::Unproven);
        }
        if self.survey.counts_connected {
            let table = &self.rebuild.engine.table;
            table.note_connected(&self.survey.endpoint).await?;
        }
        let was_begun = needs_pause || control.is_half_mended(&self.survey.endpoint);
        let upgraded = self.outdated_pin.take().map(|pinned| PinnedRules {
            edition: EDITION,
            ..pinned
        });
        if (was_begun || upgraded.is_some()) && self.unmended.is_empty() {
            self.mender.finish(upgraded.as_ref()).await?;
        } else {
            self.mender.ensure_not_overtaken().await?;
        }
        Ok(Round::Proven)
    }

    async fn compare_while_workers_run(&mut self, control: &Control) -> Result<()> {
        self.compare_rules(control).await?;
        self.rebuild.workers.wait_for_indexes().await;
        self.compare_records().await?;
        self.compare_lookups().await
    }

    /// Compares what has happened meanwhile, until little enough of that is left for a pause.
    async fn keep_up_until_little_moves(&mut self) -> Result<()> {
        // With no worker running, a pause holds up nobody and cannot lapse.
        if self.rebuild.workers == Workers::Stopped {
            return Ok(());
        }
        // The first look may be long, since it covers all the time of the mending.
        let mut reads = self.compare_records().await?;
        let deadline = Instant::now() + BACKLOG_PATIENCE;
        while reads > MAX_READS_IN_PAUSE {
            if Instant::now() > deadline {
                return Err(Error::Backlog(self.survey.endpoint.clone()));
            }
            sleep(LOOK_AGAIN_AFTER).await;
            reads = self.compare_records().await?;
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

    async fn stored_totals(&self) -> Result<Totals> {
        let table = &self.rebuild.engine.table;
        let endpoint = &self.survey.endpoint;
        let mut totals = table.totals(ALL_DAYS, Some(endpoint)).await?;
        Ok(totals.remove(endpoint).unwrap_or_default())
    }

    /// Completes what this round has found with what its survey knows.
    fn found_in_all(mut self) -> Differences {
        self.found.receipts = self.survey.receipts;
        self.found.counts_connected = self.survey.counts_connected;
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
