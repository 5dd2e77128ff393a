//! Works the books out again from the receipts, and compares or replaces what is stored.
//! Each mend is an ordinary change with its totals and notices, so being killed leaves books that only need another run.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Result, ensure};
use futures::TryStreamExt;
use hookbook_books::{LookupKey, Record, Rules, Totals};
use hookbook_functions::Context;
use hookbook_functions::api::RevenueQuery;
use hookbook_functions::pipeline::{ApplyError, Audience, Bookkeeper, Try, reading_of};
use hookbook_store::{PinnedRules, ReceiptKey, ReceiptState, RecordKey, StoreError, StoredRecord};
use indicatif::ProgressBar;
use serde::Serialize;
use serde_json::{Value, json};

use super::scratch::Scratch;

const MAX_LISTED: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Compare,
    Mend,
}

#[derive(Debug, Default, Serialize)]
pub struct Differences {
    pub receipts: u64,
    pub count: u64,
    /// The first thousand.
    pub differences: Vec<Difference>,
}

#[derive(Debug, Serialize)]
pub struct Difference {
    pub endpoint: String,
    /// A kind of record, or `total`, `pointer`, `receipt` or `settings`.
    pub kind: String,
    pub id: String,
    pub stored: Value,
    pub rebuilt: Value,
}

/// Under the rules in the settings, which mending adopts.
pub async fn rebuild(
    context: &Context,
    only: Option<&hookbook_books::EndpointName>,
    mode: Mode,
    drain: Duration,
    progress: &ProgressBar,
) -> Result<Differences> {
    let (mut endpoints, settings) = (
        super::endpoints(context, only).await?,
        context.settings().await?,
    );
    for (name, rules) in &mut endpoints {
        *rules = settings
            .config
            .endpoints
            .get(name)
            .map_or(&*rules, |endpoint| &endpoint.rules)
            .clone();
    }
    super::pause::holding(
        context,
        endpoints.keys(),
        drain,
        progress,
        under_pause(context, &endpoints, mode, progress),
    )
    .await
}

pub(super) async fn under_pause(
    context: &Context,
    endpoints: &BTreeMap<String, Rules>,
    mode: Mode,
    progress: &ProgressBar,
) -> Result<Differences> {
    let keeper = Bookkeeper::open(context).await?.holding_the_pause();
    let mut rebuild = Rebuild {
        keeper,
        endpoints,
        mode,
        progress,
        scratch: Scratch::new()?,
        totals: BTreeMap::new(),
        found: Differences::default(),
    };
    rebuild.finish_waiting_receipts().await?;
    rebuild.fold_receipts().await?;
    rebuild.compare_rules().await?;
    rebuild.compare_folios().await?;
    rebuild.compare_pointers().await?;
    rebuild.compare_totals().await?;
    Ok(rebuild.found)
}

struct Rebuild<'a> {
    keeper: Bookkeeper<'a>,
    endpoints: &'a BTreeMap<String, Rules>,
    mode: Mode,
    progress: &'a ProgressBar,
    scratch: Scratch,
    totals: BTreeMap<String, Totals>,
    found: Differences,
}

