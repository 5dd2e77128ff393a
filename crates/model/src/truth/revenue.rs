//! Keeps the money that really moved, and compares a revenue report with it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::AddAssign;

use jiff::Timestamp;
use serde_json::Value;

/// The columns of a revenue report, in the order in which [`Figures`] prints them.
const COLUMNS: [&str; 5] = ["gross", "tax", "refunded", "disputed", "payments"];

/// The amounts of one row of a revenue report, and its number of payments.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Figures {
    gross: i64,
    tax: i64,
    refunded: i64,
    disputed: i64,
    payments: i64,
}

impl Figures {
    pub(crate) fn payment(gross: i64, tax: i64) -> Self {
        Self {
            gross,
            tax,
            payments: 1,
            ..Self::default()
        }
    }

    /// Returns the figures of a refund. The amount is negative when one fails.
    pub(crate) fn refunded(refunded: i64) -> Self {
        Self {
            refunded,
            ..Self::default()
        }
    }

    /// Returns the figures of a dispute. The amount is negative when one is won.
    pub(crate) fn disputed(disputed: i64) -> Self {
        Self {
            disputed,
            ..Self::default()
        }
    }

    /// Tells whether the one payment that these figures are of is all refunded, or partly disputed.
    pub(super) fn is_taken_back(&self) -> bool {
        (self.gross > 0 && self.refunded == self.gross) || self.disputed > 0
    }

    fn read(row: &Value) -> Option<Self> {
        Some(Self {
            gross: row["gross"].as_i64()?,
            tax: row["tax"].as_i64()?,
            refunded: row["refunded"].as_i64()?,
            disputed: row["disputed"].as_i64()?,
            payments: row["payments"].as_i64()?,
        })
    }
}

impl AddAssign for Figures {
    fn add_assign(&mut self, other: Self) {
        self.gross += other.gross;
        self.tax += other.tax;
        self.refunded += other.refunded;
        self.disputed += other.disputed;
        self.payments += other.payments;
    }
}

impl fmt::Debug for Figures {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        [
            self.gross,
            self.tax,
            self.refunded,
            self.disputed,
            self.payments,
        ]
        .fmt(formatter)
    }
}

/// What a row of a revenue report is about.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct RowKey {
    /// The date in UTC, or `None` for a total over all days.
    day: Option<String>,
    currency: String,
}

impl RowKey {
    fn read(row: &Value) -> Self {
        Self {
            day: row["day"].as_str().map(String::from),
            currency: row["currency"].as_str().unwrap_or_default().to_owned(),
        }
    }
}

impl fmt::Display for RowKey {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let day = self.day.as_deref().unwrap_or_default();
        write!(formatter, "({day:?}, {:?})", self.currency)
    }
}

/// Figures summed by row. A row that sums to zero is the same as no row.
#[derive(Default)]
struct Sheet {
    rows: BTreeMap<RowKey, Figures>,
}

impl Sheet {
    fn add(&mut self, key: RowKey, figures: Figures) {
        *self.rows.entry(key).or_default() += figures;
    }

    fn get(&self, key: &RowKey) -> Option<&Figures> {
        self.rows
            .get(key)
            .filter(|figures| **figures != Figures::default())
    }

    /// Describes each way in which a report's list of rows differs from this sheet.
    fn audit(&self, rows: &Value) -> Vec<String> {
        let mut faults = Vec::new();
        let mut reported = Self::default();
        for row in rows.as_array().into_iter().flatten() {
            match Figures::read(row) {
                Some(figures) => reported.add(RowKey::read(row), figures),
                None => faults.push(format!("{row} should have all of {COLUMNS:?}")),
            }
        }

        let keys: BTreeSet<_> = self.rows.keys().chain(reported.rows.keys()).collect();
        for key in keys {
            let found = reported.get(key);
            let expected = self.get(key);
            if found != expected {
                faults.push(format!(
                    "{COLUMNS:?} of {key} is {found:?}, but should be {expected:?}"
                ));
            }
        }
        faults
    }
}

/// The money that really moved, by day and in total.
#[derive(Default)]
pub(crate) struct TrueRevenue {
    days: Sheet,
    totals: Sheet,
}

impl TrueRevenue {
    /// Adds figures to the day of a Unix time, and to the total of their currency.
    pub(crate) fn post(&mut self, at: i64, currency: &str, figures: Figures) {
        let time = Timestamp::from_second(at).unwrap_or_default();
        let total = RowKey {
            day: None,
            currency: currency.to_owned(),
        };
        let day = RowKey {
            day: Some(time.strftime("%F").to_string()),
            ..total.clone()
        };
        self.totals.add(total, figures);
        self.days.add(day, figures);
    }

    pub(super) fn audit_totals(&self, rows: &Value) -> Vec<String> {
        self.totals.audit(rows)
    }

    pub(super) fn audit_days(&self, rows: &Value) -> Vec<String> {
        self.days.audit(rows)
    }
}
