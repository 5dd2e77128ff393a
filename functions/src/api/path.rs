//! Works out the path that the router is given, with its id in one spelling.

use hookbook_engine::query::MAX_LOOKUP_BYTES;
use http::Request;
use lambda_http::RequestExt;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::query_string::{self, IdQuery};
use crate::problem::Problem;

const ALL_BUT_SLASH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/');
/// The resources that take their id as `?id=` too.
pub(super) const WITH_ID_IN_QUERY: [&str; 5] = [
    "subscriptions",
    "customers",
    "references",
    "checkouts",
    "events",
];

/// Returns the path, with any id from the query at its end, and refuses an unusable id.
pub(super) fn for_router<B>(request: &Request<B>) -> Result<String, Problem> {
    let mut path = decoded(request)?;
    if lacks_id(&path)
        && let IdQuery { id: Some(id) } = query_string::parse(request.uri())?
    {
        path = format!("{}/{id}", path.trim_end_matches('/'));
    }
    let route = path.strip_prefix("/api/").unwrap_or_default();
    if route
        .split_once('/')
        .is_some_and(|(_, id)| id.len() > MAX_LOOKUP_BYTES)
    {
        return Err(Problem::invalid(
            "The id is longer than any that Hookbook keeps.",
        ));
    }
    Ok(utf8_percent_encode(&path, ALL_BUT_SLASH).to_string())
}

fn decoded<B>(request: &Request<B>) -> Result<String, Problem> {
    match request.raw_http_path() {
        // The request has not come through API Gateway.
        "" => match percent_decode_str(request.uri().path()).decode_utf8() {
            Ok(path) => Ok(path.into_owned()),
            Err(_) => Err(Problem::invalid("The id is not UTF-8.")),
        },
        // API Gateway has decoded the path, but by some accounts it leaves this one escape.
        path if path.contains("%25") => Err(Problem::invalid(
            "An id that holds `%` cannot be told from another in a path. Give it in the query.",
        )),
        path => Ok(path.into()),
    }
}

fn lacks_id(path: &str) -> bool {
    match Vec::from_iter(path.trim_matches('/').split('/'))[..] {
        ["api", "events"] => false,
        ["api", "events", _endpoint] => true,
        ["api", resource] => WITH_ID_IN_QUERY.contains(&resource),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn routed(target: &str, raw_path: &str) -> Option<String> {
        let request = Request::get(target).body(()).unwrap();
        for_router(&request.with_raw_http_path(raw_path)).ok()
    }

    #[test]
    fn an_id_is_decoded_once_whichever_way_it_comes() {
        let expected = Some("/api/events/shop/a%2541%20%C3%A9".into());
        assert_eq!(routed("/api/events/shop%2Fa%2541%20%C3%A9", ""), expected);
        assert_eq!(routed("/", "/api/events/shop/a%41 é"), expected);
        assert_eq!(routed("/?id=a%2541+%C3%A9", "/api/events/shop"), expected);
    }

    #[test]
    fn a_route_that_needs_no_id_from_its_query_ignores_that_name() {
        let routed = routed("/?id=a&id=b", "/api/revenue");
        assert_eq!(routed.as_deref(), Some("/api/revenue"));
    }

    #[test]
    fn an_escape_that_the_gateway_may_have_left_is_refused() {
        assert_eq!(routed("/", "/api/access/a%2541"), None);
    }
}
