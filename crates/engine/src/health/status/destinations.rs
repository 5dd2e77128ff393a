//! Checks that the app is hearing.

use hookbook_books::DestinationName;
use hookbook_store::List;

use super::{Checkup, count_in_words, first_entries};
use crate::Result;
use crate::health::backlog::{Backlog, backlogs};

impl Checkup<'_> {
    pub(super) async fn check_destinations(&mut self) -> Result<()> {
        for (name, backlog) in backlogs(self.engine).await? {
            let is_failing = self.check_tries(&name, &backlog).await?;
            if !is_failing && let Some(since) = backlog.overdue_since(self.now) {
                let minutes = self.now.duration_since(since).as_mins();
                self.report(
                    format!("a notice for {name} has waited for {minutes} minutes"),
                    Some(since),
                    format!("hookbook notices list --destination {name}, and see docs/runbook.md#app-not-hearing"),
                );
            }
        }
        Ok(())
    }

    /// Reports the notices whose last try has failed, and tells whether there are any.
    async fn check_tries(&mut self, name: &DestinationName, backlog: &Backlog) -> Result<bool> {
        let mut failing: Vec<_> = backlog
            .0
            .iter()
            .filter(|entry| entry.created.is_some())
            .collect();
        failing.sort_by_key(|entry| entry.created);
        // The index lags, so the notice that was tried last may have been taken or dropped since.
        while let Some(latest) = failing.last() {
            if let Some(stored) = self.engine.table.notice(&latest.notice_key()?).await?
                && stored.notice.due.is_some()
            {
                let answer = stored
                    .notice
                    .reason
                    .unwrap_or("its answer has been erased".into());
                let count = count_in_words(failing.len());
                self.report(
                    format!("tries at {name} are failing, for notices that wait: {count}; the last: {answer}"),
                    failing.iter().map(|entry| entry.received).min(),
                    format!("mend the app, then hookbook notices retry {name}"),
                );
                return Ok(true);
            }
            failing.pop();
        }
        Ok(false)
    }

    /// Returns how many notices have been given up.
    pub(super) async fn check_failed_notices(&mut self) -> Result<usize> {
        let failed = first_entries(self.engine, List::NoticesFailed).await?;
        if let Some(oldest) = failed.first() {
            self.report(
                format!("notices have failed: {}", count_in_words(failed.len())),
                Some(oldest.position),
                "hookbook notices list, then notices retry or notices drop",
            );
        }
        Ok(failed.len())
    }
}
