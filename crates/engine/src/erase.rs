//! Removes customers' personal data.
//!
//! Ids and amounts stay, so duplicates are still known and the books still add up. Every step can
//! be repeated, so an erasure that was cut off is finished by running it again.

use std::collections::BTreeSet;

use futures::TryStreamExt;
use hookbook_books::{CustomerId, EndpointName, ObjectKey, Reading, Record, RecordKind, Rules};
use hookbook_config::NoticeType;
use hookbook_store::{Body, Notice, Payload, Receipt, ReceiptKey, RecordKey, Removal};
use jiff::Timestamp;
use serde::Serialize;

use crate::apply::{ControlCache, Workers, Writer};
use crate::endpoints::{self, Endpoints};
use crate::notices::send_present_state;
use crate::notify::Audience;
use crate::read::reading_if_any;
use crate::{Engine, Progress, Result, Stage};

/// How much an erasure has removed.
#[derive(Debug, Default, Serialize)]
pub struct Erased {
    /// The receipts that lost their bodies.
    pub receipts: usize,
    /// The notices that were withdrawn or replaced.
    pub notices: usize,
    /// The subscriptions and customers that lost their metadata and references.
    pub records: usize,
}

/// Erases these customers at every endpoint, or at the one that `only` names.
pub async fn erase(
    engine: &Engine,
    only: Option<&EndpointName>,
    customers: &[CustomerId],
    workers: Workers,
    progress: &dyn Progress,
) -> Result<Erased> {
    let endpoints = endpoints::select(engine, only).await?;
    let mut erasure = Erasure {
        engine,
        endpoints,
        customers,
        progress,
        marked: BTreeSet::new(),
        receipts: Vec::new(),
        records: BTreeSet::new(),
    };

    erasure.mark_objects().await?;
    // From here on, workers erase what arrives. Those that were under way need a moment to end.
    workers.drain().await;
    erasure.remove_bodies().await?;
    let scrubbing_began = engine.now();
    erasure.scrub_records().await?;
    let notices = erasure.withdraw_notices(scrubbing_began).await?;
    Ok(Erased {
        receipts: erasure.receipts.len(),
        notices,
        records: erasure.records.len(),
    })
}

struct Erasure<'a> {
    engine: &'a Engine,
    endpoints: Endpoints,
    customers: &'a [CustomerId],
    progress: &'a dyn Progress,
    /// The customers, and the objects that their events name.
    marked: BTreeSet<RecordKey>,
    /// The receipts whose bodies have been removed.
    receipts: Vec<ReceiptKey>,
    /// The records that hold personal data from those receipts.
    records: BTreeSet<RecordKey>,
}

