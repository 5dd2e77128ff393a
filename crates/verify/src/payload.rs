//! Reads a verified body as JSON, whether it came as JSON or as a form.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::value::{RawValue, to_raw_value};

use crate::{MAX_NESTING, Unusable, json};

/// The JSON that a body stands for. A form becomes an object of its fields, unless it only wraps a JSON `payload`.
pub fn payload(body: &[u8], is_form: bool) -> Result<Cow<'_, RawValue>, Unusable> {
    if !is_form {
        return parse(body).map(Cow::Borrowed);
    }
    let mut fields = BTreeMap::<_, Vec<_>>::new();
    for (name, value) in form_urlencoded::parse(body) {
        fields.entry(name).or_default().push(value);
    }
    if let (1, Some([wrapped])) = (fields.len(), fields.get("payload").map(Vec::as_slice)) {
        return parse(wrapped.as_bytes()).map(|json| Cow::Owned(json.to_owned()));
    }
    let one_or_many = |values: &[Cow<str>]| match values {
        [value] => serde_json::json!(value),
        values => serde_json::json!(values),
    };
    let object: BTreeMap<_, _> = fields
        .iter()
        .map(|(name, values)| (name, one_or_many(values)))
        .collect();
    to_raw_value(&object)
        .map(Cow::Owned)
        .map_err(|_| Unusable::NotJson)
}

fn parse(body: &[u8]) -> Result<&RawValue, Unusable> {
    if json::nests_deeper_than(MAX_NESTING, body) {
        return Err(Unusable::TooDeep);
    }
    serde_json::from_slice(body).map_err(|_| Unusable::NotJson)
}
