//! The text around a batch's events, with which one of them can be sent as a batch again.

use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;

use crate::json;

/// Each event of a batch is stored with a copy.
const MAX_KEPT_BYTES: usize = 512;

/// What stands before the first event of a batch, and after the last.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Wrapping(String, String);

impl Wrapping {
    /// Takes the wrapping of events that were parsed from `body`. An empty batch has none.
    pub(crate) fn of(body: &[u8], events: &[&RawValue]) -> Option<Self> {
        let before = &body[..json::span(body, events.first()?).start];
        let after = &body[json::span(body, events.last()?).end..];
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Some(Self(text(before), text(after)))
    }

    /// Makes the least wrapping that puts a list at this JSON pointer.
    pub(crate) fn least(pointer: &str) -> Self {
        let keys = pointer.split('/').skip(1);
        let opening: String = keys
            .clone()
            .map(|key| format!("{{{}:", json!(key)))
            .collect();
        Self(opening + "[", format!("]{}", "}".repeat(keys.count())))
    }

    pub(crate) fn is_short(&self) -> bool {
        self.0.len() + self.1.len() <= MAX_KEPT_BYTES
    }

    /// Returns the body of a batch that holds this event, or these with commas between them.
    pub(crate) fn around(&self, events: &[u8]) -> Vec<u8> {
        [self.0.as_bytes(), events, self.1.as_bytes()].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_wrapping_has_an_object_for_each_key() {
        assert_eq!(Wrapping::least("").around(b"1"), b"[1]");
        assert_eq!(Wrapping::least("/a/b").around(b"1"), br#"{"a":{"b":[1]}}"#);
    }
}
