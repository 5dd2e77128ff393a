//! The two ways in which a delivery is turned away: before it is believed, and after.

use crate::{MAX_ID_BYTES, MAX_NESTING};

/// Why a delivery is not believed.
///
/// The message is for the log. The sender learns only the [`code`](Self::code).
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    /// There is no signature where the scheme expects one.
    #[error("the signature is absent or empty")]
    Missing,
    /// The signature, or a value that goes with it, cannot be read. The text says which.
    #[error("{0}")]
    Malformed(&'static str),
    /// The signature is well formed, but none of the secrets made it over these bytes.
    #[error("the signature matches no secret")]
    Bad,
    /// The signature matches, but was made too long ago.
    #[error("signed {seconds} s in the past; the tolerance is {tolerance} s")]
    Stale {
        /// How far the time of signing lies behind our clock.
        seconds: u64,
        /// The most seconds that the scheme allows.
        tolerance: u32,
    },
    /// The signature matches, but claims a time too far in the future.
    #[error("signed {seconds} s in the future; the tolerance is {tolerance} s")]
    Early {
        /// How far the time of signing lies ahead of our clock.
        seconds: u64,
        /// The most seconds that the scheme allows.
        tolerance: u32,
    },
}

impl Refusal {
    /// Returns the error type that the sender is told, such as `bad_signature`.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Missing => "missing_signature",
            Self::Malformed(_) => "malformed_signature",
            Self::Bad => "bad_signature",
            Self::Stale { .. } | Self::Early { .. } => "stale_timestamp",
        }
    }
}

/// Why a delivery cannot be recorded although its signature holds. The message is for the sender.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Unusable {
    /// The body, or the `payload` field that a form wraps, does not parse as JSON.
    #[error("Body is not valid JSON.")]
    NotJson,
    /// The JSON is nested more deeply than the worker could read.
    #[error("Body is nested more than {MAX_NESTING} levels deep.")]
    TooDeep,
    /// The scheme sends batches, and the body has no list where one should be.
    #[error("Body has no list of events.")]
    NoBatch,
    /// The batch holds more events than one request may record.
    #[error("Body holds more than {0} events.")]
    BatchTooLarge(usize),
    /// The scheme needs an id, and an event has none.
    #[error("The event has no id.")]
    NoId,
    /// An event's id is longer than [`MAX_ID_BYTES`].
    #[error("The event id is longer than {MAX_ID_BYTES} bytes.")]
    IdTooLong,
}

impl Unusable {
    /// Returns the error type that the sender is told, such as `invalid_body`.
    pub fn code(&self) -> &'static str {
        match self {
            Self::NotJson | Self::TooDeep | Self::NoBatch | Self::BatchTooLarge(_) => {
                "invalid_body"
            }
            Self::NoId | Self::IdTooLong => "missing_event_id",
        }
    }
}
