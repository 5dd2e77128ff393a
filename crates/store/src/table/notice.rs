//! Notices that the app has not taken yet. One that it takes is deleted.

use std::ops::Not;

use aws_sdk_dynamodb::types::TransactWriteItem;
use hookbook_books::Reference;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::item::{Item, number, time};
use super::write::Condition;
use super::{ItemKey, List, Listing, NoticeKey, ReceiptKey, RecordKey, StoredRecord, Table};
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
    /// When the sweeper takes it up. This is `None` once it has failed.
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
    /// Tells whether the courier has given it up.
    pub fn has_failed(&self) -> bool {
        self.due.is_none()
    }

    fn to_item(&self) -> Item {
        let item = Item::new(&ItemKey::from(&self.key))
            .with_doc(self)
            .with("r", time(self.since))
            .with("rev", number(fastrand::u64(..)));
        match self.due {
            Some(due) if self.is_scheduled => item.on_list(&List::NoticesScheduled, due),
            Some(due) => item.on_list(&List::NoticesWaiting, due),
            None => item.on_list(&List::NoticesFailed, self.created),
        }
    }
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
    /// Reads a notice, unless it has been delivered.
    pub async fn notice(&self, key: &NoticeKey) -> Result<Option<StoredNotice>> {
        let item = self.get(&key.into()).await?;
        item.map(StoredNotice::from_item).transpose()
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
