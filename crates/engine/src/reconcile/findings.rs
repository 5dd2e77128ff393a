//! What reconciliations have found, until someone has dealt with it.
//!
//! Each daily run looks at another day, so its report alone would forget yesterday's findings. A
//! finding goes when a run that covers its time no longer makes it, when its event is voided, or
//! when an operator dismisses it.

use std::collections::BTreeSet;
use std::fmt;

use futures::{StreamExt, TryStreamExt, stream};
use hookbook_books::{EndpointName, ObjectId};
use hookbook_store::{Job, ReceiptKey, ReceiptState, StoreError};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::Reconciliation;
use super::report::MAX_STORED;
use crate::{Engine, READS_AT_ONCE, Result, endpoints};

/// An endpoint's open findings, or those of one run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Findings {
    /// When the run began that made the first of them.
    pub(crate) since: Timestamp,
    /// The earliest ones.
    pub(crate) listed: BTreeSet<Finding>,
    /// The earliest time among the others, if there are any.
    pub(crate) unlisted_from: Option<Timestamp>,
}

/// One disagreement with the provider.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Finding {
    /// Any run whose period holds this time would make it again.
    at: Timestamp,
    subject: Subject,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Subject {
    Surplus(ReceiptKey),
    Differs(ObjectId),
    Skipped(ObjectId),
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.subject {
            Subject::Surplus(key) => write!(f, "{} is unknown to the provider", key.id),
            Subject::Differs(id) => write!(f, "{id} differs"),
            Subject::Skipped(id) => write!(f, "{id} could not be compared"),
        }
    }
}

impl Findings {
    /// Reads an endpoint's findings, less the surplus events that have been voided.
    pub(crate) async fn open(engine: &Engine, endpoint: &EndpointName) -> Result<Self, StoreError> {
        let table = &engine.table;
        let Some(mut findings) = table.job::<Self>(Job::Findings, endpoint).await? else {
            let last = table.job(Job::LastReconciliation, endpoint).await?;
            return Ok(last.map(Self::of_earlier_release).unwrap_or_default());
        };
        let surplus = findings.listed.iter().filter_map(Finding::event);
        let reads: Vec<_> = surplus.map(|key| table.receipt_summary(key)).collect();
        let receipts: Vec<_> = stream::iter(reads)
            .buffered(READS_AT_ONCE)
            .try_collect()
            .await?;
        for receipt in receipts.into_iter().flatten() {
            if receipt.state == ReceiptState::Void {
                findings
                    .listed
                    .retain(|finding| finding.event() != Some(&receipt.key));
            }
        }
        Ok(findings)
    }

    /// Such a report does not say when each finding is from.
    fn of_earlier_release(report: Reconciliation) -> Self {
        Self {
            since: report.started,
            listed: BTreeSet::new(),
            unlisted_from: report.found_disagreement().then(|| report.first_moment()),
        }
    }

    /// Returns from when a run must look to judge them all again, unless there are none.
    pub(crate) fn covered_from(&self) -> Option<Timestamp> {
        let listed = self.listed.first().map(|finding| finding.at);
        let earliest = listed.into_iter().chain(self.unlisted_from).min()?;
        Some(earliest - SignedDuration::from_secs(1))
    }

    pub(super) fn add(&mut self, at: Timestamp, subject: Subject) {
        self.listed.insert(Finding { at, subject });
        if self.listed.len() > MAX_STORED
            && let Some(latest) = self.listed.pop_last()
        {
            self.add_unlisted(latest.at);
        }
    }

    fn add_unlisted(&mut self, at: Timestamp) {
        self.unlisted_from = Some(self.unlisted_from.map_or(at, |known| known.min(at)));
    }

    /// Stores a finished run's findings, together with the open ones from outside its period.
    pub(super) async fn store(
        mut self,
        engine: &Engine,
        report: &Reconciliation,
    ) -> Result<(), StoreError> {
        let earlier = Self::open(engine, &report.endpoint).await?;
        self.since = match earlier.covered_from() {
            Some(_) => earlier.since,
            None => report.started,
        };
        let is_outside = |at: &Timestamp| *at <= report.since || report.until < *at;
        if let Some(at) = earlier.unlisted_from.filter(is_outside) {
            self.add_unlisted(at);
        }
        for Finding { at, subject } in earlier.listed {
            let is_made_again = self.listed.iter().any(|new| new.subject == subject);
            if is_outside(&at) && !is_made_again {
                self.add(at, subject);
            }
        }
        engine
            .table
            .save_job(Job::Findings, &report.endpoint, &self)
            .await
    }
}

impl Finding {
    fn event(&self) -> Option<&ReceiptKey> {
        match &self.subject {
            Subject::Surplus(key) => Some(key),
            Subject::Differs(_) | Subject::Skipped(_) => None,
        }
    }
}

/// Lets an endpoint's findings be, until a run makes them again. Returns false if it has none.
pub async fn dismiss(engine: &Engine, endpoint: &EndpointName) -> Result<bool> {
    endpoints::ensure_exists(engine, endpoint).await?;
    let open = Findings::open(engine, endpoint).await?;
    engine
        .table
        .save_job(Job::Findings, endpoint, &Findings::default())
        .await?;
    Ok(open.covered_from().is_some())
}
