//! The knobs of a scheme: a row of `schemes.toml`, or an endpoint's `custom` table.

use http::HeaderName;
use jiff::Timestamp;
use serde::Deserialize;

use crate::handshake::Handshake;
use crate::mac::{Encoding, Hash, KeyForm};

/// How a provider signs, where it puts an event's id, and what answer it wants.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Recipe {
    pub(crate) construction: Construction,
    pub(crate) header: HeaderNames,
    pub(crate) prefix: String,
    pub(crate) prefix_optional: bool,
    pub(crate) separator: char,
    pub(crate) hash: Hash,
    pub(crate) encoding: Encoding,
    pub(crate) key: KeyForm,
    pub(crate) secret_prefix: String,
    pub(crate) signed: Template,
    pub(crate) timestamp: Option<Source>,
    pub(crate) timestamp_format: TimeFormat,
    pub(crate) tolerance_seconds: u32,
    pub(crate) batch: Option<String>,
    pub(crate) id: Option<Source>,
    pub(crate) id_optional: bool,
    #[serde(rename = "type")]
    pub(crate) kind: Option<Source>,
    pub(crate) created: Option<Source>,
    pub(crate) volatile: Vec<String>,
    pub(crate) keep_headers: Vec<String>,
    pub(crate) forms: bool,
    pub(crate) handshake: Option<Handshake>,
    pub(crate) reply_status: u16,
    pub(crate) reply_body: String,
    pub(crate) reply_type: String,
}

impl Default for Recipe {
    fn default() -> Self {
        Self {
            construction: Construction::Template,
            header: HeaderNames(Vec::new()),
            prefix: String::new(),
            prefix_optional: false,
            separator: ',',
            hash: Hash::Sha256,
            encoding: Encoding::Hex,
            key: KeyForm::Text,
            secret_prefix: String::new(),
            signed: Template(vec![Part::Body]),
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
    /// Refuses knobs that contradict each other, or that would leave the body unsigned.
    pub(crate) fn check(&self) -> Result<(), &'static str> {
        let outside_body =
            |source: &Option<Source>| source.as_ref().is_some_and(|source| !source.in_body());
        let mut pointers = self.volatile.iter().chain(&self.batch);
        if self.header.0.is_empty() && self.construction != Construction::Adyen {
            Err("`header` must name the header that holds the signature")
        } else if !self.signed.has(&Part::Body) {
            Err("`signed` must contain {body}")
        } else if self.signed.has(&Part::Timestamp) && !outside_body(&self.timestamp) {
            Err(
                "`signed` contains {timestamp}, so `timestamp` must be \"header:NAME\" or \"signature:PREFIX\"",
            )
        } else if self.signed.has(&Part::Id) && !outside_body(&self.id) {
            Err("`signed` contains {id}, so `id` must be \"header:NAME\"")
        } else if self.batch.is_some() && outside_body(&self.id) {
            Err("with `batch`, each event needs an id of its own: `id` must be \"body:/POINTER\"")
        } else if pointers.any(|pointer| !pointer.is_empty() && !pointer.starts_with('/')) {
            Err("`batch` and `volatile` take JSON pointers, such as \"/events\"")
        } else if ![',', ';', ' '].contains(&self.separator) {
            Err("`separator` must be a comma, a semicolon or a space")
        } else if !(200..300).contains(&self.reply_status) {
            Err("`reply_status` must be from 200 to 299")
        } else {
            Ok(())
        }
    }
}

/// Two providers sign something that no template can describe.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Construction {
    Template,
    Twilio,
    Adyen,
}

/// `"A | B"`: the first that is present counts, and the last is the one written when signing.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct HeaderNames(pub(crate) Vec<HeaderName>);

