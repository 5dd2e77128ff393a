//! The short reading: what has happened since the scans, by the index.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, TryStreamExt, stream};
use hookbook_store::{List, Order, ReceiptKey, ReceiptState};
use jiff::Timestamp;

use super::Survey;
use crate::{READS_AT_ONCE, Result};

impl Survey<'_> {
    /// Takes in the receipts that have arrived or changed their state, and suspects the records
    /// that those or any waiting ones bear on.
    pub(in crate::rebuild) async fn catch_up(&mut self) -> Result<()> {
        // Receipts move from the other lists to that of the processed, so that is read last.
        let mut changed = self.changed_among_unprocessed().await?;
        changed.extend(self.newly_processed().await?);
        changed.retain(|key| !self.damaged.contains_key(key));

        let table = self.table;
        let reads = changed.iter().map(|key| table.receipt(key));
        let mut receipts = stream::iter(reads).buffer_unordered(READS_AT_ONCE);
        while let Some(receipt) = receipts.try_next().await? {
            if let Some(receipt) = receipt {
                let touched = self.take_in(receipt).await?;
                self.suspects.extend(touched);
            }
        }
        self.suspects
            .extend(self.scratch.keys_with_pending_facts()?);
        Ok(())
    }

    /// Names the receipts that have come onto the waiting, failed or void list, or have left it.
    async fn changed_among_unprocessed(&self) -> Result<BTreeSet<ReceiptKey>> {
        let mut listed = BTreeMap::new();
        let settled = |state| List::Settled(state, self.endpoint.clone());
        for (state, list) in [
            (ReceiptState::Failed, settled(ReceiptState::Failed)),
            (ReceiptState::Void, settled(ReceiptState::Void)),
            (ReceiptState::Received, List::Waiting),
        ] {
            let mut entries = self.table.whole_list(list);
            while let Some(entry) = entries.try_next().await? {
                let key = entry.receipt_key()?;
                if key.endpoint == self.endpoint {
                    listed.insert(key, state);
                }
            }
        }

        let keys = listed.keys().chain(self.unprocessed.keys());
        let changed = keys.filter(|key| listed.get(key) != self.unprocessed.get(key));
        Ok(changed.cloned().collect())
    }

    async fn newly_processed(&self) -> Result<Vec<ReceiptKey>> {
        let processed = [List::Settled(
            ReceiptState::Processed,
            self.endpoint.clone(),
        )];
        let arrivals = self.scanned_until..=Timestamp::MAX;
        let mut entries = self.table.list(&processed, arrivals, Order::OldestFirst);
        let mut new = Vec::new();
        while let Some(entry) = entries.try_next().await? {
            let key = entry.receipt_key()?;
            if !self.scratch.is_processed(&key)? {
                new.push(key);
            }
        }
        Ok(new)
    }
}
