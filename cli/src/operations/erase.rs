//! Removes customers' personal data. Ids and amounts stay, so duplicates are still known and the books still add up.
//! Every step can be repeated: if it is cut off, run it again.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;
use futures::TryStreamExt;
use hookbook_books::{ObjectKey, Reading, Record, RecordKind, Rules};
use hookbook_config::NoticeType;
use hookbook_functions::Context;
use hookbook_functions::pipeline::{ApplyError, Audience, Bookkeeper, reading_of, remove_body};
use hookbook_store::{Body, Notice, Payload, Receipt, ReceiptKey, RecordKey};
use indicatif::ProgressBar;
use jiff::Timestamp;
use serde::Serialize;

use super::notices::tell;

#[derive(Debug, Default, Serialize)]
pub struct Erased {
    pub receipts: usize,
    pub notices: usize,
    /// Subscriptions and customers that lost their metadata and references.
    pub records: usize,
}

struct Erasure<'a> {
    context: &'a Context,
    endpoints: BTreeMap<String, Rules>,
    customers: &'a [String],
    progress: &'a ProgressBar,
    /// The customers, and the objects that their events name.
    marked: BTreeSet<RecordKey>,
}

pub async fn erase(
    context: &Context,
    only: Option<&hookbook_books::EndpointName>,
    customers: &[String],
    drain: Duration,
    progress: &ProgressBar,
) -> Result<Erased> {
    let endpoints = super::endpoints(context, only).await?;
    let mut erasure = Erasure {
        context,
        endpoints,
        customers,
        progress,
        marked: BTreeSet::new(),
    };
    erasure.mark().await?;
    // From here on, workers erase what arrives. Those that were under way need a moment to end.
    tokio::time::sleep(drain).await;
    let (receipts, folios) = erasure.remove_bodies().await?;
    let scrubbing_began = context.now();
    let folios = erasure.scrub(folios).await?;
    let notices = erasure
        .withdraw_notices(&receipts, &folios, scrubbing_began)
        .await?;
    Ok(Erased {
        receipts: receipts.len(),
        notices,
        records: folios.len(),
    })
}

