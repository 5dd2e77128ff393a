//! Lets an operator find, retry, drop and replay notices. The courier's own retries are in
//! [`deliver`](crate::deliver).

mod browse;
mod find;
mod replay;
mod summary;
mod watch;

use futures::{StreamExt, TryStreamExt, stream};
use hookbook_store::{Notice, NoticeKey, QUEUE_GRACE, StoredNotice};
use jiff::Timestamp;

pub use browse::{Browsed, Cursor, MAX_BROWSED, NotACursor, browse};
pub(crate) use find::entries;
pub use find::{Filter, Page, caused_by, count, list, show};
pub use replay::{ReplayFilter, Replayed, replay};
pub use summary::{NoticeDetails, NoticeState, NoticeSummary, TrySummary};
pub use watch::{Retried, retry_and_watch};

use crate::engine::EnqueueTimeout;
use crate::{Engine, Error, READS_AT_ONCE, Result};

/// Names the notices that match, for an operator to act on. An id must match one.
pub async fn choose(engine: &Engine, filter: &Filter) -> Result<Vec<NoticeKey>> {
    let notices = find::matching(engine, filter, usize::MAX).await?;
    if notices.is_empty() && filter.id.is_some() {
        return Err(Error::NoSuchNotice);
    }
    Ok(notices
        .into_iter()
        .map(|stored| stored.notice.key)
        .collect())
}

/// Sends a notice now, and gives it three more days. Returns false if it has been taken or dropped.
pub async fn retry(engine: &Engine, key: &NoticeKey) -> Result<bool> {
    // If the courier or an erasure writes the notice meanwhile, it is read again.
    while let Some(stored) = undelivered(engine, key).await? {
        let now = engine.now();
        // A second message could have two couriers send it.
        if has_just_been_enqueued(&stored.notice, now) {
            return Ok(true);
        }
        let notice = Notice {
            since: now,
            due: Some(now + QUEUE_GRACE),
            attempts: 0,
            ..stored.notice.clone()
        };
        if engine.table.update_notice(&stored, &notice).await? {
            engine.enqueue(key, EnqueueTimeout::OPERATOR).await;
            return Ok(true);
        }
    }
    Ok(false)
}

fn has_just_been_enqueued(notice: &Notice, now: Timestamp) -> bool {
    let is_untried = NoticeState::of(notice) == NoticeState::Waiting && notice.attempts == 0;
    is_untried && now < notice.since + QUEUE_GRACE
}

/// Retries every notice that matches, and returns how many are on their way.
pub async fn retry_matching(engine: &Engine, filter: &Filter) -> Result<usize> {
    let keys = choose(engine, filter).await?;
    let retrying = stream::iter(&keys).map(|key| retry(engine, key));
    let outcomes: Vec<_> = retrying
        .buffer_unordered(READS_AT_ONCE)
        .try_collect()
        .await?;
    Ok(outcomes
        .into_iter()
        .filter(|&is_on_its_way| is_on_its_way)
        .count())
}

/// Deletes for good those of these notices that the filter still matches, and returns them.
pub async fn drop_all(
    engine: &Engine,
    keys: &[NoticeKey],
    filter: &Filter,
) -> Result<Vec<NoticeSummary>> {
    let dropping = stream::iter(keys).map(|key| drop_one(engine, key, filter));
    let dropped: Vec<_> = dropping.buffered(READS_AT_ONCE).try_collect().await?;
    Ok(dropped.into_iter().flatten().collect())
}

async fn drop_one(
    engine: &Engine,
    key: &NoticeKey,
    filter: &Filter,
) -> Result<Option<NoticeSummary>> {
    while let Some(stored) = undelivered(engine, key).await?
        && filter.states().contains(&NoticeState::of(&stored.notice))
    {
        if engine.table.delete_unchanged_notice(&stored).await? {
            return Ok(Some((&stored.notice).into()));
        }
    }
    Ok(None)
}

async fn undelivered(engine: &Engine, key: &NoticeKey) -> Result<Option<StoredNotice>> {
    let stored = engine.table.notice(key).await?;
    Ok(stored.filter(|stored| stored.notice.delivered.is_none()))
}
