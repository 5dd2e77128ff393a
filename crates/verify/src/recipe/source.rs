//! Where in a request a value such as the event's id is found.

use http::HeaderName;
use serde::Deserialize;

use super::header_names::parse_header_name;

/// Where a value is found. `a | b` takes the first that is present, and `a + b` joins both with a
/// dot.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Source {
    /// Each alternative lists the places whose values it joins.
    alternatives: Vec<Vec<Place>>,
}

/// One spot in a request.
#[derive(Clone, Debug)]
pub(crate) enum Place {
    /// A header, by its name.
    Header(HeaderName),
    /// A field of the signature header, by its prefix.
    Signature(String),
    /// A value in the body, by its JSON pointer.
    Body(String),
}

impl Source {
    /// Returns the value of the first alternative for which `look_up` finds every place.
    pub(crate) fn read(&self, look_up: impl Fn(&Place) -> Option<String>) -> Option<String> {
        self.alternatives.iter().find_map(|places| {
            let values: Vec<_> = places.iter().map(&look_up).collect::<Option<_>>()?;
            Some(values.join("."))
        })
    }

    /// Returns the place to write to when signing, which is the last.
    pub(crate) fn for_signing(&self) -> Option<&Place> {
        self.places().last()
    }

    /// Yields the names of the headers among the places.
    pub(crate) fn headers(&self) -> impl Iterator<Item = &HeaderName> {
        self.places().filter_map(|place| match place {
            Place::Header(name) => Some(name),
            Place::Signature(_) | Place::Body(_) => None,
        })
    }

    /// Tells whether any of the places is a field of the signature header.
    pub(crate) fn is_in_signature(&self) -> bool {
        self.places()
            .any(|place| matches!(place, Place::Signature(_)))
    }

    /// Tells whether any of the places is in a header.
    pub(crate) fn is_outside_body(&self) -> bool {
        self.places().any(|place| !matches!(place, Place::Body(_)))
    }

    /// Tells whether any alternative joins several values.
    pub(crate) fn is_joined(&self) -> bool {
        self.alternatives.iter().any(|places| places.len() > 1)
    }

    fn places(&self) -> impl Iterator<Item = &Place> {
        self.alternatives.iter().flatten()
    }
}

impl TryFrom<String> for Source {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let alternatives = text
            .split('|')
            .map(|alternative| alternative.split('+').map(parse_place).collect())
            .collect::<Result<_, _>>()?;
        Ok(Self { alternatives })
    }
}

fn parse_place(text: &str) -> Result<Place, String> {
    match text.trim().split_once(':') {
        Some(("header", name)) => parse_header_name(name).map(Place::Header),
        Some(("signature", prefix)) if !prefix.is_empty() => Ok(Place::Signature(prefix.into())),
        Some(("body", pointer)) if pointer.starts_with('/') => Ok(Place::Body(pointer.into())),
        _ => Err(format!(
            "{text:?} must be \"header:NAME\", \"body:/POINTER\" or \"signature:PREFIX\""
        )),
    }
}
