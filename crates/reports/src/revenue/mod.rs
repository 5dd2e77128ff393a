//! Revenue, by day, month, plan, customer or endpoint.

mod converted;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::RangeInclusive;

use hookbook_books::{
    Currency, EndpointName, Exponent, Figures, FinestUnits, MoneyKind, Month, PlanName,
};
use hookbook_engine::query::Selection;
use jiff::civil::Date;
use serde::Serialize;

pub use converted::Converted;

use crate::columns::{Queries, Row, text};
use crate::{Result, Snapshot};

/// What revenue is broken down by.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Grouping {
    /// The day on which the money moved.
    Day,
    /// The month in which it moved.
    Month,
    /// The highest plan that it was for.
    Plan,
    /// The reference of whoever paid, or else the provider's customer.
    Customer,
    /// The endpoint whose books it is in.
    Endpoint,
}

/// One value of a [`Grouping`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Group {
    /// A day.
    Day(Date),
    /// A month.
    Month(Month),
    /// A plan, or the money that was for none.
    Plan(Option<PlanName>),
    /// A reference or a customer, or the money of guests.
    Customer(Option<String>),
    /// An endpoint.
    Endpoint(EndpointName),
}

impl fmt::Display for Group {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Day(day) => day.fmt(formatter),
            Self::Month(month) => month.fmt(formatter),
            Self::Plan(Some(plan)) => plan.fmt(formatter),
            Self::Customer(Some(customer)) => customer.fmt(formatter),
            Self::Endpoint(endpoint) => endpoint.fmt(formatter),
            Self::Plan(None) => formatter.write_str("(no plan)"),
            Self::Customer(None) => formatter.write_str("(no customer)"),
        }
    }
}

/// The revenue of some days.
#[derive(Debug)]
pub struct Revenue {
    /// One for each currency in each group where money moved.
    pub rows: Vec<RevenueRow>,
    /// One for each currency.
    pub totals: Vec<RevenueRow>,
}

/// What moved in one currency.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RevenueRow {
    /// A total has none.
    #[serde(flatten)]
    pub group: Option<Group>,
    /// The currency of the amounts.
    pub currency: Currency,
    /// How many of their digits are minor units.
    pub exponent: Exponent,
    /// The figures that the read API has too.
    #[serde(flatten)]
    pub figures: Figures,
    /// The tax within `refunded`.
    pub tax_refunded: i64,
    /// `gross - refunded - disputed`.
    pub net: i64,
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Sum {
    figures: Figures,
    tax_refunded: i64,
}

impl Sum {
    fn add(&mut self, other: Self) {
        self.figures = self.figures + other.figures;
        self.tax_refunded = self.tax_refunded.saturating_add(other.tax_refunded);
    }

    fn restated(self, from: Exponent, to: Exponent) -> Self {
        Self {
            figures: self.figures.restated(from, to),
            tax_refunded: from.restate(self.tax_refunded, to),
        }
    }

    fn into_row(self, group: Option<Group>, currency: Currency, exponent: Exponent) -> RevenueRow {
        RevenueRow {
            group,
            currency,
            exponent,
            figures: self.figures,
            tax_refunded: self.tax_refunded,
            net: self.figures.net(),
        }
    }
}

fn into_rows(
    sums: BTreeMap<(Option<Group>, Currency), Sum>,
    units: &FinestUnits,
) -> Vec<RevenueRow> {
    let mut rows = Vec::new();
    for ((group, currency), sum) in sums {
        let unit = units.of(&currency);
        rows.push(sum.into_row(group, currency, unit));
    }
    rows
}

impl Revenue {
    /// Picks some months out of a revenue that is broken down by day.
    #[must_use]
    pub fn within(&self, months: RangeInclusive<Month>) -> Self {
        let is_within = |row: &&RevenueRow| matches!(row.group, Some(Group::Day(day)) if months.contains(&Month::of(day)));
        let rows = Vec::from_iter(self.rows.iter().filter(is_within).cloned());
        let mut totals = BTreeMap::<_, Sum>::new();
        for row in &rows {
            let sum = Sum {
                figures: row.figures,
                tax_refunded: row.tax_refunded,
            };
            totals
                .entry((None, row.currency.clone()))
                .or_default()
                .add(sum);
        }
        let units = self
            .totals
            .iter()
            .map(|total| (total.currency.clone(), total.exponent));
        Self {
            rows,
            totals: into_rows(totals, &units.collect()),
        }
    }
}

impl Snapshot {
    /// Adds up the ledger's entries of the selected days.
    pub fn revenue(&self, selection: &Selection, by: Grouping) -> Result<Revenue> {
        let mut in_own_units = self.sums(selection, by)?;
        in_own_units.retain(|_, sum| *sum != Sum::default());
        let units = in_own_units.keys();
        let units: FinestUnits = units
            .map(|(_, currency, unit)| (currency.clone(), *unit))
            .collect();

        let mut rows = BTreeMap::<_, Sum>::new();
        let mut totals = BTreeMap::<_, Sum>::new();
        for ((group, currency, unit), sum) in in_own_units {
            let sum = sum.restated(unit, units.of(&currency));
            rows.entry((Some(group), currency.clone()))
                .or_default()
                .add(sum);
            totals.entry((None, currency)).or_default().add(sum);
        }
        let mut rows = into_rows(rows, &units);
        if !matches!(by, Grouping::Day | Grouping::Month) {
            rows.sort_by_cached_key(|row| (row.currency.clone(), Reverse(row.net)));
        }
        let totals = into_rows(totals, &units);
        Ok(Revenue { rows, totals })
    }

    fn sums(
        &self,
        selection: &Selection,
        by: Grouping,
    ) -> Result<BTreeMap<(Group, Currency, Exponent), Sum>> {
        let span = self.zone.span_of(selection)?;
        let sql = "SELECT currency, exponent, kind, amount, tax, tax_refunded, at, endpoint, plan,
                          coalesce(reference, customer) AS customer
                   FROM ledger WHERE at >= ? AND at < ? AND endpoint = coalesce(?, endpoint)";
        let parameters = (span.start, span.end, text(selection.endpoint.as_ref()));

        let mut sums = BTreeMap::<_, Sum>::new();
        self.file.for_each(sql, parameters, |entry| -> Result<()> {
            let unit = Exponent(entry.get("exponent")?);
            let key = (self.group_of(entry, by)?, entry.id("currency")?, unit);
            let kind: MoneyKind = entry.word("kind")?;
            sums.entry(key).or_default().add(Sum {
                figures: kind.figures(entry.get("amount")?, entry.get("tax")?),
                tax_refunded: entry.get("tax_refunded")?,
            });
            Ok(())
        })?;
        Ok(sums)
    }

    fn group_of(&self, entry: &Row, by: Grouping) -> rusqlite::Result<Group> {
        Ok(match by {
            Grouping::Day => Group::Day(self.zone.day(entry.get("at")?)),
            Grouping::Month => Group::Month(self.zone.month(entry.get("at")?)),
            Grouping::Plan => Group::Plan(entry.optional_id("plan")?),
            Grouping::Customer => Group::Customer(entry.get("customer")?),
            Grouping::Endpoint => Group::Endpoint(entry.id("endpoint")?),
        })
    }
}
