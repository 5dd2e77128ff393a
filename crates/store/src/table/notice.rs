//! Notices. One that the app has taken is deleted, or stays for a while as history.

use std::ops::Not;

use aws_sdk_dynamodb::types::TransactWriteItem;
use hookbook_books::Reference;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::item::{Item, is_default, number, text, time};
use super::key::join;
use super::schema::EXPIRES;
use super::write::Condition;
use super::{
    IndexEntry, ItemKey, List, Listing, NoticeKey, ReceiptKey, RecordKey, StoredRecord, Table,
};
use crate::Result;

/// Something that one destination must be told.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    /// Names the notice and its destination.
    #[serde(skip)]
    pub key: NoticeKey,
    /// Its type, such as `subscription.changed`.
    #[serde(rename = "type")]
    pub kind: String,
    /// When the change that it tells of was made, or will be.
    pub created: Timestamp,
    /// What it says.
    pub payload: Payload,
    /// When its present run of attempts began.
    pub since: Timestamp,
    /// When the sweeper takes it up. This is `None` once it has failed or been delivered.
    pub due: Option<Timestamp>,
    /// Whether it has had no attempt because it waits for `since`, which is a deadline.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub is_scheduled: bool,
    /// How many attempts the present run has had.
    pub attempts: u32,
    /// The HTTP status with which the app answered the last attempt.
    pub status: Option<u16>,
    /// Why the last attempt failed.
    pub reason: Option<String>,
    /// The event that it follows from, if its destination keeps history.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<ReceiptKey>,
    /// Whether an operator has asked for it, so that the app may have heard the same before.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub is_replay: bool,
    /// Its latest tries, of any run, the oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tries: Vec<Try>,
    /// How many tries came before those.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tries_omitted: u32,
    /// This is set once the app has taken it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub delivered: Option<Delivered>,
}

/// One attempt to deliver a notice.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Try {
    /// When it began.
    pub at: Timestamp,
    /// How long it took.
    #[serde(rename = "ms")]
    pub milliseconds: i64,
    /// The HTTP status, if the app answered.
    pub status: Option<u16>,
    /// The start of the answer's body, or why there was no answer.
    pub answer: String,
}

/// What makes a notice history.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Delivered {
    /// When the app took it.
    pub at: Timestamp,
    /// When it is forgotten. DynamoDB deletes it up to a few days after that.
    pub expires: Timestamp,
    /// The `data` that was worked out from a record, unless that was long.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data: Option<Value>,
}

/// A notice as it was read.
#[derive(Clone, Debug)]
pub struct StoredNotice {
    /// The notice itself.
    pub notice: Notice,
    /// A random number that is drawn anew for each write.
    revision: Option<u64>,
}

/// What a notice says. All but `Data` is worked out when the notice is sent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Payload {
    /// The notice's `data`, as it is sent.
    Data(Value),
    /// An event, whose body so has no second copy to pay for or to erase.
    Receipt(ReceiptKey),
    /// A user's access, after a change to one of their records.
    Access {
        /// The user, whom the record may no longer name.
        reference: Reference,
        /// The record, by which an erasure finds the notice.
        record: RecordKey,
    },
    /// The access of whoever has this record by then. It names nobody, since it may wait for years.
    AccessOfOwner(RecordKey),
    /// A subscription whose trial is about to end.
    TrialEnding {
        /// The subscription.
        record: RecordKey,
        /// The Unix second at which the trial was to end.
        trial_end: i64,
    },
    /// An invoice that could not be collected.
    FailedPayment(RecordKey),
}

impl Payload {
    /// Names the record that the notice will be worked out from, if there is one.
    pub fn record(&self) -> Option<&RecordKey> {
        match self {
            Self::Data(_) | Self::Receipt(_) => None,
            Self::Access { record, .. }
            | Self::AccessOfOwner(record)
            | Self::TrialEnding { record, .. }
            | Self::FailedPayment(record) => Some(record),
        }
    }
}

impl Notice {
    /// Three days seldom bring more, and this many fit the room that an item has to spare.
    const MAX_TRIES_KEPT: usize = 30;

    /// Tells whether the courier has given it up.
    pub fn has_failed(&self) -> bool {
        self.due.is_none() && self.delivered.is_none()
    }

    /// Names the event that it passes on or follows from, if that is known.
    pub fn event(&self) -> Option<&ReceiptKey> {
        match &self.payload {
            Payload::Receipt(key) => Some(key),
            _ => self.cause.as_ref(),
        }
    }

    /// Returns its `data`, if that is stored.
    pub fn data(&self) -> Option<&Value> {
        match &self.payload {
            Payload::Data(data) => Some(data),
            _ => self.delivered.as_ref()?.data.as_ref(),
        }
    }

