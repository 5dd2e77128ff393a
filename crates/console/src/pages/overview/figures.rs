//! What the overview asks of the report file.

use std::cmp::Reverse;

use hookbook_books::{Currency, Exponent, Metrics};
use hookbook_reports::{Group, Grouping, MonthlyMetrics, Revenue, RevenueRow, Snapshot};
use jiff::civil::Date;

use crate::period::Period;

/// A chart shows at least this many months, so that a short period has some context.
const MONTHS_CHARTED: u16 = 12;

/// The figures of every currency.
pub(super) struct Figures {
    pub(super) period: Period,
    /// The months that the charts show, which end with the period.
    pub(super) charted: Period,
    /// This is by day. Like `metrics`, it covers the charts and the period before.
    revenue: Revenue,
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
        let covered = Period {
            from: charted.from.min(period.before().from),
            ..period
        };
        Ok(Self {
            period,
            charted,
            revenue: file.revenue(&covered.days(), Grouping::Day)?,
            metrics: file.metrics(covered.into())?,
        })
    }

    pub(super) fn revenue(&self, period: Period) -> Revenue {
        self.revenue.within(period.range())
    }

    /// Lists the currencies that have had money or a subscription, from the one with the most payments.
    pub(super) fn currencies(&self) -> Vec<Currency> {
        let mut totals = Vec::from_iter(&self.revenue.totals);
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
    /// Returns a period's total, unless no money has moved in it.
    pub(super) fn total(self, period: Period) -> Option<RevenueRow> {
        let mut totals = self.figures.revenue(period).totals.into_iter();
        totals.find(|total| total.currency == *self.currency)
    }

    pub(super) fn net_on(self, day: Date) -> i64 {
        let mut rows = self
            .figures
            .revenue
            .rows
            .iter()
            .filter(|row| row.currency == *self.currency);
        rows.find(|row| row.group == Some(Group::Day(day)))
            .map_or(0, |row| row.net)
    }

    pub(super) fn exponent_of_revenue(self) -> Exponent {
        let total = self
            .figures
            .revenue
            .totals
            .iter()
            .find(|total| total.currency == *self.currency);
        total.map_or(Exponent::iso(self.currency), |total| total.exponent)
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
