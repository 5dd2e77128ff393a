//! Notices as an operator sees them. Times are Unix seconds.

use hookbook_books::{DestinationName, NoticeId};
use hookbook_store::{Notice, Payload, ReceiptKey, Try};
use serde::Serialize;
use serde_json::Value;

/// One notice in a list.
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
    /// When it was made.
    pub created: i64,
    /// What has become of it.
    pub state: NoticeState,
    /// How many attempts its present run has had.
    pub attempts: u32,
    /// How many it has had in all, since an operator's retry begins a new run.
    pub total_attempts: u32,
    /// What the app answered the last attempt with.
    pub last_status: Option<u16>,
    /// Why the last attempt failed.
    pub reason: Option<String>,
    /// When the app took it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delivered_at: Option<i64>,
}

/// What has become of a notice.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum NoticeState {
    /// It waits for a deadline.
    Scheduled,
    /// It has another attempt ahead.
    Waiting,
    /// The courier has given it up.
    Failed,
    /// The app has taken it.
    Delivered,
}

impl NoticeState {
    pub(super) fn of(notice: &Notice) -> Self {
        match notice.due {
            Some(_) if notice.is_scheduled => Self::Scheduled,
            Some(_) => Self::Waiting,
            None if notice.delivered.is_some() => Self::Delivered,
            None => Self::Failed,
        }
    }
}

impl From<&Notice> for NoticeSummary {
    fn from(notice: &Notice) -> Self {
        let about = match &notice.payload {
            Payload::Data(data) => data["id"].as_str().unwrap_or_default(),
            Payload::Receipt(key) => key.id.as_str(),
            Payload::Access { reference, .. } => reference.as_str(),
            Payload::AccessOfOwner(record)
            | Payload::TrialEnding { record, .. }
            | Payload::FailedPayment(record) => record.object.id.as_str(),
        };
        let delivered = notice.delivered.as_ref();
        Self {
            about: about.into(),
            id: notice.key.id.clone(),
            destination: notice.key.destination.clone(),
            r#type: notice.kind.clone(),
            created: notice.created.as_second(),
            state: NoticeState::of(notice),
            attempts: notice.attempts,
            total_attempts: notice
                .attempts
                .max(notice.tries_omitted + notice.tries.len() as u32),
            last_status: notice.status,
            reason: notice.reason.clone(),
            delivered_at: delivered.map(|delivered| delivered.at.as_second()),
        }
    }
}

/// All that is kept of one notice.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NoticeDetails {
    /// What a list shows.
    #[serde(flatten)]
    pub summary: NoticeSummary,
    /// The event that it passes on or follows from, if that is known.
    pub event: Option<ReceiptKey>,
    /// Whether an operator asked for it.
    pub replay: bool,
    /// Its latest tries, the oldest first.
    pub tries: Vec<TrySummary>,
    /// How many tries came before those.
    pub tries_omitted: u32,
    /// What it says, unless that is an event or is still to be worked out.
    pub data: Option<Value>,
}

/// One attempt at a notice.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TrySummary {
    /// When it began.
    pub at: i64,
    /// The HTTP status, if the app answered.
    pub status: Option<u16>,
    /// How long it took.
    pub duration_ms: i64,
    /// The start of the answer's body, or why there was no answer.
    pub answer: String,
}

impl From<&Notice> for NoticeDetails {
    fn from(notice: &Notice) -> Self {
        let summary_of = |tried: &Try| TrySummary {
            at: tried.at.as_second(),
            status: tried.status,
            duration_ms: tried.milliseconds,
            answer: tried.answer.clone(),
        };
        Self {
            summary: notice.into(),
            event: notice.event().cloned(),
            replay: notice.is_replay,
            tries: notice.tries.iter().map(summary_of).collect(),
            tries_omitted: notice.tries_omitted,
            data: notice.data().cloned(),
        }
    }
}
