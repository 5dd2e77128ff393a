//! A request as it arrived.

use http::{HeaderMap, HeaderName};

/// A request that has not been verified.
#[derive(Clone, Copy)]
pub struct Delivery<'a> {
    /// The public URL, which some schemes sign.
    pub url: &'a str,
    /// The request's headers.
    pub headers: &'a HeaderMap,
    /// The exact bytes that arrived. Any change to them breaks the signature.
    pub body: &'a [u8],
}

impl Delivery<'_> {
    /// Returns a header's text, or `None` if it is absent, blank or not UTF-8.
    ///
    /// Repeated headers are joined with commas, as API Gateway joins them.
    pub(crate) fn header(&self, name: &HeaderName) -> Option<String> {
        let mut values = Vec::new();
        for value in self.headers.get_all(name) {
            values.push(str::from_utf8(value.as_bytes()).ok()?);
        }
        match values.join(",").trim() {
            "" => None,
            text => Some(text.to_owned()),
        }
    }
}
