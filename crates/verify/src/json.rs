//! Looks into JSON without building a tree, which for 4 MiB of small values would take 300 MB.

use std::fmt;

use serde::Deserializer as _;
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

/// Returns the exact text of the value at a JSON pointer that is made of object keys.
pub(crate) fn at<'a>(root: &'a RawValue, pointer: &str) -> Option<&'a RawValue> {
    pointer.split('/').skip(1).try_fold(root, member)
}

/// Returns the value of an object's key. If the key is repeated, the last one counts.
fn member<'a>(object: &'a RawValue, key: &str) -> Option<&'a RawValue> {
    serde_json::Deserializer::from_str(object.get())
        .deserialize_map(FindMember { key })
        .ok()?
}

/// Walks through an object and keeps only the value of one key.
struct FindMember<'a> {
    key: &'a str,
}

impl<'de> Visitor<'de> for FindMember<'_> {
    type Value = Option<&'de RawValue>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        let mut found = None;
        while let Some((key, value)) = object.next_entry::<String, &RawValue>()? {
            if key == self.key {
                found = Some(value);
            }
        }
        Ok(found)
    }
}

/// Counts the elements of a list, or returns `None` if the value is not a list.
pub(crate) fn list_len(list: &RawValue) -> Option<usize> {
    // `IgnoredAny` has no size, so this vector never allocates.
    let elements: Vec<IgnoredAny> = serde_json::from_str(list.get()).ok()?;
    Some(elements.len())
}

/// The string, number or boolean at a pointer, as text.
pub(crate) fn text(root: &RawValue, pointer: &str) -> Option<String> {
    let raw = at(root, pointer)?.get();
    match raw.as_bytes().first()? {
        b'"' => serde_json::from_str(raw)
            .ok()
            .filter(|text: &String| !text.trim().is_empty()),
        b'{' | b'[' | b'n' => None,
        _ => Some(raw.into()),
    }
}

/// Each byte, and whether it lies outside every string.
fn structure(json: &[u8]) -> impl Iterator<Item = (u8, bool)> {
    let (mut quoted, mut escaped) = (false, false);
    json.iter().map(move |&byte| {
        let outside = !quoted;
        quoted ^= byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        (byte, outside)
    })
}

pub(crate) fn nests_deeper_than(limit: usize, json: &[u8]) -> bool {
    let mut depth = 0_usize;
    structure(json).any(|byte| {
        match byte {
            (b'{' | b'[', true) => depth += 1,
            (b'}' | b']', true) => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > limit
    })
}

/// The same JSON as a serialiser with this `comma`, `colon` and `indent` would space it. It moves only whitespace and
/// parses nothing, so it may be used on a body that failed its signature.
pub(crate) fn respaced(json: &[u8], comma: &str, colon: &str, indent: Option<usize>) -> Vec<u8> {
    let mut out = Vec::with_capacity(json.len());
    let new_line = |out: &mut Vec<u8>, depth: usize| {
        if let Some(width) = indent {
            out.push(b'\n');
            out.resize(out.len() + width * depth.min(16), b' ');
        }
    };
    let (mut depth, mut just_opened) = (0_usize, false);
    for (byte, outside) in
        structure(json).filter(|(byte, outside)| !(*outside && byte.is_ascii_whitespace()))
    {
        let closes = outside && matches!(byte, b'}' | b']');
        depth = depth.saturating_sub(closes.into());
        // An empty object or list stays on one line.
        if closes != just_opened {
            new_line(&mut out, depth);
        }
        just_opened = outside && matches!(byte, b'{' | b'[');
        depth += usize::from(just_opened);
        match (byte, outside) {
            (b',', true) => {
                out.extend(comma.bytes());
                new_line(&mut out, depth);
            }
            (b':', true) => out.extend(colon.bytes()),
            _ => out.push(byte),
        }
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text_in(json: &str, pointer: &str) -> Option<String> {
        text(serde_json::from_str(json).unwrap(), pointer)
    }

    #[test]
    fn the_last_of_a_repeated_key_counts_however_it_is_spelled() {
        let json = r#"{"event": {"id": "first", "i\u0064": "last", "other": 1}}"#;
        assert_eq!(text_in(json, "/event/id").as_deref(), Some("last"));
    }

    #[test]
    fn only_numbers_booleans_and_strings_that_are_not_blank_are_text() {
        assert_eq!(text_in(r#"{"id": 1.50}"#, "/id").as_deref(), Some("1.50"));
        assert_eq!(text_in(r#"{"id": true}"#, "/id").as_deref(), Some("true"));
        for value in ["null", "[1]", "{}", r#"" ""#] {
            let json = format!(r#"{{"id": {value}}}"#);
            assert_eq!(text_in(&json, "/id"), None, "{value}");
        }
    }
}
