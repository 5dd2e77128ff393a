//! Reads one event's id, type and time out of a verified delivery.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use crate::recipe::{Place, Recipe, Source};
use crate::{Delivery, MAX_ID_BYTES, Secret, Unusable, Wrapping, json, signature};

/// Types and kept headers only describe a receipt, so they are cut to this length.
const MAX_LABEL_BYTES: usize = 128;
const CONTENT_HASH_BYTES: usize = 16;
/// As Unix seconds this is the year 10000. The books read any less as seconds, and so must this.
const MIN_MILLISECONDS: i64 = 253_402_300_800;

/// One signed event. No other crate can make one.
#[derive(Debug)]
#[non_exhaustive]
pub struct Event {
    /// The id by which a second copy is recognised, of at most [`MAX_ID_BYTES`].
    pub id: String,
    /// Whether the provider sent that id. If not, it is derived from the content.
    pub id_was_sent: bool,
    /// A hash of the content, where the id is unsigned and so could come again with other bytes.
    pub content_hash: Option<String>,
    /// The provider's name for this type of event, such as `invoice.paid`.
    pub kind: Option<String>,
    /// When the provider says that the event happened.
    pub created: Option<Timestamp>,
    /// The exact bytes: the whole body, or this event's part of a batch.
    pub body: Vec<u8>,
    /// Whether `body` is a URL-encoded form. Pass both to [`payload`](crate::payload()) for JSON.
    pub is_form: bool,
    /// What stood around the batch that the event came in, unless that is long.
    pub wrapping: Option<Wrapping>,
    /// The headers that the scheme keeps, by their names in lower case.
    pub headers: BTreeMap<String, String>,
    /// The fingerprint of the secret that matched.
    pub secret: String,
}

/// One event of a verified delivery, before its fields have been read.
pub(crate) struct EventReader<'a> {
    pub(crate) recipe: &'a Recipe,
    pub(crate) delivery: Delivery<'a>,
    pub(crate) secret: &'a Secret,
    /// The event as JSON, which the recipe's pointers refer to.
    pub(crate) json: &'a RawValue,
    /// The event as it arrived.
    pub(crate) body: &'a [u8],
    pub(crate) is_form: bool,
    pub(crate) wrapping: Option<&'a Wrapping>,
}

/// An event's id, and whether the provider would know the event by it.
struct EventId {
    text: String,
    was_sent: bool,
}

impl EventReader<'_> {
    pub(crate) fn read(&self) -> Result<Event, Unusable> {
        let id = self.id()?;
        let content_hash = if self.recipe.signs_id() {
            None
        } else {
            Some(self.content_hash())
        };
        let kind = self.value(self.recipe.kind.as_ref());
        let created = self.value(self.recipe.created.as_ref());
        Ok(Event {
            id: id.text,
            id_was_sent: id.was_sent,
            content_hash,
            kind: kind.as_deref().map(label),
            created: created.as_deref().and_then(parse_time),
            body: self.body.to_vec(),
            is_form: self.is_form,
            wrapping: self.wrapping.cloned(),
            headers: self.kept_headers(),
            secret: self.secret.fingerprint(),
        })
    }

    fn value(&self, source: Option<&Source>) -> Option<String> {
        source?.read(|place| match place {
            Place::Body(pointer) => json::text(self.json, pointer),
            _ => signature::read_from_headers(self.recipe, self.delivery, place),
        })
    }

    fn id(&self) -> Result<EventId, Unusable> {
        let source = self.recipe.id.as_ref();
        match self.value(source) {
            Some(text) if text.len() > MAX_ID_BYTES => Err(Unusable::IdTooLong),
            // A boolean may be part of a joined id, but alone it names nothing.
            Some(text) if text == "true" || text == "false" => Err(Unusable::NoId),
            Some(text) => Ok(EventId {
                text,
                was_sent: !source.is_some_and(Source::is_joined),
            }),
            None if source.is_none() || self.recipe.id_optional => Ok(EventId {
                text: format!("body_{}", self.content_hash()),
                was_sent: false,
            }),
            None => Err(Unusable::NoId),
        }
    }

    fn kept_headers(&self) -> BTreeMap<String, String> {
        let mut kept = BTreeMap::new();
        for name in &self.recipe.keep_headers {
            if let Ok(header_name) = name.parse()
                && let Some(value) = self.delivery.header(&header_name)
            {
                kept.insert(name.to_lowercase(), label(&value));
            }
        }
        kept
    }

    /// Hashes the JSON text without the values that the provider writes anew for each attempt.
    fn content_hash(&self) -> String {
        let text = self.json.get().as_bytes();
        let mut skipped: Vec<_> = self
            .recipe
            .volatile
            .iter()
            .filter_map(|pointer| json::at(self.json, pointer))
            .map(|value| json::span(text, value))
            .collect();
        skipped.sort_unstable_by_key(|span| span.start);

        let mut hash = Sha256::new();
        let mut position = 0;
        for span in skipped {
            // One volatile value can lie inside another, and then starts before `position`.
            if span.start > position {
                hash.update(&text[position..span.start]);
            }
            position = position.max(span.end);
        }
        hash.update(&text[position..]);
        hex::encode(&hash.finalize()[..CONTENT_HASH_BYTES])
    }
}

fn label(text: &str) -> String {
    text[..text.floor_char_boundary(MAX_LABEL_BYTES)].to_owned()
}

/// Reads RFC 3339, Unix seconds or Unix milliseconds.
fn parse_time(text: &str) -> Option<Timestamp> {
    match text.parse::<i64>() {
        Ok(seconds @ 0..MIN_MILLISECONDS) => Timestamp::from_second(seconds).ok(),
        Ok(milliseconds @ MIN_MILLISECONDS..) => Timestamp::from_millisecond(milliseconds).ok(),
        _ => text.parse().ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_may_be_seconds_milliseconds_or_rfc_3339() {
        let new_year = Timestamp::constant(1_767_225_600, 0);
        for text in ["1767225600", "1767225600000", "2026-01-01T01:00:00+01:00"] {
            assert_eq!(parse_time(text), Some(new_year), "{text}");
        }
        assert_eq!(parse_time("-1"), None);
        let far_ahead = Timestamp::constant(200_000_000_000, 0);
        assert_eq!(parse_time("200000000000"), Some(far_ahead));
    }

    #[test]
    fn a_long_label_is_cut_between_characters() {
        assert_eq!(label(&"€".repeat(50)), "€".repeat(42));
    }
}
