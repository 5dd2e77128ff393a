//! Marks on the customers that have been erased, and on their objects. A mark is never taken off.

use hookbook_books::ObjectKey;
use jiff::Timestamp;

use super::item::Item;
use super::key::{ONLY, split};
use super::{ItemKey, Listing, RecordKey, Table};
use crate::Result;

impl Table {
    /// Marks an object, so that whatever arrives about it from now on is erased too.
    pub async fn mark_erased(&self, key: &RecordKey, now: Timestamp) -> Result<()> {
        self.put(Item::new(&mark_key(key)).with_doc(&now)).await
    }

    /// Tells whether an object has been marked.
    pub async fn is_erased(&self, key: &RecordKey) -> Result<bool> {
        Ok(self.get(&mark_key(key)).await?.is_some())
    }

    /// Reads the whole table for the objects that have been marked.
    pub fn scan_erased(&self) -> Listing<'static, RecordKey> {
        self.scan("E#", marked_by)
    }
}

fn mark_key(RecordKey { endpoint, object }: &RecordKey) -> ItemKey {
    let kind = object.kind.to_string();
    ItemKey::new(
        &["E", endpoint.as_str(), &kind, object.id.as_str()],
        &[ONLY],
    )
}

fn marked_by(mark: Item) -> Result<RecordKey> {
    let key = mark.key();
    let [_, endpoint, kind, id] = split(&key.pk).ok_or_else(|| key.unexpected())?;
    let kind = kind.parse().map_err(|_| key.unexpected())?;
    Ok(RecordKey::new(&endpoint.into(), ObjectKey::new(kind, &id)))
}
