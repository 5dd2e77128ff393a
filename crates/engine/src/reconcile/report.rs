//! What a reconciliation finds.

use std::collections::BTreeMap;

use hookbook_books::{Currency, EndpointName, EventId, Exponent, MoneyKind, ObjectId};
use jiff::fmt::serde::timestamp::second::required as unix_seconds;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

/// How many of each kind of finding are stored. All are counted.
pub(super) const MAX_STORED: usize = 200;

/// What a run found among the events that were created from `since` to `until`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Reconciliation {
    /// Whose books were compared.
    pub endpoint: EndpointName,
    /// When the run began.
    #[serde(with = "unix_seconds")]
    pub started: Timestamp,
    /// The start of the period.
    #[serde(with = "unix_seconds")]
    pub since: Timestamp,
    /// The end of the period.
    #[serde(with = "unix_seconds")]
    pub until: Timestamp,
    /// Runs have covered the time up to this without a gap.
    #[serde(with = "unix_seconds")]
    pub covered_until: Timestamp,
    /// How many events the provider listed.
    pub listed: usize,
    /// These events never arrived.
    pub missing: Vec<EventId>,
    /// These have not arrived either, but are too new to be called missing.
    pub in_flight: Vec<EventId>,
    /// These were delivered, but the provider does not know them.
    pub surplus: Vec<EventId>,
    /// These amounts differ.
    pub drift: Vec<Drift>,
    /// How many events are missing. A stored report may list fewer.
    pub missing_count: usize,
    /// How many events are surplus. A stored report may list fewer.
    pub surplus_count: usize,
    /// How many amounts differ. A stored report may list fewer.
    pub drift_count: usize,
    /// These objects of the provider's could not be compared.
    #[serde(default)]
    pub skipped: Vec<Skipped>,
    /// How many objects could not be compared. A stored report may list fewer.
    #[serde(default)]
    pub skipped_count: usize,
    /// The listed events that were not looked for, since the endpoint is not sent their type.
    #[serde(default)]
    pub not_sent: CountsByType,
    /// The delivered events that were not checked, since the provider lists none of their sort.
    #[serde(default)]
    pub not_listed: CountsByType,
    /// The events that arrived in the period but were not checked, since they are dated before it.
    /// A provider's late retry is so, and so is a forgery that was dated back to escape the check.
    #[serde(default)]
    pub dated_earlier: CountsByType,
}

/// An object that could not be compared.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Skipped {
    /// The provider's id for it.
    pub id: ObjectId,
    /// What is wrong with it.
    pub why: String,
}

/// How many events there were of each type.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CountsByType(pub BTreeMap<String, usize>);

/// Counts an event of each of these types. A sender can make up types, so not all get a name.
impl Extend<String> for CountsByType {
    fn extend<I: IntoIterator<Item = String>>(&mut self, types: I) {
        for name in types {
            let has_room = self.0.len() < MAX_STORED || self.0.contains_key(&name);
            let name = if has_room { name } else { "others".into() };
            *self.0.entry(name).or_default() += 1;
        }
    }
}

/// A payment or refund for which the provider and the books have different amounts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Drift {
    /// Whether it is a payment or a refund.
    pub kind: MoneyKind,
    /// The provider's id for it.
    pub id: ObjectId,
    /// The currency of both amounts.
    pub currency: Currency,
    /// How many of their digits are minor units. A report of an earlier release does not say.
    pub exponent: Option<Exponent>,
    /// The provider's amount, in minor units.
    pub provider: i64,
    /// The amount in the books, if they have it at all.
    pub books: Option<i64>,
}

impl Reconciliation {
    /// Tells whether anything was missing, surplus, different or could not be compared.
    pub fn found_anything(&self) -> bool {
        self.missing_count > 0 || self.found_disagreement()
    }

    /// Tells whether it found something that recording the missing events does not mend.
    pub fn found_disagreement(&self) -> bool {
        self.surplus_count > 0 || self.drift_count > 0 || self.skipped_count > 0
    }

    /// Returns a time that only a run which begins as early as this one has in its period.
    pub(super) fn first_moment(&self) -> Timestamp {
        self.since + SignedDuration::from_secs(1)
    }

    pub(super) fn add_missing(&mut self, id: EventId, created: Timestamp) {
        if created > self.until {
            self.in_flight.push(id);
        } else {
            self.missing.push(id);
            self.missing_count += 1;
        }
    }

    /// Returns a copy that is small enough for one item.
    pub(super) fn capped(&self) -> Self {
        let mut report = self.clone();
        report.missing.truncate(MAX_STORED);
        report.in_flight.truncate(MAX_STORED);
        report.surplus.truncate(MAX_STORED);
        report.drift.truncate(MAX_STORED);
        report.skipped.truncate(MAX_STORED);
        report
    }
}
