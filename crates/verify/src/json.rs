//! Looks into JSON without building a tree, which for 4 MiB of small values would take 300 MB.

use std::borrow::Cow;
use std::collections::HashMap;

use serde_json::value::RawValue;

/// The exact text of the value at a JSON pointer made of object keys.
pub(crate) fn at<'a>(root: &'a RawValue, pointer: &str) -> Option<&'a RawValue> {
    pointer.split('/').skip(1).try_fold(root, |value, key| {
        serde_json::from_str::<HashMap<Cow<str>, &RawValue>>(value.get())
            .ok()?
            .remove(key)
    })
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
