//! Lists receipts, and moves them between states.

use std::time::Duration;

use anyhow::{Result, ensure};
use futures::future::ready;
use futures::{StreamExt, TryStreamExt, stream};
use hookbook_functions::Context;
use hookbook_functions::api::EventSummary;
use hookbook_store::{ALL_TIME, IndexEntry, List, Order, Receipt, ReceiptKey, ReceiptState};
use indicatif::ProgressBar;
use jiff::{SignedDuration, Timestamp};

use super::rebuild::{self, Differences, Mode};

pub(crate) const SETTLED: [ReceiptState; 3] = [
    ReceiptState::Processed,
    ReceiptState::Failed,
    ReceiptState::Void,
];
/// That list is in order of due time, so to show it by arrival it is read whole, up to this many.
const MAX_WAITING: usize = 10_000;
pub(crate) const READS_AT_ONCE: usize = 16;

#[derive(Default)]
pub(crate) struct Filter {
    pub(crate) state: Option<ReceiptState>,
    pub(crate) endpoint: Option<String>,
    pub(crate) kind: Option<String>,
    /// Both bounds are on the time of arrival, and inclusive.
    pub(crate) since: Option<Timestamp>,
    pub(crate) until: Option<Timestamp>,
}

/// Newest first.
pub(crate) struct Page {
    pub(crate) events: Vec<EventSummary>,
    /// The `until` of the next page.
    pub(crate) next: Option<Timestamp>,
}

pub(crate) async fn list(context: &Context, filter: &Filter, limit: usize) -> Result<Page> {
    let table = &context.table;
    let endpoints = super::endpoints(context, filter.endpoint.as_ref()).await?;
    let arrivals =
        filter.since.unwrap_or(Timestamp::UNIX_EPOCH)..=filter.until.unwrap_or(Timestamp::MAX);
    let wants_state = |state: &ReceiptState| filter.state.is_none_or(|wanted| wanted == *state);
    let wants_kind = |listed: &IndexEntry| filter.kind.is_none() || listed.kind == filter.kind;

    let mut found = if wants_state(&ReceiptState::Received) {
        waiting(context).await?
    } else {
        Vec::new()
    };
    let is_ours = |listed: &IndexEntry| {
        ReceiptKey::try_from(&listed.key).is_ok_and(|key| endpoints.contains_key(&key.endpoint))
    };
    found.retain(|listed| {
        wants_kind(listed) && is_ours(listed) && arrivals.contains(&listed.received)
    });

    let lists = |name: &String| {
        SETTLED
            .into_iter()
            .filter(wants_state)
            .map(|state| List::Settled(state, name.clone()))
            .collect::<Vec<_>>()
    };
    let lists: Vec<_> = endpoints.keys().flat_map(lists).collect();
    let mut settled = table
        .list(&lists, arrivals, Order::NewestFirst)
        .try_filter(|listed| ready(wants_kind(listed)));
    // One more than a page, and never part of a batch that arrived at one instant.
    let (mut taken, mut last) = (0, None);
    while let Some(listed) = settled.try_next().await? {
        let is_enough = taken >= limit && last != Some(listed.received);
        (taken, last) = (taken + 1, Some(listed.received));
        found.push(listed);
        if is_enough {
            break;
        }
    }

    found.sort_by(|a, b| {
        b.received
            .cmp(&a.received)
            .then_with(|| a.key.to_string().cmp(&b.key.to_string()))
    });
    found.dedup_by(|a, b| a.key == b.key);
    let oldest_shown = found
        .get(limit.saturating_sub(1))
        .map(|listed| listed.received)
        .filter(|_| found.len() > limit);
    found.retain(|listed| Some(listed.received) >= oldest_shown);
    let reads = stream::iter(found).map(|listed| async move {
        table
            .receipt_summary(&ReceiptKey::try_from(&listed.key)?)
            .await
    });
    let receipts: Vec<_> = reads.buffered(READS_AT_ONCE).try_collect().await?;
    Ok(Page {
        events: receipts
            .iter()
            .flatten()
            .filter(|receipt| wants_state(&receipt.state))
            .map(Into::into)
            .collect(),
        next: oldest_shown.map(|oldest| oldest - SignedDuration::from_micros(1)),
    })
}

pub(crate) async fn waiting(context: &Context) -> Result<Vec<IndexEntry>> {
    Ok(context
        .table
        .list(&[List::Waiting], ALL_TIME, Order::OldestFirst)
        .take(MAX_WAITING)
        .try_collect()
        .await?)
}

/// A processed receipt with a reason still lacks a fetch.
pub(crate) fn can_retry(receipt: &Receipt) -> bool {
    receipt.state != ReceiptState::Processed || receipt.reason.is_some()
}

/// Makes a receipt wait again, with its attempts restored.
pub async fn requeue(context: &Context, mut receipt: Receipt) -> Result<()> {
    (receipt.state, receipt.attempts, receipt.reason, receipt.due) = (
        ReceiptState::Received,
        0,
        None,
        context.now() + hookbook_store::QUEUE_GRACE,
    );
    ensure!(
        context.table.update_receipt(&mut receipt, &[]).await?,
        "the receipt changed meanwhile; look at it again"
    );
    Ok(())
}

/// Takes an event out of the books. A merge cannot be undone, so the endpoint's books are worked out again without it.
/// If this is cut off, running it again finishes it.
pub async fn void(
    context: &Context,
    key: &ReceiptKey,
    who: &str,
    why: &str,
    drain: Duration,
    progress: &ProgressBar,
) -> Result<Differences> {
    let endpoints = super::endpoints(context, Some(&key.endpoint)).await?;
    let work = async {
        if let Some(mut receipt) = context
            .table
            .receipt(key)
            .await?
            .filter(|receipt| receipt.state != ReceiptState::Void)
        {
            (receipt.state, receipt.reason) = (
                ReceiptState::Void,
                Some(format!("voided by {who} at {:.0}: {why}", context.now())),
            );
            ensure!(
                context.table.update_receipt(&mut receipt, &[]).await?,
                "the receipt changed meanwhile; try again"
            );
        }
        rebuild::under_pause(context, &endpoints, Mode::Mend, progress).await
    };
    super::pause::holding(context, endpoints.keys(), drain, progress, work).await
}
