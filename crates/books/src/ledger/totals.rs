//! Sums by day and currency.

use std::collections::BTreeMap;
use std::ops::{Add, Sub};

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Currency, Exponent};

/// Returns the day that the books count an instant under.
pub fn utc_day(at: Timestamp) -> Date {
    Offset::UTC.to_datetime(at).date()
}

/// Minor units of one currency.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Figures {
    /// Cash collected, tax included, before fees.
    pub gross: i64,
    /// The tax within `gross`.
    pub tax: i64,
    /// Refunds, less those that failed.
    pub refunded: i64,
    /// What disputes withdrew, less what they reinstated.
    pub disputed: i64,
    /// How many payments make up `gross`.
    pub payments: i64,
}

impl Figures {
    /// Returns what was collected, less refunds and disputes.
    pub fn net(&self) -> i64 {
        self.gross
            .saturating_sub(self.refunded)
            .saturating_sub(self.disputed)
    }

    /// Restates amounts of one exponent in a finer one.
    #[must_use]
    pub fn restated(self, from: Exponent, to: Exponent) -> Self {
        Self {
            gross: from.restate(self.gross, to),
            tax: from.restate(self.tax, to),
            refunded: from.restate(self.refunded, to),
            disputed: from.restate(self.disputed, to),
            ..self
        }
    }

    fn combine(self, other: Self, operation: fn(i64, i64) -> i64) -> Self {
        Self {
            gross: operation(self.gross, other.gross),
            tax: operation(self.tax, other.tax),
            refunded: operation(self.refunded, other.refunded),
            disputed: operation(self.disputed, other.disputed),
            payments: operation(self.payments, other.payments),
        }
    }
}

impl Add for Figures {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.combine(other, i64::saturating_add)
    }
}

impl Sub for Figures {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.combine(other, i64::saturating_sub)
    }
}

/// The figures of one day in one currency.
#[derive(Clone, Debug, PartialEq)]
pub struct DayTotal {
    /// The UTC day.
    pub day: Date,
    /// The currency of the figures.
    pub currency: Currency,
    /// What moved on that day.
    pub figures: Figures,
}

/// Figures by day and currency. A row of zeros is the same as no row, so it is never kept.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Totals(BTreeMap<(Date, Currency), Figures>);

impl Totals {
    /// Returns each row, in order of day and then of currency.
    pub fn days(&self) -> impl Iterator<Item = DayTotal> {
        self.0.iter().map(|((day, currency), figures)| DayTotal {
            day: *day,
            currency: currency.clone(),
            figures: *figures,
        })
    }

    /// Returns one day's figures in one currency.
    pub fn on(&self, day: Date, currency: &Currency) -> Figures {
        self.0
            .get(&(day, currency.clone()))
            .copied()
            .unwrap_or_default()
    }

    /// Sums each currency over all the days.
    pub fn by_currency(&self) -> BTreeMap<Currency, Figures> {
        let mut sums = BTreeMap::<Currency, Figures>::new();
        for total in self.days() {
            let sum = sums.entry(total.currency).or_default();
            *sum = *sum + total.figures;
        }
        sums
    }

    /// Subtracts `other`, row by row.
    #[must_use]
    pub fn minus(&self, other: &Self) -> Self {
        let negated = other.days().map(|total| DayTotal {
            figures: Figures::default() - total.figures,
            ..total
        });
        self.days().chain(negated).collect()
    }
}

/// Adds each row to the one that is there.
impl Extend<DayTotal> for Totals {
    fn extend<I: IntoIterator<Item = DayTotal>>(&mut self, totals: I) {
        for total in totals {
            let key = (total.day, total.currency);
            let sum = self.0.remove(&key).unwrap_or_default() + total.figures;
            if sum != Figures::default() {
                self.0.insert(key, sum);
            }
        }
    }
}

impl FromIterator<DayTotal> for Totals {
    fn from_iter<I: IntoIterator<Item = DayTotal>>(days: I) -> Self {
        let mut totals = Self::default();
        totals.extend(days);
        totals
    }
}
