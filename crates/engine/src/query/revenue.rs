//! The revenue report.

use std::ops::RangeInclusive;

use hookbook_books::{Currency, EndpointName, Exponent, Figures, Month};
use hookbook_store::ALL_DAYS;
use jiff::civil::Date;
use serde::Serialize;
use utoipa::ToSchema;

use super::QueryError;
use super::totals::{DailyTotals, daily_totals};
use crate::Engine;

/// A page ends with a whole day, at about this many rows.
const PAGE_ROWS: usize = 5000;

/// The part of the books that a report or an export covers. By default that is all of them.
#[derive(Default)]
pub struct Selection {
    /// The first day, in UTC unless a report has a time zone.
    pub from: Option<Date>,
    /// The last day, which is included.
    pub to: Option<Date>,
    /// The one endpoint whose books count.
    pub endpoint: Option<EndpointName>,
}

impl Selection {
    /// Selects every day of these months, at every endpoint.
    pub fn of_months(months: RangeInclusive<Month>) -> Self {
        Self {
            from: Some(months.start().first_day()),
            to: Some(months.end().last_day()),
            endpoint: None,
        }
    }

    /// Fails if the first day is after the last.
    pub fn ensure_in_order(&self) -> Result<(), QueryError> {
        match (self.from, self.to) {
            (Some(from), Some(to)) if from > to => Err(QueryError::BackwardRange),
            _ => Ok(()),
        }
    }

    pub(crate) fn days(&self) -> Result<RangeInclusive<Date>, QueryError> {
        self.ensure_in_order()?;
        let from = self.from.unwrap_or(Date::MIN);
        let to = self.to.unwrap_or(Date::MAX);
        let earliest = *ALL_DAYS.start();
        Ok(from.max(earliest)..=to.max(earliest))
    }
}

/// Revenue by currency and day.
#[derive(Serialize, ToSchema)]
pub struct Revenue {
    /// Always `cash`: money counts on the day that it moved.
    pub basis: &'static str,
    /// For the whole range, one for each currency.
    pub totals: Vec<Period>,
    /// One for each currency on each day when money moved.
    pub days: Vec<Period>,
    /// Pass it as `after` for more days.
    #[schema(value_type = Option<String>, format = Date)]
    pub next: Option<Date>,
}

/// The figures of one currency, for a day or for the whole range.
#[derive(Serialize, ToSchema)]
pub struct Period {
    /// In `days` only.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, format = Date)]
    pub day: Option<Date>,
    /// The currency's code, in lower case.
    #[schema(value_type = String)]
    pub currency: Currency,
    /// How many digits of each amount are minor units: 2 for dollars, 0 for yen.
    #[schema(value_type = u16)]
    pub exponent: Exponent,
    /// What moved.
    #[serde(flatten)]
    pub figures: Figures,
    /// `gross - refunded - disputed`.
    pub net: i64,
}

/// Returns the whole report.
pub async fn revenue(engine: &Engine, selection: &Selection) -> Result<Revenue, QueryError> {
    let totals = daily_totals(engine, selection).await?;
    Ok(Revenue::from(&totals))
}

impl From<&DailyTotals> for Revenue {
    fn from(daily: &DailyTotals) -> Self {
        let period = |day, currency, figures: Figures| Period {
            day,
            exponent: daily.exponent(&currency),
            currency,
            figures,
            net: figures.net(),
        };
        let days = daily.totals.days();
        let days = days.map(|total| period(Some(total.day), total.currency, total.figures));
        let sums = daily.totals.by_currency().into_iter();
        let sums = sums.map(|(currency, figures)| period(None, currency, figures));
        Self {
            basis: "cash",
            totals: sums.collect(),
            days: days.collect(),
            next: None,
        }
    }
}

impl Revenue {
    /// Keeps one page of the days that follow `after`. The totals still cover the whole range.
    #[must_use]
    pub fn page(mut self, after: Option<Date>) -> Self {
        self.days.retain(|row| row.day > after);
        let Some(last_day) = self.days.get(PAGE_ROWS - 1).map(|row| row.day) else {
            return self;
        };
        let rows = self.days.partition_point(|row| row.day <= last_day);
        if rows < self.days.len() {
            self.days.truncate(rows);
            self.next = last_day;
        }
        self
    }
}

#[cfg(test)]
mod tests {
    use hookbook_books::DayTotal;
    use jiff::ToSpan;
    use jiff::civil::date;

    use super::*;

    #[test]
    fn a_page_ends_with_a_whole_day() {
        let figures = Figures {
            gross: 1,
            ..Figures::default()
        };
        let days = date(2020, 1, 1).series(1.day()).take(2000);
        let rows = days.flat_map(|day| {
            ["eur", "gbp", "usd"].map(|code| DayTotal {
                day,
                currency: code.into(),
                figures,
            })
        });
        let mut totals = DailyTotals::default();
        totals.totals.extend(rows);

        let first = Revenue::from(&totals).page(None);
        assert_eq!(first.days.len(), 5001);
        let second = Revenue::from(&totals).page(first.next);
        assert_eq!(second.days.len(), 999);
        assert_eq!(second.next, None);
        assert_eq!(second.totals[0].net, 2000);
    }
}
