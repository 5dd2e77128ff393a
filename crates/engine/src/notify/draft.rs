//! A notice before it has a destination.

use hookbook_books::{EndpointName, NoticeId};
use hookbook_config::{Destination, NoticeType};
use hookbook_store::{Notice, NoticeKey, Payload, QUEUE_GRACE};
use jiff::Timestamp;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

const ID_PREFIX: &str = "msg_";
const ID_HASH_BYTES: usize = 14;

/// What the notices about one thing have in common, whatever their destination.
#[derive(Clone)]
pub(crate) struct Draft {
    pub(super) kind: NoticeType,
    pub(super) endpoint: EndpointName,
    pub(super) happened: Timestamp,
    /// What the notices' id is derived from.
    pub(super) subject: Value,
    pub(super) payload: Payload,
}

impl Draft {
    /// Returns the notice that is to go at once, if the destination wants one.
    pub(crate) fn notice_for(&self, destination: &Destination, now: Timestamp) -> Option<Notice> {
        if !destination.wants(self.kind, &self.endpoint, self.happened) {
            return None;
        }
        Some(Notice {
            key: NoticeKey {
                destination: destination.name.clone(),
                id: id_of(&self.subject),
            },
            kind: self.kind.to_string(),
            created: now,
            payload: self.payload.clone(),
            since: now,
            due: Some(now + QUEUE_GRACE),
            is_scheduled: false,
            attempts: 0,
            status: None,
            reason: None,
            cause: None,
            is_replay: false,
            tries: Vec::new(),
            tries_omitted: 0,
            delivered: None,
        })
    }

    /// Does as [`notice_for`](Self::notice_for), under an id that the app has not seen.
    pub(crate) fn replay_for(&self, destination: &Destination, now: Timestamp) -> Option<Notice> {
        // An operator has asked for it, whatever `notify_from` says.
        let again = Self {
            happened: Timestamp::MAX,
            subject: json!([self.subject, now]),
            ..self.clone()
        };
        Some(Notice {
            is_replay: true,
            ..again.notice_for(destination, now)?
        })
    }
}

/// A draft of something that happens when its time comes, with no event.
pub(crate) struct Deadline(pub(super) Draft);

impl Deadline {
    pub(crate) fn has_passed(&self, now: Timestamp) -> bool {
        self.0.happened <= now
    }

    /// Returns the notice, if the destination wants one. The sweeper sends it when it is due.
    pub(crate) fn notice_for(&self, destination: &Destination, now: Timestamp) -> Option<Notice> {
        let notice = self.0.notice_for(destination, now)?;
        if self.has_passed(now) {
            return Some(notice);
        }
        let at = self.0.happened;
        Some(Notice {
            created: at,
            since: at,
            due: Some(at),
            is_scheduled: true,
            ..notice
        })
    }
}

/// Derives a notice's id from what it is about, so that writing it twice makes one notice.
fn id_of(subject: &Value) -> NoticeId {
    let hash = Sha256::digest(subject.to_string());
    format!("{ID_PREFIX}{}", hex::encode(&hash[..ID_HASH_BYTES])).into()
}

/// Tells whether the text has the form of a notice's id.
pub fn is_id(text: &str) -> bool {
    let hash = text
        .strip_prefix(ID_PREFIX)
        .and_then(|hash| hex::decode(hash).ok());
    hash.is_some_and(|hash| hash.len() == ID_HASH_BYTES)
}
