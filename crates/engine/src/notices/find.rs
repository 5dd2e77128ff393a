//! Finds notices: by state and destination, by id, or by the event that caused them.

use futures::future::ready;
use futures::{Stream, StreamExt, TryStreamExt, stream};
use hookbook_books::{DestinationName, NoticeId};
use hookbook_store::{
    IndexEntry, List, Listing, NoticeKey, Order, ReceiptKey, StoreError, StoredNotice,
};
use jiff::Timestamp;

use super::{NoticeDetails, NoticeState, NoticeSummary};
use crate::health::MAX_COUNTED;
use crate::schedule::LONGEST_POSTPONEMENT;
use crate::{Engine, READS_AT_ONCE, Result};

/// Says which notices are meant. By default, those are all that the app should have taken by now.
#[derive(Clone, Default)]
pub struct Filter {
    /// The destination that they go to.
    pub destination: Option<DestinationName>,
    /// Their id.
    pub id: Option<NoticeId>,
    /// The state that they are in. Of the scheduled ones, only those whose time has come are meant.
    pub state: Option<NoticeState>,
}

impl Filter {
    pub(super) fn matches(&self, key: &NoticeKey) -> bool {
        let has_destination = self
            .destination
            .as_ref()
            .is_none_or(|name| *name == key.destination);
        let has_id = self.id.as_ref().is_none_or(|id| *id == key.id);
        has_destination && has_id
    }

    pub(super) fn states(&self) -> Vec<NoticeState> {
        match self.state {
            Some(state) => vec![state],
            None => vec![
                NoticeState::Failed,
                NoticeState::Waiting,
                NoticeState::Scheduled,
            ],
        }
    }
}

/// The start of a list of notices.
pub struct Page {
    /// The failed ones come first. Delivered ones begin with the latest, and others with the oldest.
    pub notices: Vec<NoticeSummary>,
    /// Whether others match too.
    pub has_more: bool,
}

/// Returns up to `limit` of the notices that match.
pub async fn list(engine: &Engine, filter: &Filter, limit: usize) -> Result<Page> {
    let found = matching(engine, filter, limit.saturating_add(1)).await?;
    let shown = found.iter().take(limit);
    Ok(Page {
        notices: shown.map(|stored| (&stored.notice).into()).collect(),
        has_more: found.len() > limit,
    })
}

/// Counts the notices that match as the index has them, which is quick. It stops where a status does.
pub async fn count(engine: &Engine, filter: &Filter) -> Result<usize> {
    let mut count = 0;
    for state in filter.states() {
        count += keys_matching(engine, filter, state)
            .take(MAX_COUNTED - count)
            .try_collect::<Vec<_>>()
            .await?
            .len();
    }
    Ok(count)
}

/// Returns the notices with this id, in any state. Each destination that was told the same has one.
pub async fn show(
    engine: &Engine,
    id: &NoticeId,
    only: Option<&DestinationName>,
) -> Result<Vec<NoticeDetails>> {
    let settings = engine.settings().await?;
    let destinations = match only {
        Some(name) => vec![name],
        None => settings.config.destinations.keys().collect(),
    };
    let keys = destinations.into_iter().map(|destination| NoticeKey {
        destination: destination.clone(),
        id: id.clone(),
    });
    let found = read_all(engine, keys.collect()).await?;
    Ok(found.iter().map(|stored| (&stored.notice).into()).collect())
}

/// Returns the notices that these events have caused, as far as their destinations keep history.
pub async fn caused_by(engine: &Engine, events: &[ReceiptKey]) -> Result<Vec<NoticeSummary>> {
    let table = &engine.table;
    let queries = Vec::from_iter(events.iter().map(|event| table.notices_caused_by(event)));
    let keys = stream::iter(queries).buffered(READS_AT_ONCE).try_concat();
    let found = read_all(engine, keys.await?).await?;
    Ok(found.iter().map(|stored| (&stored.notice).into()).collect())
}

pub(super) async fn matching(
    engine: &Engine,
    filter: &Filter,
    limit: usize,
) -> Result<Vec<StoredNotice>> {
    let mut found = Vec::new();
    for state in filter.states() {
        let keys = keys_matching(engine, filter, state);
        // The index lags, so a notice may have moved on to another state.
        let notices: Vec<_> = read_each(engine, keys)
            .try_filter(|stored| ready(NoticeState::of(&stored.notice) == state))
            .take(limit - found.len())
            .try_collect()
            .await?;
        found.extend(notices);
    }

    // Notices outlive their destination's settings, so its name is checked only if it has none.
    if found.is_empty()
        && let Some(name) = &filter.destination
    {
        engine.settings().await?.config.destination(name)?;
    }
    Ok(found)
}

fn keys_matching<'a>(
    engine: &'a Engine,
    filter: &'a Filter,
    state: NoticeState,
) -> Listing<'a, NoticeKey> {
    let keys = entries(engine, state).map(|entry| entry?.notice_key());
    keys.try_filter(|key| ready(filter.matches(key))).boxed()
}

/// Lists the notices in one state, as the index has them.
pub(crate) fn entries(engine: &Engine, state: NoticeState) -> Listing<'_, IndexEntry> {
    entries_from(engine, state, None)
}

/// Does as [`entries`], but begins at this position if one is given.
pub(super) fn entries_from(
    engine: &Engine,
    state: NoticeState,
    start: Option<Timestamp>,
) -> Listing<'_, IndexEntry> {
    let table = &engine.table;
    let oldest_first = |list, end| {
        let start = start.unwrap_or(Timestamp::UNIX_EPOCH);
        table.list(&[list], start..=end, Order::OldestFirst)
    };
    match state {
        NoticeState::Waiting => oldest_first(List::NoticesWaiting, Timestamp::MAX),
        NoticeState::Failed => oldest_first(List::NoticesFailed, Timestamp::MAX),
        NoticeState::Delivered => {
            let before = Timestamp::UNIX_EPOCH..=start.unwrap_or(Timestamp::MAX);
            table.list(&[List::NoticesDelivered], before, Order::NewestFirst)
        }
        NoticeState::Scheduled => {
            let now = engine.now();
            // The sweeper moves a notice on in its list, although its deadline stays.
            let near = oldest_first(List::NoticesScheduled, now + LONGEST_POSTPONEMENT);
            near.try_filter(move |entry| ready(entry.received <= now))
                .boxed()
        }
    }
}

pub(super) async fn read_all(
    engine: &Engine,
    keys: Vec<NoticeKey>,
) -> Result<Vec<StoredNotice>, StoreError> {
    read_each(engine, stream::iter(keys).map(Ok))
        .try_collect()
        .await
}

/// Leaves out the notices that are gone, and the history that only waits to be deleted.
fn read_each(
    engine: &Engine,
    keys: impl Stream<Item = Result<NoticeKey, StoreError>>,
) -> impl Stream<Item = Result<StoredNotice, StoreError>> {
    let now = engine.now();
    let is_kept = move |stored: &StoredNotice| {
        let delivered = stored.notice.delivered.as_ref();
        delivered.is_none_or(|delivered| now < delivered.expires)
    };
    keys.map_ok(move |key| async move { engine.table.notice(&key).await })
        .try_buffered(READS_AT_ONCE)
        .try_filter_map(move |stored| ready(Ok(stored.filter(is_kept))))
}