impl Erasure<'_> {
    async fn mark(&mut self) -> Result<()> {
        self.progress
            .set_message("finding what belongs to the customer");
        for endpoint in self.endpoints.keys() {
            self.marked.extend(
                self.customers
                    .iter()
                    .map(|id| RecordKey::new(endpoint, ObjectKey::new(RecordKind::Customer, id))),
            );
        }
        // Each pass follows one more link: from the customer to an invoice, from that to its payment intent.
        let mut known = 0;
        while known < self.marked.len() {
            known = self.marked.len();
            let mut receipts = self.context.table.scan_receipts();
            while let Some(receipt) = receipts.try_next().await? {
                if let Some(reading) = self
                    .read(&receipt)
                    .await?
                    .filter(|reading| self.owns(&receipt, reading))
                {
                    self.marked.extend(
                        reading
                            .objects()
                            .map(|key| RecordKey::new(&receipt.key.endpoint, key.clone())),
                    );
                }
            }
        }
        for key in &self.marked {
            self.context
                .table
                .mark_erased(key, self.context.now())
                .await?;
        }
        Ok(())
    }

    fn owns(&self, receipt: &Receipt, reading: &Reading) -> bool {
        reading.owners().into_iter().any(|key| {
            self.marked
                .contains(&RecordKey::new(&receipt.key.endpoint, key.clone()))
        })
    }

    /// Returns the receipts, and the folios that hold personal data from them.
    async fn remove_bodies(&self) -> Result<(Vec<ReceiptKey>, BTreeSet<RecordKey>)> {
        self.progress.set_message("removing bodies");
        let (table, mut erased, mut folios) = (&self.context.table, Vec::new(), BTreeSet::new());
        let mut receipts = table.scan_receipts();
        while let Some(receipt) = receipts.try_next().await? {
            let (key, reading) = (
                receipt.key.clone(),
                self.read(&receipt).await?.map(Reading::scrubbed),
            );
            let Some(rules) = self.endpoints.get(&key.endpoint) else {
                continue;
            };
            if !self.is_theirs(&receipt, reading.as_ref()).await? {
                continue;
            }
            let keys = reading
                .iter()
                .flat_map(|reading| reading.facts(rules))
                .map(|fact| fact.key());
            folios.extend(
                keys.filter(|key| {
                    matches!(key.kind, RecordKind::Subscription | RecordKind::Customer)
                })
                .map(|k| RecordKey::new(&key.endpoint, k)),
            );
            // Read again, since a worker may have marked it after the scan saw it.
            while let Some(receipt) = table.receipt(&key).await? {
                match remove_body(
                    table,
                    receipt,
                    reading.as_ref(),
                    hookbook_store::Removal::Erased,
                )
                .await
                {
                    Err(ApplyError::Contended) => {}
                    Err(error) => return Err(error.into()),
                    Ok(()) => break,
                }
            }
            erased.push(key);
        }
        Ok((erased, folios))
    }

    /// Where the format cannot say whom an event is about, it is theirs if it holds a customer's id as a whole string.
    async fn is_theirs(&self, receipt: &Receipt, reading: Option<&Reading>) -> Result<bool> {
        if let Some(reading) = reading.filter(|reading| !reading.owners().is_empty()) {
            return Ok(self.owns(receipt, reading));
        }
        if matches!(receipt.body, Some(Body::Removed { .. })) {
            // An earlier run may have been cut off before the chunks.
            return Ok(self
                .context
                .table
                .delete_removed_body(receipt)
                .await
                .map(|()| false)?);
        }
        let bytes = self.context.table.body(receipt).await?.unwrap_or_default();
        let json = hookbook_verify::payload(&bytes, receipt.is_form)?;
        Ok(self
            .customers
            .iter()
            .any(|id| json.get().contains(&serde_json::json!(id).to_string())))
    }

    /// Returns these and their heirs: a subscription that is newer than the scan may have inherited a reference.
    async fn scrub(&self, mut folios: BTreeSet<RecordKey>) -> Result<BTreeSet<RecordKey>> {
        let (keeper, mut scrubbed) = (Bookkeeper::open(self.context).await?, BTreeSet::new());
        // Customers sort last, and so come before their subscriptions.
        while let Some(target) = folios.pop_last() {
            keeper
                .amend(&target, Audience::WithoutHistory, Record::scrubbed)
                .await?;
            if let Some(heirs) = hookbook_books::LookupKey::of_children(&target.object) {
                folios.extend(self.context.table.look_up(&target.endpoint, &heirs).await?);
            }
            scrubbed.insert(target);
        }
        Ok(scrubbed)
    }

    /// A subscription's notice gives way to one of its scrubbed state. The ledger's hold only ids and amounts, and stay.
    /// Returns how many there were from before `until`.
    async fn withdraw_notices(
        &self,
        receipts: &[ReceiptKey],
        folios: &BTreeSet<RecordKey>,
        until: Timestamp,
    ) -> Result<usize> {
        let (table, settings) = (&self.context.table, self.context.settings().await?);
        let (mut notices, mut withdrawn) = (table.scan_notices(), 0);
        while let Some(notice) = notices.try_next().await? {
            let replacement = match (&notice.payload, subscription_in(&notice)) {
                (Payload::Receipt(key), _) if receipts.contains(key) => None,
                (_, Some(target)) if folios.contains(&target) => {
                    match settings.config.destination(&notice.key.destination) {
                        Ok(to) => tell(self.context, to, &table.record(&target).await?).await?,
                        Err(_) => None,
                    }
                }
                _ => continue,
            };
            // A replacement of the same version has the same key, and has overwritten it.
            if replacement.as_ref() != Some(&notice.key) {
                table.delete_notice(&notice.key).await?;
            }
            withdrawn += usize::from(notice.created < until);
        }
        Ok(withdrawn)
    }

    async fn read(&self, receipt: &Receipt) -> Result<Option<Reading>> {
        self.progress.inc(1);
        let Some(rules) = self.endpoints.get(&receipt.key.endpoint) else {
            return Ok(None);
        };
        match reading_of(&self.context.table, receipt, rules).await {
            Err(ApplyError::Permanent(_)) => Ok(None),
            reading => Ok(Some(reading?)),
        }
    }
}

fn subscription_in(notice: &Notice) -> Option<RecordKey> {
    let Payload::Data(data) = &notice.payload else {
        return None;
    };
    let target = RecordKey::new(
        &data["endpoint"].as_str()?.into(),
        ObjectKey::new(RecordKind::Subscription, data["id"].as_str()?),
    );
    (notice.kind == NoticeType::SubscriptionChanged.to_string()).then_some(target)
}
