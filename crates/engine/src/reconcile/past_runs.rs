//! The reports of past reconciliations: the last one, and the earlier ones that found anything.

use hookbook_books::EndpointName;
use hookbook_store::{Job, StoreError};
use jiff::SignedDuration;

use super::{Findings, Reconciliation};
use crate::{Engine, Result};

/// For how many days a report that found anything outlasts the next run.
pub const DAYS_KEPT: i64 = 90;

/// What is known of an endpoint's reconciliations.
pub struct PastRuns {
    /// The reports, the latest first.
    pub reports: Vec<Reconciliation>,
    /// Whether anything that they found is still to be dealt with.
    pub has_open_findings: bool,
}

/// Reads the last report of an endpoint, and the earlier ones that found anything.
pub async fn past_runs(engine: &Engine, endpoint: &EndpointName) -> Result<PastRuns> {
    let table = &engine.table;
    let mut reports = table.earlier_reports(endpoint).await?;
    reports.extend(table.job(Job::LastReconciliation, endpoint).await?);
    reports.reverse();
    let findings = Findings::open(engine, endpoint).await?;
    Ok(PastRuns {
        reports,
        has_open_findings: findings.covered_from().is_some(),
    })
}

/// Makes this report the last, and keeps the one that it replaces if that found anything.
pub(super) async fn store(engine: &Engine, report: &Reconciliation) -> Result<(), StoreError> {
    let table = &engine.table;
    let endpoint = &report.endpoint;
    let replaced = table.job(Job::LastReconciliation, endpoint).await?;
    if let Some(replaced) = replaced.filter(Reconciliation::found_anything) {
        let now = engine.now();
        let expires = now + SignedDuration::from_hours(DAYS_KEPT * 24);
        table
            .keep_earlier_report(endpoint, &replaced, now, expires)
            .await?;
    }
    table
        .save_job(Job::LastReconciliation, endpoint, &report.capped())
        .await
}
