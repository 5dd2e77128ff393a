//! Holds the provider's events against our receipts, for those that never arrived and those that
//! the provider does not know.

use futures::{StreamExt, TryStreamExt, stream};
use hookbook_books::EventId;
use hookbook_providers::{Collection, Cursor, EventTypes, Fetched};
use hookbook_store::{IndexEntry, List, Order, Origin, Receipt, ReceiptKey, ReceiptState};
use jiff::{SignedDuration, Timestamp};
use sha2::{Digest, Sha256};

use super::{Mode, Reconciler, Step};
use crate::read::body_if_any;
use crate::{READS_AT_ONCE, Result, endpoints};

/// How far the provider's clock may be from ours.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_mins(10);
/// One step looks at about this many receipts.
const RECEIPTS_PER_STEP: usize = 2000;

impl Reconciler<'_> {
    /// Finds out which types of event the endpoint is sent, since no other type can be missing.
    pub(super) async fn find_types(&mut self) -> Result<Step> {
        self.run.types = self.types_sent().await?;
        Ok(Step::Events { after: None })
    }

    /// Returns the types that the settings name, or else those that the provider says it sends, or
    /// else those that the books need.
    async fn types_sent(&self) -> Result<EventTypes> {
        if let Some(configured) = &self.endpoint.event_types {
            return Ok(configured.iter().map(String::as_str).collect());
        }
        if let Some(enabled) = self
            .account
            .event_types_sent_to(&self.endpoint.path)
            .await?
        {
            return Ok(enabled);
        }
        Ok(endpoints::needed_event_types(&self.rules)
            .into_iter()
            .collect())
    }

    /// Looks through one page of the provider's events for those that never arrived.
    pub(super) async fn find_missing(&mut self, after: Option<&Cursor>) -> Result<Step> {
        let since = self.run.report.since;
        let page = self.account.list(Collection::Events, since, after).await?;
        let sent: Vec<_> = page
            .items
            .iter()
            .filter(|event| self.run.types.includes(&event.event_type))
            .collect();
        let recovering: Vec<_> = sent
            .iter()
            .map(|event| self.recover_if_missing(event))
            .collect();
        let were_missing: Vec<bool> = stream::iter(recovering)
            .buffered(READS_AT_ONCE)
            .try_collect()
            .await?;

        for (event, was_missing) in sent.into_iter().zip(were_missing) {
            if was_missing {
                self.run.report.add_missing(id_of(event), event.created);
            }
        }
        for event in &page.items {
            let hash = hash(&id_of(event));
            self.listed.insert(hash);
            self.newly_listed.push(hash);
        }
        self.run.report.listed += page.items.len();

        Ok(match page.next {
            Some(next) => Step::Events { after: Some(next) },
            None => Step::Surplus {
                from: since - CLOCK_SKEW,
            },
        })
    }

    /// Tells whether the event never arrived. If so it is recorded, unless this is a dry run.
    async fn recover_if_missing(&self, event: &Fetched) -> Result<bool> {
        let key = ReceiptKey::new(self.endpoint.name.clone(), id_of(event));
        if let Some(known) = self.engine.table.receipt_summary(&key).await? {
            // One that this run recorded just before it was cut off has not been counted yet.
            let is_from_this_run =
                known.origin == Origin::Reconciled && known.received >= self.run.report.started;
            if !is_from_this_run {
                return Ok(false);
            }
        }
        if self.mode == Mode::Record {
            let receipt =
                Receipt::reconciled(key, &event.event_type, event.created, self.engine.now());
            self.applier
                .record_and_apply(receipt, event.json.as_bytes())
                .await?;
        }
        Ok(true)
    }

    /// Looks through one page of the receipts that arrived at `from` or later, for those that the
    /// provider has not listed.
    pub(super) async fn find_surplus(&mut self, from: Timestamp) -> Result<Step> {
        let states = [ReceiptState::Processed, ReceiptState::Failed];
        let lists = states.map(|state| List::Settled(state, self.endpoint.name.clone()));
        let mut entries =
            self.engine
                .table
                .list(&lists, from..=self.engine.now(), Order::OldestFirst);

        let mut surplus = Vec::new();
        let mut seen = 0;
        let mut last_arrival = from;
        let next = loop {
            let Some(entry) = entries.try_next().await? else {
                break self.first_money_step();
            };
            // A page never ends within one instant, since the next begins at an instant.
            if seen >= RECEIPTS_PER_STEP && entry.position > last_arrival {
                break Step::Surplus {
                    from: entry.position,
                };
            }
            seen += 1;
            last_arrival = entry.position;
            if self.is_surplus(&entry).await? {
                surplus.push(entry.receipt_key()?.id);
            }
        };
        self.run.report.add_surplus(surplus);
        Ok(next)
    }

    async fn is_surplus(&self, entry: &IndexEntry) -> Result<bool> {
        let report = &self.run.report;
        // A forger picks the time of creation, so one in the future gives way to the arrival.
        let believable = entry
            .created
            .filter(|&created| created < entry.received + CLOCK_SKEW);
        let created = believable.unwrap_or(entry.received);
        let is_in_period = report.since < created && created <= report.until;

        let key = entry.receipt_key()?;
        if entry.origin != Origin::Delivered
            || !is_in_period
            || self.listed.contains(&hash(&key.id))
        {
            return Ok(false);
        }
        self.should_be_listed(&key).await
    }

    /// Tells whether the provider's list should hold this event. A provider may deliver sorts of
    /// event that its list leaves out.
    async fn should_be_listed(&self, key: &ReceiptKey) -> Result<bool> {
        let table = &self.engine.table;
        let Some(receipt) = table
            .receipt(key)
            .await?
            .filter(|receipt| !receipt.is_probe())
        else {
            return Ok(false);
        };
        let body = body_if_any(table, &receipt).await?.unwrap_or_default();
        Ok(self
            .account
            .should_list(&String::from_utf8_lossy(&body), &self.rules))
    }
}

fn id_of(event: &Fetched) -> EventId {
    event.id.as_str().into()
}

/// Shortens an id to eight bytes, so that a month of them can be kept.
fn hash(id: &EventId) -> u64 {
    let mut start = [0; 8];
    start.copy_from_slice(&Sha256::digest(id.as_str())[..8]);
    u64::from_be_bytes(start)
}
