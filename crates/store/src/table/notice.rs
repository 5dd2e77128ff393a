//! Notices that the app has not taken yet. One that it takes is deleted.

use aws_sdk_dynamodb::types::TransactWriteItem;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::write::Condition;
use super::{Item, ItemKey, List, NoticeKey, ReceiptKey, Table, doc, doc_in, item, number};
use crate::Result;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    #[serde(skip)]
    pub key: NoticeKey,
    #[serde(rename = "type")]
    pub kind: String,
    pub created: Timestamp,
    pub payload: Payload,
    /// When its present run of attempts began.
    pub since: Timestamp,
    /// When the sweeper takes it up. `None` once it has failed.
    pub due: Option<Timestamp>,
    pub attempts: u32,
    /// Of the last attempt.
    pub status: Option<u16>,
    pub reason: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Payload {
    Data(Value),
    /// Read when it is sent, so that a body has no second copy to pay for or to erase.
    Receipt(ReceiptKey),
}

impl Notice {
    fn to_item(&self) -> Item {
        let [list, place] = match self.due {
            Some(due) => List::NoticesWaiting.attributes(due),
            None => List::NoticesFailed.attributes(self.created),
        };
        item(
            &(&self.key).into(),
            [
                doc(self),
                list,
                place,
                ("r", number(self.since.as_microsecond())),
            ],
        )
    }

    pub(super) fn from_item(item: &Item) -> Result<Self> {
        Ok(Self {
            key: (&ItemKey::of(item)).try_into()?,
            ..doc_in(item)?
        })
    }
}

impl Table {
    pub(super) fn putting_notices(&self, notices: &[Notice]) -> Result<Vec<TransactWriteItem>> {
        notices
            .iter()
            .map(|notice| self.putting(notice.to_item(), Condition::default()))
            .collect()
    }

    pub async fn notice(&self, key: &NoticeKey) -> Result<Option<Notice>> {
        self.get(&key.into(), None)
            .await?
            .as_ref()
            .map(Notice::from_item)
            .transpose()
    }

    pub async fn add_notice(&self, notice: &Notice) -> Result<()> {
        self.put(notice.to_item()).await
    }

    /// Does not bring back a notice that was delivered or erased meanwhile.
    pub async fn update_notice(&self, notice: &Notice) -> Result<bool> {
        Ok(self
            .put_if(notice.to_item(), Condition::new("attribute_exists(pk)", []))
            .await?
            .happened())
    }

    pub async fn delete_notice(&self, key: &NoticeKey) -> Result<()> {
        self.delete(&key.into()).await
    }
}
