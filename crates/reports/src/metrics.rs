//! MRR, its movements, customer churn and trial conversion, by month.

use std::collections::BTreeMap;

use hookbook_books::{Currency, Exponent, FinestUnits, Metrics, Month, Mrr, Tally, Timeline};
use hookbook_engine::query::QueryError;
use serde::Serialize;

use crate::columns::Queries;
use crate::{PersonKey, Result, Snapshot, or_empty, to_csv};

const AMOUNTS: [&str; 6] = [
    "mrr",
    "new",
    "expansion",
    "reactivation",
    "contraction",
    "churn",
];
const COUNTS: [&str; 7] = [
    "customers",
    "customers_at_start",
    "customers_lost",
    "trials_ended",
    "trials_converted",
    "estimated",
    "unpriced",
];

/// The months of a report. By default they run from the first subscription to the present.
#[derive(Clone, Copy, Default)]
pub struct MonthRange {
    /// The first month.
    pub from: Option<Month>,
    /// The last month, which is included. None that is still to come is ever reported.
    pub to: Option<Month>,
}

/// One month's figures in one currency.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct MonthlyMetrics {
    /// The month.
    pub month: Month,
    /// This is null for the subscriptions whose events name none. They are all unpriced.
    pub currency: Option<Currency>,
    /// How many digits of the amounts are minor units.
    pub exponent: Option<Exponent>,
    /// The figures.
    #[serde(flatten)]
    pub metrics: Metrics,
    /// The share of the customers at the month's start who were lost.
    pub customer_churn: Option<f64>,
    /// The share of the trials that ended in an active subscription.
    pub trial_conversion: Option<f64>,
}

impl MonthlyMetrics {
    /// Writes months as CSV.
    pub fn to_csv(months: &[Self]) -> Result<Vec<u8>> {
        let plain = ["month", "currency"]
            .into_iter()
            .chain(AMOUNTS)
            .chain(COUNTS);
        let decimals = AMOUNTS.map(|name| format!("{name}_decimal"));
        to_csv(
            plain.map(String::from).chain(decimals),
            months.iter().map(Self::cells),
        )
    }

    /// Returns the MRR, and then what was new, expansion, reactivation, contraction and churn.
    pub fn amounts(&self) -> [i64; AMOUNTS.len()] {
        let figures = &self.metrics;
        [
            figures.mrr,
            figures.new,
            figures.expansion,
            figures.reactivation,
            figures.contraction,
            figures.churn,
        ]
    }

    fn counts(&self) -> [i64; COUNTS.len()] {
        let figures = &self.metrics;
        [
            figures.customers,
            figures.customers_at_start,
            figures.customers_lost,
            figures.trials_ended,
            figures.trials_converted,
            figures.estimated,
            figures.unpriced,
        ]
    }

    fn cells(&self) -> Vec<String> {
        let decimal = |amount| or_empty(self.exponent.map(|unit| unit.format(amount)));
        let mut cells = vec![self.month.to_string(), or_empty(self.currency.as_ref())];
        cells.extend(self.amounts().map(|amount| amount.to_string()));
        cells.extend(self.counts().map(|count| count.to_string()));
        cells.extend(self.amounts().map(decimal));
        cells
    }
}

/// Each currency's figures, by person.
pub(crate) type Timelines = BTreeMap<Option<Currency>, Timeline<PersonKey>>;

impl Snapshot {
    /// Returns a row for each month and each currency that has had a subscription.
    pub fn metrics(&self, range: MonthRange) -> Result<Vec<MonthlyMetrics>> {
        if let (Some(from), Some(to)) = (range.from, range.to)
            && from > to
        {
            return Err(QueryError::BackwardRange.into());
        }
        let units = self.units_of_mrr()?;
        let timelines = self.timelines(&units)?;
        let present = self.zone.month(self.now.as_second());
        let earliest = timelines.values().filter_map(Timeline::first_month).min();
        let first = range.from.or(earliest).unwrap_or(present);
        let last = range.to.map_or(present, |to| to.min(present));

        let mut rows = Vec::new();
        for month in first.through(last) {
            for (currency, timeline) in &timelines {
                let metrics = timeline.metrics(month);
                if currency.is_none() && metrics == Metrics::default() {
                    continue;
                }
                rows.push(MonthlyMetrics {
                    month,
                    currency: currency.clone(),
                    exponent: currency.as_ref().map(|currency| units.of(currency)),
                    metrics,
                    customer_churn: metrics.customer_churn(),
                    trial_conversion: metrics.trial_conversion(),
                });
            }
        }
        Ok(rows)
    }

    pub(crate) fn units_of_mrr(&self) -> Result<FinestUnits> {
        let sql = "SELECT DISTINCT currency, exponent FROM changes WHERE currency IS NOT NULL";
        let units = self.file.select(sql, [], |row| {
            Ok((row.id("currency")?, Exponent(row.get("exponent")?)))
        })?;
        Ok(units.into_iter().collect())
    }

    pub(crate) fn timelines(&self, units: &FinestUnits) -> Result<Timelines> {
        let sql = "
            SELECT at, person, currency, exponent, mrr_before, certainty_before, mrr, certainty, trial
            FROM changes JOIN objects ON number = object WHERE at <= now()";
        let mut tallies = BTreeMap::<_, Tally<PersonKey>>::new();
        self.file.for_each(sql, [], |change| -> Result<()> {
            let currency: Option<Currency> = change.optional_id("currency")?;
            let unit = Exponent(change.get::<Option<_>>("exponent")?.unwrap_or_default());
            let finest = currency
                .as_ref()
                .map_or(unit, |currency| units.of(currency));
            let mrr = |amount, certainty| -> rusqlite::Result<_> {
                let amount = unit.restate(change.get(amount)?, finest);
                let certainty = change.optional_word(certainty)?;
                Ok(certainty.map(|certainty| Mrr { amount, certainty }))
            };
            tallies.entry(currency).or_default().add(
                self.zone.month(change.get("at")?),
                change.id("person")?,
                mrr("mrr_before", "certainty_before")?,
                mrr("mrr", "certainty")?,
                change.optional_word("trial")?,
            );
            Ok(())
        })?;
        let timelines = tallies.into_iter();
        Ok(timelines
            .map(|(currency, tally)| (currency, tally.into_timeline()))
            .collect())
    }
}
