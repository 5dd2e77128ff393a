//! The steps of a rebuild, which run while the workers are paused.

use std::collections::BTreeMap;

use futures::TryStreamExt;
use hookbook_books::{Change, Derived, EndpointName, Rules, Totals};
use hookbook_store::{
    ALL_DAYS, PinnedRules, Receipt, ReceiptState, StoreError, StoredLookup, StoredRecord,
};
use serde_json::json;

use super::scratch::Scratch;
use super::{Difference, Differences, Mode};
use crate::apply::{Applier, ApplyError, ControlCache, Race};
use crate::endpoints::Endpoints;
use crate::notify::Audience;
use crate::read::reading_of;
use crate::{Engine, Error, Progress, ReadError, Result, Stage, events};

/// Folds the receipts into a scratch copy of the books, and holds the table against that.
pub(super) struct Comparison<'a> {
    engine: &'a Engine,
    applier: Applier<'a>,
    endpoints: &'a Endpoints,
    mode: Mode,
    progress: &'a dyn Progress,
    scratch: Scratch,
    /// The totals that follow from the records compared so far.
    totals: BTreeMap<EndpointName, Totals>,
    found: Differences,
}

impl<'a> Comparison<'a> {
    /// Rebuilds these endpoints' books, and compares them with the stored ones. The caller must
    /// hold their pauses.
    pub(super) async fn run(
        engine: &'a Engine,
        endpoints: &'a Endpoints,
        mode: Mode,
        progress: &'a dyn Progress,
    ) -> Result<Differences> {
        let applier = Applier::with_control(engine, ControlCache::for_pause_holder(engine)).await?;
        let mut comparison = Self {
            engine,
            applier,
            endpoints,
            mode,
            progress,
            scratch: Scratch::new()?,
            totals: BTreeMap::new(),
            found: Differences::default(),
        };
        comparison.apply_waiting_receipts().await?;
        comparison.fold_receipts().await?;
        comparison.compare_rules().await?;
        // Mending a record moves its lookups and totals too, so those are compared after it.
        comparison.compare_records().await?;
        comparison.compare_lookups().await?;
        comparison.compare_totals().await?;
        Ok(comparison.found)
    }