impl Rebuild<'_> {
    /// The pause may have caught a worker halfway through a receipt, which would look like a difference.
    async fn finish_waiting_receipts(&self) -> Result<()> {
        self.stage("applying what waits");
        for listed in super::events::waiting(self.keeper.context).await? {
            let key = ReceiptKey::try_from(&listed.key)?;
            if self.endpoints.contains_key(&key.endpoint) {
                match self.keeper.apply(&key, Try::Normal).await {
                    Ok(_) | Err(ApplyError::Store(StoreError::Damaged { .. })) => {
                        self.progress.inc(1)
                    }
                    Err(error) => return Err(error.into()),
                }
            }
        }
        Ok(())
    }

    async fn fold_receipts(&mut self) -> Result<()> {
        self.stage("reading receipts");
        let table = &self.keeper.context.table;
        let mut receipts = table.scan_receipts();
        while let Some(mut receipt) = receipts.try_next().await? {
            // One that waits for a fetch has its own facts in the books already.
            let counts = receipt.state == ReceiptState::Processed
                || receipt.state == ReceiptState::Received && receipt.reason.is_some();
            let Some(rules) = self.endpoints.get(&receipt.key.endpoint).filter(|_| counts) else {
                continue;
            };
            self.found.receipts += 1;
            self.progress.inc(1);
            match reading_of(table, &receipt, rules).await {
                Ok(reading) => reading
                    .facts(rules)
                    .into_iter()
                    .try_for_each(|fact| self.scratch.learn(&receipt.key.endpoint, fact))?,
                Err(ApplyError::Permanent(why)) => {
                    let ReceiptKey { endpoint, id, .. } = receipt.key.clone();
                    if self.note(
                        &endpoint,
                        "receipt",
                        &id,
                        json!(receipt.state),
                        json!(format!("failed: {why}")),
                    ) {
                        (receipt.state, receipt.reason) = (ReceiptState::Failed, Some(why));
                        table.update_receipt(&mut receipt, &[]).await?;
                    }
                }
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }

    async fn compare_rules(&mut self) -> Result<()> {
        let table = &self.keeper.context.table;
        for (endpoint, pinned) in table.control().await?.pinned {
            if let Some(rules) = self
                .endpoints
                .get(&endpoint)
                .filter(|rules| **rules != pinned.rules)
                && self.note(
                    &endpoint,
                    "settings",
                    "rules",
                    json!(pinned.rules),
                    json!(rules),
                )
            {
                table
                    .replace_rules(
                        &endpoint,
                        &PinnedRules {
                            rules: rules.clone(),
                            ..pinned
                        },
                    )
                    .await?;
            }
        }
        Ok(())
    }

    async fn compare_folios(&mut self) -> Result<()> {
        self.stage("comparing the books");
        let table = &self.keeper.context.table;
        let mut stored = table.scan_records();
        while let Some(stored) = stored.try_next().await? {
            if self.endpoints.contains_key(&stored.endpoint) {
                self.compare_folio(stored).await?;
            }
        }
        while let Some(targets) = Some(self.scratch.unmet()?).filter(|targets| !targets.is_empty())
        {
            for target in targets {
                self.compare_folio(table.record(&target).await?).await?;
            }
        }
        Ok(())
    }

    async fn compare_folio(&mut self, stored: StoredRecord) -> Result<()> {
        self.progress.inc(1);
        let (
            RecordKey {
                endpoint,
                object: key,
            },
            rebuilt,
        ) = (&stored.key(), self.scratch.meet(&stored.key())?);
        self.totals
            .entry(endpoint.clone())
            .or_default()
            .extend(rebuilt.derived().totals.days());
        if rebuilt == stored.record && !stored.is_damaged {
            return Ok(());
        }
        // What the app sees, unless the difference lies beneath that.
        let visible = rebuilt.view() != stored.record.view();
        let shown = |folio: &Record| {
            if visible {
                json!(folio.view())
            } else {
                json!(folio)
            }
        };
        let was = if stored.is_damaged {
            json!("unreadable")
        } else {
            shown(&stored.record)
        };
        if self.note(
            endpoint,
            &key.kind.to_string(),
            &key.id,
            was,
            shown(&rebuilt),
        ) {
            let audience = Audience::AsOf(self.keeper.context.now());
            ensure!(
                self.keeper
                    .replace(&stored, &rebuilt, None, audience)
                    .await?,
                "{} changed during the rebuild; run it again",
                key.id
            );
        }
        Ok(())
    }

    async fn compare_pointers(&mut self) -> Result<()> {
        self.stage("comparing lookups");
        let mut stored = self.keeper.context.table.scan_lookups().map_ok(|stored| {
            (
                stored.lookup.by,
                RecordKey::new(&stored.endpoint, stored.lookup.target),
            )
        });
        while let Some((pointer, target)) = stored.try_next().await? {
            self.progress.inc(1);
            if self.endpoints.contains_key(&target.endpoint)
                && !self.scratch.tick_off(&pointer, &target)?
            {
                self.set_pointer(&pointer, &target, false).await?;
            }
        }
        while let Some(missing) =
            Some(self.scratch.expected_pointers()?).filter(|missing| !missing.is_empty())
        {
            for (pointer, target) in missing {
                self.scratch.tick_off(&pointer, &target)?;
                self.set_pointer(&pointer, &target, true).await?;
            }
        }
        Ok(())
    }

    async fn set_pointer(
        &mut self,
        pointer: &LookupKey,
        target: &RecordKey,
        present: bool,
    ) -> Result<()> {
        let leads_to = |present: bool| json!(present.then_some(&target.object.id));
        if self.note(
            &target.endpoint,
            "pointer",
            &format!("{} {}", pointer.kind(), pointer.value()),
            leads_to(!present),
            leads_to(present),
        ) {
            let lookup = hookbook_books::Lookup {
                by: pointer.clone(),
                target: target.object.clone(),
            };
            let change = if present {
                hookbook_books::Change::AddLookup(lookup)
            } else {
                hookbook_books::Change::RemoveLookup(lookup)
            };
            self.keeper
                .context
                .table
                .correct(&target.endpoint, &change)
                .await?;
        }
        Ok(())
    }

    async fn compare_totals(&mut self) -> Result<()> {
        let table = &self.keeper.context.table;
        for endpoint in self.endpoints.keys() {
            let stored = table
                .totals(RevenueQuery::default().days()?, Some(endpoint))
                .await?;
            let derived = |totals| hookbook_books::Derived {
                totals,
                ..Default::default()
            };
            let rebuilt = derived(self.totals.remove(endpoint).unwrap_or_default());
            for change in derived(stored).changes_to(&rebuilt) {
                if let hookbook_books::Change::Total {
                    day,
                    currency,
                    before,
                    after,
                } = &change
                    && self.note(
                        endpoint,
                        "total",
                        &format!("{day} {currency}"),
                        json!(before),
                        json!(after),
                    )
                {
                    table.correct(endpoint, &change).await?;
                }
            }
        }
        Ok(())
    }

    /// Returns whether to mend it.
    fn note(
        &mut self,
        endpoint: &hookbook_books::EndpointName,
        kind: &str,
        id: &str,
        stored: Value,
        rebuilt: Value,
    ) -> bool {
        self.found.count += 1;
        if self.found.differences.len() < MAX_LISTED {
            self.found.differences.push(Difference {
                endpoint: endpoint.into(),
                kind: kind.into(),
                id: id.into(),
                stored,
                rebuilt,
            });
        }
        self.mode == Mode::Mend
    }

    fn stage(&self, name: &'static str) {
        self.progress.set_message(name);
        self.progress.set_position(0);
    }
}
