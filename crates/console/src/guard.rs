//! Keeps other people and other sites out of the console.

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use hookbook_verify::Secret;
use http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use http::{Method, StatusCode};

const POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; \
                      img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

pub(crate) async fn guard(State(token): State<Secret>, request: Request, next: Next) -> Response {
    let is_allowed =
        has_token(&request, &token) && names_this_machine(&request) && !is_forged(&request);
    let response = if is_allowed {
        next.run(request).await
    } else {
        let advice = "Open the link that `hookbook console` or `hookbook dev` printed.";
        (StatusCode::FORBIDDEN, advice).into_response()
    };
    let headers = [
        (CONTENT_SECURITY_POLICY, POLICY),
        (REFERRER_POLICY, "no-referrer"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (CACHE_CONTROL, "no-store"),
    ];
    (headers, response).into_response()
}

fn has_token(request: &Request, token: &Secret) -> bool {
    let first_segment = request.uri().path().split('/').nth(1);
    token.matches(first_segment.unwrap_or_default().as_bytes())
}

/// Tells whether the request's host is this machine. Another site's name can be made to resolve to
/// this machine.
fn names_this_machine(request: &Request) -> bool {
    let host = header(request, "host").and_then(|host| host.split(':').next());
    matches!(host, Some("127.0.0.1" | "localhost"))
}

/// Tells whether a browser says that another site has submitted a form here.
fn is_forged(request: &Request) -> bool {
    let is_from_elsewhere =
        header(request, "sec-fetch-site").is_some_and(|site| site != "same-origin");
    is_from_elsewhere && request.method() != Method::GET
}

fn header<'a>(request: &'a Request, name: &str) -> Option<&'a str> {
    request.headers().get(name)?.to_str().ok()
}
