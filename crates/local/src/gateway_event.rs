//! Writes the event in which API Gateway hands a request to a Lambda.

use axum::http::HeaderMap;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value, json};

const API_ID: &str = "a1b2c3d4e5";
const HOST: &str = "a1b2c3d4e5.execute-api.us-east-1.amazonaws.com";

/// Writes a request in the HTTP API's payload format 2.0, for [`Function::invoke`].
///
/// `target` is the path, with its query if it has one. Unless the body is sent `as_base64`, any
/// bytes in it that are not UTF-8 are replaced.
///
/// [`Function::invoke`]: crate::Function::invoke
pub fn gateway_event(
    method: &str,
    target: &str,
    headers: &HeaderMap,
    body: &[u8],
    as_base64: bool,
) -> String {
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let body = if as_base64 {
        BASE64_STANDARD.encode(body)
    } else {
        String::from_utf8_lossy(body).into_owned()
    };
    let event = json!({
        "version": "2.0",
        "routeKey": "$default",
        "rawPath": path,
        "rawQueryString": query,
        "headers": forwarded_headers(headers),
        "requestContext": request_context(method, path),
        "body": body,
        "isBase64Encoded": as_base64,
    });
    event.to_string()
}

/// Returns the client's headers, with those that the gateway sets.
fn forwarded_headers(headers: &HeaderMap) -> Map<String, Value> {
    let mut forwarded = Map::new();
    for (name, value) in headers {
        let value = String::from_utf8_lossy(value.as_bytes());
        forwarded.insert(name.to_string(), value.into());
    }
    forwarded.entry("host").or_insert(HOST.into());
    forwarded.insert("x-forwarded-proto".into(), "https".into());
    forwarded
}

fn request_context(method: &str, path: &str) -> Value {
    json!({
        "accountId": "000000000000",
        "apiId": API_ID,
        "domainName": HOST,
        "domainPrefix": API_ID,
        "http": {
            "method": method,
            "path": path,
            "protocol": "HTTP/1.1",
            "sourceIp": "192.0.2.1",
            "userAgent": "test",
        },
        "requestId": "JKJaXmPLvHcESHA=",
        "routeKey": "$default",
        "stage": "$default",
        "time": "01/Jan/2026:00:00:00 +0000",
        "timeEpoch": 1_767_225_600_000_u64,
    })
}
