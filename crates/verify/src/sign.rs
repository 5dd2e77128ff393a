//! Signs a request as the scheme's provider would.

use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderName, HeaderValue};
use jiff::Timestamp;
use serde_json::Value;

use crate::recipe::{Construction, Place, Source};
use crate::{Delivery, Scheme, Secret, adyen, twilio};

/// A request that is ready to post. Some schemes write into the URL or the body.
#[derive(Clone, Debug)]
pub struct Signed {
    pub url: String,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Signed {
    pub fn request(&self) -> http::Result<http::Request<Vec<u8>>> {
        let mut request = http::Request::post(&self.url).body(self.body.clone())?;
        *request.headers_mut() = self.headers.clone();
        Ok(request)
    }

    pub fn delivery(&self) -> Delivery<'_> {
        Delivery {
            url: &self.url,
            headers: &self.headers,
            body: &self.body,
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum SignError {
    #[error("no secret has the form that this scheme needs")]
    Key,
    #[error("this scheme signs inside the body, which must be {0}")]
    Body(&'static str),
    #[error("the event id cannot be sent in a header")]
    Header(#[from] http::header::InvalidHeaderValue),
}

impl Scheme {
    /// Signs once with each secret, as a provider does during a rotation. `id` is used where it travels in a header.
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
            .filter_map(|secret| recipe.key.keys(secret.expose()).into_iter().next())
            .collect();
        let first_key = keys.first().ok_or(SignError::Key)?;
        let signature =
            |key: &[u8], message: &[&[u8]]| recipe.encoding.encode(&recipe.hash.mac(key, message));

        let is_form = recipe.forms && !matches!(body.trim_ascii_start().first(), Some(b'{' | b'['));
        let content_type = if is_form {
            "application/x-www-form-urlencoded"
        } else {
            "application/json"
        };
        let mut signed = Signed {
            url: url.into(),
            headers: HeaderMap::new(),
            body: body.to_vec(),
        };
        signed
            .headers
            .insert(CONTENT_TYPE, HeaderValue::from_static(content_type));

        let timestamp = recipe.timestamp_format.write(at);
        let mut fields = Vec::new();
        match last_place(&recipe.timestamp) {
            Some(Place::Header(name)) => signed.set(name, &timestamp)?,
            Some(Place::Signature(prefix)) => fields.push(format!("{prefix}{timestamp}")),
            Some(Place::Body(pointer)) => {
                signed.body = with_field(body, pointer, &timestamp)
                    .ok_or(SignError::Body("a JSON object"))?;
            }
            None => {}
        }
        if let Some(Place::Header(name)) = last_place(&recipe.id) {
            signed.set(name, id)?;
        }

        let twilio_fields;
        let message = match recipe.construction {
            Construction::Template => recipe.signed.fill(&timestamp, id, url, &signed.body),
            Construction::Twilio => {
                (signed.url, twilio_fields) = twilio::to_sign(url, body, is_form)
                    .ok_or(SignError::Body("smaller than 4 GiB"))?;
                vec![signed.url.as_bytes(), twilio_fields.as_bytes()]
            }
            Construction::Adyen => {
                signed.body = adyen::sign(body, |message| signature(first_key, message))
                    .ok_or(SignError::Body("JSON with a list of `notificationItems`"))?;
                return Ok(signed);
            }
        };
        fields.extend(
            keys.iter()
                .map(|key| format!("{}{}", recipe.prefix, signature(key, &message))),
        );
        let separator = if recipe.prefix.contains(recipe.separator) {
            ' '
        } else {
            recipe.separator
        };
        if let Some(name) = recipe.header.0.last() {
            signed.set(name, &fields.join(&separator.to_string()))?;
        }
        Ok(signed)
    }
}

impl Signed {
    fn set(&mut self, name: &HeaderName, value: &str) -> Result<(), SignError> {
        self.headers
            .insert(name, HeaderValue::from_bytes(value.as_bytes())?);
        Ok(())
    }
}

fn last_place(source: &Option<Source>) -> Option<&Place> {
    source.as_ref()?.places().last()
}

fn with_field(body: &[u8], pointer: &str, text: &str) -> Option<Vec<u8>> {
    let mut root: Value = serde_json::from_slice(body).ok()?;
    let (parent, name) = pointer.rsplit_once('/')?;
    let value = text
        .parse::<i64>()
        .map_or_else(|_| text.into(), Value::from);
    root.pointer_mut(parent)?
        .as_object_mut()?
        .insert(name.into(), value);
    serde_json::to_vec(&root).ok()
}
