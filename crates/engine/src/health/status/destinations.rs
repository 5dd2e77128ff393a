//! Checks that the app is hearing.

use hookbook_books::DestinationName;
use hookbook_config::Config;
use hookbook_store::{List, Notice};

use super::{Checkup, count_in_words, first_entries};
use crate::Result;
use crate::health::backlog::{Backlog, backlogs};

impl Checkup<'_> {
    /// Returns how many notices wait.
    pub(super) async fn check_destinations(&mut self, config: &Config) -> Result<usize> {
        let mut waiting = 0;
        for (name, backlog) in backlogs(self.engine).await? {
            waiting += backlog.notices.len();
            let is_failing = self.check_tries(&name, &backlog, config).await?;
            if !is_failing && let Some(since) = backlog.overdue_since(self.now) {
                let minutes = self.now.duration_since(since).as_mins();
                self.report(
                    format!("a notice for {name} has waited for {minutes} minutes"),
                    Some(since),
                    format!("hookbook notices list --destination {name}, and see docs/runbook.md#app-not-hearing"),
                );
            }
        }
        Ok(waiting)
    }

    /// Reports the notices whose last try has failed, and tells whether there are any.
    async fn check_tries(
        &mut self,
        name: &DestinationName,
        backlog: &Backlog,
        config: &Config,
    ) -> Result<bool> {
        let mut failing = Vec::from_iter(&backlog.notices);
        failing.retain(|entry| entry.last_failed_try().is_some());
        failing.sort_by_key(|entry| entry.last_failed_try());
        // The index lags, so the notice that was tried last may have been taken or dropped since.
        while let Some(latest) = failing.last() {
            if let Some(stored) = self.engine.table.notice(&latest.notice_key()?).await?
                && stored.notice.due.is_some()
            {
                let answer = stored.notice.reason.as_deref();
                let answer = answer.unwrap_or("its answer has been erased");
                let count = count_in_words(failing.len());
                self.report(
                    format!("the destination {name} is not taking its notices: {count} waiting after a failed try (the last: {answer})"),
                    failing.iter().map(|entry| entry.received).min(),
                    fix_for(&stored.notice, config),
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

fn fix_for(notice: &Notice, config: &Config) -> String {
    let name = &notice.key.destination;
    if !config.destinations.contains_key(name) {
        return format!(
            "put the destination back in hookbook.toml, or hookbook notices drop {name}"
        );
    }
    let first = match notice.status {
        Some(400 | 401 | 403) => "check that the app has the destination's secret, or else mend it",
        _ => "mend the app",
    };
    format!("{first}, then hookbook notices retry {name}")
}