    /// Applies the receipts that still wait. The pause may have caught a worker halfway through a
    /// receipt, which would look like a difference.
    async fn apply_waiting_receipts(&mut self) -> Result<()> {
        self.progress.begin(Stage::ApplyingWaiting);
        for entry in events::waiting(self.engine).await? {
            let key = entry.receipt_key()?;
            if !self.endpoints.contains_key(&key.endpoint) {
                continue;
            }
            match self.applier.apply(&key).await {
                // A damaged record is what the rebuild is here to mend.
                Ok(_) | Err(ApplyError::Store(StoreError::Damaged { .. })) => {
                    self.progress.advance(1)
                }
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }

    async fn fold_receipts(&mut self) -> Result<()> {
        self.progress.begin(Stage::ReadingReceipts);
        let mut receipts = self.engine.table.scan_receipts();
        while let Some(receipt) = receipts.try_next().await? {
            if let Some(rules) = self.endpoints.get(&receipt.key.endpoint)
                && is_in_books(&receipt)
            {
                self.found.receipts += 1;
                self.progress.advance(1);
                self.fold_receipt(receipt, rules).await?;
            }
        }
        Ok(())
    }

    async fn fold_receipt(&mut self, receipt: Receipt, rules: &Rules) -> Result<()> {
        let reading = match reading_of(&self.engine.table, &receipt, rules).await {
            Ok(reading) => reading,
            Err(ReadError::Unreadable(why)) => return self.fail_receipt(receipt, why).await,
            Err(not_its_fault) => return Err(not_its_fault.into()),
        };
        for fact in reading.facts(rules) {
            self.scratch.merge(&receipt.key.endpoint, fact)?;
        }
        Ok(())
    }

    /// Reports a receipt that cannot be read under these rules, and fails it if the mode says so.
    async fn fail_receipt(&mut self, mut receipt: Receipt, why: String) -> Result<()> {
        self.found.add(Difference {
            endpoint: receipt.key.endpoint.clone(),
            kind: "receipt".into(),
            id: receipt.key.id.to_string(),
            stored: json!(receipt.state),
            rebuilt: json!(format!("failed: {why}")),
        });
        if self.mode == Mode::Mend {
            receipt.state = ReceiptState::Failed;
            receipt.reason = Some(why);
            self.engine.table.update_receipt(&mut receipt, &[]).await?;
        }
        Ok(())
    }

    async fn compare_rules(&mut self) -> Result<()> {
        let table = &self.engine.table;
        for (endpoint, pinned) in table.control().await?.pinned {
            let Some(rules) = self.endpoints.get(&endpoint) else {
                continue;
            };
            if *rules == pinned.rules {
                continue;
            }
            self.found.add(Difference {
                endpoint: endpoint.clone(),
                kind: "settings".into(),
                id: "rules".into(),
                stored: json!(pinned.rules),
                rebuilt: json!(rules),
            });
            if self.mode == Mode::Mend {
                let adopted = PinnedRules {
                    rules: rules.clone(),
                    ..pinned
                };
                table.replace_rules(&endpoint, &adopted).await?;
            }
        }
        Ok(())
    }

    /// Compares the records that are stored, and then those that should be and are not.
    async fn compare_records(&mut self) -> Result<()> {
        self.progress.begin(Stage::ComparingRecords);
        let table = &self.engine.table;
        let mut records = table.scan_records();
        while let Some(stored) = records.try_next().await? {
            if self.endpoints.contains_key(&stored.endpoint) {
                self.compare_record(stored).await?;
            }
        }
        while let Some(key) = self.scratch.any_record_not_compared()? {
            self.compare_record(table.record(&key).await?).await?;
        }
        Ok(())
    }

    async fn compare_record(&mut self, stored: StoredRecord) -> Result<()> {
        self.progress.advance(1);
        let key = stored.key();
        let rebuilt = self.scratch.record_with_inheritance(&key)?;
        self.scratch.mark_compared(&key)?;
        self.expect_derived(&key.endpoint, rebuilt.derived())?;
        if rebuilt == stored.record && !stored.is_damaged {
            return Ok(());
        }

        self.found.add(Difference::of_record(&stored, &rebuilt));
        if self.mode == Mode::Mend {
            let audience = Audience::AsOf(self.engine.now());
            let writer = self.applier.writer();
            if writer.replace(&stored, &rebuilt, None, audience).await? == Race::Lost {
                return Err(Error::RecordChanged(key.object.id));
            }
        }
        Ok(())
    }

    /// Notes the rows that follow from a rebuilt record. Totals are few, and stay in memory.
    fn expect_derived(&mut self, endpoint: &EndpointName, derived: Derived) -> Result<()> {
        let totals = self.totals.entry(endpoint.clone()).or_default();
        totals.extend(derived.totals.days());
        for lookup in derived.lookups {
            self.scratch.expect_lookup(&StoredLookup {
                endpoint: endpoint.clone(),
                lookup,
            })?;
        }
        Ok(())
    }

    /// Ticks each stored lookup off the expected ones. What is not expected is stray, and what is
    /// left over is missing.
    async fn compare_lookups(&mut self) -> Result<()> {
        self.progress.begin(Stage::ComparingLookups);
        let mut lookups = self.engine.table.scan_lookups();
        while let Some(stored) = lookups.try_next().await? {
            self.progress.advance(1);
            if self.endpoints.contains_key(&stored.endpoint) && !self.scratch.tick_off(&stored)? {
                self.correct(&stored.endpoint, &[Change::RemoveLookup(stored.lookup)])
                    .await?;
            }
        }
        while let Some(missing) = self.scratch.any_expected_lookup()? {
            self.scratch.tick_off(&missing)?;
            self.correct(&missing.endpoint, &[Change::AddLookup(missing.lookup)])
                .await?;
        }
        Ok(())
    }

    async fn compare_totals(&mut self) -> Result<()> {
        let only = |totals| Derived {
            totals,
            ..Derived::default()
        };
        for endpoint in self.endpoints.keys() {
            let stored = only(self.engine.table.totals(ALL_DAYS, Some(endpoint)).await?);
            let rebuilt = only(self.totals.remove(endpoint).unwrap_or_default());
            self.correct(endpoint, &stored.changes_to(&rebuilt)).await?;
        }
        Ok(())
    }

    /// Reports derived rows that are not as they should be, and mends them if the mode says so.
    async fn correct(&mut self, endpoint: &EndpointName, changes: &[Change]) -> Result<()> {
        for change in changes {
            self.found.add(Difference::of_derived(endpoint, change));
        }
        if self.mode == Mode::Mend {
            self.engine.table.correct(endpoint, changes).await?;
        }
        Ok(())
    }
}

/// Tells whether the receipt's facts belong in the books. One that waits with a reason has been
/// applied already, and waits only for a fetch.
fn is_in_books(receipt: &Receipt) -> bool {
    match receipt.state {
        ReceiptState::Processed => true,
        ReceiptState::Received => receipt.reason.is_some(),
        ReceiptState::Failed | ReceiptState::Void => false,
    }
}
