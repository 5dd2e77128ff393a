//! What waits, what failed, and what to do about it.

use anyhow::Result;
use futures::{StreamExt, TryStreamExt};
use hookbook_books::FormatName;
use hookbook_functions::Context;
use hookbook_functions::pipeline::Reconciliation;
use hookbook_functions::scheduler::is_silent;
use hookbook_store::{ALL_TIME, Job, List, Order, ReceiptKey, ReceiptState};
use jiff::Timestamp;
use serde::Serialize;

/// Counts stop here.
const MAX_COUNTED: usize = 10_000;
/// The backlog alarm's threshold.
const OVERDUE_SECONDS: i64 = 600;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Status {
    pub(crate) waiting: usize,
    pub(crate) oldest_waiting_seconds: i64,
    pub(crate) failed: usize,
    pub(crate) notices_waiting: usize,
    pub(crate) notices_failed: usize,
    pub(crate) endpoints: Vec<EndpointStatus>,
    pub(crate) problems: Vec<Problem>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct EndpointStatus {
    pub(crate) name: String,
    /// Null if it has books but is no longer in the settings.
    pub(crate) path: Option<String>,
    pub(crate) format: FormatName,
    /// Unix seconds, good to the minute.
    pub(crate) last_delivery: Option<i64>,
    pub(crate) waiting: usize,
    pub(crate) failed: usize,
    pub(crate) paused: bool,
    pub(crate) reconciliation: Option<Reconciliation>,
}

#[derive(Serialize)]
pub(crate) struct Problem {
    pub(crate) what: String,
    pub(crate) fix: String,
}

pub(crate) async fn status(context: &Context) -> Result<Status> {
    let (table, now, settings) = (&context.table, context.now(), context.settings().await?);
    let count = async |list| {
        let listed = table
            .list(&[list], ALL_TIME, Order::OldestFirst)
            .take(MAX_COUNTED);
        listed
            .try_collect::<Vec<_>>()
            .await
            .map(|listed| listed.len())
    };
    let (control, waiting) = (
        table.control().await?,
        super::events::waiting(context).await?,
    );
    let mut problems = Vec::new();
    let mut problem_if = |found: bool, what: String, fix: &str| {
        problems.extend(found.then(|| Problem {
            what,
            fix: fix.into(),
        }))
    };

    let mut endpoints = Vec::new();
    for (name, rules) in super::endpoints(context, None).await? {
        let (configured, paused) = (
            settings.config.endpoints.get(&name),
            control.is_paused(&name, now),
        );
        let reconciliation: Option<Reconciliation> =
            table.job(Job::LastReconciliation, &name).await?;
        let failed = count(List::Settled(ReceiptState::Failed, name.clone())).await?;
        problem_if(
            failed > 0,
            format!("events have failed at {name}: {failed}"),
            "hookbook events list --state failed",
        );
        problem_if(
            !paused && control.pauses.contains_key(&name),
            format!("a rebuild of {name} did not finish"),
            "hookbook rebuild --apply",
        );
        let unadopted = configured.is_some_and(|endpoint| endpoint.rules != rules);
        problem_if(
            unadopted,
            format!("the books of {name} are still kept by its earlier settings"),
            "hookbook rebuild --apply",
        );
        let silent = configured.is_some_and(|endpoint| is_silent(endpoint, &control, now));
        problem_if(
            silent,
            format!("{name} has been silent for longer than `expect_every`"),
            &format!("hookbook reconcile {name}"),
        );
        let disagrees = reconciliation
            .as_ref()
            .is_some_and(|last| last.surplus_count + last.drift_count > 0);
        problem_if(
            disagrees,
            format!("{name} and its provider disagreed at the last reconciliation"),
            &format!("hookbook reconcile {name}"),
        );
        endpoints.push(EndpointStatus {
            path: configured.map(|endpoint| endpoint.path.clone()),
            format: rules.format,
            last_delivery: control.last_delivery(&name).map(Timestamp::as_second),
            waiting: waiting
                .iter()
                .filter(|listed| {
                    ReceiptKey::try_from(&listed.key).is_ok_and(|key| key.endpoint == name)
                })
                .count(),
            failed,
            paused,
            reconciliation,
            name,
        });
    }

    let oldest = waiting
        .iter()
        .map(|listed| now.duration_since(listed.received).as_secs())
        .max()
        .unwrap_or(0);
    let (notices_waiting, notices_failed) = (
        count(List::NoticesWaiting).await?,
        count(List::NoticesFailed).await?,
    );
    problem_if(
        oldest > OVERDUE_SECONDS,
        format!("an event has waited for {} minutes", oldest / 60),
        "hookbook events list --state received",
    );
    problem_if(
        notices_failed > 0,
        format!("notices have failed: {notices_failed}"),
        "hookbook notices list",
    );
    let failed = endpoints.iter().map(|endpoint| endpoint.failed).sum();
    Ok(Status {
        waiting: waiting.len(),
        oldest_waiting_seconds: oldest,
        failed,
        notices_waiting,
        notices_failed,
        endpoints,
        problems,
    })
}
