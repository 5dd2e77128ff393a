//! Compares an endpoint's receipts and revenue with the provider's own lists, one page at a time.

mod drift;
mod events;
mod report;

use std::collections::HashSet;

use hookbook_books::{ObjectKind, Rules};
use hookbook_config::Endpoint;
use hookbook_providers::{Account, Cursor, EventTypes, ProviderError};
use hookbook_store::{Job, StoreError};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

pub use report::{Drift, Reconciliation};

use super::{ApplyError, Bookkeeper};
use crate::LogEvent;

const AT_ONCE: usize = 16;

#[derive(Debug, thiserror::Error)]
pub enum ReconcileError {
    #[error(transparent)]
    Provider(#[from] ProviderError),
    #[error(transparent)]
    Books(#[from] ApplyError),
}

impl From<StoreError> for ReconcileError {
    fn from(error: StoreError) -> Self {
        Self::Books(error.into())
    }
}

type Result<T> = std::result::Result<T, ReconcileError>;

/// A reconciliation in progress. It can be stored between any two steps.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    pub report: Reconciliation,
    stage: Stage,
    /// The event types that the endpoint is sent.
    types: EventTypes,
}

/// Surplus is looked for only after the last page of events, so a partial listing never reports any.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Stage {
    Types,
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
    Done,
}

impl Run {
    /// Newer events may still be on their way.
    pub const IN_FLIGHT: SignedDuration = SignedDuration::from_mins(15);

    pub fn new(
        endpoint: &hookbook_books::EndpointName,
        since: Timestamp,
        until: Timestamp,
        now: Timestamp,
    ) -> Self {
        let report = Reconciliation {
            endpoint: endpoint.into(),
            started: now,
            since,
            until,
            ..Reconciliation::default()
        };
        Self {
            report,
            stage: Stage::Types,
            types: EventTypes::default(),
        }
    }
}

pub struct Reconciler<'a> {
    keeper: &'a Bookkeeper<'a>,
    endpoint: &'a Endpoint,
    rules: Rules,
    provider: Account,
    dry_run: bool,
    pub run: Run,
    /// Hashes of the ids that the provider has listed, and those of them that are not stored yet.
    listed: HashSet<u64>,
    unsaved: Vec<u64>,
}

impl<'a> Reconciler<'a> {
    /// Starts a run, or takes up a stored one.
    pub async fn new(
        keeper: &'a Bookkeeper<'a>,
        endpoint: &'a Endpoint,
        mut run: Run,
        dry_run: bool,
    ) -> Result<Self> {
        let rules = keeper
            .rules(&endpoint.name)
            .await?
            .unwrap_or_else(|| endpoint.rules.clone());
        let provider = keeper.provider_to_list(&endpoint.name, &rules).await?;
        // What the provider has forgotten, or will before the run ends, would look like surplus.
        run.report.since = run.report.since.max(
            run.report.started - provider.api().event_retention() + SignedDuration::from_hours(24),
        );
        let listed = keeper
            .context
            .table
            .listed_ids(&endpoint.name, id_of(&run))
            .await?
            .into_iter()
            .collect();
        Ok(Self {
            keeper,
            endpoint,
            rules,
            provider,
            dry_run,
            run,
            listed,
            unsaved: Vec::new(),
        })
    }

    /// Does one page of work, and returns whether any is left. If it fails or is cut off, the run is as it was.
    pub async fn step(&mut self) -> Result<bool> {
        self.run.stage = match self.run.stage.clone() {
            Stage::Types => self.find_types().await?,
            Stage::Events { after } => self.find_missing(after.as_ref()).await?,
            Stage::Surplus { from } => self.find_surplus(from).await?,
            Stage::Money { kind, after } => self.find_drift(kind, after.as_ref()).await?,
            Stage::Done => Stage::Done,
        };
        Ok(!matches!(self.run.stage, Stage::Done))
    }

    pub(crate) async fn checkpoint(&mut self) -> Result<()> {
        let (context, name) = (self.keeper.context, &self.endpoint.name);
        context
            .table
            .save_listed_ids(
                name,
                id_of(&self.run),
                &self.unsaved,
                context.now() + SignedDuration::from_hours(7 * 24),
            )
            .await?;
        self.unsaved.clear();
        Ok(context
            .table
            .save_job(
                Job::Reconcile,
                name,
                &Run {
                    report: self.run.report.capped(),
                    ..self.run.clone()
                },
            )
            .await?)
    }

    /// Stores and reports the result.
    pub async fn finish(self) -> Result<Reconciliation> {
        let (context, mut report) = (self.keeper.context, self.run.report);
        let last = context
            .table
            .job::<Reconciliation>(Job::LastReconciliation, &report.endpoint)
            .await?;
        let forgotten =
            report.started - self.provider.api().event_retention() + SignedDuration::from_hours(25);
        let first_receipt = context
            .table
            .control()
            .await?
            .pinned
            .get(&report.endpoint)
            .map(|pinned| pinned.since);
        report.covered_until = match last.map(|last| last.covered_until).or(first_receipt) {
            Some(covered) if covered < report.since && report.since > forgotten => covered,
            covered => report.until.max(covered.unwrap_or_default()),
        };
        if !self.dry_run {
            context
                .table
                .save_job(Job::LastReconciliation, &report.endpoint, &report.capped())
                .await?;
            let (missing, surplus, drift) = (
                report.missing_count,
                report.surplus_count,
                report.drift_count,
            );
            context.log(LogEvent::Reconciled {
                endpoint: report.endpoint.clone(),
                missing,
                surplus,
                drift,
            });
        }
        Ok(report)
    }
}

/// Whole seconds, as it is stored.
fn id_of(run: &Run) -> Timestamp {
    Timestamp::from_second(run.report.started.as_second()).unwrap_or_default()
}
