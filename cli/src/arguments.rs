//! Reads the values that several commands take.

use std::ops::Range;

use anstream::eprintln;
use anyhow::{Context, Result};
use hookbook_config::parse_duration;
use http::{HeaderName, HeaderValue};
use jiff::civil::Date;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};

const EXPECTED_MOMENT: &str = "expected a time such as 24h, 7d, 2026-01-31 or 2026-01-31T12:00:00Z";

/// Reads an RFC 3339 time, Unix seconds, a UTC day, or a length of time before now.
pub(crate) fn moment(text: &str) -> Result<Timestamp> {
    let ago = || Timestamp::now().checked_sub(duration(text).ok()?).ok();
    fixed_moment(text).or_else(ago).context(EXPECTED_MOMENT)
}

/// Does as [`moment`], but counts a length of time from now on.
pub(crate) fn future_moment(text: &str) -> Result<Timestamp> {
    let ahead = || Timestamp::now().checked_add(parse_duration(text)?).ok();
    fixed_moment(text).or_else(ahead).context(EXPECTED_MOMENT)
}

fn fixed_moment(text: &str) -> Option<Timestamp> {
    let rfc_3339 = text.parse().ok();
    let midnight = || Offset::UTC.to_timestamp(day(text).ok()?.into()).ok();
    rfc_3339.or_else(|| unix_seconds(text)).or_else(midnight)
}

fn unix_seconds(text: &str) -> Option<Timestamp> {
    /// Numbers such as `3` or `20260131`, which are more likely meant as days or a date.
    const SHORT: Range<i64> = 1..100_000_000;
    let seconds = text.parse().ok()?;
    let moment = Timestamp::from_second(seconds).ok()?;
    if SHORT.contains(&seconds) {
        eprintln!(
            "warning: {seconds} is read as Unix seconds, which is {moment}; write days as 3d, and a day as 2026-01-31"
        );
    }
    Some(moment)
}

/// Reads a day. One with a time is refused, since jiff would drop the time and with it the zone.
pub(crate) fn day(text: &str) -> Result<Date> {
    let is_bare = text.len() == "YYYY-MM-DD".len();
    let day = text.parse().ok().filter(|_| is_bare);
    day.context("expected a day such as 2026-01-31")
}

pub(crate) fn duration(text: &str) -> Result<SignedDuration> {
    parse_duration(text)
        .map(SignedDuration::abs)
        .context("expected a length of time such as 0s, 15m or 24h")
}

pub(crate) fn header(text: &str) -> Result<(HeaderName, HeaderValue)> {
    let (name, value) = text.split_once(':').context("expected 'Name: value'")?;
    let name = name.trim().parse()?;
    let value = HeaderValue::from_bytes(value.trim().as_bytes())?;
    Ok((name, value))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_moment_has_three_absolute_spellings() {
        for text in ["2026-01-31T01:00:00+01:00", "1769817600", "2026-01-31"] {
            assert_eq!(moment(text).unwrap().as_second(), 1_769_817_600, "{text}");
        }
    }

    #[test]
    fn a_day_with_a_time_is_refused() {
        assert!(day("2026-01-31T23:00:00-08:00").is_err());
    }
}
