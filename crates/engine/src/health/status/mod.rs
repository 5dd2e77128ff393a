//! What waits, what has failed, and what to do about it. Each file here checks one part of the pipeline.

mod books;
mod destinations;
mod plans;
mod receiver;
mod reconciliation;
mod upgrade;

use futures::{StreamExt, TryStreamExt};
use hookbook_books::{EndpointName, FormatName, Rules};
use hookbook_config::Endpoint;
use hookbook_store::{Control, IndexEntry, Job, List, ReceiptState, RecordKey, Vitals};
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::MAX_COUNTED;
use crate::reconcile::Reconciliation;
use crate::{Engine, FunctionsSecrets, Result, SettingsError, endpoints, events};

/// The scheduler runs each minute.
const MISSED_HEARTBEATS: SignedDuration = SignedDuration::from_mins(3);
const MAX_NAMED: usize = 20;

/// The state of a whole deployment. A count that has stopped at its limit is among `unchecked`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    /// How many events wait for a worker.
    pub waiting: usize,
    /// The age of the oldest of them.
    pub oldest_waiting_seconds: i64,
    /// How many events have failed.
    pub failed: usize,
    /// How many notices the app has yet to take.
    pub notices_waiting: usize,
    /// How many notices have been given up.
    pub notices_failed: usize,
    /// Each endpoint that has settings or books.
    pub endpoints: Vec<EndpointStatus>,
    /// What needs an operator.
    pub problems: Vec<Problem>,
    /// What was looked at only in part.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unchecked: Vec<Problem>,
}

/// How much of the books a status may read.
#[derive(Clone, Copy)]
pub enum Effort<'a> {
    /// It reads no record, and says what that leaves out.
    Least,
    /// It reads only these. The caller knows that no other has a price or a plan which the settings lack.
    Only(&'a [RecordKey]),
    /// It stops at a limit, and says so.
    Quick,
    /// It reads all that it needs.
    Thorough,
}

/// The state of one endpoint.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct EndpointStatus {
    /// The endpoint's name.
    pub name: EndpointName,
    /// Its path, unless it has left the settings.
    pub path: Option<String>,
    /// The format that its books are kept in.
    pub format: FormatName,
    /// When it last took a delivery, in Unix seconds that are good to the minute.
    pub last_delivery: Option<i64>,
    /// How many of its events wait.
    pub waiting: usize,
    /// How many of its events have failed.
    pub failed: usize,
    /// Whether a rebuild is keeping the workers off its books.
    pub paused: bool,
    /// Its last reconciliation.
    pub reconciliation: Option<Reconciliation>,
}

/// Something that needs an operator.
#[derive(Serialize)]
pub struct Problem {
    /// What is wrong.
    pub what: String,
    /// Since when, in Unix seconds. The time at which settings were edited is not known.
    pub since: Option<i64>,
    /// What to do next, in words that may name a command.
    pub fix: String,
}

impl Problem {
    fn new(what: impl Into<String>, since: Option<Timestamp>, fix: impl Into<String>) -> Self {
        Self {
            what: what.into(),
            since: since.map(Timestamp::as_second),
            fix: fix.into(),
        }
    }
}

/// Looks at every endpoint, at the notices and at the scheduler.
pub async fn status(engine: &Engine, effort: Effort<'_>) -> Result<Status> {
    let mut checkup = Checkup::begin(engine).await?;
    let settings = engine.settings().await?;
    checkup.check_settings().await;
    checkup.check_scheduler();

    let mut endpoints = Vec::new();
    for (name, rules) in endpoints::select(engine, None).await? {
        let configured = settings.config.endpoints.get(&name);
        let list = List::Settled(ReceiptState::Failed, name.clone());
        let failed = first_entries(engine, list).await?;
        let endpoint = checkup
            .endpoint_status(name, &rules, configured, &failed)
            .await?;
        if let Some(configured) = configured {
            checkup.check_receiver(configured).await?;
            checkup.check_reconciling(&endpoint, &rules).await?;
        }
        checkup.check_failed_events(&endpoint.name, &failed);
        checkup.check_books(&endpoint, &rules, configured).await?;
        checkup
            .check_upgrade(&endpoint.name, &rules, configured)
            .await?;
        checkup.check_findings(&endpoint.name).await?;
        endpoints.push(endpoint);
    }
    checkup.check_plans(&settings.config.access, effort).await?;
    let oldest_waiting_seconds = checkup.check_workers();
    let notices_waiting = checkup.check_destinations(&settings.config).await?;
    let notices_failed = checkup.check_failed_notices().await?;

    let mut status = Status {
        waiting: checkup.waiting.len(),
        oldest_waiting_seconds,
        failed: endpoints.iter().map(|endpoint| endpoint.failed).sum(),
        notices_waiting,
        notices_failed,
        endpoints,
        problems: checkup.problems,
        unchecked: checkup.unchecked,
    };
    status.name_counts_that_stopped();
    Ok(status)
}

