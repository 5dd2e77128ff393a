//! One attempt to put what a receipt says into the books.

use hookbook_books::{Fact, Reading, RecordKind, Rules};
use hookbook_store::{Children, Commit, Receipt};

use super::fetch::{Gap, cause_of_fetch, void_cause};
use super::permit::{Permit, Role};
use super::plan::News;
use super::{Applier, ApplyError, Attempt};
use crate::erase;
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
        let mut reading = self.read(receipt, &rules).await?;
        attempt.is_erased = erase::spread(self.engine, endpoint, &reading).await?;
        if attempt.is_erased {
            reading = reading.scrubbed();
        }
        let facts = reading.facts(&rules);
        let cause = cause_of_fetch(receipt, &reading);
        let gap = self.gap_in(&reading, endpoint, &rules);
        attempt.reading = Some(reading);

        let writer = self.writer(permit);
        let news = News::of(receipt, &facts);
        let commits = writer.merge(news, &mut attempt.had_effect).await?;

        if attempt.waiting_children.is_empty() {
            attempt.waiting_children = children_to_update(receipt, &commits);
        }
        while !attempt.waiting_children.is_empty() {
            attempt.waiting_children = writer
                .hand_down(receipt, attempt.waiting_children.clone())
                .await?;
            // The next share goes to the back of the queue, so that nobody else waits for it.
            if self.role == Role::Worker && !attempt.waiting_children.is_empty() {
                return Ok(());
            }
        }

        match tie_in(&commits, &facts).or(gap) {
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

    /// Returns what the receipt says, whether or not that has been erased.
    pub(super) async fn read(
        &self,
        receipt: &Receipt,
        rules: &Rules,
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
        Ok(reading)
    }
}

/// Returns a tie that the events cannot settle, if one of these facts is a party to one.
pub(super) fn tie_in(commits: &[Commit], facts: &[Fact]) -> Option<Gap> {
    let mut of_subscriptions = facts
        .iter()
        .filter(|fact| fact.key().kind == RecordKind::Subscription);
    of_subscriptions.find_map(|fact| {
        let key = fact.key();
        let commit = commits.iter().find(|commit| *commit.new.key() == key)?;
        Some(Gap::Tie {
            at: commit.new.unsettled_tie_with(fact)?,
            subscription: key.id,
        })
    })
}

/// Names the children that the receipt must bring up to date. It may owe that for a record which
/// it has left as it was, since an earlier attempt may have written that and then died.
pub(super) fn children_to_update(receipt: &Receipt, commits: &[Commit]) -> Vec<Children> {
    commits
        .iter()
        .filter(|commit| commit.handed_down_by.as_ref() == Some(&receipt.key.id))
        .flat_map(|commit| Children::of(commit.new.key()))
        .collect()
}
