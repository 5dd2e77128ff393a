//! The pattern of the text that a provider signs.

use serde::Deserialize;

/// The text that is signed, such as `{timestamp}.{body}`.
#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(try_from = "String")]
pub(crate) struct Template(Vec<Part>);

/// A run of literal text in a template, or one of its placeholders.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Part {
    Text(String),
    Timestamp,
    Id,
    Url,
    Body,
}

/// What one request puts into the placeholders. A value is needed only if the template uses it.
pub(crate) struct TemplateValues<'a> {
    pub(crate) timestamp: Option<&'a str>,
    pub(crate) id: Option<&'a str>,
    pub(crate) url: &'a str,
    pub(crate) body: &'a [u8],
}

impl Template {
    pub(super) fn body_only() -> Self {
        Self(vec![Part::Body])
    }

    pub(crate) fn has(&self, part: &Part) -> bool {
        self.0.contains(part)
    }

    /// Returns the signed text in pieces, so that a large body is never copied.
    pub(crate) fn fill<'a>(&'a self, values: TemplateValues<'a>) -> Vec<&'a [u8]> {
        self.0
            .iter()
            .filter_map(|part| match part {
                Part::Text(text) => Some(text.as_bytes()),
                Part::Timestamp => values.timestamp.map(str::as_bytes),
                Part::Id => values.id.map(str::as_bytes),
                Part::Url => Some(values.url.as_bytes()),
                Part::Body => Some(values.body),
            })
            .collect()
    }
}

impl TryFrom<String> for Template {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let mut parts = Vec::new();
        let mut rest = text.as_str();
        while let Some((literal, opened)) = rest.split_once('{') {
            let (placeholder, after) = match opened.split_once('}') {
                Some(("timestamp", after)) => (Part::Timestamp, after),
                Some(("id", after)) => (Part::Id, after),
                Some(("url", after)) => (Part::Url, after),
                Some(("body", after)) => (Part::Body, after),
                _ => {
                    return Err(format!(
                        "{text:?} may use only {{timestamp}}, {{id}}, {{url}} and {{body}}"
                    ));
                }
            };
            parts.push(Part::Text(literal.into()));
            parts.push(placeholder);
            rest = after;
        }
        parts.push(Part::Text(rest.into()));
        parts.retain(|part| *part != Part::Text(String::new()));
        Ok(Self(parts))
    }
}
