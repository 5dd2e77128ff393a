//! The settings of a scheme: a row of `schemes.toml`, or an endpoint's `custom` table.

mod header_names;
mod source;
mod template;
mod time_format;

use serde::Deserialize;

pub(crate) use header_names::HeaderNames;
pub(crate) use source::{Place, Source};
pub(crate) use template::{Part, Template, TemplateValues};
pub(crate) use time_format::TimeFormat;

use crate::handshake::Handshake;
use crate::mac::{Encoding, Hash, KeyForm};

/// The characters that can stand between the fields of a signature header.
pub(crate) const SEPARATORS: [char; 3] = [',', ';', ' '];

/// How a provider signs, where it puts an event's id, and what answer it wants.
///
/// Deserialise one and pass it to [`Scheme::custom`](crate::Scheme::custom). `docs/providers.md`
/// explains the keys.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Recipe {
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
    /// Refuses settings that contradict each other, or that would leave the body unsigned.
    pub(crate) fn check(&self) -> Result<(), &'static str> {
        if self.header.is_empty() && self.construction != Construction::Adyen {
            return Err("`header` must name the header that holds the signature");
        }
        if !self.signed.has(&Part::Body) {
            return Err("`signed` must contain {body}");
        }
        if self.signed.has(&Part::Timestamp) && !self.has_timestamp_outside_body() {
            return Err("`signed` contains {timestamp}, \
                so `timestamp` must be \"header:NAME\" or \"signature:PREFIX\"");
        }
        if self.signed.has(&Part::Id) && !self.has_id_outside_body() {
            return Err("`signed` contains {id}, so `id` must be \"header:NAME\"");
        }
        if self.batch.is_some() && self.has_id_outside_body() {
            return Err(
                "with `batch`, each event needs an id of its own: `id` must be \"body:/POINTER\"",
            );
        }
        let mut pointers = self.volatile.iter().chain(&self.batch);
        if !pointers.all(|pointer| pointer.is_empty() || pointer.starts_with('/')) {
            return Err("`batch` and `volatile` take JSON pointers, such as \"/events\"");
        }
        if !SEPARATORS.contains(&self.separator) {
            return Err("`separator` must be a comma, a semicolon or a space");
        }
        if !(200..300).contains(&self.reply_status) {
            return Err("`reply_status` must be from 200 to 299");
        }
        Ok(())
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
        has_other_field || self.prefix.contains(self.separator)
    }

    /// Returns the MAC of a message, written as the provider writes it.
    pub(crate) fn encoded_mac(&self, key: &[u8], message: &[&[u8]]) -> String {
        self.encoding.encode(&self.hash.mac(key, message))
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
