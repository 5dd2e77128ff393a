//! Lists receipts, the latest arrival first.

use std::ops::RangeInclusive;

use futures::future::ready;
use futures::{StreamExt, TryStreamExt, stream};
use hookbook_books::EndpointName;
use hookbook_config::is_of_type;
use hookbook_store::{IndexEntry, List, Order, ReceiptState, StoreError};
use jiff::{SignedDuration, Timestamp};

use crate::endpoints::{self, Endpoints};
use crate::query::EventSummary;
use crate::{Engine, READS_AT_ONCE, Result};

/// Waiting receipts are listed by due time. To show them by arrival they are all read, up to this
/// many or the length of the page.
const MAX_WAITING: usize = 10_000;

/// Says which events are listed. By default, all are.
#[derive(Default, PartialEq)]
pub struct Filter {
    /// The state that they are in.
    pub state: Option<ReceiptState>,
    /// The endpoint that they arrived at.
    pub endpoint: Option<EndpointName>,
    /// Their type, or the start of it followed by `*`.
    pub kind: Option<String>,
    /// The earliest time of arrival.
    pub since: Option<Timestamp>,
    /// The latest time of arrival.
    pub until: Option<Timestamp>,
    /// Whether only the processed ones that are dated well after their arrival are meant.
    pub dated_ahead: bool,
}

impl Filter {
    fn arrivals(&self) -> RangeInclusive<Timestamp> {
        self.since.unwrap_or(Timestamp::UNIX_EPOCH)..=self.until.unwrap_or(Timestamp::MAX)
    }

    fn wants_state(&self, state: ReceiptState) -> bool {
        let can_be_in_state = !self.dated_ahead || state == ReceiptState::Processed;
        can_be_in_state && self.state.is_none_or(|wanted| wanted == state)
    }

    fn list_of(&self, state: ReceiptState, endpoint: &EndpointName) -> List {
        if self.dated_ahead {
            List::DatedAhead(endpoint.clone())
        } else {
            List::Settled(state, endpoint.clone())
        }
    }

    fn wants_waiting(&self, entry: &IndexEntry) -> bool {
        let has_endpoint = self.endpoint.is_none() || self.endpoint == entry.endpoint();
        has_endpoint && self.wants_kind_of(entry) && self.arrivals().contains(&entry.received)
    }

    fn wants_kind_of(&self, entry: &IndexEntry) -> bool {
        let pattern = self.kind.as_ref();
        pattern.is_none_or(|pattern| is_of_type(entry.kind.as_deref(), pattern))
    }
}

/// Part of a list of events.
pub struct Page {
    /// The events, the latest arrival first.
    pub events: Vec<EventSummary>,
    /// The `until` of the next page, if there is one.
    pub next: Option<Timestamp>,
}

/// Returns the latest `limit` events that match. A page can be longer than that, since it never
/// ends within a batch that arrived at one instant.
pub async fn list(engine: &Engine, filter: &Filter, limit: usize) -> Result<Page> {
    let endpoints = endpoints::select(engine, filter.endpoint.as_ref()).await?;
    let mut entries = matching_waiting(engine, filter, limit).await?;
    entries.extend(matching_settled(engine, filter, &endpoints, limit).await?);
    entries.sort_by_cached_key(|entry| (std::cmp::Reverse(entry.received), entry.key.to_string()));
    // A receipt that was settled between the two reads is in both.
    entries.dedup_by(|a, b| a.key == b.key);

    let mut next = None;
    if entries.len() > limit {
        let oldest_shown = entries[limit.saturating_sub(1)].received;
        entries.retain(|entry| entry.received >= oldest_shown);
        next = Some(oldest_shown - SignedDuration::from_micros(1));
    }

    let reads = stream::iter(entries)
        .map(|entry| async move { engine.table.receipt_summary(&entry.receipt_key()?).await });
    let receipts: Vec<_> = reads.buffered(READS_AT_ONCE).try_collect().await?;
    // The index lags, so a receipt may have moved on to another state.
    let current = receipts
        .iter()
        .flatten()
        .filter(|receipt| filter.wants_state(receipt.state));
    Ok(Page {
        events: current.map(EventSummary::from).collect(),
        next,
    })
}

/// Returns the receipts that wait for a worker, the earliest due first.
pub async fn waiting(engine: &Engine) -> Result<Vec<IndexEntry>, StoreError> {
    let entries = engine.table.whole_list(List::Waiting);
    entries.take(MAX_WAITING).try_collect().await
}

async fn matching_waiting(
    engine: &Engine,
    filter: &Filter,
    limit: usize,
) -> Result<Vec<IndexEntry>> {
    if !filter.wants_state(ReceiptState::Received) {
        return Ok(Vec::new());
    }
    let entries = engine
        .table
        .whole_list(List::Waiting)
        .try_filter(|entry| ready(filter.wants_waiting(entry)));
    Ok(entries.take(MAX_WAITING.max(limit)).try_collect().await?)
}

/// Reads a page of settled receipts, and one more to show whether there is a next page.
async fn matching_settled(
    engine: &Engine,
    filter: &Filter,
    endpoints: &Endpoints,
    limit: usize,
) -> Result<Vec<IndexEntry>> {
    let mut lists = Vec::new();
    for state in ReceiptState::SETTLED {
        if filter.wants_state(state) {
            lists.extend(endpoints.keys().map(|name| filter.list_of(state, name)));
        }
    }

    let mut listing = engine
        .table
        .list(&lists, filter.arrivals(), Order::NewestFirst);
    let mut entries: Vec<IndexEntry> = Vec::new();
    while let Some(entry) = listing.try_next().await? {
        if !filter.wants_kind_of(&entry) {
            continue;
        }
        let continues_batch = entries
            .last()
            .is_some_and(|last| last.received == entry.received);
        let is_past_page = entries.len() >= limit && !continues_batch;
        entries.push(entry);
        if is_past_page {
            break;
        }
    }
    Ok(entries)
}
