//! A month of the calendar.

use std::fmt;
use std::str::FromStr;

use jiff::ToSpan;
use jiff::civil::Date;
use serde::{Serialize, Serializer};

/// A month, such as `2026-11`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Month(Date);

impl Month {
    /// Returns the month that a day is in.
    pub fn of(day: Date) -> Self {
        Self(day.first_of_month())
    }

    /// Returns its first day.
    pub fn first_day(self) -> Date {
        self.0
    }

    /// Returns its last day.
    pub fn last_day(self) -> Date {
        self.0.last_of_month()
    }

    /// Returns the month that is so many before this one, or else the first that there is.
    #[must_use]
    pub fn less(self, months: u16) -> Self {
        Self::of(self.0.saturating_sub(i32::from(months).months()))
    }

    /// Yields each month from this one to `last`.
    pub fn through(self, last: Self) -> impl Iterator<Item = Self> {
        let next = |month: &Self| month.last_day().tomorrow().ok().map(Self);
        std::iter::successors(Some(self), next).take_while(move |month| *month <= last)
    }
}

/// A text names no month.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("expected a month such as 2026-11")]
pub struct NotAMonth;

impl FromStr for Month {
    type Err = NotAMonth;

    fn from_str(text: &str) -> Result<Self, NotAMonth> {
        // With fewer digits, `11-12` would pass for the year 11.
        let parts = text.trim().split_once('-');
        let (year, month) = parts.filter(|(year, _)| year.len() == 4).ok_or(NotAMonth)?;
        let (Ok(year), Ok(month)) = (year.parse(), month.parse()) else {
            return Err(NotAMonth);
        };
        Date::new(year, month, 1).map(Self).map_err(|_| NotAMonth)
    }
}

impl fmt::Display for Month {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:04}-{:02}", self.0.year(), self.0.month())
    }
}

impl Serialize for Month {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_month_has_its_year_first_and_in_full() {
        for text in ["2026-02", "2026-2", " 2026-02 "] {
            assert_eq!(text.parse::<Month>().unwrap().to_string(), "2026-02");
        }
        for text in ["26-02", "02-2026", "2026-13", "2026-02-01", "2026", "feb"] {
            assert_eq!(text.parse::<Month>(), Err(NotAMonth), "{text}");
        }
    }
}
