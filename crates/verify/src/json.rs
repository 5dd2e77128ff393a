//! Looks into JSON without building a tree, which for 4 MiB of small values would take 300 MB.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use serde::Deserializer as _;
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Value, json};

/// Returns the exact text of the value at a JSON pointer that is made of object keys.
pub(crate) fn at<'a>(root: &'a RawValue, pointer: &str) -> Option<&'a RawValue> {
    pointer.split('/').skip(1).try_fold(root, member)
}

/// Returns where in `text` a value lies that was parsed from it.
pub(crate) fn span(text: &[u8], value: &RawValue) -> Range<usize> {
    // The value is borrowed from the text, so their addresses give its offset.
    let start = value.get().as_ptr().addr() - text.as_ptr().addr();
    start..start + value.get().len()
}

/// Returns the JSON with `new` at a pointer, or `None` if the pointer leads through anything but
/// objects. If it only takes another value's place, every other byte stays as it is.
pub(crate) fn with_value(text: &[u8], pointer: &str, new: Value) -> Option<Vec<u8>> {
    if let Some(old) = at(serde_json::from_slice(text).ok()?, pointer) {
        let Range { start, end } = span(text, old);
        return Some([&text[..start], new.to_string().as_bytes(), &text[end..]].concat());
    }
    let mut root: Value = serde_json::from_slice(text).ok()?;
    let mut place = &mut root;
    for key in pointer.split('/').skip(1) {
        place = place.as_object_mut()?.entry(key).or_insert(json!({}));
    }
    *place = new;
    serde_json::to_vec(&root).ok()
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
        // Keys are taken as raw text, so that one with a lone surrogate hides none after it.
        while let Some((key, value)) = object.next_entry::<&RawValue, &RawValue>()? {
            if serde_json::from_str(key.get()).is_ok_and(|key: String| key == self.key) {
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

/// Returns the string, number or boolean at a pointer, as text. A blank string counts as absent.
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

/// Puts the replacement character in the place of each lone surrogate. JavaScript writes one for a
/// text that was cut through an emoji. JSON allows it, but no Rust string can hold it.
pub fn well_formed(json: &str) -> Cow<'_, str> {
    const REPLACEMENT: &str = r"\ufffd";
    const WIDTH: usize = REPLACEMENT.len();
    let code_unit = |at: usize| {
        let digits = json.get(at..at + WIDTH)?.strip_prefix(r"\u")?;
        u16::from_str_radix(digits, 16).ok()
    };

    let mut mended = Cow::Borrowed(json);
    let mut at = 0;
    while let Some(distance) = json.get(at..).and_then(|rest| rest.find('\\')) {
        at += distance;
        match (code_unit(at), code_unit(at + WIDTH)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => at += WIDTH,
            (Some(0xD800..=0xDFFF), _) => {
                mended.to_mut().replace_range(at..at + WIDTH, REPLACEMENT)
            }
            _ => {}
        }
        // What follows a backslash may be another.
        at += 2;
    }
    mended
}

/// The part that one byte plays in JSON text.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Token {
    /// The byte opens an object or a list.
    Open,
    /// The byte closes an object or a list.
    Close,
    Comma,
    Colon,
    Whitespace,
    /// The byte is part of a string, a number or a keyword.
    Content,
}

/// Yields each byte with the part that it plays. The text need not be valid JSON.
pub(crate) fn tokens(json: &[u8]) -> impl Iterator<Item = (u8, Token)> {
    let mut in_string = false;
    let mut escaped = false;
    json.iter().map(move |&byte| {
        let token = match byte {
            _ if in_string => Token::Content,
            b'{' | b'[' => Token::Open,
            b'}' | b']' => Token::Close,
            b',' => Token::Comma,
            b':' => Token::Colon,
            _ if byte.is_ascii_whitespace() => Token::Whitespace,
            _ => Token::Content,
        };
        if byte == b'"' && !escaped {
            in_string = !in_string;
        }
        escaped = byte == b'\\' && !escaped;
        (byte, token)
    })
}

/// Tells whether more than `limit` objects and lists are ever open at once.
pub(crate) fn nests_deeper_than(limit: usize, json: &[u8]) -> bool {
    let mut depth = 0_usize;
    for (_, token) in tokens(json) {
        match token {
            Token::Open if depth == limit => return true,
            Token::Open => depth += 1,
            Token::Close => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    false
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

    #[test]
    fn only_a_surrogate_without_its_partner_is_replaced() {
        assert_eq!(
            well_formed(r#""\ud83d\ud83d\uDE00\ude00 \\ud83d \u00e9""#),
            r#""\ufffd\ud83d\uDE00\ufffd \\ud83d \u00e9""#
        );
    }

    #[test]
    fn brackets_inside_a_string_are_not_nesting() {
        assert!(!nests_deeper_than(1, br#"["[\"[{"]"#));
        assert!(nests_deeper_than(1, br#"["\\", []]"#));
    }
}
