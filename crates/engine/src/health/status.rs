//! What waits, what has failed, and what to do about it.

use std::collections::BTreeSet;
use std::fmt::Display;

use futures::{StreamExt, TryStreamExt};
use hookbook_books::{EndpointName, FormatName, Policy, Rules, utc_day};
use hookbook_config::Endpoint;
use hookbook_store::{ALL_TIME, Control, IndexEntry, Job, List, Order, ReceiptState};
use jiff::Timestamp;
use serde::Serialize;

use super::{is_silent, plans, upgrade};
use crate::reconcile::Reconciliation;
use crate::{Engine, Result, endpoints, events};

/// Counting stops here.
const MAX_COUNTED: usize = 10_000;
/// This is the backlog alarm's threshold too.
const OVERDUE_SECONDS: i64 = 600;
/// A quick look reads this many records, which takes a few seconds.
const MAX_RECORDS_READ: usize = 5000;
const MAX_NAMED: usize = 20;
const REBUILD: &str = "hookbook rebuild --apply";

/// The state of a whole deployment.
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
pub enum Effort {
    /// It reads no record, and says what that leaves out.
    Least,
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
    /// The command to run next.
    pub fix: String,
}

/// Looks at every endpoint, and at the notices.
pub async fn status(engine: &Engine, effort: Effort) -> Result<Status> {
    let mut survey = Survey {
        engine,
        now: engine.now(),
        control: engine.table.control().await?,
        waiting: events::waiting(engine).await?,
        problems: Vec::new(),
        unchecked: Vec::new(),
    };
    let settings = engine.settings().await?;
    let mut endpoints = Vec::new();
    for (name, rules) in endpoints::select(engine, None).await? {
        let configured = settings.config.endpoints.get(&name);
        let endpoint = survey.endpoint_status(name, &rules, configured).await?;
        survey.check_endpoint(&endpoint, &rules, configured);
        survey.check_dates(&endpoint.name).await?;
        survey
            .check_upgrade(&endpoint.name, &rules, configured)
            .await?;
        endpoints.push(endpoint);
    }

    survey.check_plans(&settings.config.access, effort).await?;

    let ages = survey
        .waiting
        .iter()
        .map(|entry| survey.now.duration_since(entry.received).as_secs());
    let oldest_waiting_seconds = ages.max().unwrap_or(0);
    if oldest_waiting_seconds > OVERDUE_SECONDS {
        let minutes = oldest_waiting_seconds / 60;
        survey.report(
            format!("an event has waited for {minutes} minutes"),
            "hookbook events list --state received",
        );
    }

    let notices_waiting = count(engine, List::NoticesWaiting).await?;
    let notices_failed = count(engine, List::NoticesFailed).await?;
    if notices_failed > 0 {
        survey.report(
            format!("notices have failed: {notices_failed}"),
            "hookbook notices list",
        );
    }

    Ok(Status {
        waiting: survey.waiting.len(),
        oldest_waiting_seconds,
        failed: endpoints.iter().map(|endpoint| endpoint.failed).sum(),
        notices_waiting,
        notices_failed,
        endpoints,
        problems: survey.problems,
        unchecked: survey.unchecked,
    })
}

/// What is read once for all the endpoints, and the problems found so far.
struct Survey<'a> {
    engine: &'a Engine,
    now: Timestamp,
    control: Control,
    waiting: Vec<IndexEntry>,
    problems: Vec<Problem>,
    unchecked: Vec<Problem>,
}

