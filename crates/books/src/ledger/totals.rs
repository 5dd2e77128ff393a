//! Sums by day and currency.

use std::collections::BTreeMap;
use std::ops::{Add, Neg, Sub};

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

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
    pub refunded: i64,
    pub disputed: i64,
    /// How many payments make up `gross`.
    pub payments: i64,
}

impl Figures {
    pub fn net(&self) -> i64 {
        self.gross
            .saturating_sub(self.refunded)
            .saturating_sub(self.disputed)
    }

    fn zip(self, other: Self, combine: fn(i64, i64) -> i64) -> Self {
        Self {
            gross: combine(self.gross, other.gross),
            tax: combine(self.tax, other.tax),
            refunded: combine(self.refunded, other.refunded),
            disputed: combine(self.disputed, other.disputed),
            payments: combine(self.payments, other.payments),
        }
    }
}

impl Add for Figures {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.zip(other, i64::saturating_add)
    }
}

impl Neg for Figures {
    type Output = Self;

    fn neg(self) -> Self {
        Self::default().zip(self, i64::saturating_sub)
    }
}

type Row = ((Date, String), Figures);

/// Figures by day and currency. A row of zeros is the same as no row, so it is never kept.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Totals(BTreeMap<(Date, String), Figures>);

impl Totals {
    pub fn days(&self) -> impl Iterator<Item = (Date, &str, Figures)> {
        self.0
            .iter()
            .map(|((day, currency), figures)| (*day, currency.as_str(), *figures))
    }

    pub fn on(&self, day: Date, currency: &str) -> Figures {
        self.0
            .get(&(day, currency.into()))
            .copied()
            .unwrap_or_default()
    }

    pub fn by_currency(&self) -> BTreeMap<&str, Figures> {
        let mut sums = BTreeMap::new();
        for (_, currency, figures) in self.days() {
            sums.entry(currency)
                .and_modify(|sum| *sum = *sum + figures)
                .or_insert(figures);
        }
        sums
    }
}

impl Extend<Row> for Totals {
    fn extend<I: IntoIterator<Item = Row>>(&mut self, rows: I) {
        for (key, figures) in rows {
            let sum = self.0.remove(&key).unwrap_or_default() + figures;
            if sum != Figures::default() {
                self.0.insert(key, sum);
            }
        }
    }
}

impl IntoIterator for Totals {
    type Item = Row;
    type IntoIter = std::collections::btree_map::IntoIter<(Date, String), Figures>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl FromIterator<Row> for Totals {
    fn from_iter<I: IntoIterator<Item = Row>>(rows: I) -> Self {
        let mut totals = Self::default();
        totals.extend(rows);
        totals
    }
}

impl Add for Totals {
    type Output = Self;

    fn add(mut self, other: Self) -> Self {
        self.extend(other.0);
        self
    }
}

impl Sub for Totals {
    type Output = Self;

    fn sub(mut self, other: Self) -> Self {
        self.extend(other.0.into_iter().map(|(key, figures)| (key, -figures)));
        self
    }
}
