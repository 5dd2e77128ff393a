//! Signs a request as the scheme's provider would.

use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderName, HeaderValue};
use jiff::Timestamp;
use serde_json::Value;

use crate::mac::Hash;
use crate::recipe::{Algorithm, Construction, Place, Recipe, Source, TemplateValues};
use crate::signing_key::SigningKey;
use crate::{Delivery, NoEntropy, Scheme, Secret, adyen, form, json, twilio};

/// A request that is ready to post.
#[derive(Clone, Debug)]
pub struct Signed {
    /// The URL to post to. Twilio's scheme can add a query parameter to the one that was given.
    pub url: String,
    /// The content type, and whichever headers carry the signature, the time and the id.
    pub headers: HeaderMap,
    /// The bytes to send. Some schemes write the signature or the time into them.
    pub body: Vec<u8>,
}

impl Signed {
    /// Builds the POST request. This fails if the URL is not valid.
    pub fn request(&self) -> http::Result<http::Request<Vec<u8>>> {
        let mut request = http::Request::post(&self.url).body(self.body.clone())?;
        *request.headers_mut() = self.headers.clone();
        Ok(request)
    }

    /// Returns the request as a receiver would see it.
    pub fn delivery(&self) -> Delivery<'_> {
        Delivery {
            url: &self.url,
            headers: &self.headers,
            body: &self.body,
        }
    }
}

