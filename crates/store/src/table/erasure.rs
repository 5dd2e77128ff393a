//! Marks on the customers that have been erased, and on their objects. A mark is never taken off.

use jiff::Timestamp;

use super::item::Item;
use super::key::ONLY;
use super::{ItemKey, RecordKey, Table};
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
}

fn mark_key(RecordKey { endpoint, object }: &RecordKey) -> ItemKey {
    let kind = object.kind.to_string();
    ItemKey::new(
        &["E", endpoint.as_str(), &kind, object.id.as_str()],
        &[ONLY],
    )
}
