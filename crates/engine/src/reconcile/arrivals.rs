//! Goes through our own receipts: first for the thin events among them, and later for those that
//! the provider does not know.

use futures::{StreamExt, TryStreamExt, stream};
use hookbook_books::{EventId, ThinEvent};
use hookbook_providers::EventTypes;
use hookbook_store::{IndexEntry, List, Order, Origin, ReceiptState};
use jiff::{SignedDuration, Timestamp};

use super::seen::Mark;
use super::{Reconciler, Step};
use crate::read::{body_if_any, reading_if_any};
use crate::stories::is_triggered;
use crate::{READS_AT_ONCE, Result, events};

/// How far the provider's clock may be from ours.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_mins(10);
/// One step looks at about this many receipts.
const RECEIPTS_PER_STEP: usize = 2000;

impl Reconciler<'_> {
    /// Returns the earliest time at which an event of the period can have arrived.
    pub(super) fn first_arrival(&self) -> Timestamp {
        self.run.report.since - CLOCK_SKEW
    }

    /// Notes the thin events in one page of receipts. The provider lists each under another id, as
    /// a twin that holds its object.
    pub(super) async fn find_thin(&mut self, from: Timestamp) -> Result<Step> {
        // Receipts go from waiting to settled, so in this order none is missed.
        let mut entries = Vec::new();
        if from == self.first_arrival() {
            entries = events::waiting(self.engine).await?;
            entries.retain(|entry| entry.endpoint().as_ref() == Some(&self.endpoint.name));
        }
        let (settled, next) = self.page_of_receipts(&ReceiptState::SETTLED, from).await?;
        entries.extend(settled);

        let reads: Vec<_> = entries.iter().map(|entry| self.thin_event(entry)).collect();
        let found: Vec<_> = stream::iter(reads)
            .buffered(READS_AT_ONCE)
            .try_collect()
            .await?;
        for thin in found.into_iter().flatten() {
            self.seen.add(match &thin.twin {
                Some(twin) => Mark::Twin(twin),
                None => Mark::Thin(&thin.event_type, &thin.object, thin.created.as_second()),
            });
            // The key may not be allowed to see where thin events are sent.
            if self.endpoint.event_types.is_none() {
                self.run
                    .types
                    .add(EventTypes::from_iter([thin.event_type.as_str()]));
            }
        }
        Ok(match next {
            Some(from) => Step::Thin { from },
            None => Step::Events { after: None },
        })
    }

    async fn thin_event(&self, entry: &IndexEntry) -> Result<Option<ThinEvent>> {
        let table = &self.engine.table;
        let event_type = entry.kind.as_deref().unwrap_or_default();
        if self.account.api().listed_type(event_type) != event_type
            && let Some(receipt) = table.receipt(&entry.receipt_key()?).await?
            && let Some(reading) = reading_if_any(table, &receipt, &self.rules).await?
            && !reading.is_of_connected_account()
        {
            return Ok(reading.thin);
        }
        Ok(None)
    }

    /// Looks through one page of receipts for those that the provider has not listed.
    pub(super) async fn find_surplus(&mut self, from: Timestamp) -> Result<Step> {
        let states = [ReceiptState::Processed, ReceiptState::Failed];
        let (mut entries, next) = self.page_of_receipts(&states, from).await?;
        entries.retain(|entry| entry.origin == Origin::Delivered);
        let dated_earlier: Vec<_> = entries
            .iter()
            .filter(|entry| self.arrived_in_period_but_is_dated_earlier(entry))
            .map(|entry| entry.kind.clone().unwrap_or_default())
            .collect();
        entries.retain(|entry| self.is_in_period(entry));

        let mut surplus = Vec::new();
        let mut never_listed = Vec::new();
        let table = &self.engine.table;
        for entry in entries {
            let key = entry.receipt_key()?;
            if !self.seen.has(Mark::Listed(&key.id))
                && let Some(receipt) = table.receipt(&key).await?
                && !receipt.is_probe()
            {
                let body = body_if_any(table, &receipt).await?.unwrap_or_default();
                let body = String::from_utf8_lossy(&body);
                if self.account.should_list(&body, &self.rules) && !self.is_made_up(&key.id) {
                    surplus.push((key, believable_time(&entry)));
                } else {
                    never_listed.push(entry.kind.unwrap_or_default());
                }
            }
        }
        for (event, created) in surplus {
            self.run.add_surplus(event, created);
        }
        self.run.report.not_listed.extend(never_listed);
        self.run.report.dated_earlier.extend(dated_earlier);
        Ok(match next {
            Some(from) => Step::Surplus { from },
            None => self.first_money_step(),
        })
    }

    /// In live books a forger could pick such an id, so there it excuses nothing.
    fn is_made_up(&self, event: &EventId) -> bool {
        is_triggered(event) && self.rules.livemode.or(self.account.is_live()) == Some(false)
    }

    fn is_in_period(&self, entry: &IndexEntry) -> bool {
        let created = believable_time(entry);
        self.run.report.since < created && created <= self.run.report.until
    }

    fn arrived_in_period_but_is_dated_earlier(&self, entry: &IndexEntry) -> bool {
        let since = self.run.report.since;
        believable_time(entry) <= since && since < entry.received
    }

    /// Returns some of the receipts in these states that arrived at `from` or later, and the time
    /// at which the next page begins.
    async fn page_of_receipts(
        &self,
        states: &[ReceiptState],
        from: Timestamp,
    ) -> Result<(Vec<IndexEntry>, Option<Timestamp>)> {
        let list = |&state| List::Settled(state, self.endpoint.name.clone());
        let lists: Vec<_> = states.iter().map(list).collect();
        let arrivals = from..=self.engine.now();
        let mut entries = self.engine.table.list(&lists, arrivals, Order::OldestFirst);

        let mut page = Vec::<IndexEntry>::new();
        while let Some(entry) = entries.try_next().await? {
            // A page never ends within one instant, since the next begins at an instant.
            let is_later = page
                .last()
                .is_some_and(|last| last.position < entry.position);
            if page.len() >= RECEIPTS_PER_STEP && is_later {
                return Ok((page, Some(entry.position)));
            }
            page.push(entry);
        }
        Ok((page, None))
    }
}

/// A forger picks the time of creation, so one in the future gives way to the arrival.
fn believable_time(entry: &IndexEntry) -> Timestamp {
    let latest = entry.received + CLOCK_SKEW;
    let believable = entry.created.filter(|&created| created < latest);
    believable.unwrap_or(entry.received)
}
