//! Shows the events behind a subscription, and why each won or lost.

use futures::{StreamExt, TryStreamExt, stream};
use hookbook_books::{Record, Rules, Verdict};
use hookbook_store::{IndexEntry, Receipt, ReceiptState, Table};
use jiff::Timestamp;
use serde::Serialize;

use crate::query::{EventSummary, Subscription};
use crate::read::reading_of;
use crate::{Engine, READS_AT_ONCE, ReadError, Result, endpoints};

/// A subscription with its events.
#[derive(Serialize)]
pub struct Explanation {
    /// The subscription as it is now.
    pub subscription: Subscription,
    /// The newest events and the deciding one, in order of creation.
    pub events: Vec<Explained>,
    /// How many older events are left out.
    pub omitted: usize,
}

/// One event, and how it fared against the others.
#[derive(Serialize)]
pub struct Explained {
    /// The event's receipt.
    #[serde(flatten)]
    pub event: EventSummary,
    /// Its place in the order of arrival, from 1.
    pub arrival: usize,
    /// Whether it decides the subscription's state, and why.
    #[serde(flatten)]
    pub verdict: Verdict,
}

/// Judges the newest `limit` events about a subscription, and the one that decides it, however old.
pub async fn explain(
    engine: &Engine,
    subscription: Subscription,
    limit: usize,
) -> Result<Explanation> {
    let table = &engine.table;
    let endpoint = &subscription.endpoint;
    let id = &subscription.view.id;
    let key = subscription.key();
    let rules = endpoints::rules_by_name(engine, endpoint).await?;
    let record = table.record(&key).await?.record;

    let mut timeline = table.timeline(endpoint, id).await?;
    let mut arrivals: Vec<_> = timeline.iter().map(|entry| entry.received).collect();
    arrivals.sort_unstable();
    let newest = timeline.split_off(timeline.len().saturating_sub(limit));
    let may_decide = |entry: &IndexEntry| {
        let key = entry.receipt_key();
        key.is_ok_and(|key| record.may_be_decided_by(&key.id, entry.happened()))
    };
    let (deciding, omitted): (Vec<_>, Vec<_>) = timeline.into_iter().partition(may_decide);

    let judge = Judge {
        table,
        rules,
        record,
        arrivals,
    };
    let judging =
        stream::iter(deciding.into_iter().chain(newest)).map(|entry| judge.explain(entry));
    let events: Vec<_> = judging.buffered(READS_AT_ONCE).try_collect().await?;
    Ok(Explanation {
        subscription,
        events: events.into_iter().flatten().collect(),
        omitted: omitted.len(),
    })
}

/// What each event of one subscription is held against.
struct Judge<'a> {
    table: &'a Table,
    rules: Rules,
    record: Record,
    /// When each of its events arrived, in order.
    arrivals: Vec<Timestamp>,
}

impl Judge<'_> {
    async fn explain(&self, entry: IndexEntry) -> Result<Option<Explained>> {
        let Some(receipt) = self.table.receipt(&entry.receipt_key()?).await? else {
            return Ok(None);
        };
        let arrived_before = self.arrivals.partition_point(|&at| at < entry.received);
        Ok(Some(Explained {
            event: EventSummary::from(&receipt),
            arrival: arrived_before + 1,
            verdict: self.verdict_on(&receipt).await?,
        }))
    }

    async fn verdict_on(&self, receipt: &Receipt) -> Result<Verdict> {
        let facts = match receipt.state {
            ReceiptState::Void | ReceiptState::Failed => Vec::new(),
            ReceiptState::Received | ReceiptState::Processed => {
                match reading_of(self.table, receipt, &self.rules).await {
                    Err(ReadError::Damaged(why)) => return Ok(Verdict::no_claim(why)),
                    reading => reading?.facts(&self.rules),
                }
            }
        };
        let fact = facts.iter().find(|fact| fact.key() == *self.record.key());
        if let Some(verdict) = fact.and_then(|fact| self.record.verdict_on(fact)) {
            return Ok(verdict);
        }
        // If nothing is wrong with the event, then the rules have left it out.
        let why = receipt
            .reason
            .as_deref()
            .unwrap_or("of the other mode, or of a connected account");
        Ok(Verdict::no_claim(why.into()))
    }
}
