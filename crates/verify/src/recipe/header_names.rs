//! The names under which a signature header can arrive.

use http::HeaderName;
use serde::Deserialize;

/// Alternative names for one header, written `"A | B"`. The first that is present counts.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct HeaderNames(Vec<HeaderName>);

impl HeaderNames {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &HeaderName> {
        self.0.iter()
    }

    /// Returns the usual name, which is the last.
    pub(crate) fn usual(&self) -> Option<&HeaderName> {
        self.0.last()
    }
}

impl TryFrom<String> for HeaderNames {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let names = text
            .split('|')
            .map(parse_header_name)
            .collect::<Result<_, _>>()?;
        Ok(Self(names))
    }
}

pub(super) fn parse_header_name(text: &str) -> Result<HeaderName, String> {
    text.trim()
        .parse()
        .map_err(|_| format!("{text:?} is not a header name"))
}
