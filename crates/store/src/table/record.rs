//! The books: one item for each record.

use std::collections::BTreeMap;

use aws_sdk_dynamodb::types::TransactWriteItem;
use hookbook_books::{EndpointName, EventId, ObjectKey, Record};
use jiff::Timestamp;

use super::item::{Item, number, text};
use super::write::Condition;
use super::{Commit, ItemKey, Listing, RecordKey, Table};
use crate::{Result, StoreError};

/// A record as it was read. One that has never been written is empty.
#[derive(Clone, Debug)]
pub struct StoredRecord {
    /// Whose books hold the record.
    pub endpoint: EndpointName,
    /// The record itself.
    pub record: Record,
    /// Grows with each change that the app can see, and with each replay.
    pub version: i64,
    /// When the record last changed.
    pub changed: Timestamp,
    /// The receipt that last changed what the record hands down, and so must bring its descendants
    /// up to date. If that is not known, the duty falls to any receipt that touches the record.
    pub handed_down_by: Option<EventId>,
    /// Whether the item could not be read, so that `record` is empty in its place.
    pub is_damaged: bool,
    /// A random number that is drawn anew for each write.
    revision: Option<u64>,
}

impl StoredRecord {
    /// Returns the record as a read would find it after this commit.
    pub fn after(commit: &Commit) -> Self {
        Self {
            endpoint: commit.old.endpoint.clone(),
            record: commit.new.clone(),
            version: commit.version,
            changed: commit.at,
            handed_down_by: commit.handed_down_by.clone(),
            is_damaged: false,
            revision: Some(commit.revision),
        }
    }

    /// Names the record.
    pub fn key(&self) -> RecordKey {
        RecordKey::new(&self.endpoint, self.record.key().clone())
    }

    /// Fails if the record is damaged. Only a rebuild may go on from such a one.
    pub fn intact(self) -> Result<Self> {
        if self.is_damaged {
            let why = "it is not a record; run `hookbook rebuild --apply`";
            return Err(StoreError::damaged(self.item_key(), why));
        }
        Ok(self)
    }

    /// Tells whether nobody wrote the record between two reads.
    pub fn is_same_revision_as(&self, other: &Self) -> bool {
        self.revision == other.revision
    }

    fn item_key(&self) -> ItemKey {
        ItemKey::from(&self.key())
    }

    /// Returns the condition that nobody has written the record since it was read.
    pub(super) fn is_unchanged(&self) -> Condition {
        Condition::has_revision(self.revision)
    }

    /// Returns the item that takes this one's place. The app sees `version`, while `rev` only tells
    /// a writer whether someone else has written.
    pub(super) fn next_item(&self, commit: &Commit) -> Item {
        let mut item = Item::new(&self.item_key())
            .with_doc(&commit.new)
            .with("version", number(commit.version))
            .with("rev", number(commit.revision));
        // Most changes give the record their own time as its version.
        if commit.at.as_millisecond() != commit.version {
            item = item.with("changed", number(commit.at.as_millisecond()));
        }
        match &commit.handed_down_by {
            Some(receipt) => item.with("by", text(receipt.as_str())),
            None => item,
        }
    }

    fn absent(key: RecordKey) -> Self {
        Self {
            endpoint: key.endpoint,
            record: Record::empty(key.object),
            version: 0,
            changed: Timestamp::UNIX_EPOCH,
            handed_down_by: None,
            is_damaged: false,
            revision: None,
        }
    }

    fn from_item(item: Item) -> Result<Self> {
        let RecordKey { endpoint, object } = RecordKey::try_from(&item.key())?;
        let record = Record::from_json(object.clone(), item.doc_text());
        let version = item.number("version").unwrap_or(0);
        let changed = item.number("changed").unwrap_or(version);
        Ok(Self {
            endpoint,
            is_damaged: record.is_none(),
            record: record.unwrap_or_else(|| Record::empty(object)),
            version,
            changed: Timestamp::from_millisecond(changed).unwrap_or_default(),
            handed_down_by: item.text("by").map(EventId::from),
            revision: item.number("rev"),
        })
    }
}

impl Table {
    /// Reads a record, which may be empty or damaged.
    pub async fn record(&self, key: &RecordKey) -> Result<StoredRecord> {
        match self.get(&key.into()).await? {
            Some(item) => StoredRecord::from_item(item),
            None => Ok(StoredRecord::absent(key.clone())),
        }
    }

    /// Does as [`record`](Self::record) for several at once, and keeps the order of the keys.
    pub async fn records(&self, keys: &[RecordKey]) -> Result<Vec<StoredRecord>> {
        let mut found = BTreeMap::new();
        for item in self.get_many(keys.iter().map(ItemKey::from)).await? {
            let stored = StoredRecord::from_item(item)?;
            found.insert(stored.key(), stored);
        }
        let record_of = |key: &RecordKey| match found.get(key) {
            Some(stored) => stored.clone(),
            None => StoredRecord::absent(key.clone()),
        };
        Ok(keys.iter().map(record_of).collect())
    }

    /// Reads an object's record in the books of every endpoint that has one. A damaged one is an
    /// error.
    pub async fn records_of(&self, object: &ObjectKey) -> Result<Vec<StoredRecord>> {
        intact(self.partition(&RecordKey::partition(object)).await?)
    }

    /// Reads those of the records that exist, all at once and in any order. A damaged one is an
    /// error.
    pub async fn intact_records(&self, keys: &[RecordKey]) -> Result<Vec<StoredRecord>> {
        intact(self.get_many(keys.iter().map(ItemKey::from)).await?)
    }

    /// Reads the whole table for its records, damaged ones too.
    pub fn scan_records(&self) -> Listing<'static, StoredRecord> {
        self.scan("F#", StoredRecord::from_item)
    }

    /// Describes the condition that a record is still as it was read, for a transaction.
    pub(super) fn transact_unchanged(&self, record: &StoredRecord) -> Result<TransactWriteItem> {
        self.transact_check(&record.item_key(), record.is_unchanged())
    }

    /// Describes a write that gives an unchanged record another version, for a transaction. It
    /// touches nothing that the books are made of, and so needs no fence.
    pub(super) fn transact_version(
        &self,
        record: &StoredRecord,
        version: i64,
    ) -> Result<TransactWriteItem> {
        let values = record
            .is_unchanged()
            .with(":version", number(version))
            .with(":changed", number(record.changed.as_millisecond()))
            .with(":rev", number(fastrand::u64(..)));
        let update = "SET version = :version, changed = :changed, rev = :rev";
        self.transact_update(&record.item_key(), update, values)
    }
}

fn intact(items: Vec<Item>) -> Result<Vec<StoredRecord>> {
    items
        .into_iter()
        .map(|item| StoredRecord::from_item(item)?.intact())
        .collect()
}
