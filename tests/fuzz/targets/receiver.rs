//! Fuzzes every scheme's header parser, and whatever follows a good signature.
//!
//! The input is a byte that picks a scheme, a byte that picks a header, a value for that header, a
//! line end, and the body. The body is signed properly, and then the header is overwritten.
#![no_main]

use hookbook_verify::{MAX_ID_BYTES, Scheme, Secret, Signed, diagnose};
use http::HeaderValue;
use jiff::Timestamp;

const NOW: Timestamp = Timestamp::constant(1_767_225_600, 0);
const URL: &str = "https://example.com/hook";
/// A signed request has a content type, and at most a timestamp, an id and a signature.
const MAX_HEADERS: usize = 4;

libfuzzer_sys::fuzz_target!(|input: &[u8]| fuzz(input));

fn fuzz(input: &[u8]) {
    let [scheme_choice, header_choice, rest @ ..] = input else {
        return;
    };
    let schemes: Vec<_> = Scheme::all().collect();
    let scheme = &schemes[usize::from(*scheme_choice) % schemes.len()];
    let line_end = rest.iter().position(|&byte| byte == b'\n').unwrap_or(0);
    let (header, body) = rest.split_at(line_end);

    let secrets = [scheme.secret_from(&[7; 32])];
    let Ok(mut request) = scheme.sign(&secrets, URL, "evt_1", body, NOW) else {
        return;
    };
    check_event_ids(scheme, &request, &secrets);

    let Ok(header) = HeaderValue::from_bytes(header) else {
        return;
    };
    let position = usize::from(*header_choice) % MAX_HEADERS;
    if let Some(value) = request.headers.values_mut().nth(position) {
        *value = header;
    }
    check_event_ids(scheme, &request, &secrets);

    let wrong_secrets = [scheme.secret_from(&[8; 32])];
    let delivery = request.delivery();
    assert!(scheme.verify(delivery, &wrong_secrets, NOW).is_err());
    assert!(!diagnose(scheme, delivery, &wrong_secrets, &[], NOW).is_empty());
}

/// Checks that every event of an accepted request has an id that can be stored.
fn check_event_ids(scheme: &Scheme, request: &Signed, secrets: &[Secret]) {
    let Ok(verified) = scheme.verify(request.delivery(), secrets, NOW) else {
        return;
    };
    let Ok(contents) = verified.open() else {
        return;
    };
    for event in contents.events {
        assert!((1..=MAX_ID_BYTES).contains(&event.id.len()));
    }
}
