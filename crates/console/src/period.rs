//! The whole months that some figures are for.

use std::fmt;
use std::ops::RangeInclusive;

use hookbook_books::{Currency, Month};
use hookbook_engine::query::Selection;
use hookbook_reports::MonthRange;

use crate::params::Params;
use crate::trouble::{Result, Trouble};
use crate::visit::Visit;

const USUAL_LENGTH: u16 = 3;
const MAX_LENGTH: u16 = 120;

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Period {
    pub(crate) from: Month,
    pub(crate) to: Month,
}

impl Period {
    /// Reads the period in a page's address. By default it is the latest few months.
    pub(crate) fn of(visit: &Visit) -> Result<Self> {
        let present = visit.present_month();
        let to = visit.params.month("to")?.unwrap_or(present);
        let from = visit.params.month("from")?;
        let period = from.map_or(Self::ending(to, USUAL_LENGTH), |from| Self { from, to });
        if to > present {
            return Err(Trouble::bad_input(format!("{to} is still to come.")));
        }
        if period.from > to {
            return Err(Trouble::bad_input(
                "The period's first month is later than its last.",
            ));
        }
        if period.from < Self::ending(to, MAX_LENGTH).from {
            return Err(Trouble::bad_input(format!(
                "A period has at most {MAX_LENGTH} months."
            )));
        }
        Ok(period)
    }

    pub(crate) fn ending(to: Month, months: u16) -> Self {
        let from = to.less(months - 1);
        Self { from, to }
    }

    pub(crate) fn single(month: Month) -> Self {
        Self::ending(month, 1)
    }

    /// Returns the period of the same length that ends where this one begins.
    pub(crate) fn before(self) -> Self {
        Self::ending(self.from.less(1), self.months().count() as u16)
    }

    pub(crate) fn months(self) -> impl Iterator<Item = Month> {
        self.from.through(self.to)
    }

    pub(crate) fn range(self) -> RangeInclusive<Month> {
        self.from..=self.to
    }

    pub(crate) fn days(self) -> Selection {
        Selection::of_months(self.range())
    }

    /// Returns the values by which an address names this period in one currency.
    pub(crate) fn params(self, currency: &Currency) -> Params {
        let months = Params::default()
            .with("from", self.from)
            .with("to", self.to);
        months.with("currency", currency)
    }
}

impl fmt::Display for Period {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let name = |month: Month| month.first_day().strftime("%b %Y");
        if self.from == self.to {
            return name(self.to).fmt(formatter);
        }
        write!(formatter, "{} to {}", name(self.from), name(self.to))
    }
}

impl From<Period> for MonthRange {
    fn from(Period { from, to }: Period) -> Self {
        Self {
            from: Some(from),
            to: Some(to),
        }
    }
}
