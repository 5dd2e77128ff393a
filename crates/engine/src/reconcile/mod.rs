//! Compares an endpoint's receipts and revenue with the provider's own lists, a page at a time.

mod arrivals;
pub(crate) mod daily;
mod drift;
mod failure;
mod findings;
mod missing;
mod past_runs;
mod report;
mod seen;
mod stated;

use std::collections::HashSet;

use hookbook_books::{EndpointName, ObjectId, ObjectKind, Rules};
use hookbook_config::Endpoint;
use hookbook_providers::{Account, Cursor, EventTypes};
use hookbook_store::{Job, ReceiptKey};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

pub(crate) use failure::Failure;
pub(crate) use findings::Findings;
use findings::Subject;
pub use findings::dismiss;
pub use past_runs::{DAYS_KEPT, PastRuns, past_runs};
pub use report::{CountsByType, Drift, Reconciliation, Skipped};
use seen::Seen;

use crate::apply::Applier;
use crate::{Engine, Error, LogEvent, Progress, Result, Stage, accounts, endpoints};

/// A run stays this far from the oldest event that the provider remembers. What the provider
/// forgets while the run lasts would otherwise look like surplus.
const RETENTION_MARGIN: SignedDuration = SignedDuration::from_hours(24);
/// A run that starts within this of the margin reaches back as far as any can.
const FURTHEST_BACK_SLACK: SignedDuration = SignedDuration::from_hours(1);
/// What a run has come across is stored for this long.
const LISTED_IDS_KEPT_FOR: SignedDuration = SignedDuration::from_hours(7 * 24);

/// What is done with the findings.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// Missing events are recorded and applied, and the report is stored.
    Record,
    /// Nothing is stored.
    DryRun,
}

/// A reconciliation in progress. It can be stored between any two steps.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    report: Reconciliation,
    #[serde(rename = "stage")]
    next: Step,
    /// The event types that the endpoint is sent.
    types: EventTypes,
    #[serde(default)]
    findings: Findings,
}

/// One page of work. Surplus is looked for only after the last page of events, so a partial listing
/// never reports any.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Step {
    Types,
    Thin {
        from: Timestamp,
    },
    Events {
        after: Option<Cursor>,
    },
    Surplus {
        from: Timestamp,
    },
    Money {
        kind: ObjectKind,
        after: Option<Cursor>,
    },
    /// The payments that events show, and that the listing of objects has not.
    Announced {
        after: Option<Cursor>,
    },
    Done,
}

impl Run {
    /// Plans a run over the events that were created from `since` to `until`.
    pub fn new(
        endpoint: &EndpointName,
        since: Timestamp,
        until: Timestamp,
        now: Timestamp,
    ) -> Self {
        let report = Reconciliation {
            endpoint: endpoint.clone(),
            started: now,
            since,
            until,
            ..Reconciliation::default()
        };
        Self {
            report,
            next: Step::Types,
            types: EventTypes::default(),
            findings: Findings::default(),
        }
    }

    fn add_surplus(&mut self, event: ReceiptKey, created: Timestamp) {
        self.report.surplus_count += 1;
        self.report.surplus.push(event.id.clone());
        self.findings.add(created, Subject::Surplus(event));
    }

    fn add_drift(&mut self, drift: Drift, moved: Timestamp) {
        self.report.drift_count += 1;
        self.findings.add(moved, Subject::Differs(drift.id.clone()));
        self.report.drift.push(drift);
    }

    /// An object that cannot be read has no time, so only a run from as early on judges it again.
    fn add_skipped(&mut self, id: ObjectId, why: String) {
        self.report.skipped_count += 1;
        let start = self.report.first_moment();
        self.findings.add(start, Subject::Skipped(id.clone()));
        self.report.skipped.push(Skipped { id, why });
    }

    fn is_done(&self) -> bool {
        matches!(self.next, Step::Done)
    }

    /// Names the run by its start. That is in whole seconds, as it is stored.
    fn id(&self) -> Timestamp {
        Timestamp::from_second(self.report.started.as_second()).unwrap_or_default()
    }
}

/// Carries a run through to its end.
pub async fn reconcile(
    engine: &Engine,
    run: Run,
    mode: Mode,
    progress: &dyn Progress,
) -> Result<Reconciliation> {
    let endpoint = run.report.endpoint.clone();
    let result = run_to_end(engine, run, mode, progress).await;
    if let (Err(error), Mode::Record) = (&result, mode) {
        Failure::note(engine, &endpoint, error).await;
    }
    result
}