impl Survey<'_> {
    async fn endpoint_status(
        &self,
        name: EndpointName,
        rules: &Rules,
        configured: Option<&Endpoint>,
    ) -> Result<EndpointStatus> {
        let waiting = self
            .waiting
            .iter()
            .filter(|entry| entry.endpoint().as_ref() == Some(&name))
            .count();
        let failed = List::Settled(ReceiptState::Failed, name.clone());
        Ok(EndpointStatus {
            path: configured.map(|endpoint| endpoint.path.clone()),
            format: rules.format.clone(),
            last_delivery: self.control.last_delivery(&name).map(Timestamp::as_second),
            waiting,
            failed: count(self.engine, failed).await?,
            paused: self.control.is_paused(&name, self.now),
            reconciliation: self
                .engine
                .table
                .job(Job::LastReconciliation, &name)
                .await?,
            name,
        })
    }

    /// Reports the problems of an endpoint whose books are kept by `rules`.
    fn check_endpoint(
        &mut self,
        status: &EndpointStatus,
        rules: &Rules,
        configured: Option<&Endpoint>,
    ) {
        let name = &status.name;
        let reconcile = &format!("hookbook reconcile {name}");

        if status.failed > 0 {
            self.report(
                format!("events have failed at {name}: {}", status.failed),
                "hookbook events list --state failed",
            );
        }
        if !status.paused && self.control.is_half_mended(name) {
            self.report(
                format!("a rebuild of {name} did not finish, or is still running"),
                REBUILD,
            );
        }
        if configured.is_some_and(|endpoint| endpoint.rules_after(rules) != *rules) {
            self.report(
                format!("the books of {name} are still kept by its earlier settings"),
                REBUILD,
            );
        }
        if configured.is_some_and(|endpoint| is_silent(endpoint, &self.control, self.now)) {
            self.report(
                format!("{name} has been silent for longer than `expect_every`"),
                reconcile,
            );
        }
        if status
            .reconciliation
            .as_ref()
            .is_some_and(Reconciliation::found_disagreement)
        {
            self.report(
                format!("{name} and its provider disagreed at the last reconciliation"),
                reconcile,
            );
        }
    }

    /// Reports what an earlier release's books have that this one would not give them.
    async fn check_upgrade(
        &mut self,
        name: &EndpointName,
        rules: &Rules,
        configured: Option<&Endpoint>,
    ) -> Result<()> {
        let review = upgrade::review(self.engine, &self.control, name).await?;
        if let Some(effect) = review.rebuild_would {
            let why = "this release reads its events differently";
            let what = format!(
                "a rebuild of {name} is due, since {why}; it would {effect} (`hookbook rebuild` shows each)"
            );
            self.report(what, REBUILD);
        }
        let is_unasked = configured.is_some_and(|endpoint| !endpoint.sets_connected_accounts);
        if review.counts_connected && rules.connected_accounts && is_unasked {
            self.report(
                format!("the books of {name} count the sales of connected accounts as your own"),
                "set `connected_accounts` to true or false, then hookbook rebuild --apply",
            );
        }
        Ok(())
    }

    /// Reports the events whose date has not come yet. Until it does, they outrank every other.
    async fn check_dates(&mut self, name: &EndpointName) -> Result<()> {
        let dated_ahead = [List::DatedAhead(name.clone())];
        let listing = self
            .engine
            .table
            .list(&dated_ahead, ALL_TIME, Order::NewestFirst);
        let mut entries: Vec<_> = listing.take(MAX_COUNTED).try_collect().await?;
        entries.retain(|entry| entry.happened() > self.now);

        if let Some(furthest) = entries.iter().max_by_key(|entry| entry.happened()) {
            let what = format!(
                "events at {name} are dated in the future, and outrank those that follow: {}, such as {} of {}",
                entries.len(),
                furthest.receipt_key()?.id,
                utc_day(furthest.happened()),
            );
            self.report(what, "hookbook events list --dated-ahead");
        }
        Ok(())
    }

    /// Reports the prices and the granted plans that the settings do not know.
    async fn check_plans(&mut self, policy: &Policy, effort: Effort) -> Result<()> {
        if !policy.has_plans() {
            return Ok(());
        }
        let limit = match effort {
            Effort::Least => 0,
            Effort::Quick => MAX_RECORDS_READ,
            Effort::Thorough => usize::MAX,
        };
        let unplanned = plans::find(self.engine, policy, limit).await?;
        if !unplanned.prices.is_empty() {
            self.report(
                format!(
                    "subscriptions have prices that are in no plan: {}",
                    some_of(&unplanned.prices)
                ),
                "add each to a plan's `sold_as`",
            );
        }
        if !unplanned.granted_plans.is_empty() {
            self.report(
                format!(
                    "grants name plans that are not in the settings: {}",
                    some_of(&unplanned.granted_plans)
                ),
                "add each plan, or hookbook revoke",
            );
        }
        if unplanned.is_partial {
            self.unchecked.push(Problem {
                what: format!("only {limit} records were held against the plans"),
                fix: "hookbook status --thorough".into(),
            });
        }
        Ok(())
    }

    fn report(&mut self, what: String, fix: &str) {
        self.problems.push(Problem {
            what,
            fix: fix.into(),
        });
    }
}

/// Lists the first few names, and counts the rest.
fn some_of(names: &BTreeSet<impl Display>) -> String {
    let mut listed: Vec<_> = names
        .iter()
        .take(MAX_NAMED)
        .map(ToString::to_string)
        .collect();
    if names.len() > MAX_NAMED {
        listed.push(format!("and {} more", names.len() - MAX_NAMED));
    }
    listed.join(", ")
}

pub(super) async fn count(engine: &Engine, list: List) -> Result<usize> {
    let listing = engine.table.list(&[list], ALL_TIME, Order::OldestFirst);
    let entries: Vec<_> = listing.take(MAX_COUNTED).try_collect().await?;
    Ok(entries.len())
}