impl Erasure<'_> {
    /// Finds all the objects that belong to the customers, and stores a mark on each.
    async fn mark_objects(&mut self) -> Result<()> {
        self.progress.begin(Stage::FindingCustomerData);
        for endpoint in self.endpoints.keys() {
            for customer in self.customers {
                let object = ObjectKey::new(RecordKind::Customer, customer.as_str());
                self.marked.insert(RecordKey::new(endpoint, object));
            }
        }

        // Each pass follows one more link: from a customer to an invoice, and from that to its
        // intent.
        let mut known = 0;
        while known < self.marked.len() {
            known = self.marked.len();
            self.follow_links().await?;
        }

        for key in &self.marked {
            self.engine
                .table
                .mark_erased(key, self.engine.now())
                .await?;
        }
        Ok(())
    }

    /// Adds the objects that are named by any event about a marked object.
    async fn follow_links(&mut self) -> Result<()> {
        let table = &self.engine.table;
        let mut receipts = table.scan_receipts();
        while let Some(receipt) = receipts.try_next().await? {
            self.progress.advance(1);
            let endpoint = &receipt.key.endpoint;
            if let Some(rules) = self.endpoints.get(endpoint)
                && let Some(reading) = reading_if_any(table, &receipt, rules).await?
                && self.has_marked_owner(endpoint, &reading)
            {
                let keys = reading
                    .objects()
                    .map(|object| RecordKey::new(endpoint, object.clone()));
                self.marked.extend(keys);
            }
        }
        Ok(())
    }

    fn has_marked_owner(&self, endpoint: &EndpointName, reading: &Reading) -> bool {
        let mut owners = reading.owners().into_iter();
        owners.any(|owner| {
            self.marked
                .contains(&RecordKey::new(endpoint, owner.clone()))
        })
    }

    /// Leaves a scrubbed reading in the place of each body that is the customers'.
    async fn remove_bodies(&mut self) -> Result<()> {
        self.progress.begin(Stage::RemovingBodies);
        let table = &self.engine.table;
        let mut receipts = table.scan_receipts();
        while let Some(receipt) = receipts.try_next().await? {
            self.progress.advance(1);
            let endpoint = &receipt.key.endpoint;
            let Some(rules) = self.endpoints.get(endpoint) else {
                continue;
            };
            let reading = reading_if_any(table, &receipt, rules)
                .await?
                .map(Reading::scrubbed);
            if !self.is_theirs(&receipt, reading.as_ref()).await? {
                continue;
            }

            if let Some(reading) = &reading {
                self.records
                    .extend(personal_records(endpoint, reading, rules));
            }
            self.remove_body(&receipt.key, reading.as_ref()).await?;
            self.receipts.push(receipt.key);
        }
        Ok(())
    }

    /// Tells whether an event is about one of the customers. Where its provider cannot say whom it
    /// is about, it counts if it holds one of their ids as a whole string.
    async fn is_theirs(&self, receipt: &Receipt, reading: Option<&Reading>) -> Result<bool> {
        let table = &self.engine.table;
        if let Some(reading) = reading
            && !reading.owners().is_empty()
        {
            return Ok(self.has_marked_owner(&receipt.key.endpoint, reading));
        }
        if let Some(Body::Removed { .. }) = receipt.body {
            // An earlier run may have been cut off before it deleted the body's chunks.
            table.delete_removed_body(receipt).await?;
            return Ok(false);
        }

        let bytes = table.body(receipt).await?.unwrap_or_default();
        let json = hookbook_verify::payload(&bytes, receipt.is_form)?;
        let mut quoted_ids = self
            .customers
            .iter()
            .map(|id| serde_json::json!(id).to_string());
        Ok(quoted_ids.any(|id| json.get().contains(&id)))
    }

    /// Reads the receipt anew for each try, since a worker may have settled it after the scan.
    async fn remove_body(&self, key: &ReceiptKey, reading: Option<&Reading>) -> Result<()> {
        let table = &self.engine.table;
        while let Some(mut receipt) = table.receipt(key).await? {
            receipt.remove_body(reading, Removal::Erased);
            if table.update_receipt(&mut receipt, &[]).await? {
                table.delete_removed_body(&receipt).await?;
                break;
            }
        }
        Ok(())
    }

    /// Scrubs the records and their children. A subscription that is newer than the scan may have
    /// inherited a reference.
    async fn scrub_records(&mut self) -> Result<()> {
        let settings = self.engine.settings().await?;
        let control = ControlCache::new(self.engine);
        let writer = Writer::new(self.engine, &settings, &control);

        let mut to_scrub = self.records.clone();
        // Customers sort last, and so are taken before their subscriptions.
        while let Some(key) = to_scrub.pop_last() {
            writer
                .edit(&key, Audience::WithoutHistory, Record::scrubbed)
                .await?;
            to_scrub.extend(writer.children_of(&key).await?);
            self.records.insert(key);
        }
        Ok(())
    }

    /// Withdraws the notices that hold personal data, and returns how many were made before
    /// `until`. Those of the ledger hold only ids and amounts, and stay.
    async fn withdraw_notices(&self, until: Timestamp) -> Result<usize> {
        let table = &self.engine.table;
        let mut withdrawn = 0;
        let mut notices = table.scan_notices();
        while let Some(notice) = notices.try_next().await? {
            if let Payload::Receipt(key) = &notice.payload
                && self.receipts.contains(key)
            {
                table.delete_notice(&notice.key).await?;
            } else if let Some(subscription) = subscription_in(&notice)
                && self.records.contains(&subscription)
            {
                self.replace_notice(&notice, &subscription).await?;
            } else {
                continue;
            }
            if notice.created < until {
                withdrawn += 1;
            }
        }
        Ok(withdrawn)
    }

    /// Puts a notice of the subscription's scrubbed state in the place of this one.
    async fn replace_notice(&self, notice: &Notice, subscription: &RecordKey) -> Result<()> {
        let table = &self.engine.table;
        let settings = self.engine.settings().await?;
        if let Some(destination) = settings.config.destinations.get(&notice.key.destination) {
            let scrubbed = table.record(subscription).await?;
            let replacement = send_present_state(self.engine, destination, &scrubbed).await?;
            // A replacement of the same version has the same key, and has overwritten the notice.
            if replacement.as_ref() == Some(&notice.key) {
                return Ok(());
            }
        }
        Ok(table.delete_notice(&notice.key).await?)
    }
}

/// Names the records in which this event may have left metadata or a reference.
fn personal_records(endpoint: &EndpointName, reading: &Reading, rules: &Rules) -> Vec<RecordKey> {
    let objects = reading.facts(rules).into_iter().map(|fact| fact.key());
    objects
        .filter(|object| matches!(object.kind, RecordKind::Subscription | RecordKind::Customer))
        .map(|object| RecordKey::new(endpoint, object))
        .collect()
}

/// Names the subscription that a `subscription.changed` notice is about.
fn subscription_in(notice: &Notice) -> Option<RecordKey> {
    let Payload::Data(data) = &notice.payload else {
        return None;
    };
    if notice.kind != NoticeType::SubscriptionChanged.to_string() {
        return None;
    }
    let endpoint = data["endpoint"].as_str()?.into();
    let object = ObjectKey::new(RecordKind::Subscription, data["id"].as_str()?);
    Some(RecordKey { endpoint, object })
}