async fn run_to_end(
    engine: &Engine,
    run: Run,
    mode: Mode,
    progress: &dyn Progress,
) -> Result<Reconciliation> {
    let mut reconciler = Reconciler::new(engine, run, mode).await?;
    progress.begin(Stage::ListingEvents);
    while !reconciler.run.is_done() {
        let listed_before = reconciler.run.report.listed;
        if let Err(cause) = reconciler.step().await {
            return Err(Error::ReconciliationStopped {
                missing: reconciler.run.report.missing_count,
                cause: Box::new(cause),
            });
        }
        progress.advance(reconciler.run.report.listed - listed_before);
    }
    reconciler.finish().await
}

struct Reconciler<'a> {
    engine: &'a Engine,
    applier: Applier<'a>,
    endpoint: Endpoint,
    rules: Rules,
    account: Account,
    mode: Mode,
    run: Run,
    seen: Seen,
    /// A provider may list an event more than once. `seen` cannot tell that, since it is saved
    /// before the run is, and so may hold events that have not been counted.
    already_listed: HashSet<ObjectId>,
}

impl<'a> Reconciler<'a> {
    /// Starts a run, or takes up a stored one.
    async fn new(engine: &'a Engine, mut run: Run, mode: Mode) -> Result<Self> {
        let settings = engine.settings().await?;
        let endpoint = settings.config.endpoint(&run.report.endpoint)?.clone();
        let rules = endpoints::rules_of(engine, &endpoint).await?;
        let account =
            accounts::account_for_listing(engine, &settings, &endpoint.name, &rules).await?;

        run.report.since = run.report.since.max(furthest_back(&account, &run));
        let saved = engine.table.listed_ids(&endpoint.name, run.id()).await?;
        Ok(Self {
            engine,
            applier: Applier::for_command(engine).await?,
            endpoint,
            rules,
            account,
            mode,
            run,
            seen: Seen::from_saved(saved),
            already_listed: HashSet::new(),
        })
    }

    /// Does one page of work. If that fails or is cut off, the run is as it was.
    async fn step(&mut self) -> Result<()> {
        self.run.next = match self.run.next.clone() {
            Step::Types => self.find_types().await?,
            Step::Thin { from } => self.find_thin(from).await?,
            Step::Events { after } => self.find_missing(after.as_ref()).await?,
            Step::Surplus { from } => self.find_surplus(from).await?,
            Step::Money { kind, after } => self.find_drift(kind, after.as_ref()).await?,
            Step::Announced { after } => self.find_announced_drift(after.as_ref()).await?,
            Step::Done => Step::Done,
        };
        Ok(())
    }

    /// Stores the run, so that another process can take it up.
    async fn checkpoint(&mut self) -> Result<()> {
        let table = &self.engine.table;
        let name = &self.endpoint.name;
        let expires = self.engine.now() + LISTED_IDS_KEPT_FOR;
        table
            .save_listed_ids(name, self.run.id(), &self.seen.unsaved, expires)
            .await?;
        self.seen.unsaved.clear();

        let run = Run {
            report: self.run.report.capped(),
            ..self.run.clone()
        };
        Ok(table.save_job(Job::Reconcile, name, &run).await?)
    }

    /// Completes the report. Unless this is a dry run, it is stored and logged too.
    async fn finish(self) -> Result<Reconciliation> {
        let covered_until = self.covered_until().await?;
        let report = Reconciliation {
            covered_until,
            ..self.run.report
        };
        if self.mode == Mode::Record {
            let table = &self.engine.table;
            self.run.findings.store(self.engine, &report).await?;
            table
                .end_job(Job::ReconciliationFailure, &report.endpoint)
                .await?;
            past_runs::store(self.engine, &report).await?;
            self.engine.log(LogEvent::Reconciled {
                endpoint: report.endpoint.clone(),
                missing: report.missing_count,
                surplus: report.surplus_count,
                drift: report.drift_count,
            });
        }
        Ok(report)
    }

    /// Returns the time up to which runs have left no gap, this one included. A gap that the
    /// provider has forgotten can never be closed, and so does not count.
    async fn covered_until(&self) -> Result<Timestamp> {
        let table = &self.engine.table;
        let report = &self.run.report;
        let last: Option<Reconciliation> =
            table.job(Job::LastReconciliation, &report.endpoint).await?;
        let covered = match last {
            Some(last) => last.covered_until,
            None => match table.control().await?.pinned.get(&report.endpoint) {
                Some(pinned) => pinned.since,
                None => return Ok(report.until),
            },
        };

        let leaves_gap = covered < report.since;
        let could_reach_further =
            report.since > furthest_back(&self.account, &self.run) + FURTHEST_BACK_SLACK;
        if leaves_gap && could_reach_further {
            return Ok(covered);
        }
        Ok(covered.max(report.until))
    }
}

/// Returns the earliest time from which the provider's events can be trusted to be whole.
fn furthest_back(account: &Account, run: &Run) -> Timestamp {
    run.report.started - account.api().event_retention() + RETENTION_MARGIN
}
