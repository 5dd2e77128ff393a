//! Checks that the events are in the books, and that the books are as the settings want them.

use futures::{StreamExt, TryStreamExt};
use hookbook_books::{EndpointName, Rules, utc_day};
use hookbook_config::Endpoint;
use hookbook_store::{ALL_TIME, IndexEntry, List, Order};

use super::{Checkup, EndpointStatus, MAX_COUNTED, count_in_words};
use crate::Result;

pub(super) const REBUILD: &str = "hookbook rebuild --apply";
/// This is the backlog alarm's threshold too.
const OVERDUE_SECONDS: i64 = 600;

impl Checkup<'_> {
    /// Returns for how many seconds the oldest event has waited.
    pub(super) fn check_workers(&mut self) -> i64 {
        let oldest = self.waiting.iter().map(|entry| entry.received).min();
        let seconds = self
            .now
            .duration_since(oldest.unwrap_or(self.now))
            .as_secs();
        if seconds > OVERDUE_SECONDS {
            let what = format!("an event has waited for {} minutes", seconds / 60);
            self.report(what, oldest, "hookbook events list --state received");
        }
        seconds
    }

    /// `failed` begins with the oldest.
    pub(super) fn check_failed_events(&mut self, name: &EndpointName, failed: &[IndexEntry]) {
        if let Some(oldest) = failed.first() {
            let count = count_in_words(failed.len());
            self.report(
                format!("events have failed at {name}: {count}"),
                Some(oldest.received),
                "hookbook events list --state failed",
            );
        }
    }

    /// Reports the problems of an endpoint whose books are kept by `rules`.
    pub(super) async fn check_books(
        &mut self,
        status: &EndpointStatus,
        rules: &Rules,
        configured: Option<&Endpoint>,
    ) -> Result<()> {
        let name = &status.name;
        if !status.paused && self.control.is_half_mended(name) {
            self.report(
                format!("a rebuild of {name} did not finish, or is still running"),
                self.control.turns.get(name).and_then(|turn| turn.taken),
                REBUILD,
            );
        }
        if configured.is_some_and(|endpoint| endpoint.rules_after(rules) != *rules) {
            let what = format!("the books of {name} are still kept by its earlier settings");
            self.report(what, None, REBUILD);
        }
        self.check_dates(name).await
    }

    /// Reports the events whose date has not come yet. Until it does, they outrank every other.
    async fn check_dates(&mut self, name: &EndpointName) -> Result<()> {
        let dated_ahead = [List::DatedAhead(name.clone())];
        let listing = self
            .engine
            .table
            .list(&dated_ahead, ALL_TIME, Order::NewestFirst);
        let mut entries: Vec<_> = listing.take(MAX_COUNTED).try_collect().await?;
        entries.retain(|entry| entry.happened() > self.now);

        if let Some(furthest) = entries.iter().max_by_key(|entry| entry.happened()) {
            let what = format!(
                "events at {name} are dated in the future, and outrank those that follow: {}, such as {} of {}",
                count_in_words(entries.len()),
                furthest.receipt_key()?.id,
                utc_day(furthest.happened()),
            );
            let since = entries.last().map(|entry| entry.received);
            self.report(what, since, "hookbook events list --dated-ahead");
        }
        Ok(())
    }
}
