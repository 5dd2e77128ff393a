//! One attempt to put what a receipt says into the books.

use hookbook_books::{Reading, Rules};
use hookbook_store::{Commit, Heirs, Origin, Receipt};

use super::fetch::{Gap, cause_of_fetch, void_cause};
use super::permit::{Permit, Role};
use super::{Applier, ApplyError, Attempt, Edit, Writer};
use crate::erase;
use crate::notify::Audience;
use crate::read::reading_of;

impl Applier<'_> {
    /// Reads the receipt, merges its facts into their records, and fetches what it leaves open.
    /// `attempt` shows how far that got, even if it fails.
    pub(super) async fn fold_into_books(
        &self,
        receipt: &Receipt,
        attempt: &mut Attempt,
        permit: &Permit<'_>,
    ) -> Result<(), ApplyError> {
        // `doctor` is run before the settings are final, so its probe must not pin them.
        if receipt.is_probe() {
            return self.rehearse(attempt).await;
        }
        let endpoint = &receipt.key.endpoint;
        let rules = self
            .control
            .pin_rules(&self.settings.config, receipt)
            .await?;
        let reading = self.read(receipt, &rules, attempt).await?;
        let facts = reading.facts(&rules);
        let cause = cause_of_fetch(receipt, &reading);
        let mut gap = self.gap_in(&reading, endpoint, &rules);
        attempt.reading = Some(reading);

        let writer = self.writer_for(receipt, permit);
        let mut commits = Vec::new();
        for plan in writer.plan_merges(&receipt.key, &facts).await? {
            let edit = plan.edit;
            let commit = writer.carry_out(plan, &commits).await?;
            attempt.had_effect = true;
            if let Edit::Merge(fact, _) = edit
                && let Some(at) = commit.new.unsettled_tie_with(fact)
            {
                let subscription = fact.key().id;
                gap = Some(Gap::Tie { subscription, at });
            }
            commits.push(commit);
        }

        if attempt.heirs.is_empty() {
            attempt.heirs = heirs_of(receipt, &commits);
        }
        while !attempt.heirs.is_empty() {
            attempt.heirs = writer.hand_down(endpoint, attempt.heirs.clone()).await?;
            // The next share goes to the back of the queue, so that nobody else waits for it.
            if self.role == Role::Worker && !attempt.heirs.is_empty() {
                return Ok(());
            }
        }

        match gap {
            Some(gap) => self.fetch_missing(gap, cause, receipt, &rules).await,
            None => Ok(()),
        }
    }

    /// Does a probe's work. Any trouble becomes its reason, so that `doctor` can name it, and it
    /// still ends `processed`, so that nobody has to clear it away.
    async fn rehearse(&self, attempt: &mut Attempt) -> Result<(), ApplyError> {
        attempt.had_effect = true;
        let outcome = self.engine.table.rehearse_commit().await;
        outcome.map_err(|trouble| ApplyError::Permanent(trouble.to_string()))
    }

    /// Returns what the receipt says, less anything that has been erased.
    async fn read(
        &self,
        receipt: &Receipt,
        rules: &Rules,
        attempt: &mut Attempt,
    ) -> Result<Reading, ApplyError> {
        let table = &self.engine.table;
        let endpoint = &receipt.key.endpoint;
        if let Some(cause) = receipt.key_of_cause()
            && let Some(why) = void_cause(table, &cause).await?
        {
            return Err(ApplyError::Permanent(why));
        }
        let reading = reading_of(table, receipt, rules).await?;
        if reading.is_of_connected_account() && reading.counts(rules) {
            self.control.note_connected(endpoint).await?;
        }
        attempt.is_erased = erase::spread(self.engine, endpoint, &reading).await?;
        Ok(if attempt.is_erased {
            reading.scrubbed()
        } else {
            reading
        })
    }

    fn writer_for<'b>(&'b self, receipt: &Receipt, permit: &'b Permit<'b>) -> Writer<'b> {
        let audience = match receipt.origin {
            Origin::Backfilled => Audience::OfBackfill,
            _ => Audience::AsOf(receipt.happened()),
        };
        Writer {
            engine: self.engine,
            settings: &self.settings,
            audience,
            cause: receipt.key_of_cause().or(Some(receipt.key.clone())),
            permit: Some(permit),
        }
    }
}

/// Names the children that the receipt must bring up to date. It may owe that for a record which
/// it has left as it was, since an earlier attempt may have written that and then died.
fn heirs_of(receipt: &Receipt, commits: &[Commit]) -> Vec<Heirs> {
    commits
        .iter()
        .filter(|commit| commit.handed_down_by.as_ref() == Some(&receipt.key.id))
        .flat_map(|commit| Heirs::of(commit.new.key()))
        .collect()
}
