//! What runs each minute: the sweep, and then the chores.
//!
//! Two runs may overlap, and any run may be cut off.

mod retention;
mod sweep;

use std::time::Duration;

use futures::future::join_all;
use hookbook_config::Endpoint;
use hookbook_store::{Control, PinnedRules};
use tokio::time::Instant;

pub(crate) use sweep::LONGEST_POSTPONEMENT;
pub use sweep::{Scope, sweep};

use crate::reconcile::{Failure, daily};
use crate::{Engine, LogEvent, Result, Settings, accounts, health, log_trouble};

/// Does one minute's work, within `budget`. The sweep comes first and needs no settings, since it
/// keeps the promise that every event is applied.
pub async fn tick(engine: &Engine, budget: Duration) -> Result<()> {
    let deadline = Instant::now() + budget;
    sweep(engine, Scope::Overdue).await?;
    chores(engine, deadline).await
}

/// Watches for silence, removes old bodies, and reconciles once a day. Whatever has not finished by
/// the deadline goes on in the next run.
pub async fn chores(engine: &Engine, deadline: Instant) -> Result<()> {
    let settings = engine.settings().await?;
    let control = engine.table.control().await?;
    watch(engine, &settings, &control).await?;
    beat(engine).await?;

    let mut work = Vec::new();
    for endpoint in settings.config.endpoints.values() {
        // An endpoint without pinned rules has had no receipt yet.
        if let Some(pinned) = control.pinned.get(&endpoint.name) {
            work.push(endpoint_chores(engine, &settings, endpoint, pinned));
        }
    }
    let _cut_off = tokio::time::timeout_at(deadline, join_all(work)).await;
    Ok(())
}

/// Notes that the scheduler runs.
pub async fn beat(engine: &Engine) -> Result<()> {
    Ok(engine.table.note_heartbeat(engine.now()).await?)
}

/// Logs what the alarms go by: silence, refusals, destinations that stall and reconciliations that
/// are stuck.
async fn watch(engine: &Engine, settings: &Settings, control: &Control) -> Result<()> {
    let vitals = engine.table.vitals().await?;
    let mut silent_endpoints = Vec::new();
    let mut refusing_endpoints = Vec::new();
    let mut unfinished_reconciliations = Vec::new();
    for (name, endpoint) in &settings.config.endpoints {
        if health::is_silent(endpoint, control, engine.now()) {
            silent_endpoints.push(name.clone());
        }
        if let Some(refusals) = vitals.refusals.get(name)
            && health::refusing_since(engine, control, name, refusals)
                .await?
                .is_some()
        {
            refusing_endpoints.push(name.clone());
        }
        let can_reconcile = accounts::account(settings, name, &endpoint.rules).is_ok();
        if can_reconcile && daily::is_stuck(engine, name).await? {
            unfinished_reconciliations.push(name.clone());
        }
    }
    engine.log(LogEvent::Watch {
        silent_endpoints,
        refusing_endpoints,
        stalled_destinations: health::stalled_destinations(engine, &vitals).await?,
        unfinished_reconciliations,
    });
    Ok(())
}

/// Expires an endpoint's bodies, and reconciles it if that is due. Trouble is only logged, so that
/// one endpoint's does not stop another's chores.
async fn endpoint_chores(
    engine: &Engine,
    settings: &Settings,
    endpoint: &Endpoint,
    pinned: &PinnedRules,
) {
    let name = &endpoint.name;
    let expiring = async {
        if let Err(error) = retention::expire_bodies(engine, endpoint, &pinned.rules).await {
            log_trouble("expiring bodies", format!("{name}: {error}"));
        }
    };
    let reconciling = async {
        let can_reconcile = accounts::account(settings, name, &pinned.rules).is_ok();
        if can_reconcile
            && let Err(error) = daily::reconcile_if_due(engine, name, pinned.since).await
        {
            log_trouble("reconciling", format!("{name}: {error}"));
            Failure::note(engine, name, &error).await;
        }
    };
    futures::join!(expiring, reconciling);
}
