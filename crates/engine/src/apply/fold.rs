//! One attempt to put what a receipt says into the books.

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
            return Ok(());
        }
        let endpoint = &receipt.key.endpoint;
        let rules = self
            .control
            .pin_rules(&self.settings.config, receipt)
            .await?;
        if let Some(cause) = receipt.key_of_cause()
            && let Some(why) = void_cause(&self.engine.table, &cause).await?
        {
            return Err(ApplyError::Permanent(why));
        }
        let mut reading = reading_of(&self.engine.table, receipt, &rules).await?;
        attempt.is_erased = erase::spread(self.engine, endpoint, &reading).await?;
        if attempt.is_erased {
            reading = reading.scrubbed();
        }
        if reading.is_of_connected_account() && reading.counts(&rules) {
            self.control.note_connected(endpoint).await?;
        }
        let facts = reading.facts(&rules);
        let cause = cause_of_fetch(receipt, &reading);
        let mut gap = reading.missing(&rules).cloned().map(Gap::Object);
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

        let mut heirs = attempt.heirs.clone();
        if heirs.is_empty() {
            heirs = heirs_of(receipt, &commits);
        }
        loop {
            attempt.heirs = writer.hand_down(endpoint, heirs).await?;
            heirs = match self.role {
                _ if attempt.heirs.is_empty() => break,
                // The next share goes to the back of the queue, so that nobody else waits for it.
                Role::Worker => return Ok(()),
                Role::Command => attempt.heirs.clone(),
            };
        }

        match gap {
            Some(gap) => self.fetch_missing(gap, cause, receipt, &rules).await,
            None => Ok(()),
        }
    }

    fn writer_for<'b>(&'b self, receipt: &Receipt, permit: &'b Permit<'b>) -> Writer<'b> {
        let audience = match receipt.origin {
            Origin::Backfilled => Audience::Nobody,
            _ => Audience::AsOf(receipt.happened()),
        };
        Writer {
            engine: self.engine,
            settings: &self.settings,
            audience,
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
