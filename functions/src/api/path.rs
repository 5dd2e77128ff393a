//! Prepares a request's path for the router.

use hookbook_engine::query::MAX_LOOKUP_BYTES;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::problem::Problem;

const ALL_BUT_SLASH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/');

/// Gives a path one spelling, whether or not a gateway has decoded it, and refuses an unusable id.
/// The id is all that follows `/api/<resource>/`.
pub(super) fn normalise(path: &str) -> Result<String, Problem> {
    let route = path.strip_prefix("/api/").unwrap_or_default();
    let Some((resource, id)) = route.split_once('/') else {
        return Ok(encode(path));
    };
    let Ok(id) = percent_decode_str(id).decode_utf8() else {
        return Err(Problem::invalid("The id is not UTF-8."));
    };
    if id.len() > MAX_LOOKUP_BYTES {
        return Err(Problem::invalid(
            "The id is longer than any that Hookbook keeps.",
        ));
    }
    Ok(encode(&format!("/api/{resource}/{id}")))
}

fn encode(path: &str) -> String {
    utf8_percent_encode(path, ALL_BUT_SLASH).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_has_one_spelling_whether_or_not_it_was_decoded() {
        for path in ["/api/events/shop/a é", "/api/events/shop%2Fa%20%C3%A9"] {
            assert_eq!(normalise(path).ok().unwrap(), "/api/events/shop/a%20%C3%A9");
        }
    }
}
