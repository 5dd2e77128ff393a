//! The ways in which providers write the time of signing.

use jiff::Timestamp;
use serde::Deserialize;

/// How a timestamp is written. The two numeric formats count from the Unix epoch.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum TimeFormat {
    Seconds,
    Milliseconds,
    Rfc3339,
}

impl TimeFormat {
    /// Returns Unix seconds as a bare number, since a sender's clock can lie outside any calendar.
    pub(crate) fn read(self, text: &str) -> Option<i64> {
        match self {
            Self::Seconds => text.parse().ok(),
            Self::Milliseconds => text.parse().ok().map(|millis: i64| millis / 1000),
            Self::Rfc3339 => text.parse().ok().map(Timestamp::as_second),
        }
    }

    pub(crate) fn write(self, at: Timestamp) -> String {
        match self {
            Self::Seconds => at.as_second().to_string(),
            Self::Milliseconds => at.as_millisecond().to_string(),
            Self::Rfc3339 => format!("{at:.0}"),
        }
    }
}
