//! Checks a signature over the bytes that arrived.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use jiff::Timestamp;
use subtle::{Choice, ConstantTimeEq};

use crate::recipe::{Construction, Part, Place, Recipe};
use crate::{Delivery, MAX_SIGNATURES, Refusal, Secret, Verified, adyen, json, twilio};

static ROWS: LazyLock<BTreeMap<String, Recipe>> = LazyLock::new(|| {
    toml::from_str(include_str!("schemes.toml")).expect("schemes.toml is checked by the tests")
});

const SEPARATORS: [char; 3] = [',', ';', ' '];

#[derive(Clone, Debug)]
pub struct Scheme {
    name: &'static str,
    pub(crate) recipe: Recipe,
}

impl Scheme {
    pub fn all() -> impl Iterator<Item = Self> {
        ROWS.iter().map(|(name, recipe)| Self {
            name,
            recipe: recipe.clone(),
        })
    }

    pub fn named(name: &str) -> Option<Self> {
        ROWS.get_key_value(name).map(|(name, recipe)| Self {
            name,
            recipe: recipe.clone(),
        })
    }

    pub fn standard_webhooks() -> Self {
        Self::named("standard-webhooks").expect("a row of schemes.toml")
    }

    pub fn custom(recipe: Recipe) -> Result<Self, &'static str> {
        recipe.check().map(|()| Self {
            name: "custom",
            recipe,
        })
    }

    pub fn with_tolerance(mut self, seconds: u32) -> Self {
        self.recipe.tolerance_seconds = seconds;
        self
    }

    /// Names each event by its content, so that a captured request cannot come again under a new id.
    pub fn deduplicating_by_body(mut self) -> Result<Self, &'static str> {
        if self.signs_id() {
            return Err("this scheme signs its event ids, so a replay cannot change them");
        }
        self.recipe.id = None;
        Ok(self)
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    pub(crate) fn signs_id(&self) -> bool {
        self.recipe.signed.has(&Part::Id) || self.recipe.id.as_ref().is_none_or(|id| id.in_body())
    }

    /// Accepts the delivery if any of its signatures matches any of the secrets, and its clock is near `now`.
    pub fn verify<'a>(
        &'a self,
        delivery: Delivery<'a>,
        secrets: &'a [Secret],
        now: Timestamp,
    ) -> Result<Verified<'a>, Refusal> {
        let secret = match self.recipe.construction {
            Construction::Template => self.match_template(delivery, secrets),
            Construction::Twilio => twilio::verify(self, delivery, secrets),
            Construction::Adyen => adyen::verify(self, delivery.body, secrets),
        }?;
        self.check_clock(delivery, now)?;
        Ok(Verified::new(self, delivery, secret))
    }

    fn match_template<'a>(
        &self,
        delivery: Delivery,
        secrets: &'a [Secret],
    ) -> Result<&'a Secret, Refusal> {
        let recipe = &self.recipe;
        let signatures = self.signatures(delivery)?;
        let timestamp = match &recipe.timestamp {
            Some(source) if !source.in_body() => {
                self.timestamp(|place| self.outside_body(delivery, place))?
                    .0
            }
            _ => String::new(),
        };
        let id = match recipe.id.as_ref().filter(|_| recipe.signed.has(&Part::Id)) {
            Some(source) => source
                .read(|place| self.outside_body(delivery, place))
                .ok_or(Refusal::Malformed(
                    "the id that the signature covers is absent",
                ))?,
            None => String::new(),
        };
        self.matching(
            secrets,
            &recipe
                .signed
                .fill(&timestamp, &id, delivery.url, delivery.body),
            &signatures,
        )
    }

    /// The first secret under which `message` has one of these signatures.
    pub(crate) fn matching<'a>(
        &self,
        secrets: &'a [Secret],
        message: &[&[u8]],
        signatures: &[Vec<u8>],
    ) -> Result<&'a Secret, Refusal> {
        let signed_with = |key: &Vec<u8>| {
            let mac = self.recipe.hash.mac(key, message);
            signatures
                .iter()
                .fold(Choice::from(0), |found, signature| {
                    found | mac.ct_eq(signature)
                })
                .into()
        };
        secrets
            .iter()
            .find(|secret| {
                self.recipe
                    .key
                    .keys(secret.expose())
                    .iter()
                    .any(signed_with)
            })
            .ok_or(Refusal::Bad)
    }

    /// The well-formed signatures in the header. One that is not does not spoil the others.
    pub(crate) fn signatures(&self, delivery: Delivery) -> Result<Vec<Vec<u8>>, Refusal> {
        let recipe = &self.recipe;
        let Some(header) = self.signature_header(delivery) else {
            let mut values = recipe
                .header
                .0
                .iter()
                .filter_map(|name| delivery.headers.get(name));
            let garbled = values.any(|value| !value.as_bytes().trim_ascii().is_empty());
            return Err(if garbled {
                Refusal::Malformed("the signature header is not text")
            } else {
                Refusal::Missing
            });
        };
        let bare =
            fields(&header, "").filter(|_| recipe.prefix_optional && !recipe.prefix.is_empty());
        let signatures: Vec<_> = (fields(&header, &recipe.prefix).chain(bare))
            .filter_map(|text| self.decode(text))
            .take(MAX_SIGNATURES + 1)
            .collect();
        match signatures.len() {
            0 => Err(Refusal::Malformed(
                "no signature in the header has the right prefix, encoding and length",
            )),
            1..=MAX_SIGNATURES => Ok(signatures),
            _ => Err(Refusal::Malformed(
                "the header holds more than 16 signatures",
            )),
        }
    }

    pub(crate) fn decode(&self, signature: &str) -> Option<Vec<u8>> {
        self.recipe
            .encoding
            .decode(signature)
            .filter(|mac| mac.len() == self.recipe.hash.output_bytes())
    }

    fn signature_header(&self, delivery: Delivery) -> Option<String> {
        self.recipe
            .header
            .0
            .iter()
            .find_map(|name| delivery.header(name))
    }

    pub(crate) fn outside_body(&self, delivery: Delivery, place: &Place) -> Option<String> {
        match place {
            Place::Header(name) => delivery.header(name),
            Place::Signature(prefix) => fields(&self.signature_header(delivery)?, prefix)
                .next()
                .map(Into::into),
            Place::Body(_) => None,
        }
    }

    /// The sender's clock, as it was written and in Unix seconds.
    fn timestamp(&self, at: impl Fn(&Place) -> Option<String>) -> Result<(String, i64), Refusal> {
        let text = self
            .recipe
            .timestamp
            .as_ref()
            .and_then(|source| source.read(at));
        let seconds = text
            .as_ref()
            .and_then(|text| self.recipe.timestamp_format.read(text));
        text.zip(seconds)
            .ok_or(Refusal::Malformed("the timestamp is absent or unreadable"))
    }

    /// Runs once the signature holds, so it may look inside the body.
    fn check_clock(&self, delivery: Delivery, now: Timestamp) -> Result<(), Refusal> {
        if self.recipe.timestamp.is_none() {
            return Ok(());
        }
        let (_, signed_at) = self.timestamp(|place| match place {
            Place::Body(pointer) => {
                json::text(serde_json::from_slice(delivery.body).ok()?, pointer)
            }
            outside => self.outside_body(delivery, outside),
        })?;
        let (seconds, tolerance) = (
            now.as_second().abs_diff(signed_at),
            self.recipe.tolerance_seconds,
        );
        match (seconds > tolerance.into(), signed_at < now.as_second()) {
            (false, _) => Ok(()),
            (true, true) => Err(Refusal::Stale { seconds, tolerance }),
            (true, false) => Err(Refusal::Early { seconds, tolerance }),
        }
    }
}

/// The values that follow `prefix` in a header. Splitting first would not do: the prefix `v1,` holds a separator.
fn fields<'a>(header: &'a str, prefix: &'a str) -> impl Iterator<Item = &'a str> {
    let starts = std::iter::once(0).chain(header.match_indices(SEPARATORS).map(|(at, _)| at + 1));
    starts.filter_map(move |at| header[at..].strip_prefix(prefix)?.split(SEPARATORS).next())
}
