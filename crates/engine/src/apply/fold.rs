//! One attempt to put what a receipt says into the books.

use hookbook_store::{Origin, Receipt};

use super::children::Parents;
use super::fetch::Gap;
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
        let mut reading = reading_of(&self.engine.table, receipt, &rules).await?;
        attempt.is_erased = erase::spread(self.engine, endpoint, &reading).await?;
        if attempt.is_erased {
            reading = reading.scrubbed();
        }
        let facts = reading.facts(&rules);
        let mut gap = reading.missing(&rules).cloned().map(Gap::Object);
        attempt.reading = Some(reading);

        let writer = self.writer_for(receipt, permit);
        let mut parents = Parents::default();
        for plan in writer.plan_merges(endpoint, &facts).await? {
            let edit = plan.edit;
            let commit = writer.carry_out(plan).await?;
            attempt.had_effect = true;
            if receipt.origin.is_event()
                && let Edit::Merge(fact) = edit
                && let Some(at) = commit.new.unsettled_tie_with(fact)
            {
                let subscription = fact.key().id;
                gap = Some(Gap::Tie { subscription, at });
            }
            parents.add(commit);
        }

        loop {
            let bookmark = attempt.bookmark.as_ref();
            attempt.bookmark = parents.update_children(&writer, endpoint, bookmark).await?;
            match (&attempt.bookmark, self.role) {
                (None, _) => break,
                // The next page goes to the back of the queue, so that nobody else waits for it.
                (Some(_), Role::Worker) => return Ok(()),
                (Some(_), Role::Command) => {}
            }
        }

        match gap {
            Some(gap) => self.fetch_missing(gap, receipt, &rules).await,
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
