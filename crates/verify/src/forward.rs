//! Puts a recorded event's request together again and signs it anew, for a handler that stands
//! behind Hookbook and takes it for the provider.

use std::collections::BTreeMap;

use http::header::{CONNECTION, CONTENT_LENGTH, HOST, TRANSFER_ENCODING};
use http::{HeaderMap, HeaderName, HeaderValue};
use jiff::Timestamp;
use serde_json::json;

use crate::recipe::{Place, Recipe, Source};
use crate::sign::{Signing, Spelling};
use crate::signing_key::SigningKey;
use crate::{Scheme, Secret, SignError, Signed, Wrapping, json};

/// A custom scheme may keep these, but they are true only of the connection that they came by.
const OF_THE_CONNECTION: [HeaderName; 4] = [HOST, CONNECTION, CONTENT_LENGTH, TRANSFER_ENCODING];

/// What has been kept of an event's request. The fields are those of [`Event`](crate::Event).
#[derive(Clone, Debug)]
pub struct Original {
    /// The event's id.
    pub id: String,
    /// Its type.
    pub kind: Option<String>,
    /// When it happened.
    pub created: Option<Timestamp>,
    /// Its exact bytes.
    pub body: Vec<u8>,
    /// Whether those are a URL-encoded form.
    pub is_form: bool,
    /// What stood around its batch.
    pub wrapping: Option<Wrapping>,
    /// The headers that the scheme keeps.
    pub headers: BTreeMap<String, String>,
}

impl Scheme {
    /// Fails, with the reason, if a recorded event does not tell how to write its request again.
    pub fn check_signing_anew(&self) -> Result<(), &'static str> {
        let recipe = &self.recipe;
        if recipe.timestamp.as_ref().is_some_and(Source::is_joined) {
            return Err("its `timestamp` joins several values");
        }
        for source in [&recipe.id, &recipe.kind, &recipe.created]
            .into_iter()
            .flatten()
        {
            if source.is_in_signature() {
                return Err("it sends its `id`, `type` or `created` inside the signature header");
            }
            if source.is_joined() && source.is_outside_body() {
                return Err("its `id`, `type` or `created` joins a header with another value");
            }
        }
        Ok(())
    }

    /// Tells whether one request can carry a signature for each of several secrets.
    pub fn lists_signatures(&self) -> bool {
        self.recipe.lists_signatures()
    }

    /// Makes up an event that has nothing but this id and this type, each where the scheme looks.
    pub fn empty_event(&self, id: &str, kind: &str) -> Original {
        // Where a scheme has no id, this gives the event a content of its own.
        let mut body = json!({"id": id}).to_string().into_bytes();
        for (source, value) in [(&self.recipe.id, id), (&self.recipe.kind, kind)] {
            if let Some(Place::Body(pointer)) = source.as_ref().and_then(Source::for_signing) {
                body = json::with_value(&body, pointer, value.into()).unwrap_or(body);
            }
        }
        Original {
            id: id.into(),
            kind: Some(kind.into()),
            created: None,
            body,
            is_form: false,
            wrapping: None,
            headers: BTreeMap::new(),
        }
    }

    /// Returns the request that the provider would send to `url` at this time. An event of a batch
    /// goes as a batch of one.
    ///
    /// Where a request can carry only one signature, `turn` picks the secret. So a handler that has
    /// any of them accepts one of a few tries in a row.
    pub fn sign_anew(
        &self,
        original: &Original,
        secrets: &[Secret],
        turn: u32,
        url: &str,
        at: Timestamp,
    ) -> Result<Signed, SignError> {
        let recipe = &self.recipe;
        let mut signing = Signing {
            recipe,
            request: Signed {
                url: url.into(),
                headers: HeaderMap::new(),
                body: original.whole_body(recipe),
            },
            is_form: original.is_form,
            spelling: original.spelling(recipe),
        };
        if let Some(kind) = &original.kind {
            signing.set_header(recipe.kind.iter().flat_map(Source::headers), kind)?;
        }
        if let Some(created) = original.created {
            let names = recipe.created.iter().flat_map(Source::headers);
            signing.set_header(names, &created.to_string())?;
        }
        signing.request.headers.extend(original.kept_headers());
        signing.finish(&keys_for_turn(recipe, secrets, turn), &original.id, at)
    }
}

fn keys_for_turn(recipe: &Recipe, secrets: &[Secret], turn: u32) -> Vec<SigningKey> {
    let mut keys: Vec<_> = secrets
        .iter()
        .flat_map(|secret| SigningKey::all_of(recipe, secret))
        .collect();
    if recipe.lists_signatures() || keys.is_empty() {
        return keys;
    }
    vec![keys.swap_remove(turn as usize % keys.len())]
}

impl Original {
    fn whole_body(&self, recipe: &Recipe) -> Vec<u8> {
        match (&self.wrapping, &recipe.batch) {
            (Some(wrapping), _) => wrapping.around(&self.body),
            (None, Some(pointer)) => Wrapping::least(pointer).around(&self.body),
            (None, None) => self.body.clone(),
        }
    }

    /// The header of the event's type shows which names the provider used, if it has been kept.
    fn spelling(&self, recipe: &Recipe) -> Spelling {
        let mut names = recipe.kind.iter().flat_map(Source::headers);
        let position = names.position(|name| self.headers.contains_key(name.as_str()));
        position.map_or(Spelling::Every, Spelling::At)
    }

    /// They were all headers once, so each is valid.
    fn kept_headers(&self) -> HeaderMap {
        let header = |(name, value): (&String, &String)| {
            let value = HeaderValue::from_bytes(value.as_bytes()).ok()?;
            Some((name.parse().ok()?, value))
        };
        let headers = self.headers.iter().filter_map(header);
        headers
            .filter(|(name, _)| !OF_THE_CONNECTION.contains(name))
            .collect()
    }
}
