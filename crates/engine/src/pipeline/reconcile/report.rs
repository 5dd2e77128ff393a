//! What a reconciliation finds.

use hookbook_books::MoneyKind;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// How many of each finding are stored. All are counted.
const MAX_STORED: usize = 200;

/// What a run found among the events created from `since` to `until`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Reconciliation {
    pub endpoint: String,
    #[serde(with = "jiff::fmt::serde::timestamp::second::required")]
    pub started: Timestamp,
    #[serde(with = "jiff::fmt::serde::timestamp::second::required")]
    pub since: Timestamp,
    #[serde(with = "jiff::fmt::serde::timestamp::second::required")]
    pub until: Timestamp,
    /// Runs have covered the time up to this without a gap.
    #[serde(with = "jiff::fmt::serde::timestamp::second::required")]
    pub covered_until: Timestamp,
    pub listed: i64,
    /// Never arrived, and now recorded.
    pub missing: Vec<String>,
    /// Too new to call missing, and recorded all the same.
    pub in_flight: Vec<String>,
    /// Delivered, but unknown to the provider.
    pub surplus: Vec<String>,
    pub drift: Vec<Drift>,
    pub missing_count: i64,
    pub surplus_count: i64,
    pub drift_count: i64,
}

/// An invoice or refund for which the provider and the books have different amounts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Drift {
    pub kind: MoneyKind,
    pub id: String,
    pub currency: String,
    pub provider: i64,
    /// `None` if the books do not have it.
    pub books: Option<i64>,
}

impl Reconciliation {
    pub fn found_anything(&self) -> bool {
        self.missing_count + self.surplus_count + self.drift_count > 0
    }

    pub(super) fn capped(&self) -> Self {
        let mut report = self.clone();
        [
            &mut report.missing,
            &mut report.in_flight,
            &mut report.surplus,
        ]
        .into_iter()
        .for_each(|ids| ids.truncate(MAX_STORED));
        report.drift.truncate(MAX_STORED);
        report
    }
}
