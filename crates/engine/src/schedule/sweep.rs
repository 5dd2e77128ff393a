//! Enqueues again the receipts and notices whose message was lost or whose backoff is over, and
//! the notices whose deadline has come.

use std::collections::BTreeMap;

use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt};
use hookbook_books::DestinationName;
use hookbook_store::{IndexEntry, List, Order, QUEUE_GRACE, StoreError};
use jiff::{SignedDuration, Timestamp};

use crate::engine::EnqueueTimeout;
use crate::{Engine, LogEvent};

/// One sweep takes up at most this many items of each endpoint and of each destination, so that
/// the backlog of one hides no other's.
const MAX_SWEPT: usize = 5000;
/// It looks through this many, which leaves time to take them up.
const MAX_READ: usize = 200_000;
const AT_ONCE: usize = 50;
pub(crate) const LONGEST_POSTPONEMENT: SignedDuration = SignedDuration::from_mins(15);

/// Which waiting items a sweep takes up.
#[derive(Clone, Copy)]
pub enum Scope {
    /// It takes the receipts and notices that are due.
    Overdue,
    /// It takes receipts that are not due yet too, since workers have dropped their messages.
    AllReceipts,
    /// It takes all that waits for anything but a deadline, since the queues have been lost.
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
    let (control, mut receipts, notices, deadlines, oldest) = futures::try_join!(
        engine.table.control(),
        first_due(engine, List::Waiting, receipts_due_by, IndexEntry::endpoint),
        first_due(engine, List::NoticesWaiting, notices_due_by, destination_of),
        first_due(engine, List::NoticesScheduled, now, destination_of),
        oldest_arrival(engine),
    )?;

    let is_paused = |entry: &IndexEntry| {
        entry
            .endpoint()
            .is_some_and(|name| control.is_paused(&name, now))
    };
    receipts.retain(|entry| !is_paused(entry));
    // A deadline goes first, so that no backlog makes it late.
    rescue_all(engine, &deadlines).await?;
    let rescued = rescue_all(engine, &receipts).await?;
    rescue_all(engine, &notices).await?;

    let oldest_waiting_seconds = now.duration_since(oldest.unwrap_or(now)).as_secs().max(0);
    engine.log(LogEvent::Sweep {
        rescued,
        oldest_waiting_seconds,
    });
    Ok(())
}

/// Returns the items that are due first, up to [`MAX_SWEPT`] of each owner.
async fn first_due<Owner: Ord>(
    engine: &Engine,
    list: List,
    due_by: Timestamp,
    owner_of: fn(&IndexEntry) -> Owner,
) -> Result<Vec<IndexEntry>, StoreError> {
    let mut entries = engine
        .table
        .list(&[list], Timestamp::UNIX_EPOCH..=due_by, Order::OldestFirst)
        .take(MAX_READ);
    let mut counts = BTreeMap::<Owner, usize>::new();
    let mut due = Vec::new();
    while let Some(entry) = entries.try_next().await? {
        let count = counts.entry(owner_of(&entry)).or_default();
        *count += 1;
        if *count <= MAX_SWEPT {
            due.push(entry);
        }
    }
    Ok(due)
}

fn destination_of(entry: &IndexEntry) -> Option<DestinationName> {
    Some(entry.notice_key().ok()?.destination)
}

/// Returns the earliest arrival among the receipts that are due first, even if not yet.
async fn oldest_arrival(engine: &Engine) -> Result<Option<Timestamp>, StoreError> {
    let waiting = engine.table.whole_list(List::Waiting);
    let entries: Vec<_> = waiting.take(MAX_SWEPT).try_collect().await?;
    Ok(entries.iter().map(|entry| entry.received).min())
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
