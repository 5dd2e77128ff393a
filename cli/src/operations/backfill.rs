//! Loads what existed before Hookbook, from the provider's API. Each object becomes a receipt that is stamped just
//! before it was asked for, so it never outranks a newer event.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result};
use futures::{StreamExt, TryStreamExt, stream};
use hookbook_books::ObjectKind;
use hookbook_functions::Context;
use hookbook_functions::api::Subscription;
use hookbook_functions::pipeline::Bookkeeper;
use hookbook_providers::{Collection, Cursor, Page, ProviderError};
use hookbook_store::{Job, Origin, ReceiptState, StoredRecord};
use indicatif::ProgressBar;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

const AT_ONCE: usize = 8;

/// Stored after each page.
#[derive(Default, Serialize, Deserialize)]
struct Bookmark {
    finished: Vec<ObjectKind>,
    after: Option<Cursor>,
    loaded: BTreeMap<String, u64>,
    failed: u64,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Backfilled {
    pub resumed: bool,
    /// By kind of object.
    pub loaded: BTreeMap<String, u64>,
    pub failed: u64,
    /// Entitled subscriptions that the app cannot look up by its own user id.
    pub without_reference: Vec<Unreferenced>,
}

#[derive(Serialize)]
pub struct Unreferenced {
    pub subscription: String,
    pub customer: Option<String>,
}

pub async fn backfill(
    context: &Context,
    endpoint: &hookbook_books::EndpointName,
    progress: &ProgressBar,
) -> Result<Backfilled> {
    let (table, keeper) = (&context.table, &Bookkeeper::open(context).await?);
    keeper.settings.config.endpoint(endpoint)?;
    let rules = keeper
        .rules(endpoint)
        .await?
        .context("the endpoint has no rules")?;
    let provider = keeper.provider_to_list(endpoint, &rules).await?;
    let stored: Option<Bookmark> = table.job(Job::Backfill, endpoint).await?;
    let (resumed, mut place) = (stored.is_some(), stored.unwrap_or_default());

    for step in provider.api().backfill_plan(&rules) {
        let kind = step.kind;
        progress.set_message(format!("loading each {kind}"));
        while !place.finished.contains(&kind) {
            let page = match provider
                .list(
                    Collection::Objects(kind),
                    Timestamp::UNIX_EPOCH,
                    place.after.as_ref(),
                )
                .await
            {
                // Older API versions have none, and only links depend on them.
                Err(ProviderError::Refused(_)) if step.is_optional => Page {
                    items: Vec::new(),
                    next: None,
                },
                page => {
                    page.context("the backfill has stopped; run it again to go on from here")?
                }
            };
            let takes: Vec<_> = page
                .items
                .iter()
                .map(|object| keeper.take_object(endpoint, Origin::Backfilled, kind, object))
                .collect();
            let receipts: Vec<_> = stream::iter(takes)
                .buffer_unordered(AT_ONCE)
                .inspect(|_| progress.inc(1))
                .try_collect()
                .await?;
            place.failed += receipts
                .iter()
                .flatten()
                .filter(|receipt| receipt.state == ReceiptState::Failed)
                .count() as u64;
            *place.loaded.entry(kind.to_string()).or_default() += receipts.len() as u64;
            place.finished.extend(page.next.is_none().then_some(kind));
            place.after = page.next;
            table.save_job(Job::Backfill, endpoint, &place).await?;
        }
    }

    progress.set_message("looking for subscriptions without a reference");
    let lacking = |stored: StoredRecord| async move {
        let view = Subscription::of(&stored)
            .filter(|subscription| subscription.endpoint == *endpoint)
            .map(|subscription| subscription.view);
        Ok(view
            .filter(|view| view.entitled && view.reference.is_none())
            .map(|view| Unreferenced {
                subscription: view.id,
                customer: view.customer,
            }))
    };
    let mut without_reference: Vec<_> = table
        .scan_records()
        .try_filter_map(lacking)
        .try_collect()
        .await?;
    without_reference.sort_by(|a, b| a.subscription.cmp(&b.subscription));
    table.end_job(Job::Backfill, endpoint).await?;
    Ok(Backfilled {
        resumed,
        loaded: place.loaded,
        failed: place.failed,
        without_reference,
    })
}
