//! Reads many items by key in one round trip.

use std::collections::BTreeSet;

use aws_sdk_dynamodb::types::KeysAndAttributes;
use futures::{StreamExt, TryStreamExt, stream};
use tokio::time::sleep;

use super::item::Item;
use super::{ItemKey, Table, wait_after_losing};
use crate::{Result, StoreError};

/// This is DynamoDB's limit.
const MAX_KEYS: usize = 100;
const BATCHES_AT_ONCE: usize = 16;
const MAX_TRIES: u64 = 8;

impl Table {
    /// Returns those of the items that exist, once each and in any order.
    pub(super) async fn get_many(
        &self,
        keys: impl IntoIterator<Item = ItemKey>,
    ) -> Result<Vec<Item>> {
        // DynamoDB refuses a batch that has a key twice.
        let keys = Vec::from_iter(BTreeSet::from_iter(keys));
        let batches: Vec<_> = keys
            .chunks(MAX_KEYS)
            .map(|keys| self.get_batch(keys))
            .collect();
        stream::iter(batches)
            .buffer_unordered(BATCHES_AT_ONCE)
            .try_concat()
            .await
    }

    /// DynamoDB answers only a part of a batch when it is short of capacity, and names the rest.
    async fn get_batch(&self, keys: &[ItemKey]) -> Result<Vec<Item>> {
        let mut unread: Vec<_> = keys.iter().map(ItemKey::to_attributes).collect();
        let mut items = Vec::new();
        for tries in 1..=MAX_TRIES {
            let wanted = KeysAndAttributes::builder()
                .set_keys(Some(unread))
                .consistent_read(true)
                .build()?;
            let request = self
                .client
                .batch_get_item()
                .request_items(&self.name, wanted);
            let output = request.send().await?;

            for attributes in output.responses.unwrap_or_default().into_values().flatten() {
                items.push(Item::of_known_format(attributes)?);
            }
            let rest = output.unprocessed_keys.unwrap_or_default().into_values();
            unread = rest.flat_map(|rest| rest.keys).collect();
            if unread.is_empty() {
                return Ok(items);
            }
            sleep(wait_after_losing(tries)).await;
        }
        Err(StoreError::Call(
            "the table kept leaving keys unread".into(),
        ))
    }
}
