//! Marks on the customers that have been erased, and on their objects. They are never taken off.

use hookbook_books::ObjectKey;
use jiff::Timestamp;

use super::key::ONLY;
use super::{ItemKey, Table, doc, item};
use crate::Result;

fn mark_on(endpoint: &str, key: &ObjectKey) -> ItemKey {
    ItemKey::new(&["E", endpoint, &key.kind.to_string(), &key.id], &[ONLY])
}

impl Table {
    pub async fn mark_erased(&self, endpoint: &str, key: &ObjectKey, now: Timestamp) -> Result<()> {
        self.put(item(&mark_on(endpoint, key), [doc(&now)])).await
    }

    pub async fn is_erased(&self, endpoint: &str, key: &ObjectKey) -> Result<bool> {
        Ok(self.get(&mark_on(endpoint, key), None).await?.is_some())
    }
}
