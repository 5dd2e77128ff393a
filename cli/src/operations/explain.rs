//! The events behind a subscription, and why each won or lost.

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use hookbook_books::{ObjectKey, RecordKind, Verdict};
use hookbook_functions::Context;
use hookbook_functions::api::{EventSummary, Subscription};
use hookbook_functions::pipeline::reading_of;
use hookbook_store::{IndexEntry, ReceiptKey, ReceiptState, RecordKey};
use serde::Serialize;

use super::events::READS_AT_ONCE;

#[derive(Serialize)]
pub(crate) struct Explanation {
    pub(crate) subscription: Subscription,
    /// In order of creation.
    pub(crate) events: Vec<Explained>,
    /// How many older events are left out.
    pub(crate) omitted: usize,
}

#[derive(Serialize)]
pub(crate) struct Explained {
    #[serde(flatten)]
    pub(crate) event: EventSummary,
    /// Its place in the order of arrival, from 1.
    pub(crate) arrival: usize,
    #[serde(flatten)]
    pub(crate) verdict: Verdict,
}

pub(crate) async fn explain(
    context: &Context,
    subscription: Subscription,
    limit: usize,
) -> Result<Explanation> {
    let (table, endpoint) = (&context.table, &subscription.endpoint);
    let key = &ObjectKey::new(RecordKind::Subscription, &subscription.view.id);
    let rules = &super::endpoints(context, Some(endpoint)).await?[endpoint];
    let whole = &table
        .record(&RecordKey::new(endpoint, key.clone()))
        .await?
        .record;

    let mut timeline = table.timeline(endpoint, &key.id).await?;
    let mut arrivals: Vec<_> = timeline.iter().map(|listed| listed.received).collect();
    arrivals.sort_unstable();
    let (arrivals, omitted) = (&arrivals, timeline.len().saturating_sub(limit));

    let judge = |listed: IndexEntry| async move {
        let Some(receipt) = table.receipt(&ReceiptKey::try_from(&listed.key)?).await? else {
            return Ok(None);
        };
        let facts = if matches!(receipt.state, ReceiptState::Void | ReceiptState::Failed) {
            Vec::new()
        } else {
            reading_of(table, &receipt, rules).await?.facts(rules)
        };
        let verdict = match facts
            .iter()
            .find(|fact| fact.key() == *key)
            .and_then(|fact| whole.verdict_on(fact))
        {
            Some(verdict) => verdict,
            None => Verdict {
                says: None,
                won: false,
                why: receipt
                    .reason
                    .clone()
                    .unwrap_or_else(|| "of the other mode".into()),
            },
        };
        let arrival = 1 + arrivals.partition_point(|&at| at < listed.received);
        anyhow::Ok(Some(Explained {
            event: (&receipt).into(),
            arrival,
            verdict,
        }))
    };
    let events: Vec<_> = stream::iter(timeline.split_off(omitted))
        .map(judge)
        .buffered(READS_AT_ONCE)
        .try_collect()
        .await?;
    Ok(Explanation {
        events: events.into_iter().flatten().collect(),
        omitted,
        subscription,
    })
}
