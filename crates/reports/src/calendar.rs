//! Days and months in the time zone of a report.

use std::ops::Range;

use hookbook_books::Month;
use hookbook_config::Config;
use hookbook_engine::query::Selection;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

use crate::{Error, Result};

/// The database has these as fixed offsets, which is seldom what someone who types them means.
const WITHOUT_SUMMER_TIME: [&str; 2] = ["EST", "MST"];

/// The time zone in which a report counts its days. Times here are Unix seconds.
#[derive(Clone, Debug)]
pub struct Zone(TimeZone);

impl Zone {
    /// The zone of the books themselves.
    pub const UTC: Self = Self(TimeZone::UTC);

    /// Looks up a name from the IANA database, in any letter case.
    pub fn named(name: &str) -> Result<Self> {
        if WITHOUT_SUMMER_TIME.contains(&name.trim().to_uppercase().as_str()) {
            return Err(Error::ZoneWithoutSummerTime(name.into()));
        }
        match TimeZone::get(name.trim()) {
            Ok(zone) if !zone.is_unknown() => Ok(Self(zone)),
            _ => Err(Error::UnknownZone(name.into())),
        }
    }

    /// Returns the zone that the settings name, or else UTC.
    pub fn of_settings(config: &Config) -> Result<Self> {
        let name = config.reports.time_zone.as_deref();
        name.map_or(Ok(Self::UTC), Self::named)
    }

    /// Returns its name, as the database spells it.
    pub fn name(&self) -> &str {
        self.0.iana_name().unwrap_or("UTC")
    }

    /// Returns a time as the clocks here show it.
    pub fn time(&self, at: i64) -> ZonedDateTime {
        timestamp(at).to_zoned_datetime(self.0.clone())
    }

    /// Returns the day that a time falls on.
    pub fn day(&self, at: i64) -> Date {
        self.0.to_datetime(timestamp(at)).date()
    }

    /// Returns the month that a time falls in.
    pub fn month(&self, at: i64) -> Month {
        Month::of(self.day(at))
    }

    /// Returns when the clocks here show this, or else the end of all time.
    pub fn moment(&self, shown: DateTime) -> Timestamp {
        self.0.to_timestamp(shown).unwrap_or(Timestamp::MAX)
    }

    /// Lists the name of each zone, for a reader to choose from.
    pub fn names() -> impl Iterator<Item = String> {
        let names = jiff::tz::db().available().map(|name| name.to_string());
        names.filter(|name| !WITHOUT_SUMMER_TIME.contains(&name.as_str()))
    }

    /// Returns the times that fall on the selected days, however long each of those is.
    pub(crate) fn span_of(&self, selection: &Selection) -> Result<Range<i64>> {
        selection.ensure_in_order()?;
        let day_after = selection.to.and_then(|to| to.tomorrow().ok());
        let start = selection.from.map_or(i64::MIN, |day| self.start_of(day));
        let end = day_after.map_or(i64::MAX, |day| self.start_of(day));
        Ok(start..end)
    }

    /// The last day of the year 9999 begins after the last time that there is.
    fn start_of(&self, day: Date) -> i64 {
        let start = day.to_zoned_datetime(self.0.clone());
        start.map_or(i64::MAX, |start| start.timestamp().as_second())
    }
}

fn timestamp(at: i64) -> Timestamp {
    Timestamp::from_second(at).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;

    fn hours_of(day: Date, zone: &str) -> i64 {
        let selection = Selection {
            from: Some(day),
            to: Some(day),
            endpoint: None,
        };
        let span = Zone::named(zone).unwrap().span_of(&selection).unwrap();
        (span.end - span.start) / 3600
    }

    #[test]
    fn a_day_is_as_long_as_the_clocks_make_it() {
        assert_eq!(hours_of(date(2026, 3, 8), "america/los_angeles"), 23);
        assert_eq!(hours_of(date(2026, 11, 1), "America/Los_Angeles"), 25);
        // Here the day has no midnight.
        assert_eq!(hours_of(date(2026, 9, 6), " America/Santiago "), 23);
    }

    #[test]
    fn what_is_no_zone_is_refused() {
        for name in [
            "Pacific Time",
            "EST",
            "mst",
            "",
            "Etc/Unknown",
            "../../etc/passwd",
        ] {
            assert!(Zone::named(name).is_err(), "{name}");
        }
    }
}
