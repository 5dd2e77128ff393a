//! What the overview asks of the report file.

use std::cmp::Reverse;

use hookbook_books::{Currency, Exponent, Metrics};
use hookbook_reports::{Grouping, MonthRange, MonthlyMetrics, Revenue, RevenueRow, Snapshot};

use crate::period::Period;

/// A chart shows at least this many months, so that a short period has some context.
const MONTHS_CHARTED: u16 = 12;

/// The figures of every currency.
pub(super) struct Figures {
    pub(super) period: Period,
    /// The months that the charts show, which end with the period.
    pub(super) charted: Period,
    /// The period's revenue, by day.
    pub(super) revenue: Revenue,
    pub(super) revenue_before: Revenue,
    pub(super) revenue_by_month: Revenue,
    /// These cover the charts and the period before.
    metrics: Vec<MonthlyMetrics>,
}

/// The figures of one currency.
#[derive(Clone, Copy)]
pub(super) struct InCurrency<'a> {
    pub(super) figures: &'a Figures,
    pub(super) currency: &'a Currency,
}

impl Figures {
    pub(super) fn of(file: &Snapshot, period: Period) -> hookbook_reports::Result<Self> {
        let charted = Period {
            from: period
                .from
                .min(Period::ending(period.to, MONTHS_CHARTED).from),
            to: period.to,
        };
        let months = MonthRange {
            from: Some(charted.from.min(period.before().from)),
            to: Some(period.to),
        };
        Ok(Self {
            period,
            charted,
            revenue: file.revenue(&period.days(), Grouping::Day)?,
            revenue_before: file.revenue(&period.before().days(), Grouping::Month)?,
            revenue_by_month: file.revenue(&charted.days(), Grouping::Month)?,
            metrics: file.metrics(months)?,
        })
    }

    /// Lists the currencies that have had money or a subscription, from the one with the most payments.
    pub(super) fn currencies(&self) -> Vec<Currency> {
        let mut totals = Vec::from_iter(
            self.revenue_by_month
                .totals
                .iter()
                .chain(&self.revenue_before.totals),
        );
        totals.sort_by_key(|total| Reverse(total.figures.payments));
        let of_money = totals.into_iter().map(|total| &total.currency);
        let of_subscriptions = self.metrics.iter().filter_map(|row| row.currency.as_ref());

        let mut currencies = Vec::new();
        for currency in of_money.chain(of_subscriptions) {
            if !currencies.contains(currency) {
                currencies.push(currency.clone());
            }
        }
        currencies
    }

    /// Counts the subscriptions that the MRR of the period's end leaves out, in any currency or none.
    pub(super) fn unpriced(&self) -> i64 {
        let at_end = self
            .metrics
            .iter()
            .filter(|row| row.month == self.period.to);
        at_end.map(|row| row.metrics.unpriced).sum()
    }
}

impl<'a> InCurrency<'a> {
    /// Returns the currency's total, unless no money has moved in it.
    pub(super) fn total_of(self, revenue: &'a Revenue) -> Option<&'a RevenueRow> {
        revenue
            .totals
            .iter()
            .find(|total| total.currency == *self.currency)
    }

    pub(super) fn exponent_of(self, revenue: &'a Revenue) -> Exponent {
        self.total_of(revenue)
            .map_or(Exponent::iso(self.currency), |total| total.exponent)
    }

    pub(super) fn metrics(self, period: Period) -> Metrics {
        let months = self
            .months()
            .filter(|row| period.range().contains(&row.month));
        months
            .map(|row| row.metrics)
            .reduce(Metrics::followed_by)
            .unwrap_or_default()
    }

    pub(super) fn exponent_of_mrr(self) -> Exponent {
        let known = self.months().find_map(|row| row.exponent);
        known.unwrap_or(Exponent::iso(self.currency))
    }

    fn months(self) -> impl Iterator<Item = &'a MonthlyMetrics> {
        let rows = self.figures.metrics.iter();
        rows.filter(move |row| row.currency.as_ref() == Some(self.currency))
    }
}