    /// Counts an attempt, and keeps what is known of it.
    pub fn add_try(&mut self, tried: Try) {
        self.attempts += 1;
        self.status = tried.status;
        self.tries.push(tried);
        if self.tries.len() > Self::MAX_TRIES_KEPT {
            self.tries.remove(0);
            self.tries_omitted += 1;
        }
    }

    fn to_item(&self) -> Item {
        let mut item = Item::new(&ItemKey::from(&self.key))
            .with_doc(self)
            .with("r", time(self.since))
            .with("rev", number(fastrand::u64(..)));
        if let Some(cause) = &self.cause {
            item = item.with("sj", text(subject_of(cause)));
        }
        if let Some(delivered) = &self.delivered {
            return item
                .with(EXPIRES, number(delivered.expires.as_second()))
                .on_list(&List::NoticesDelivered, delivered.at);
        }
        if let Some(last) = self.tries.last() {
            item = item.with("c", time(last.at));
        }
        match self.due {
            Some(due) if self.is_scheduled => item.on_list(&List::NoticesScheduled, due),
            Some(due) => item.on_list(&List::NoticesWaiting, due),
            None => item.on_list(&List::NoticesFailed, self.created),
        }
    }
}

/// Returns the subject under which the timeline index has the notices that an event caused.
fn subject_of(event: &ReceiptKey) -> String {
    join(&[event.endpoint.as_str(), event.id.as_str(), event.sort_key()])
}

impl StoredNotice {
    fn from_item(item: Item) -> Result<Self> {
        let notice = Notice {
            key: NoticeKey::try_from(&item.key())?,
            ..item.doc()?
        };
        Ok(Self {
            notice,
            revision: item.number("rev"),
        })
    }

    fn is_unchanged(&self) -> Condition {
        match self.revision {
            Some(_) => Condition::has_revision(self.revision),
            None => Condition::new("attribute_exists(pk) AND attribute_not_exists(rev)"),
        }
    }
}

impl Table {
    /// Reads a notice, unless it has been deleted.
    pub async fn notice(&self, key: &NoticeKey) -> Result<Option<StoredNotice>> {
        let item = self.get(&key.into()).await?;
        item.map(StoredNotice::from_item).transpose()
    }

    /// Names the notices that an event has caused, the oldest first.
    pub async fn notices_caused_by(&self, event: &ReceiptKey) -> Result<Vec<NoticeKey>> {
        let entries = self.entries_about(subject_of(event)).await?;
        entries.iter().map(IndexEntry::notice_key).collect()
    }

    /// Stores a notice of a record as it stands. Returns false if the record has been written since
    /// it was read, as by an erasure.
    pub async fn add_notice(&self, notice: &Notice, of: &StoredRecord) -> Result<bool> {
        let writes = vec![
            self.transact_put(notice.to_item())?,
            self.transact_unchanged(of)?,
        ];
        self.transact_patiently(writes).await
    }

    /// Does as [`add_notice`](Self::add_notice), and gives the record the version that the notice
    /// has, so that every later change outranks the notice.
    pub async fn add_notice_with_version(
        &self,
        notice: &Notice,
        of: &StoredRecord,
        version: i64,
    ) -> Result<bool> {
        let writes = vec![
            self.transact_put(notice.to_item())?,
            self.transact_version(of, version)?,
        ];
        self.transact_patiently(writes).await
    }

    /// Stores a notice that holds nothing which an erasure would have to find.
    pub async fn put_notice(&self, notice: &Notice) -> Result<()> {
        self.put(notice.to_item()).await
    }

    /// Writes `new` in the place of `old`. Returns false if that was delivered, withdrawn or
    /// replaced meanwhile.
    pub async fn update_notice(&self, old: &StoredNotice, new: &Notice) -> Result<bool> {
        let outcome = self.put_if(new.to_item(), old.is_unchanged()).await?;
        Ok(outcome.is_written())
    }

    /// Deletes a notice, if it is there.
    pub async fn delete_notice(&self, key: &NoticeKey) -> Result<()> {
        self.delete(&key.into()).await
    }

    /// Deletes a notice. Returns false if it has been written or deleted since it was read.
    pub async fn delete_unchanged_notice(&self, stored: &StoredNotice) -> Result<bool> {
        let key = ItemKey::from(&stored.notice.key);
        self.delete_if(&key, stored.is_unchanged()).await
    }

    /// Reads the whole table for its notices.
    pub fn scan_notices(&self) -> Listing<'static, Notice> {
        self.scan("N#", |item| Ok(StoredNotice::from_item(item)?.notice))
    }

    /// Describes the puts of these notices, for a transaction.
    pub(super) fn transact_notices(&self, notices: &[Notice]) -> Result<Vec<TransactWriteItem>> {
        notices
            .iter()
            .map(|notice| self.transact_put(notice.to_item()))
            .collect()
    }
}
