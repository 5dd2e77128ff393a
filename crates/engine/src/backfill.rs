//! Loads what existed before Hookbook, from the provider's API.
//!
//! Each object becomes a receipt that is stamped just before it was asked for, so it never outranks
//! a newer event.

use std::collections::BTreeMap;

use futures::{StreamExt, TryStreamExt, stream};
use hookbook_books::{CustomerId, EndpointName, ObjectKind, SubscriptionId};
use hookbook_providers::{Account, BackfillStep, Collection, Cursor, Fetched, Page, ProviderError};
use hookbook_store::{Job, Origin, Receipt, ReceiptState};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::apply::Applier;
use crate::{Engine, Error, LeftUndone, Progress, Result, Stage, accounts, endpoints};

const AT_ONCE: usize = 8;

/// What a backfill has done.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Backfilled {
    /// Whether it went on from where an earlier one stopped.
    pub resumed: bool,
    /// How many objects of each kind were loaded.
    pub loaded: BTreeMap<String, usize>,
    /// How many of them could not be applied.
    pub failed: usize,
    /// The entitled subscriptions that the app cannot look up by its own user id.
    pub without_reference: Vec<Unreferenced>,
    /// The kinds of object that the account's API version does not have.
    pub absent: Vec<ObjectKind>,
    /// The kinds of object that the key may not list.
    #[serde(skip_serializing_if = "LeftUndone::is_empty")]
    pub left: LeftUndone,
}

/// A subscription that has no reference.
#[derive(Serialize)]
pub struct Unreferenced {
    /// The subscription's id.
    pub subscription: SubscriptionId,
    /// The customer who could be linked to a user.
    pub customer: Option<CustomerId>,
}

/// How far a backfill has come. It is stored after each page.
#[derive(Default, Serialize, Deserialize)]
struct Bookmark {
    finished: Vec<ObjectKind>,
    /// Where the first kind that is not finished goes on.
    after: Option<Cursor>,
    loaded: BTreeMap<String, usize>,
    failed: usize,
    #[serde(default)]
    absent: Vec<ObjectKind>,
    #[serde(default)]
    left: LeftUndone,
}

/// Loads every object of the endpoint's account, or goes on from where an earlier run stopped.
pub async fn backfill(
    engine: &Engine,
    name: &EndpointName,
    progress: &dyn Progress,
) -> Result<Backfilled> {
    let table = &engine.table;
    let settings = engine.settings().await?;
    let rules = endpoints::rules_of(engine, settings.config.endpoint(name)?).await?;
    let account = accounts::account_for_listing(engine, &settings, name, &rules).await?;
    let loader = Loader {
        engine,
        applier: Applier::for_command(engine).await?,
        endpoint: name,
        account,
        progress,
    };

    let stored: Option<Bookmark> = table.job(Job::Backfill, name).await?;
    let resumed = stored.is_some();
    let mut bookmark = stored.unwrap_or_default();
    for step in loader.account.api().backfill_plan(&rules) {
        progress.begin(Stage::Loading(step.kind));
        while !bookmark.finished.contains(&step.kind) {
            loader.load_page(step, &mut bookmark).await?;
            table.save_job(Job::Backfill, name, &bookmark).await?;
        }
    }

    progress.begin(Stage::FindingUnreferenced);
    let without_reference = find_unreferenced(engine, name).await?;
    table.end_job(Job::Backfill, name).await?;
    Ok(Backfilled {
        resumed,
        loaded: bookmark.loaded,
        failed: bookmark.failed,
        without_reference,
        absent: bookmark.absent,
        left: bookmark.left,
    })
}

struct Loader<'a> {
    engine: &'a Engine,
    applier: Applier<'a>,
    endpoint: &'a EndpointName,
    account: Account,
    progress: &'a dyn Progress,
}

impl Loader<'_> {
    /// Records and applies the page that the bookmark is at, and moves the bookmark on.
    async fn load_page(&self, step: BackfillStep, bookmark: &mut Bookmark) -> Result<()> {
        let kind = step.kind;
        let listing = self.account.list(
            Collection::Objects(kind),
            Timestamp::UNIX_EPOCH,
            bookmark.after.as_ref(),
        );
        let page = match listing.await {
            Ok(page) => page,
            Err(refusal @ ProviderError::Forbidden(_)) => {
                bookmark.left.add(format!(
                    "the key may not list {kind} objects, so allow that and run it again: {refusal}"
                ));
                Page::default()
            }
            Err(ProviderError::Refused(_) | ProviderError::NotFound(_))
                if step.is_optional && bookmark.after.is_none() =>
            {
                bookmark.absent.push(kind);
                Page::default()
            }
            Err(error) => return Err(Error::BackfillStopped(error)),
        };

        let applying: Vec<_> = page
            .items
            .iter()
            .map(|object| self.load_object(kind, object))
            .collect();
        let mut receipts = stream::iter(applying).buffer_unordered(AT_ONCE);
        while let Some(receipt) = receipts.try_next().await? {
            self.progress.advance(1);
            if receipt.is_some_and(|receipt| receipt.state == ReceiptState::Failed) {
                bookmark.failed += 1;
            }
        }

        *bookmark.loaded.entry(kind.to_string()).or_default() += page.items.len();
        if page.next.is_none() {
            bookmark.finished.push(kind);
        }
        bookmark.after = page.next.clone();
        Ok(())
    }

    async fn load_object(&self, kind: ObjectKind, object: &Fetched) -> Result<Option<Receipt>> {
        let now = self.engine.now();
        let mut receipt = Receipt::fetched(self.endpoint, kind, &object.id, object.seen, now);
        receipt.origin = Origin::Backfilled;
        receipt.by_live_key = self.account.is_live();
        Ok(self
            .applier
            .record_and_apply(receipt, object.json.as_bytes())
            .await?)
    }
}

async fn find_unreferenced(engine: &Engine, endpoint: &EndpointName) -> Result<Vec<Unreferenced>> {
    let mut found = Vec::new();
    let mut records = engine.table.scan_records();
    while let Some(stored) = records.try_next().await? {
        if stored.endpoint == *endpoint
            && let Some(subscription) = stored.record.subscription()
            && subscription.entitled
            && subscription.reference.is_none()
        {
            found.push(Unreferenced {
                subscription: subscription.id,
                customer: subscription.customer,
            });
        }
    }
    found.sort_by(|a, b| a.subscription.cmp(&b.subscription));
    Ok(found)
}
