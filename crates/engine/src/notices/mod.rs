//! Lets an operator list, retry and replay notices. The courier's own retries are in
//! [`deliver`](crate::deliver).

mod replay;

use futures::{StreamExt, TryStreamExt, stream};
use hookbook_books::{DestinationName, NoticeId};
use hookbook_store::{
    ALL_TIME, List, Notice, NoticeKey, Order, Payload, QUEUE_GRACE, StoredNotice,
};
use serde::Serialize;

pub use replay::replay;
pub(crate) use replay::send_present_state;

use crate::engine::EnqueueTimeout;
use crate::{Engine, Error, READS_AT_ONCE, Result};

/// Says which notices are meant. By default, all are.
#[derive(Default)]
pub struct Filter {
    /// The destination that they go to.
    pub destination: Option<DestinationName>,
    /// Their id.
    pub id: Option<NoticeId>,
}

impl Filter {
    fn matches(&self, key: &NoticeKey) -> bool {
        let has_destination = self
            .destination
            .as_ref()
            .is_none_or(|name| *name == key.destination);
        let has_id = self.id.as_ref().is_none_or(|id| *id == key.id);
        has_destination && has_id
    }
}

/// A notice that the app has not taken.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NoticeSummary {
    /// The id that is sent as `webhook-id`.
    pub id: NoticeId,
    /// Where it goes.
    pub destination: DestinationName,
    /// Its type, such as `subscription.changed`.
    pub r#type: String,
    /// The id of the subscription, money object, event or user that it tells of.
    pub about: String,
    /// When it was made, in Unix seconds.
    pub created: i64,
    /// Whether it is still being tried.
    pub state: NoticeState,
    /// How many attempts its present run has had.
    pub attempts: u32,
    /// What the app answered the last attempt with.
    pub last_status: Option<u16>,
    /// Why the last attempt failed.
    pub reason: Option<String>,
}

/// Whether a notice is still being tried.
#[derive(Clone, Copy, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum NoticeState {
    /// It has another attempt ahead.
    Waiting,
    /// The courier has given it up.
    Failed,
}

impl From<Notice> for NoticeSummary {
    fn from(notice: Notice) -> Self {
        let state = if notice.has_failed() {
            NoticeState::Failed
        } else {
            NoticeState::Waiting
        };
        let about = match &notice.payload {
            Payload::Data(data) => data["id"].as_str().unwrap_or_default(),
            Payload::Receipt(key) => key.id.as_str(),
            Payload::Access { reference, .. } => reference.as_str(),
            Payload::AccessOfOwner(record)
            | Payload::TrialEnding { record, .. }
            | Payload::FailedPayment(record) => record.object.id.as_str(),
        };
        Self {
            about: about.into(),
            id: notice.key.id,
            destination: notice.key.destination,
            r#type: notice.kind,
            created: notice.created.as_second(),
            state,
            attempts: notice.attempts,
            last_status: notice.status,
            reason: notice.reason,
        }
    }
}

/// Returns up to `limit` of the notices that match, the failed ones first.
pub async fn list(engine: &Engine, filter: &Filter, limit: usize) -> Result<Vec<NoticeSummary>> {
    let notices = matching(engine, filter, limit).await?;
    let summaries = notices.into_iter().map(|stored| stored.notice.into());
    Ok(summaries.collect())
}

/// Sends a notice now, and gives it three more days. It does nothing if the app has taken it.
pub async fn retry(engine: &Engine, key: &NoticeKey) -> Result<()> {
    match engine.table.notice(key).await? {
        Some(notice) => start_over(engine, notice).await,
        None => Ok(()),
    }
}

/// Retries every notice that matches, and returns how many did. An id must match one.
pub async fn retry_matching(engine: &Engine, filter: &Filter) -> Result<usize> {
    let notices = matching(engine, filter, usize::MAX).await?;
    let count = notices.len();
    if count == 0 && filter.id.is_some() {
        return Err(Error::NoSuchNotice);
    }
    for notice in notices {
        start_over(engine, notice).await?;
    }
    Ok(count)
}

async fn matching(engine: &Engine, filter: &Filter, limit: usize) -> Result<Vec<StoredNotice>> {
    let table = &engine.table;
    let all = |list| table.list(&[list], ALL_TIME, Order::OldestFirst);
    let mut entries = all(List::NoticesFailed).chain(all(List::NoticesWaiting));
    let mut keys = Vec::new();
    while keys.len() < limit
        && let Some(entry) = entries.try_next().await?
    {
        let key = NoticeKey::try_from(&entry.key)?;
        if filter.matches(&key) {
            keys.push(key);
        }
    }

    // Notices outlive their destination's settings, so its name is checked only if it has none.
    if keys.is_empty()
        && let Some(name) = &filter.destination
    {
        engine.settings().await?.config.destination(name)?;
    }
    let reads = stream::iter(keys).map(|key| async move { table.notice(&key).await });
    let notices: Vec<_> = reads.buffered(READS_AT_ONCE).try_collect().await?;
    Ok(notices.into_iter().flatten().collect())
}

/// If the courier or an erasure has written the notice since it was read, it is read again.
async fn start_over(engine: &Engine, stored: StoredNotice) -> Result<()> {
    let mut current = Some(stored);
    while let Some(stored) = current {
        let now = engine.now();
        let notice = Notice {
            since: now,
            due: Some(now + QUEUE_GRACE),
            attempts: 0,
            ..stored.notice.clone()
        };
        if engine.table.update_notice(&stored, &notice).await? {
            engine.enqueue(&notice.key, EnqueueTimeout::OPERATOR).await;
            break;
        }
        current = engine.table.notice(&notice.key).await?;
    }
    Ok(())
}