impl TryFrom<String> for HeaderNames {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.split('|')
            .map(header_name)
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

fn header_name(text: &str) -> Result<HeaderName, String> {
    text.trim()
        .parse()
        .map_err(|_| format!("{text:?} is not a header name"))
}

/// Where a value is found. `a | b` takes the first that is present; `a + b` joins both with a dot.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Source(pub(crate) Vec<Vec<Place>>);

#[derive(Clone, Debug)]
pub(crate) enum Place {
    Header(HeaderName),
    /// A field of the signature header, by its prefix.
    Signature(String),
    /// A JSON pointer.
    Body(String),
}

impl Source {
    pub(crate) fn read(&self, at: impl Fn(&Place) -> Option<String>) -> Option<String> {
        self.0
            .iter()
            .find_map(|parts| Some(parts.iter().map(&at).collect::<Option<Vec<_>>>()?.join(".")))
    }

    pub(crate) fn places(&self) -> impl Iterator<Item = &Place> {
        self.0.iter().flatten()
    }

    pub(crate) fn in_body(&self) -> bool {
        self.places().all(|place| matches!(place, Place::Body(_)))
    }
}

impl TryFrom<String> for Source {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let place = |text: &str| match text.trim().split_once(':') {
            Some(("header", name)) => header_name(name).map(Place::Header),
            Some(("signature", prefix)) if !prefix.is_empty() => {
                Ok(Place::Signature(prefix.into()))
            }
            Some(("body", pointer)) if pointer.starts_with('/') => Ok(Place::Body(pointer.into())),
            _ => Err(format!(
                "{text:?} must be \"header:NAME\", \"body:/POINTER\" or \"signature:PREFIX\""
            )),
        };
        text.split('|')
            .map(|parts| parts.split('+').map(place).collect())
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

/// The text that is signed, such as `{timestamp}.{body}`.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Template(Vec<Part>);

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Part {
    Text(String),
    Timestamp,
    Id,
    Url,
    Body,
}

impl Template {
    pub(crate) fn has(&self, part: &Part) -> bool {
        self.0.contains(part)
    }

    /// The signed text in pieces, so that a large body is never copied.
    pub(crate) fn fill<'a>(
        &'a self,
        timestamp: &'a str,
        id: &'a str,
        url: &'a str,
        body: &'a [u8],
    ) -> Vec<&'a [u8]> {
        let bytes = |part: &'a Part| match part {
            Part::Text(text) => text.as_bytes(),
            Part::Timestamp => timestamp.as_bytes(),
            Part::Id => id.as_bytes(),
            Part::Url => url.as_bytes(),
            Part::Body => body,
        };
        self.0.iter().map(bytes).collect()
    }
}

impl TryFrom<String> for Template {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let mut pieces = text.split('{');
        let mut parts = Vec::from_iter(pieces.next().map(|lead| Part::Text(lead.into())));
        for piece in pieces {
            let (part, rest) = match piece.split_once('}') {
                Some(("timestamp", rest)) => (Part::Timestamp, rest),
                Some(("id", rest)) => (Part::Id, rest),
                Some(("url", rest)) => (Part::Url, rest),
                Some(("body", rest)) => (Part::Body, rest),
                _ => {
                    return Err(format!(
                        "{text:?} may use only {{timestamp}}, {{id}}, {{url}} and {{body}}"
                    ));
                }
            };
            parts.extend([part, Part::Text(rest.into())]);
        }
        Ok(Self(parts))
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum TimeFormat {
    Seconds,
    Milliseconds,
    Rfc3339,
}

impl TimeFormat {
    /// Unix seconds, as a bare number: a sender's clock can lie outside every calendar.
    pub(crate) fn read(self, text: &str) -> Option<i64> {
        match self {
            Self::Seconds => text.parse().ok(),
            Self::Milliseconds => text.parse().ok().map(|ms: i64| ms / 1000),
            Self::Rfc3339 => text.parse().ok().map(Timestamp::as_second),
        }
    }

    pub(crate) fn write(self, at: Timestamp) -> String {
        match self {
            Self::Seconds => at.as_second().to_string(),
            Self::Milliseconds => at.as_millisecond().to_string(),
            Self::Rfc3339 => format!("{at:.0}"),
        }
    }
}
