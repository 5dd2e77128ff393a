//! Runs each minute: sweeps what is overdue, watches for silence, reconciles daily and expires bodies.
//! Two runs may overlap, and any run may be cut off.

use std::time::Duration;

use futures::future::{join_all, try_join_all};
use futures::{StreamExt, TryStreamExt};
use hookbook_config::Endpoint;
use hookbook_store::{Control, IndexEntry, Job, List, Order, ReceiptKey, StoreError};
use jiff::{SignedDuration, Timestamp};

use crate::pipeline::{Bookkeeper, ReconcileError, Reconciler, Reconciliation, Run, expire_bodies};
use crate::{Context, LogEvent};

pub const FOLDERS: &[&str] = &["config", "provider"];

/// For each of the two lists in one run.
const SWEEP_CAP: usize = 5000;
const CLAIMS_AT_ONCE: usize = 50;
const LONGEST_POSTPONEMENT: SignedDuration = SignedDuration::from_mins(15);

const DAY: SignedDuration = SignedDuration::from_hours(24);
/// Events can become listable late, so each daily period reaches back into the last.
const OVERLAP: SignedDuration = SignedDuration::from_hours(1);
const UNFINISHED_AFTER: SignedDuration = SignedDuration::from_hours(3);

/// The sweep comes first and needs no settings: it is what keeps the promise that every event is applied.
pub async fn tick(context: &Context, budget: Duration) -> Result<(), lambda_runtime::Error> {
    let deadline = tokio::time::Instant::now() + budget;
    sweep(context, context.now(), context.now()).await?;
    chores(context, deadline).await
}

/// Nudges the receipts and the notices that are due by these times.
pub async fn sweep(
    context: &Context,
    receipts_due: Timestamp,
    notices_due: Timestamp,
) -> Result<(), StoreError> {
    let (table, now) = (&context.table, context.now());
    let first = |list, until| {
        table
            .list(&[list], Timestamp::UNIX_EPOCH..=until, Order::OldestFirst)
            .take(SWEEP_CAP)
            .try_collect::<Vec<_>>()
    };
    let (control, receipts, notices) = futures::try_join!(
        table.control(),
        first(List::Waiting, Timestamp::MAX),
        first(List::NoticesWaiting, notices_due)
    )?;

    let is_paused = |listed: &IndexEntry| {
        ReceiptKey::try_from(&listed.key).is_ok_and(|key| control.is_paused(&key.endpoint, now))
    };
    let overdue: Vec<_> = receipts
        .iter()
        .filter(|listed| listed.position <= receipts_due && !is_paused(listed))
        .collect();
    let rescued = claim_all(context, &overdue).await?;
    claim_all(context, &Vec::from_iter(&notices)).await?;

    let oldest = receipts
        .iter()
        .map(|listed| listed.received)
        .min()
        .unwrap_or(now);
    context.log(LogEvent::Sweep {
        rescued,
        oldest_waiting_seconds: now.duration_since(oldest).as_secs().max(0),
    });
    Ok(())
}

async fn claim_all(context: &Context, overdue: &[&IndexEntry]) -> Result<i64, StoreError> {
    let mut claimed = 0;
    for some in overdue.chunks(CLAIMS_AT_ONCE) {
        claimed += try_join_all(some.iter().map(|listed| claim(context, listed)))
            .await?
            .into_iter()
            .map(i64::from)
            .sum::<i64>();
    }
    Ok(claimed)
}

/// The due time moves on first, and further the longer the item has waited, so that an outage breeds no storm.
async fn claim(context: &Context, listed: &IndexEntry) -> Result<bool, StoreError> {
    let now = context.now();
    let wait = (now.duration_since(listed.received) / 4)
        .clamp(hookbook_store::QUEUE_GRACE, LONGEST_POSTPONEMENT);
    let claimed = context.table.postpone(listed, now + wait).await?;
    if claimed {
        context
            .enqueue(&listed.key, Duration::ZERO, Duration::from_secs(1))
            .await;
    }
    Ok(claimed)
}

