//! The built-in schemes, and the steps by which any scheme verifies a delivery.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use http::header::AUTHORIZATION;
use jiff::Timestamp;

use crate::recipe::{Algorithm, Construction, Part, Place, Recipe, Source, TemplateValues};
use crate::{Delivery, Refusal, Secret, Verified, adyen, clock, json, signature, token, twilio};

static BUILT_IN: LazyLock<BTreeMap<String, Recipe>> = LazyLock::new(|| {
    toml::from_str(include_str!("schemes.toml")).expect("schemes.toml is checked by the tests")
});

/// One provider's way of signing its webhooks and of laying out their events.
#[derive(Clone, Debug)]
pub struct Scheme {
    name: &'static str,
    pub(crate) recipe: Recipe,
}

impl Scheme {
    /// Yields every built-in scheme, in order of name.
    pub fn all() -> impl Iterator<Item = Self> {
        BUILT_IN.iter().map(|(name, recipe)| Self {
            name,
            recipe: recipe.clone(),
        })
    }

    /// Returns the built-in scheme of this name, such as `stripe`.
    pub fn named(name: &str) -> Option<Self> {
        let (name, recipe) = BUILT_IN.get_key_value(name)?;
        Some(Self {
            name,
            recipe: recipe.clone(),
        })
    }

    /// Returns the Standard Webhooks scheme, with which Hookbook signs its own notices.
    pub fn standard_webhooks() -> Self {
        Self::named("standard-webhooks").expect("a row of schemes.toml")
    }

    /// Makes a scheme from an operator's recipe, or says which of its settings is wrong.
    pub fn custom(recipe: Recipe) -> Result<Self, &'static str> {
        recipe.check()?;
        Ok(Self {
            name: "custom",
            recipe,
        })
    }

    /// Sets how far the time of signing may lie from the present, in either direction.
    pub fn with_tolerance(mut self, seconds: u32) -> Self {
        self.recipe.tolerance_seconds = seconds;
        self
    }

    /// Names each event by its content, so that a captured request cannot come again under a new
    /// id. This fails for a scheme whose signature covers the id, which has no need of it.
    pub fn deduplicating_by_body(mut self) -> Result<Self, &'static str> {
        if self.sends_token() {
            return Err("whoever has captured this scheme's token can send any body with it");
        }
        if self.recipe.signs_id() {
            return Err("this scheme signs its event ids, so a replay cannot change them");
        }
        // The id is no longer the receipt's, and a handler behind us may want it.
        let id = self.recipe.id.take();
        let headers = id.iter().flat_map(Source::headers).map(ToString::to_string);
        self.recipe.keep_headers.extend(headers);
        Ok(self)
    }

    /// Returns the name that selects this scheme in `hookbook.toml`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Returns a text that changes with anything that an operator can set of the scheme.
    pub fn settings(&self) -> String {
        if BUILT_IN.contains_key(self.name) {
            format!("{} {}", self.name, self.recipe.tolerance_seconds)
        } else {
            format!("{:?}", self.recipe)
        }
    }

    /// Tells whether the signature covers the URL that the request was sent to.
    pub fn signs_url(&self) -> bool {
        self.recipe.signed.has(&Part::Url)
    }

    /// Tells whether a request has anything where this scheme puts its signature.
    pub fn is_claimed_by(&self, delivery: Delivery) -> bool {
        let verdict = self.verify(delivery, &[], Timestamp::UNIX_EPOCH);
        !matches!(verdict, Err(Refusal::Missing))
    }

    /// Names the first built-in scheme that finds a well-formed signature in a request's headers.
    pub fn suggested_by(delivery: Delivery) -> Option<&'static str> {
        let mut schemes = Self::all().filter(|scheme| !scheme.recipe.header.is_empty());
        let scheme = schemes.find(|scheme| scheme.is_suggested_by(delivery))?;
        Some(scheme.name)
    }

    /// Tells whether a request looks like one of this scheme's. Any client may send `Authorization`,
    /// so that header suggests nothing.
    pub(crate) fn is_suggested_by(&self, delivery: Delivery) -> bool {
        // With no secrets, only a well-formed signature gets as far as a mismatch.
        let verdict = self.verify(delivery, &[], Timestamp::UNIX_EPOCH);
        matches!(verdict, Err(Refusal::Bad)) && self.recipe.header.usual() != Some(&AUTHORIZATION)
    }

    /// Accepts the delivery if any of its signatures matches any of the secrets, and it was signed
    /// near `now`.
    pub fn verify<'a>(
        &'a self,
        delivery: Delivery<'a>,
        secrets: &'a [Secret],
        now: Timestamp,
    ) -> Result<Verified<'a>, Refusal> {
        let recipe = &self.recipe;
        let secret = match (recipe.algorithm, recipe.construction) {
            (Algorithm::Token(form), _) => token::verify(recipe, form, delivery, secrets)?,
            (_, Construction::Template) => verify_template(recipe, delivery, secrets)?,
            (_, Construction::Twilio) => twilio::verify(recipe, delivery, secrets)?,
            (_, Construction::Adyen) => adyen::verify(recipe, delivery.body, secrets)?,
        };
        if recipe.timestamp.is_some() {
            // The signature holds, so the body may now be parsed.
            let signed_at = clock::signed_at(recipe, |place| match place {
                Place::Body(pointer) => {
                    let root = serde_json::from_slice(delivery.body).ok()?;
                    json::text(root, pointer)
                }
                _ => signature::read_from_headers(recipe, delivery, place),
            })?;
            clock::check_age(signed_at.second, now, recipe.tolerance_seconds)?;
        }
        Ok(Verified::new(recipe, delivery, secret))
    }
}

/// Returns the secret that signed the text which the recipe's template describes.
fn verify_template<'a>(
    recipe: &Recipe,
    delivery: Delivery,
    secrets: &'a [Secret],
) -> Result<&'a Secret, Refusal> {
    let signatures = signature::parse_header(recipe, delivery)?;
    let timestamp = timestamp_in_headers(recipe, delivery)?;
    let id = signed_id(recipe, delivery)?;
    let message = recipe.signed.fill(TemplateValues {
        timestamp: timestamp.as_deref(),
        id: id.as_deref(),
        url: delivery.url,
        body: delivery.body,
    });
    signature::matching_secret(recipe, secrets, &message, &signatures)
}

/// Returns the time of signing as it was written, if the scheme sends it in a header.
fn timestamp_in_headers(recipe: &Recipe, delivery: Delivery) -> Result<Option<String>, Refusal> {
    if !recipe.has_timestamp_outside_body() {
        return Ok(None);
    }
    let signed_at = clock::signed_at(recipe, |place| {
        signature::read_from_headers(recipe, delivery, place)
    })?;
    Ok(Some(signed_at.text))
}

/// Returns the event's id, if the scheme's template contains it.
fn signed_id(recipe: &Recipe, delivery: Delivery) -> Result<Option<String>, Refusal> {
    match &recipe.id {
        Some(source) if recipe.signed.has(&Part::Id) => source
            .read(|place| signature::read_from_headers(recipe, delivery, place))
            .ok_or(Refusal::Malformed(
                "the id that the signature covers is absent",
            ))
            .map(Some),
        _ => Ok(None),
    }
}