impl Status {
    fn name_counts_that_stopped(&mut self) {
        let most_failed = self.endpoints.iter().map(|endpoint| endpoint.failed).max();
        for (count, what, list) in [
            (
                self.waiting,
                "waiting events",
                "events list --state received",
            ),
            (
                most_failed.unwrap_or(0),
                "failed events",
                "events list --state failed",
            ),
            (self.notices_waiting, "waiting notices", "notices list"),
            (self.notices_failed, "failed notices", "notices list"),
        ] {
            if count >= MAX_COUNTED {
                let what =
                    format!("only the first {MAX_COUNTED} {what} were counted and looked at");
                let fix = format!("hookbook {list} --limit N");
                self.unchecked.push(Problem::new(what, None, fix));
            }
        }
    }
}

/// Writes one of a status's counts, which may have stopped at its limit.
pub fn count_in_words(count: usize) -> String {
    if count >= MAX_COUNTED {
        return format!("{count} or more");
    }
    count.to_string()
}

/// What is read once for all the checks, and what they have found so far.
struct Checkup<'a> {
    engine: &'a Engine,
    now: Timestamp,
    control: Control,
    vitals: Vitals,
    waiting: Vec<IndexEntry>,
    /// This is `None` if they could not be read.
    secrets: Option<FunctionsSecrets>,
    problems: Vec<Problem>,
    unchecked: Vec<Problem>,
}

impl<'a> Checkup<'a> {
    async fn begin(engine: &'a Engine) -> Result<Self> {
        let mut unchecked = Vec::new();
        let secrets = engine.settings_cache.functions_secrets().await;
        if let Err(error) = &secrets {
            let what =
                format!("the secrets could not be read, so an endpoint may have none ({error})");
            let fix = "hookbook status, with the policy in infra/iam/operator.json";
            unchecked.push(Problem::new(what, None, fix));
        }
        let vitals = engine.table.vitals().await?;
        for key in &vitals.damaged {
            let what = format!("the item {key} is damaged, and may have told of a problem");
            unchecked.push(Problem::new(what, None, "delete it from the table"));
        }
        Ok(Self {
            engine,
            now: engine.now(),
            control: engine.table.control().await?,
            vitals,
            waiting: events::waiting(engine).await?,
            secrets: secrets.ok(),
            problems: Vec::new(),
            unchecked,
        })
    }

    async fn endpoint_status(
        &self,
        name: EndpointName,
        rules: &Rules,
        configured: Option<&Endpoint>,
        failed: &[IndexEntry],
    ) -> Result<EndpointStatus> {
        let waiting = self
            .waiting
            .iter()
            .filter(|entry| entry.endpoint().as_ref() == Some(&name))
            .count();
        Ok(EndpointStatus {
            path: configured.map(|endpoint| endpoint.path.clone()),
            format: rules.format.clone(),
            last_delivery: self.control.last_delivery(&name).map(Timestamp::as_second),
            waiting,
            failed: failed.len(),
            paused: self.control.is_paused(&name, self.now),
            reconciliation: self
                .engine
                .table
                .job(Job::LastReconciliation, &name)
                .await?,
            name,
        })
    }

    /// A process that stays up, such as the console, goes on with its last good copy.
    async fn check_settings(&mut self) {
        if let Err(error @ SettingsError::Config(_)) = self.engine.settings_cache.load().await {
            let what = format!("the last good settings are still in force, because of {error}");
            self.report(what, None, "hookbook config check");
        }
    }

    /// A scheduler that has never run is missed from the first event on.
    fn check_scheduler(&mut self) {
        let first_event = self
            .control
            .pinned
            .values()
            .map(|pinned| pinned.since)
            .min();
        let expected_since = self.vitals.heartbeat.or(first_event);
        let fix = "hookbook dev, or for a stack see docs/runbook.md#heartbeat";
        if expected_since.is_some_and(|since| since + MISSED_HEARTBEATS < self.now) {
            let what =
                "the scheduler is not running, so nothing is swept, retried late or reconciled";
            self.report(what, expected_since, fix);
        } else if self.vitals.heartbeat.is_none() {
            let what = "the scheduler has not run yet";
            self.unchecked.push(Problem::new(what, None, fix));
        }
    }

    fn report(
        &mut self,
        what: impl Into<String>,
        since: Option<Timestamp>,
        fix: impl Into<String>,
    ) {
        self.problems.push(Problem::new(what, since, fix));
    }
}

/// Lists the first few names, and counts the rest.
fn some_of(names: impl ExactSizeIterator<Item = impl ToString>) -> String {
    let unnamed = names.len().saturating_sub(MAX_NAMED);
    let mut listed: Vec<_> = names.take(MAX_NAMED).map(|name| name.to_string()).collect();
    if unnamed > 0 {
        listed.push(format!("and {unnamed} more"));
    }
    listed.join(", ")
}

/// Reads a list from its start, as far as anything is counted.
async fn first_entries(engine: &Engine, list: List) -> Result<Vec<IndexEntry>> {
    let listing = engine.table.whole_list(list);
    Ok(listing.take(MAX_COUNTED).try_collect().await?)
}
