//! Signs a request as the scheme's provider would.

use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderName, HeaderValue};
use jiff::Timestamp;
use serde_json::Value;

use crate::recipe::{Construction, Place, Recipe, Source, TemplateValues};
use crate::{Delivery, Scheme, Secret, adyen, form, twilio};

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

    fn set_header(&mut self, name: &HeaderName, value: &str) -> Result<(), SignError> {
        let value = HeaderValue::from_bytes(value.as_bytes())?;
        self.headers.insert(name, value);
        Ok(())
    }
}

/// Why a request cannot be signed.
#[derive(Debug, thiserror::Error)]
pub enum SignError {
    /// None of the secrets can be decoded into a key.
    #[error("no secret has the form that this scheme needs")]
    Key,
    /// The body lacks the shape that the scheme needs, which the text describes.
    #[error("this scheme signs inside the body, which must be {0}")]
    Body(&'static str),
    /// The id holds a character that a header cannot.
    #[error("the event id cannot be sent in a header")]
    Header(#[from] http::header::InvalidHeaderValue),
}

impl Scheme {
    /// Signs a body once with each secret, as a provider does during a rotation.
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
        let keys: Vec<_> = secrets
            .iter()
            .filter_map(|secret| recipe.key.signing_key(secret.expose()))
            .collect();
        let first_key = keys.first().ok_or(SignError::Key)?;

        let is_form = recipe.forms && !looks_like_json(body);
        let content_type = if is_form {
            form::CONTENT_TYPE
        } else {
            "application/json"
        };
        let mut signed = Signed {
            url: url.into(),
            headers: HeaderMap::new(),
            body: body.to_vec(),
        };
        signed.set_header(&CONTENT_TYPE, content_type)?;

        let timestamp = recipe.timestamp_format.write(at);
        let mut header_fields = Vec::new();
        match recipe.timestamp.as_ref().and_then(Source::for_signing) {
            Some(Place::Header(name)) => signed.set_header(name, &timestamp)?,
            Some(Place::Signature(prefix)) => header_fields.push(format!("{prefix}{timestamp}")),
            Some(Place::Body(pointer)) => {
                signed.body = with_timestamp(body, pointer, &timestamp)
                    .ok_or(SignError::Body("a JSON object"))?;
            }
            None => {}
        }
        if let Some(Place::Header(name)) = recipe.id.as_ref().and_then(Source::for_signing) {
            signed.set_header(name, id)?;
        }

        let signatures = match recipe.construction {
            Construction::Template => {
                let message = recipe.signed.fill(TemplateValues {
                    timestamp: Some(&timestamp),
                    id: Some(id),
                    url,
                    body: &signed.body,
                });
                signature_fields(recipe, &keys, &message)
            }
            Construction::Twilio if is_form => {
                let fields =
                    twilio::sorted_fields(body).ok_or(SignError::Body("smaller than 4 GiB"))?;
                signature_fields(recipe, &keys, &[url.as_bytes(), fields.as_bytes()])
            }
            Construction::Twilio => {
                signed.url = twilio::with_body_hash(url, body);
                signature_fields(recipe, &keys, &[signed.url.as_bytes()])
            }
            Construction::Adyen => {
                signed.body = adyen::sign(recipe, first_key, body)
                    .ok_or(SignError::Body("JSON with a list of `notificationItems`"))?;
                return Ok(signed);
            }
        };
        header_fields.extend(signatures);
        if let Some(name) = recipe.header.for_signing() {
            signed.set_header(name, &join_fields(recipe, &header_fields))?;
        }
        Ok(signed)
    }
}

fn looks_like_json(body: &[u8]) -> bool {
    matches!(body.trim_ascii_start().first(), Some(b'{' | b'['))
}

/// Returns a field of the signature header for each key, such as `v1=5257a8…`.
fn signature_fields(recipe: &Recipe, keys: &[Vec<u8>], message: &[&[u8]]) -> Vec<String> {
    keys.iter()
        .map(|key| format!("{}{}", recipe.prefix, recipe.encoded_mac(key, message)))
        .collect()
}

fn join_fields(recipe: &Recipe, fields: &[String]) -> String {
    // Standard Webhooks has a comma in its prefix, `v1,`, and so puts spaces between signatures.
    if recipe.prefix.contains(recipe.separator) {
        fields.join(" ")
    } else {
        fields.join(&recipe.separator.to_string())
    }
}

/// Returns the JSON body with the timestamp written at a pointer, as a number if it is one.
fn with_timestamp(body: &[u8], pointer: &str, timestamp: &str) -> Option<Vec<u8>> {
    let mut root: Value = serde_json::from_slice(body).ok()?;
    let value = match timestamp.parse::<i64>() {
        Ok(number) => Value::from(number),
        Err(_) => Value::from(timestamp),
    };
    let (parent, name) = pointer.rsplit_once('/')?;
    let object = root.pointer_mut(parent)?.as_object_mut()?;
    object.insert(name.into(), value);
    serde_json::to_vec(&root).ok()
}
