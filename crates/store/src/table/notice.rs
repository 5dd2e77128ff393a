//! Notices that the app has not taken yet. One that it takes is deleted.

use aws_sdk_dynamodb::types::TransactWriteItem;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::item::{Item, time};
use super::write::Condition;
use super::{ItemKey, List, Listing, NoticeKey, ReceiptKey, Table};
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
    /// When the change that it tells of was made.
    pub created: Timestamp,
    /// What it says.
    pub payload: Payload,
    /// When its present run of attempts began.
    pub since: Timestamp,
    /// When the sweeper takes it up. This is `None` once it has failed.
    pub due: Option<Timestamp>,
    /// How many attempts the present run has had.
    pub attempts: u32,
    /// The HTTP status with which the app answered the last attempt.
    pub status: Option<u16>,
    /// Why the last attempt failed.
    pub reason: Option<String>,
}

/// What a notice says.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Payload {
    /// The notice's `data`, as it is sent.
    Data(Value),
    /// An event. It is read when the notice is sent, so that its body has no second copy to pay
    /// for or to erase.
    Receipt(ReceiptKey),
}

impl Notice {
    /// Tells whether the courier has given it up.
    pub fn has_failed(&self) -> bool {
        self.due.is_none()
    }

    fn to_item(&self) -> Item {
        let item = Item::new(&ItemKey::from(&self.key))
            .with_doc(self)
            .with("r", time(self.since));
        match self.due {
            Some(due) => item.on_list(&List::NoticesWaiting, due),
            None => item.on_list(&List::NoticesFailed, self.created),
        }
    }

    fn from_item(item: Item) -> Result<Self> {
        Ok(Self {
            key: NoticeKey::try_from(&item.key())?,
            ..item.doc()?
        })
    }
}

impl Table {
    /// Reads a notice, unless it has been delivered.
    pub async fn notice(&self, key: &NoticeKey) -> Result<Option<Notice>> {
        let item = self.get(&key.into()).await?;
        item.map(Notice::from_item).transpose()
    }

    /// Stores a notice that goes with no change to the books.
    pub async fn add_notice(&self, notice: &Notice) -> Result<()> {
        self.put(notice.to_item()).await
    }

    /// Writes a notice back. Returns false if it was delivered or withdrawn meanwhile.
    pub async fn update_notice(&self, notice: &Notice) -> Result<bool> {
        let is_still_there = Condition::new("attribute_exists(pk)");
        let outcome = self.put_if(notice.to_item(), is_still_there).await?;
        Ok(outcome.is_written())
    }

    /// Deletes a notice, if it is there.
    pub async fn delete_notice(&self, key: &NoticeKey) -> Result<()> {
        self.delete(&key.into()).await
    }

    /// Reads the whole table for its notices.
    pub fn scan_notices(&self) -> Listing<'static, Notice> {
        self.scan("N#", Notice::from_item)
    }

    /// Describes the puts of these notices, for a transaction.
    pub(super) fn transact_notices(&self, notices: &[Notice]) -> Result<Vec<TransactWriteItem>> {
        notices
            .iter()
            .map(|notice| self.transact_put(notice.to_item()))
            .collect()
    }
}
