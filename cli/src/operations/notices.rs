//! Lists, retries and replays notices.

use anyhow::Result;
use futures::future::ready;
use futures::{StreamExt, TryStreamExt};
use hookbook_config::Destination;
use hookbook_functions::Context;
use hookbook_functions::pipeline::{Audience, notices_of_change};
use hookbook_store::{ALL_TIME, List, Notice, NoticeKey, Order, Payload, StoreError, StoredRecord};
use indicatif::ProgressBar;
use serde::Serialize;

use super::events::READS_AT_ONCE;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct NoticeSummary {
    pub(crate) id: String,
    pub(crate) destination: String,
    pub(crate) r#type: String,
    /// The id of the subscription, money object or event.
    pub(crate) about: String,
    pub(crate) created: i64,
    /// `waiting` or `failed`.
    pub(crate) state: &'static str,
    pub(crate) attempts: u32,
    pub(crate) last_status: Option<u16>,
    pub(crate) reason: Option<String>,
}

impl From<&Notice> for NoticeSummary {
    fn from(notice: &Notice) -> Self {
        Self {
            id: notice.key.id.clone(),
            destination: notice.key.destination.clone(),
            r#type: notice.kind.clone(),
            about: match &notice.payload {
                Payload::Data(data) => data["id"].as_str().unwrap_or_default().into(),
                Payload::Receipt(key) => key.id.clone(),
            },
            created: notice.created.as_second(),
            state: if notice.due.is_some() {
                "waiting"
            } else {
                "failed"
            },
            attempts: notice.attempts,
            last_status: notice.status,
            reason: notice.reason.clone(),
        }
    }
}

/// The failed ones first.
pub(crate) async fn list(
    context: &Context,
    destination: Option<&str>,
    id: Option<&str>,
    limit: usize,
) -> Result<Vec<Notice>> {
    let table = &context.table;
    let wanted = |key: &NoticeKey| {
        destination.is_none_or(|name| name == key.destination) && id.is_none_or(|id| id == key.id)
    };
    let all = |list| table.list(&[list], ALL_TIME, Order::OldestFirst);
    let keys = all(List::NoticesFailed)
        .chain(all(List::NoticesWaiting))
        .and_then(|listed| ready(NoticeKey::try_from(&listed.key)));
    let reads = keys
        .try_filter(|key| ready(wanted(key)))
        .take(limit)
        .map_ok(|key| async move { table.notice(&key).await });
    let notices: Vec<_> = reads.try_buffered(READS_AT_ONCE).try_collect().await?;
    // Only when there are none, since notices outlive their destination's settings.
    if let Some(name) = destination.filter(|_| notices.is_empty()) {
        context.settings().await?.config.destination(&name.into())?;
    }
    Ok(notices.into_iter().flatten().collect())
}

/// Sends it now, and gives it three more days.
pub(crate) async fn retry(context: &Context, notice: Notice) -> Result<()> {
    let notice = Notice {
        since: context.now(),
        due: Some(context.now() + hookbook_store::QUEUE_GRACE),
        attempts: 0,
        ..notice
    };
    if context.table.update_notice(&notice).await? {
        super::enqueue(context, &notice.key).await;
    }
    Ok(())
}

/// Tells one destination the present state of every subscription and money object that it wants. Returns how many.
pub(crate) async fn replay(
    context: &Context,
    destination: &str,
    progress: &ProgressBar,
) -> Result<u64> {
    progress.set_message("replaying");
    let settings = context.settings().await?;
    let destination = settings.config.destination(&destination.into())?;
    let send = |stored: StoredRecord| async move {
        progress.inc(tell(context, destination, &stored).await?.is_some().into());
        Ok(())
    };
    context
        .table
        .scan_records()
        .try_for_each_concurrent(READS_AT_ONCE, send)
        .await?;
    Ok(progress.position())
}

/// Sends a folio's present state, if the destination wants it.
pub(super) async fn tell(
    context: &Context,
    to: &Destination,
    stored: &StoredRecord,
) -> Result<Option<NoticeKey>, StoreError> {
    let mut notices = notices_of_change(
        [to],
        stored,
        &stored.record,
        stored.version,
        Audience::WithoutHistory,
        context.now(),
    );
    let Some(notice) = notices.pop() else {
        return Ok(None);
    };
    context.table.add_notice(&notice).await?;
    super::enqueue(context, &notice.key).await;
    Ok(Some(notice.key))
}
