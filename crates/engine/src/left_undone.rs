//! What a use case could not do, while it went on with the rest.

use std::collections::BTreeSet;
use std::fmt::Display;

use hookbook_store::{ReceiptKey, StoreError};
use serde::{Deserialize, Serialize};

/// A sentence for each item that was passed over. If there is any, the job is not whole.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct LeftUndone(BTreeSet<String>);

impl LeftUndone {
    /// Tells whether the whole job was done.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns the sentences.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    pub(crate) fn add(&mut self, what: impl Display) {
        self.0.insert(what.to_string());
    }

    #[cfg(feature = "sqlite")]
    pub(crate) fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub(crate) fn add_damaged_event(&mut self, key: &ReceiptKey, why: impl Display) {
        self.add(format!("event {key} is damaged: {why}"));
    }

    /// Notes an item that is damaged, and returns `None` in its place.
    pub(crate) fn unless_damaged<T>(
        &mut self,
        item: Result<T, StoreError>,
    ) -> Result<Option<T>, StoreError> {
        match item {
            Err(damage @ StoreError::Damaged { .. }) => {
                self.add(damage);
                Ok(None)
            }
            item => item.map(Some),
        }
    }
}
