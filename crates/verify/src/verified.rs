//! A delivery whose signature holds, and the events inside it.

use std::collections::BTreeMap;

use http::header::CONTENT_TYPE;
use jiff::Timestamp;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use crate::recipe::{Place, Source};
use crate::{Delivery, MAX_BATCH, MAX_ID_BYTES, MAX_NESTING, Scheme, Secret, json, payload};

/// Types and kept headers are cut to this many bytes: they only describe a receipt.
const MAX_LABEL_BYTES: usize = 128;

pub struct Verified<'a> {
    scheme: &'a Scheme,
    delivery: Delivery<'a>,
    secret: &'a Secret,
}

/// What to record, and what to answer once it is recorded. A handshake has no events.
pub struct Contents {
    pub events: Vec<Event>,
    pub reply: Reply,
}

#[derive(Debug, PartialEq)]
pub struct Reply {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
}

/// One signed event. No other crate can make one.
#[derive(Debug)]
#[non_exhaustive]
pub struct Event {
    pub id: String,
    /// Whether the provider sent that id; if not, it is derived from the content.
    pub id_was_sent: bool,
    /// A hash of the content, where the id is unsigned and so could come again with other bytes.
    pub content_hash: Option<String>,
    pub kind: Option<String>,
    pub created: Option<Timestamp>,
    /// The exact bytes: the whole body, or this event's part of a batch.
    pub body: Vec<u8>,
    pub is_form: bool,
    pub headers: BTreeMap<String, String>,
    /// The fingerprint of the secret that matched.
    pub secret: String,
}

/// Signed, but not something that can be recorded. The text is for the sender.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Unusable {
    #[error("Body is not valid JSON.")]
    NotJson,
    #[error("Body is nested more than {MAX_NESTING} levels deep.")]
    TooDeep,
    #[error("Body has no list of events.")]
    NoBatch,
    #[error("Body holds more than {MAX_BATCH} events.")]
    BatchTooLarge,
    #[error("The event has no id.")]
    NoId,
    #[error("The event id is longer than {MAX_ID_BYTES} bytes.")]
    IdTooLong,
}

impl Unusable {
    pub fn code(&self) -> &'static str {
        match self {
            Self::NotJson | Self::TooDeep | Self::NoBatch | Self::BatchTooLarge => "invalid_body",
            Self::NoId | Self::IdTooLong => "missing_event_id",
        }
    }
}

impl<'a> Verified<'a> {
    pub(crate) fn new(scheme: &'a Scheme, delivery: Delivery<'a>, secret: &'a Secret) -> Self {
        Self {
            scheme,
            delivery,
            secret,
        }
    }

    pub fn open(self) -> Result<Contents, Unusable> {
        let (recipe, body) = (&self.scheme.recipe, self.delivery.body);
        let content_type = self
            .delivery
            .header(&CONTENT_TYPE)
            .unwrap_or_default()
            .to_ascii_lowercase();
        let is_form = recipe.forms && content_type.starts_with("application/x-www-form-urlencoded");
        let root = payload(body, is_form)?;

        let content_type =
            (!recipe.reply_body.is_empty()).then(|| ("content-type", recipe.reply_type.clone()));
        let mut reply = Reply {
            status: recipe.reply_status,
            headers: Vec::from_iter(content_type),
            body: recipe.reply_body.clone(),
        };
        if recipe.handshake.is_some_and(|handshake| {
            handshake.answer(self.delivery, &root, self.secret, &mut reply)
        }) {
            return Ok(Contents {
                events: Vec::new(),
                reply,
            });
        }

        let events = match &recipe.batch {
            None => vec![self.event(&root, body, is_form)?],
            Some(pointer) => batch(&root, pointer)?
                .into_iter()
                .map(|part| self.event(part, part.get().as_bytes(), false))
                .collect::<Result<_, _>>()?,
        };
        Ok(Contents { events, reply })
    }

    fn event(&self, root: &RawValue, body: &[u8], is_form: bool) -> Result<Event, Unusable> {
        let recipe = &self.scheme.recipe;
        let read = |source: &Option<Source>| {
            source.as_ref()?.read(|place| match place {
                Place::Body(pointer) => json::text(root, pointer),
                outside => self.scheme.outside_body(self.delivery, outside),
            })
        };
        let hash = || content_hash(root, &recipe.volatile);
        let (id, id_was_sent) = match read(&recipe.id) {
            Some(id) if id.len() > MAX_ID_BYTES => return Err(Unusable::IdTooLong),
            // A boolean may be part of a joined id, but alone it names nothing.
            Some(id) if id == "true" || id == "false" => return Err(Unusable::NoId),
            Some(id) => (
                id,
                recipe
                    .id
                    .as_ref()
                    .is_some_and(|source| source.0.iter().all(|parts| parts.len() == 1)),
            ),
            None if recipe.id.is_none() || recipe.id_optional => {
                (format!("body_{}", hash()), false)
            }
            None => return Err(Unusable::NoId),
        };
        let kept = |name: &String| {
            Some((
                name.to_lowercase(),
                label(&self.delivery.header(&name.parse().ok()?)?),
            ))
        };
        Ok(Event {
            id,
            id_was_sent,
            content_hash: (!self.scheme.signs_id()).then(hash),
            kind: read(&recipe.kind).as_deref().map(label),
            created: read(&recipe.created).and_then(|text| instant(&text)),
            body: body.to_vec(),
            is_form,
            headers: recipe.keep_headers.iter().filter_map(kept).collect(),
            secret: self.secret.fingerprint(),
        })
    }
}

pub(crate) fn batch<'a>(root: &'a RawValue, pointer: &str) -> Result<Vec<&'a RawValue>, Unusable> {
    let list = json::at(root, pointer).ok_or(Unusable::NoBatch)?;
    if json::list_len(list).ok_or(Unusable::NoBatch)? > MAX_BATCH {
        return Err(Unusable::BatchTooLarge);
    }
    serde_json::from_str(list.get()).map_err(|_| Unusable::NoBatch)
}

/// Hashes the JSON text without the values that a provider writes anew for each attempt.
fn content_hash(root: &RawValue, volatile: &[String]) -> String {
    let text = root.get().as_bytes();
    let span = |value: &RawValue| {
        Some(value.get().as_ptr().addr() - text.as_ptr().addr()).map(|at| (at, value.get().len()))
    };
    let mut skipped: Vec<_> = volatile
        .iter()
        .filter_map(|pointer| span(json::at(root, pointer)?))
        .collect();
    skipped.sort_unstable();
    let (mut hash, mut from) = (Sha256::new(), 0);
    for (at, length) in skipped {
        hash.update(&text[from..at.max(from)]);
        from = from.max(at + length);
    }
    hex::encode(&hash.chain_update(&text[from..]).finalize()[..16])
}

fn label(text: &str) -> String {
    text[..text.floor_char_boundary(MAX_LABEL_BYTES)].to_owned()
}

/// RFC 3339, Unix seconds or, for numbers that would lie past the year 5000, Unix milliseconds.
fn instant(text: &str) -> Option<Timestamp> {
    match text.parse::<i64>() {
        Ok(seconds @ 0..100_000_000_000) => Timestamp::from_second(seconds).ok(),
        Ok(milliseconds @ 0..) => Timestamp::from_millisecond(milliseconds).ok(),
        _ => text.parse().ok(),
    }
}
