//! How often a price recurs.

use jiff::{Span, Timestamp};

use crate::utc_day;

const SECONDS_A_DAY: f64 = 86_400.0;
const DAYS_A_MONTH: f64 = 365.25 / 12.0;
/// No run of whole months is further than this many days from the average.
const MONTH_TOLERANCE: f64 = 3.0;

/// The length of a billing period, as a fraction of a year.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub(super) units: i64,
    pub(super) units_a_year: i64,
}

impl Interval {
    /// One month.
    pub const MONTH: Self = Self {
        units: 1,
        units_a_year: 12,
    };

    /// Returns `count` times a `day`, `week`, `month` or `year`, or `None` for any other unit.
    pub fn new(count: i64, unit: &str) -> Option<Self> {
        let units_a_year = match unit {
            "day" => 365,
            "week" => 52,
            "month" => 12,
            "year" => 1,
            _ => return None,
        };
        (count > 0).then_some(Self {
            units: count,
            units_a_year,
        })
    }

    /// Works out the interval from one whole period, for an invoice that does not state it.
    pub fn of_period(start: Timestamp, end: Timestamp) -> Option<Self> {
        let days = (end.duration_since(start).as_secs_f64() / SECONDS_A_DAY).round();
        let months = (days / DAYS_A_MONTH).round();
        let is_about_months =
            months > 0.0 && (days - months * DAYS_A_MONTH).abs() < MONTH_TOLERANCE;
        let days = days as i64;
        let months = months as i64;

        // February is four weeks too, and a quarter may be thirteen.
        if days % 7 == 0 && !spans_calendar_months(start, end, months) {
            Self::new(days / 7, "week")
        } else if is_about_months {
            Self::new(months, "month")
        } else {
            Self::new(days, "day")
        }
    }
}

/// It looks from both ends, since a short month moves the day of renewal at one of them.
fn spans_calendar_months(start: Timestamp, end: Timestamp, months: i64) -> bool {
    let Ok(months) = Span::new().try_months(months) else {
        return false;
    };
    let start = utc_day(start);
    let end = utc_day(end);
    start.saturating_add(months) == end || end.saturating_sub(months) == start
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_period_tells_its_interval() {
        let midnight = |day| format!("{day}T00:00:00Z").parse().unwrap();
        for (start, end, count, unit) in [
            ("2026-01-15", "2026-02-15", 1, "month"),
            ("2026-01-31", "2026-02-28", 1, "month"),
            ("2026-02-28", "2026-03-31", 1, "month"),
            ("2026-01-01", "2026-01-29", 4, "week"),
            ("2026-04-01", "2026-07-01", 3, "month"),
            ("2028-01-01", "2029-01-01", 12, "month"),
            ("2026-01-01", "2026-01-08", 1, "week"),
            ("2026-01-01", "2026-01-11", 10, "day"),
            ("2026-01-01", "2026-01-01", 0, "day"),
            ("2026-02-01", "2026-01-01", 0, "day"),
        ] {
            let interval = Interval::of_period(midnight(start), midnight(end));
            assert_eq!(interval, Interval::new(count, unit), "{start} to {end}");
        }
    }
}