/// Whatever has not finished by the deadline goes on in the next run.
pub async fn chores(
    context: &Context,
    deadline: tokio::time::Instant,
) -> Result<(), lambda_runtime::Error> {
    let (keeper, control, now) = (
        Bookkeeper::open(context).await?,
        context.table.control().await?,
        context.now(),
    );
    let endpoints = &keeper.settings.config.endpoints;

    let (mut silent_endpoints, mut unfinished_reconciliations) = (Vec::new(), Vec::new());
    for (name, endpoint) in endpoints {
        silent_endpoints.extend(is_silent(endpoint, &control, now).then(|| name.clone()));
        let run = context.table.job::<Run>(Job::Reconcile, name).await?;
        let can_run = keeper.provider(name, &endpoint.rules).is_ok();
        unfinished_reconciliations.extend(
            run.filter(|run| can_run && run.report.started + UNFINISHED_AFTER < now)
                .map(|_| name.clone()),
        );
    }
    context.log(LogEvent::Watch {
        silent_endpoints,
        unfinished_reconciliations,
    });

    let work = join_all(
        endpoints
            .values()
            .map(|endpoint| endpoint_chores(&keeper, endpoint, &control)),
    );
    let _cut_off = tokio::time::timeout_at(deadline, work).await;
    Ok(())
}

/// An endpoint that expects deliveries and has never had one is silent too.
pub fn is_silent(endpoint: &Endpoint, control: &Control, now: Timestamp) -> bool {
    let last = control.last_delivery(&endpoint.name);
    // Deliveries are noted once a minute.
    endpoint.expect_every.is_some_and(|every| {
        last.is_none_or(|last| now.duration_since(last) - SignedDuration::from_mins(1) > every)
    })
}

async fn endpoint_chores(keeper: &Bookkeeper<'_>, endpoint: &Endpoint, control: &Control) {
    let context = keeper.context;
    let Some(pinned) = control.pinned.get(&endpoint.name) else {
        return;
    };
    let expiring = async {
        let Some(retain) = endpoint.retain_bodies else {
            return;
        };
        if let Err(error) = expire_bodies(
            &context.table,
            &endpoint.name,
            &pinned.rules,
            context.now() - retain,
        )
        .await
        {
            context.log(LogEvent::trouble(
                "expiring bodies",
                format!("{}: {error}", endpoint.name),
            ));
        }
    };
    let reconciling = async {
        if keeper.provider(&endpoint.name, &pinned.rules).is_ok()
            && let Err(error) = reconcile_daily(keeper, endpoint, pinned.since).await
        {
            context.log(LogEvent::trouble(
                "reconciling",
                format!("{}: {error}", endpoint.name),
            ));
        }
    };
    futures::join!(expiring, reconciling);
}

/// Events from before the endpoint's `first` receipt are the backfill's business, and not missing.
async fn reconcile_daily(
    keeper: &Bookkeeper<'_>,
    endpoint: &Endpoint,
    first: Timestamp,
) -> Result<(), ReconcileError> {
    let (table, now) = (&keeper.context.table, keeper.context.now());
    // A run that has been stuck for a day starts over, before the provider forgets what it has yet to list.
    let run = match table.job::<Run>(Job::Reconcile, &endpoint.name).await? {
        Some(run) if now < run.report.started + DAY => run,
        _ => {
            let last = table
                .job::<Reconciliation>(Job::LastReconciliation, &endpoint.name)
                .await?;
            let covered = last.map_or(first, |last| last.covered_until);
            if now < covered + DAY {
                return Ok(());
            }
            let run = Run::new(
                &endpoint.name,
                first.max(covered - OVERLAP),
                now - Run::IN_FLIGHT,
                now,
            );
            // Stored at once, so that a run which cannot even begin is reported as unfinished.
            table.save_job(Job::Reconcile, &endpoint.name, &run).await?;
            run
        }
    };
    let mut reconciler = Reconciler::new(keeper, endpoint, run, false).await?;
    while reconciler.step().await? {
        reconciler.checkpoint().await?;
    }
    reconciler.finish().await?;
    Ok(table.end_job(Job::Reconcile, &endpoint.name).await?)
}
