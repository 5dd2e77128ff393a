//! What the receiver and the read API both need of a request from API Gateway.

use http::Request;
use lambda_http::RequestExt;

/// Returns the path as it was sent. The URI that `lambda_http` builds has been through a parser
/// which resolves `..`.
pub(crate) fn path_of<B>(request: &Request<B>) -> &str {
    match request.raw_http_path() {
        "" => request.uri().path(),
        raw => raw,
    }
}
