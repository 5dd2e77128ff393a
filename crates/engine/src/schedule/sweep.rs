//! Enqueues again the receipts and notices whose message was lost, or whose backoff is over.

use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt};
use hookbook_store::{IndexEntry, List, Order, QUEUE_GRACE, StoreError};
use jiff::{SignedDuration, Timestamp};

use crate::engine::EnqueueTimeout;
use crate::{Engine, LogEvent};

/// One sweep takes up at most this many receipts, and as many notices.
const MAX_SWEPT: usize = 5000;
const AT_ONCE: usize = 50;
const LONGEST_POSTPONEMENT: SignedDuration = SignedDuration::from_mins(15);

/// Which waiting items a sweep takes up.
#[derive(Clone, Copy)]
pub enum Scope {
    /// It takes the receipts and notices that are due.
    Overdue,
    /// It takes receipts that are not due yet too, since workers have dropped their messages.
    AllReceipts,
    /// It takes all that waits, since the queues have been lost.
    Everything,
}

/// Enqueues the waiting items in scope, except for receipts whose books are paused.
pub async fn sweep(engine: &Engine, scope: Scope) -> Result<(), StoreError> {
    let now = engine.now();
    let receipts_due_by = match scope {
        Scope::Overdue => now,
        Scope::AllReceipts | Scope::Everything => Timestamp::MAX,
    };
    let notices_due_by = match scope {
        Scope::Overdue | Scope::AllReceipts => now,
        Scope::Everything => Timestamp::MAX,
    };
    // Receipts that are not due are read too, for the age of the oldest.
    let (control, mut receipts, notices) = futures::try_join!(
        engine.table.control(),
        first_due(engine, List::Waiting, Timestamp::MAX),
        first_due(engine, List::NoticesWaiting, notices_due_by),
    )?;
    let oldest = receipts
        .iter()
        .map(|entry| entry.received)
        .min()
        .unwrap_or(now);

    let is_paused = |entry: &IndexEntry| {
        entry
            .endpoint()
            .is_some_and(|name| control.is_paused(&name, now))
    };
    receipts.retain(|entry| entry.position <= receipts_due_by && !is_paused(entry));
    let rescued = rescue_all(engine, &receipts).await?;
    rescue_all(engine, &notices).await?;

    let oldest_waiting_seconds = now.duration_since(oldest).as_secs().max(0);
    engine.log(LogEvent::Sweep {
        rescued,
        oldest_waiting_seconds,
    });
    Ok(())
}

async fn first_due(
    engine: &Engine,
    list: List,
    due_by: Timestamp,
) -> Result<Vec<IndexEntry>, StoreError> {
    let entries = engine
        .table
        .list(&[list], Timestamp::UNIX_EPOCH..=due_by, Order::OldestFirst);
    entries.take(MAX_SWEPT).try_collect().await
}

/// Returns how many of the items were still waiting.
async fn rescue_all(engine: &Engine, entries: &[IndexEntry]) -> Result<usize, StoreError> {
    let mut rescued = 0;
    for some in entries.chunks(AT_ONCE) {
        let results = try_join_all(some.iter().map(|entry| rescue(engine, entry))).await?;
        rescued += results
            .into_iter()
            .filter(|&was_waiting| was_waiting)
            .count();
    }
    Ok(rescued)
}

/// Enqueues an item, unless it has been settled or another sweep has taken it. Its due time moves
/// on first, so that an outage breeds no storm of messages.
async fn rescue(engine: &Engine, entry: &IndexEntry) -> Result<bool, StoreError> {
    let now = engine.now();
    let until = now + postponement(now.duration_since(entry.received));
    let was_waiting = engine.table.postpone(entry, until).await?;
    if was_waiting {
        engine
            .enqueue(entry.key.clone(), EnqueueTimeout::FUNCTION)
            .await;
    }
    Ok(was_waiting)
}

/// Returns how long an item is put off. The longer it has waited, the longer that is.
fn postponement(waited: SignedDuration) -> SignedDuration {
    (waited / 4).clamp(QUEUE_GRACE, LONGEST_POSTPONEMENT)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_item_is_put_off_by_a_quarter_of_its_wait_within_bounds() {
        let minutes = |waited| postponement(SignedDuration::from_mins(waited)).as_mins();
        assert_eq!([0, 20, 600].map(minutes), [1, 5, 15]);
    }
}
