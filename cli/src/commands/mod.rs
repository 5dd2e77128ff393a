//! Each command's arguments and output.

pub(crate) mod books;
pub(crate) mod config;
pub(crate) mod doctor;
pub(crate) mod events;
pub(crate) mod export;
pub(crate) mod mend;
pub(crate) mod notices;
pub(crate) mod provider;
pub(crate) mod secret;
pub(crate) mod send;
pub(crate) mod status;
pub(crate) mod verify;

use anyhow::{Context, Result};
use http::{HeaderName, HeaderValue};
use jiff::civil::Date;
use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp};

/// A length of time before now, a UTC day, an RFC 3339 time or Unix seconds.
fn moment(text: &str) -> Result<Timestamp> {
    let ago = || Timestamp::now().checked_sub(duration(text).ok()?).ok();
    let seconds = || Timestamp::from_second(text.parse().ok()?).ok();
    let midnight = || format!("{}T00:00:00Z", day(text).ok()?).parse().ok();
    text.parse()
        .ok()
        .or_else(seconds)
        .or_else(midnight)
        .or_else(ago)
        .context("expected a time such as 24h, 7d, 2026-01-31 or 2026-01-31T12:00:00Z")
}

/// With a time of day it is refused: jiff would drop the time, and with it the zone.
fn day(text: &str) -> Result<Date> {
    text.parse()
        .ok()
        .filter(|_| text.len() == 10)
        .context("expected a day such as 2026-01-31")
}

fn duration(text: &str) -> Result<SignedDuration> {
    let duration = text
        .parse::<Span>()
        .and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    duration
        .ok()
        .map(SignedDuration::abs)
        .context("expected a length of time such as 0s, 15m or 24h")
}

fn header(text: &str) -> Result<(HeaderName, HeaderValue)> {
    let (name, value) = text.split_once(':').context("expected 'Name: value'")?;
    Ok((
        name.trim().parse()?,
        HeaderValue::from_bytes(value.trim().as_bytes())?,
    ))
}