/// Why a request cannot be signed.
#[derive(Debug, thiserror::Error)]
pub enum SignError {
    /// None of the secrets can be decoded into a key.
    #[error("no secret has the form that this scheme needs")]
    Key,
    /// The scheme has public keys, and none of the secrets is a private one.
    #[error("only the provider can sign in this scheme, since Hookbook has no private key for it")]
    NoPrivateKey,
    /// An ECDSA signature needs random bytes.
    #[error(transparent)]
    NoEntropy(#[from] NoEntropy),
    /// The body lacks the shape that the scheme needs, which the text describes.
    #[error("this scheme signs inside the body, which must be {0}")]
    Body(&'static str),
    /// The id or the token holds a character that a header cannot.
    #[error("the event id or the token cannot be sent in a header")]
    Header(#[from] http::header::InvalidHeaderValue),
}

impl Scheme {
    /// Signs a body once with each secret that can sign, as a provider does during a rotation.
    ///
    /// `id` is used only by schemes that send the event's id in a header.
    pub fn sign(
        &self,
        secrets: &[Secret],
        url: &str,
        id: &str,
        body: &[u8],
        at: Timestamp,
    ) -> Result<Signed, SignError> {
        let recipe = &self.recipe;
        let mut keys: Vec<_> = secrets
            .iter()
            .filter_map(|secret| SigningKey::all_of(recipe, secret).into_iter().next())
            .collect();
        if self.sends_token() {
            keys.truncate(1);
        }
        let signing = Signing {
            recipe,
            request: Signed {
                url: url.into(),
                headers: HeaderMap::new(),
                body: body.to_vec(),
            },
            is_form: recipe.forms && !looks_like_json(body),
            spelling: Spelling::Usual,
        };
        signing.finish(&keys, id, at)
    }
}

/// Which names are written, where a scheme knows a header by several.
#[derive(Clone, Copy)]
pub(crate) enum Spelling {
    /// The last of each header's names.
    Usual,
    /// The name at this position.
    At(usize),
    Every,
}

/// A request while it is being signed.
pub(crate) struct Signing<'a> {
    pub(crate) recipe: &'a Recipe,
    pub(crate) request: Signed,
    pub(crate) is_form: bool,
    pub(crate) spelling: Spelling,
}

impl Signing<'_> {
    /// Writes the content type, the id, the time, and a signature for each key.
    pub(crate) fn finish(
        mut self,
        keys: &[SigningKey],
        id: &str,
        at: Timestamp,
    ) -> Result<Signed, SignError> {
        let recipe = self.recipe;
        let first_key = keys.first().ok_or(match recipe.algorithm {
            Algorithm::PublicKey(_) => SignError::NoPrivateKey,
            Algorithm::Hmac | Algorithm::Token(_) => SignError::Key,
        })?;
        let content_type = if self.is_form {
            form::CONTENT_TYPE
        } else {
            "application/json"
        };
        self.set_header([&CONTENT_TYPE], content_type)?;
        self.set_header(recipe.id.iter().flat_map(Source::headers), id)?;
        let timestamp = recipe.timestamp_format.write(at);
        let mut header_fields = Vec::from_iter(self.set_timestamp(&timestamp)?);

        let Signed { url, body, .. } = &mut self.request;
        let sorted_fields;
        let message = match recipe.construction {
            Construction::Template => recipe.signed.fill(TemplateValues {
                timestamp: Some(&timestamp),
                id: Some(id),
                url,
                body,
            }),
            Construction::Twilio if self.is_form => {
                sorted_fields =
                    twilio::sorted_fields(body).ok_or(SignError::Body("smaller than 4 GiB"))?;
                vec![url.as_bytes(), sorted_fields.as_bytes()]
            }
            Construction::Twilio => {
                *url = twilio::with_body_hash(url, body);
                vec![url.as_bytes()]
            }
            Construction::Adyen => {
                *body = adyen::sign(recipe, first_key, body)
                    .ok_or(SignError::Body("JSON with a list of `notificationItems`"))?;
                return Ok(self.request);
            }
        };
        for key in keys {
            let signature = key.sign(recipe.hash, recipe.encoding, &message)?;
            header_fields.push(format!("{}{signature}", recipe.prefix));
        }
        if !recipe.sha1_header.is_empty() {
            let signature = first_key.sign(Hash::Sha1, recipe.encoding, &message)?;
            self.set_header(recipe.sha1_header.iter(), &format!("sha1={signature}"))?;
        }
        self.set_header(recipe.header.iter(), &join_fields(recipe, &header_fields))?;
        Ok(self.request)
    }

    /// Writes the time of signing, or returns it as a field if it goes into the signature header.
    fn set_timestamp(&mut self, timestamp: &str) -> Result<Option<String>, SignError> {
        let Some(source) = &self.recipe.timestamp else {
            return Ok(None);
        };
        match source.for_signing() {
            Some(Place::Signature(prefix)) => return Ok(Some(format!("{prefix}{timestamp}"))),
            Some(Place::Body(pointer)) => {
                let body = &mut self.request.body;
                *body = json::with_value(body, pointer, number_or_text(timestamp))
                    .ok_or(SignError::Body("a JSON object"))?;
            }
            Some(Place::Header(_)) | None => self.set_header(source.headers(), timestamp)?,
        }
        Ok(None)
    }

    /// Sets a header under those of its names that the spelling picks.
    pub(crate) fn set_header<'n>(
        &mut self,
        names: impl IntoIterator<Item = &'n HeaderName>,
        value: &str,
    ) -> Result<(), SignError> {
        let names = Vec::from_iter(names);
        let picked = match self.spelling {
            Spelling::Usual => Vec::from_iter(names.last()),
            Spelling::At(position) => Vec::from_iter(names.get(position).or(names.last())),
            Spelling::Every => Vec::from_iter(&names),
        };
        for &name in picked {
            let mut value = HeaderValue::from_bytes(value.as_bytes())?;
            // It may hold a token, which `Debug` must not show.
            value.set_sensitive(self.recipe.header.iter().any(|own| own == name));
            self.request.headers.insert(name, value);
        }
        Ok(())
    }
}

fn looks_like_json(body: &[u8]) -> bool {
    matches!(body.trim_ascii_start().first(), Some(b'{' | b'['))
}

fn join_fields(recipe: &Recipe, fields: &[String]) -> String {
    // Standard Webhooks has a comma in its prefix, `v1,`, and so puts spaces between signatures.
    if recipe.prefix.contains(recipe.separator) {
        fields.join(" ")
    } else {
        fields.join(&recipe.separator.to_string())
    }
}

fn number_or_text(text: &str) -> Value {
    text.parse::<i64>()
        .map_or_else(|_| text.into(), Value::from)
}
