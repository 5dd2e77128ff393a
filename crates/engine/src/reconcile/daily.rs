//! The scheduler's reconciliation. It is stored after each step, since any minute's run may be cut
//! off.

use hookbook_books::EndpointName;
use hookbook_store::Job;
use jiff::{SignedDuration, Timestamp};

use super::{Mode, Reconciler, Reconciliation, Run};
use crate::{Engine, Result};

const DAY: SignedDuration = SignedDuration::from_hours(24);
/// Events can become listable late, so each period reaches back into the one before.
const OVERLAP: SignedDuration = SignedDuration::from_hours(1);
/// Events newer than this may still be on their way.
const IN_FLIGHT: SignedDuration = SignedDuration::from_mins(15);
const STUCK_AFTER: SignedDuration = SignedDuration::from_hours(3);

/// Tells whether a run began hours ago and has not ended.
pub(crate) async fn is_stuck(engine: &Engine, endpoint: &EndpointName) -> Result<bool> {
    let run: Option<Run> = engine.table.job(Job::Reconcile, endpoint).await?;
    Ok(run.is_some_and(|run| run.report.started + STUCK_AFTER < engine.now()))
}

/// Returns when a run should long have followed one that covered the time up to this.
#[cfg(feature = "sqlite")]
pub(crate) fn overdue_from(covered_until: Timestamp) -> Timestamp {
    covered_until + DAY + STUCK_AFTER
}

/// Goes on with the run that is under way, or begins one if a day is not covered. Events from
/// before the endpoint's first receipt are the backfill's business, and are not missing.
pub(crate) async fn reconcile_if_due(
    engine: &Engine,
    endpoint: &EndpointName,
    first_receipt: Timestamp,
) -> Result<()> {
    let Some(run) = due_run(engine, endpoint, first_receipt).await? else {
        return Ok(());
    };
    let mut reconciler = Reconciler::new(engine, run, Mode::Record).await?;
    loop {
        reconciler.step().await?;
        if reconciler.run.is_done() {
            break;
        }
        reconciler.checkpoint().await?;
    }
    reconciler.finish().await?;
    Ok(engine.table.end_job(Job::Reconcile, endpoint).await?)
}

async fn due_run(
    engine: &Engine,
    endpoint: &EndpointName,
    first_receipt: Timestamp,
) -> Result<Option<Run>> {
    let table = &engine.table;
    let now = engine.now();
    // A run that has been stuck for a day starts over, before the provider forgets what is left.
    let stored: Option<Run> = table.job(Job::Reconcile, endpoint).await?;
    if let Some(run) = stored
        && now < run.report.started + DAY
    {
        return Ok(Some(run));
    }

    let last: Option<Reconciliation> = table.job(Job::LastReconciliation, endpoint).await?;
    let covered_until = last.map_or(first_receipt, |last| last.covered_until);
    if now < covered_until + DAY {
        return Ok(None);
    }
    let since = first_receipt.max(covered_until - OVERLAP);
    let run = Run::new(endpoint, since, now - IN_FLIGHT, now);
    // It is stored at once, so that a run which cannot even begin is reported as stuck.
    table.save_job(Job::Reconcile, endpoint, &run).await?;
    Ok(Some(run))
}
