//! Dates a provider's reply by the provider's own clock, which is the one that dates its events.

use jiff::{SignedDuration, Timestamp};

/// A fetched object is stamped this long before the request, so that it never outranks an event
/// which it may not show.
const CAUTION: SignedDuration = SignedDuration::from_secs(3);
/// A `Date` header leaves out the fraction of its second.
const DATE_PRECISION: SignedDuration = SignedDuration::from_secs(1);
/// Our clock is believed while it is no further than this behind the provider's.
const MAX_LAG: SignedDuration = SignedDuration::from_secs(3);

/// Returns a time by the provider's clock that lies before the request reached it. While our own
/// clock agrees with the reply's date it is used, since only that puts requests in order.
pub(super) fn surely_before(
    asked: Timestamp,
    answered: Timestamp,
    date: Option<Timestamp>,
) -> Timestamp {
    let ahead_of_ours = date.unwrap_or(answered).duration_since(answered);
    let by_our_clock = -DATE_PRECISION;
    let correction = by_our_clock.clamp(ahead_of_ours - MAX_LAG, ahead_of_ours);
    asked.checked_add(correction - CAUTION).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Takes milliseconds, and gives the reply the date that a clock this far ahead would.
    fn seen(asked: i64, round_trip: i64, ahead: i64) -> i64 {
        let time = |milliseconds| Timestamp::from_millisecond(milliseconds).unwrap();
        let date = (asked + round_trip + ahead) / 1000 * 1000;
        surely_before(time(asked), time(asked + round_trip), Some(time(date))).as_millisecond()
    }

    #[test]
    fn the_later_of_two_requests_is_seen_later_however_slow_its_reply() {
        assert!(seen(60_020, 20, 0) < seen(60_100, 150, 0));
    }

    #[test]
    fn a_wrong_clock_gives_way_to_the_providers() {
        for ahead in [-30_000, 30_000] {
            let before_request = 60_000 + ahead - seen(60_000, 20, ahead);
            assert!((3000..8000).contains(&before_request), "{before_request}");
        }
    }
}
