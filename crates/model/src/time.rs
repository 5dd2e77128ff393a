//! Writes Unix times as RFC 3339.

use jiff::Timestamp;

pub(crate) fn rfc3339(second: i64) -> String {
    rfc3339_to_microsecond(second, 0)
}

pub(crate) fn rfc3339_to_microsecond(second: i64, microsecond: i32) -> String {
    Timestamp::new(second, microsecond * 1000)
        .unwrap_or_default()
        .to_string()
}
