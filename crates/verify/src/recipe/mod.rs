//! The settings of a scheme: a row of `schemes.toml`, or an endpoint's `custom` table.

mod algorithm;
mod check;
mod header_names;
mod source;
mod template;
mod time_format;

use serde::Deserialize;

pub(crate) use algorithm::Algorithm;
pub(crate) use header_names::HeaderNames;
pub(crate) use source::{Place, Source};
pub(crate) use template::{Part, Template, TemplateValues};
pub(crate) use time_format::TimeFormat;

use crate::Secret;
use crate::handshake::Handshake;
use crate::mac::{Encoding, Hash, KeyForm};
use crate::public_key::PublicKey;

/// The characters that can stand between the fields of a signature header.
pub(crate) const SEPARATORS: [char; 3] = [',', ';', ' '];

/// How a provider signs, where it puts an event's id, and what answer it wants.
///
/// Deserialise one and pass it to [`Scheme::custom`](crate::Scheme::custom). `docs/providers.md`
/// explains the keys.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Recipe {
    pub(crate) algorithm: Algorithm,
    pub(crate) construction: Construction,
    /// The header that holds the signatures.
    pub(crate) header: HeaderNames,
    /// A second header, with `sha1=` and a signature by that hash. It is never believed, but older
    /// handlers read it.
    pub(crate) sha1_header: HeaderNames,
    /// What stands before each signature in the header, such as `v1=`.
    pub(crate) prefix: String,
    pub(crate) prefix_optional: bool,
    /// What to write between the header's fields. Any of the [`SEPARATORS`] is accepted.
    pub(crate) separator: char,
    pub(crate) hash: Hash,
    pub(crate) encoding: Encoding,
    pub(crate) key: KeyForm,
    /// How the provider's secrets begin, such as `whsec_`.
    pub(crate) secret_prefix: String,
    pub(crate) signed: Template,
    /// Where the time of signing is. Without it, a delivery is never too old.
    pub(crate) timestamp: Option<Source>,
    pub(crate) timestamp_format: TimeFormat,
    pub(crate) tolerance_seconds: u32,
    /// The JSON pointer to the list of events, if one body holds several.
    pub(crate) batch: Option<String>,
    /// The most events in that list.
    pub(crate) max_batch: usize,
    /// Where an event's id is. Without it, the id is derived from the content.
    pub(crate) id: Option<Source>,
    /// Whether an event that lacks its id gets a derived one, rather than being rejected.
    pub(crate) id_optional: bool,
    #[serde(rename = "type")]
    pub(crate) kind: Option<Source>,
    pub(crate) created: Option<Source>,
    /// JSON pointers to the values that the provider writes anew for each attempt.
    pub(crate) volatile: Vec<String>,
    /// The headers that are recorded with each event.
    pub(crate) keep_headers: Vec<String>,
    /// Whether a body may be a URL-encoded form.
    pub(crate) forms: bool,
    pub(crate) handshake: Option<Handshake>,
    pub(crate) reply_status: u16,
    pub(crate) reply_body: String,
    /// The content type of `reply_body`.
    pub(crate) reply_type: String,
}

impl Default for Recipe {
    fn default() -> Self {
        Self {
            algorithm: Algorithm::Hmac,
            construction: Construction::Template,
            header: HeaderNames::default(),
            sha1_header: HeaderNames::default(),
            prefix: String::new(),
            prefix_optional: false,
            separator: ',',
            hash: Hash::Sha256,
            encoding: Encoding::Hex,
            key: KeyForm::Text,
            secret_prefix: String::new(),
            signed: Template::body_only(),
            timestamp: None,
            timestamp_format: TimeFormat::Seconds,
            tolerance_seconds: 300,
            batch: None,
            max_batch: 1000,
            id: None,
            id_optional: false,
            kind: None,
            created: None,
            volatile: Vec::new(),
            keep_headers: Vec::new(),
            forms: false,
            handshake: None,
            reply_status: 200,
            reply_body: String::new(),
            reply_type: "text/plain".into(),
        }
    }
}

impl Recipe {
    /// Returns the key that verifies, if the scheme has public keys and the secret is or has one.
    pub(crate) fn public_key(&self, secret: &Secret) -> Option<PublicKey> {
        let Algorithm::PublicKey(curve) = self.algorithm else {
            return None;
        };
        PublicKey::read(curve, self.key.encoding()?, secret.expose())
    }

    pub(crate) fn has_timestamp_outside_body(&self) -> bool {
        self.timestamp.as_ref().is_some_and(Source::is_outside_body)
    }

    fn has_id_outside_body(&self) -> bool {
        self.id.as_ref().is_some_and(Source::is_outside_body)
    }

    /// Tells whether the signature covers an event's id, so that a replay cannot change it.
    pub(crate) fn signs_id(&self) -> bool {
        self.signed.has(&Part::Id) || !self.has_id_outside_body()
    }

    /// Tells whether the signature header is a list, in which handlers expect several signatures.
    pub(crate) fn lists_signatures(&self) -> bool {
        let has_other_field = self.timestamp.as_ref().is_some_and(Source::is_in_signature);
        let is_list = has_other_field || self.prefix.contains(self.separator);
        is_list && !self.algorithm.is_token()
    }
}

/// How the signed text is put together. Two providers sign what no template can describe.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Construction {
    Template,
    Twilio,
    Adyen,
}
