//! Applies a batch's ordinary receipts together, in about as many round trips as one of them takes.
//!
//! Nothing here fails a receipt or counts an attempt against it. One that is unusual, or that meets
//! any trouble, is left waiting, and [`Applier::apply`] then takes it alone.

use std::collections::BTreeSet;
use std::panic::AssertUnwindSafe;

use futures::future::join_all;
use futures::{FutureExt, TryStreamExt};
use hookbook_books::{EndpointName, Fact, Reading};
use hookbook_store::{Commit, Receipt, ReceiptKey, ReceiptState, RecordKey};

use super::fold::{children_to_update, tie_in};
use super::permit::Permit;
use super::plan::News;
use super::{Applier, ApplyError, Attempt};
use crate::log_trouble;

/// A provider's event that can be read, and leaves nothing to be fetched.
struct Ordinary {
    receipt: Receipt,
    reading: Reading,
    facts: Vec<Fact>,
}

impl Applier<'_> {
    /// Applies as many of these receipts as can go together. Returns those that need nothing more
    /// from this batch.
    pub async fn apply_together(&self, keys: BTreeSet<ReceiptKey>) -> BTreeSet<ReceiptKey> {
        let keys = Vec::from_iter(keys);
        let mut finished = BTreeSet::new();
        for of_endpoint in keys.chunk_by(|a, b| a.endpoint == b.endpoint) {
            // A receipt that has no company gains nothing here.
            let [first, _, ..] = of_endpoint else {
                continue;
            };
            let applying = self.apply_at(&first.endpoint, of_endpoint, &mut finished);
            // Any other error, and a panic, will come again for the receipt that causes it.
            if let Ok(Err(ApplyError::Store(trouble))) =
                AssertUnwindSafe(applying).catch_unwind().await
            {
                log_trouble("applying receipts together", trouble);
                break;
            }
        }
        finished
    }

    async fn apply_at(
        &self,
        endpoint: &EndpointName,
        keys: &[ReceiptKey],
        finished: &mut BTreeSet<ReceiptKey>,
    ) -> Result<(), ApplyError> {
        let permit = Permit::obtain(self.engine, &self.control, endpoint, self.role).await?;
        let reads = self.engine.table.receipts(keys.to_vec());
        let mut receipts: Vec<_> = reads.try_collect().await?;
        receipts.sort_by_key(|receipt| (receipt.happened(), receipt.received));

        let mut events = Vec::new();
        for receipt in receipts {
            if receipt.state == ReceiptState::Received {
                events.extend(self.read_if_ordinary(receipt).await?);
            } else {
                finished.insert(receipt.key);
            }
        }
        // Erasing one event can make the next one erased too, so those must go in turn.
        if self.is_any_erased(endpoint, &events).await? {
            return Ok(());
        }

        let mut news = Vec::new();
        for event in &events {
            news.extend(News::of(&event.receipt, &event.facts));
        }
        // A batch fails no receipt, so it need not know whether a failure had an effect.
        let mut had_effect = false;
        let commits = self.writer(&permit).merge(news, &mut had_effect).await?;

        events.retain(|event| tie_in(&commits, &event.facts).is_none());
        let finishing = events
            .into_iter()
            .map(|event| self.finish(event, &commits, &permit));
        finished.extend(join_all(finishing).await.into_iter().flatten());
        Ok(())
    }

    async fn read_if_ordinary(&self, receipt: Receipt) -> Result<Option<Ordinary>, ApplyError> {
        if !receipt.origin.is_event() || receipt.is_probe() || !receipt.waiting_children.is_empty()
        {
            return Ok(None);
        }
        self.control.note_secret_match(&receipt).await?;
        let config = &self.settings.config;
        let rules = self.control.pin_rules(config, &receipt).await?;
        let reading = match self.read(&receipt, &rules).await {
            Err(ApplyError::Permanent(_)) => return Ok(None),
            result => result?,
        };
        let gap = self.gap_in(&reading, &receipt.key.endpoint, &rules);
        Ok(gap.is_none().then(|| Ordinary {
            facts: reading.facts(&rules),
            receipt,
            reading,
        }))
    }

    async fn is_any_erased(
        &self,
        endpoint: &EndpointName,
        events: &[Ordinary],
    ) -> Result<bool, ApplyError> {
        let owners: Vec<_> = events
            .iter()
            .flat_map(|event| event.reading.owners())
            .map(|owner| RecordKey::new(endpoint, owner.clone()))
            .collect();
        Ok(self.engine.table.is_any_erased(&owners).await?)
    }

    /// Hands down a share of what the event has changed, and settles its receipt.
    async fn finish(
        &self,
        event: Ordinary,
        commits: &[Commit],
        permit: &Permit<'_>,
    ) -> Result<ReceiptKey, ApplyError> {
        let mut receipt = event.receipt;
        let children = children_to_update(&receipt, commits);
        let attempt = Attempt {
            reading: Some(event.reading),
            is_erased: false,
            had_effect: !event.facts.is_empty(),
            waiting_children: self.writer(permit).hand_down(&receipt, children).await?,
        };

        let key = receipt.key.clone();
        receipt.attempts += 1;
        self.settle(receipt, attempt, Ok(()), permit).await?;
        Ok(key)
    }
}
