//! Fuzzes every scheme's header parser, and whatever follows a good signature.
//!
//! The input is a byte that picks a scheme, a byte that picks a header, a value for that header, a
//! line end, and the body. The body is signed properly, and then the header is overwritten.
//! The value is also tried as a secret.
#![no_main]

use std::sync::LazyLock;

use hookbook_verify::{MAX_ID_BYTES, Refusal, Scheme, Secret, Signed, diagnose};
use http::HeaderValue;
use jiff::Timestamp;

const NOW: Timestamp = Timestamp::constant(1_767_225_600, 0);
const URL: &str = "https://example.com/hook";
/// A signed request has a content type, and at most a timestamp, an id and a signature.
const MAX_HEADERS: usize = 4;

struct Sender {
    scheme: Scheme,
    secrets: [Secret; 1],
    wrong_secrets: [Secret; 1],
}

/// `HOOKBOOK_FUZZ_SCHEMES=a,b` fuzzes only those.
static SENDERS: LazyLock<Vec<Sender>> = LazyLock::new(|| {
    let schemes: Vec<_> = match std::env::var("HOOKBOOK_FUZZ_SCHEMES") {
        Ok(names) => names
            .split(',')
            .map(|name| Scheme::named(name).unwrap())
            .collect(),
        Err(_) => Scheme::all().collect(),
    };
    let sender = |scheme: Scheme| Sender {
        secrets: [scheme.generate_secret().unwrap()],
        wrong_secrets: [scheme.generate_secret().unwrap()],
        scheme,
    };
    schemes.into_iter().map(sender).collect()
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| fuzz(input));

fn fuzz(input: &[u8]) {
    let [scheme_choice, header_choice, rest @ ..] = input else {
        return;
    };
    let Sender {
        scheme,
        secrets,
        wrong_secrets,
    } = &SENDERS[usize::from(*scheme_choice) % SENDERS.len()];
    let line_end = rest.iter().position(|&byte| byte == b'\n').unwrap_or(0);
    let (header, body) = rest.split_at(line_end);

    let Ok(mut request) = scheme.sign(secrets, URL, "evt_1", body, NOW) else {
        return;
    };
    check_event_ids(scheme, &request, secrets);

    let Ok(header) = HeaderValue::from_bytes(header) else {
        return;
    };
    if let Ok(secret) = Secret::new(header.to_str().unwrap_or_default()) {
        check_pasted_secret(scheme, secret, body);
    }
    let position = usize::from(*header_choice) % MAX_HEADERS;
    if let Some(value) = request.headers.values_mut().nth(position) {
        *value = header;
    }
    check_event_ids(scheme, &request, secrets);

    let delivery = request.delivery();
    assert!(scheme.verify(delivery, wrong_secrets, NOW).is_err());
    assert!(!diagnose(scheme, delivery, wrong_secrets, &[], NOW).is_empty());
}

/// Checks that whatever is taken for a key that signs can verify what it has signed.
fn check_pasted_secret(scheme: &Scheme, secret: Secret, body: &[u8]) {
    let _ = scheme.check_secret(&secret);
    if scheme.check_key(&secret).is_err() {
        return;
    }
    let secrets = [secret];
    if let Ok(request) = scheme.sign(&secrets, URL, "evt_1", body, NOW) {
        let verdict = scheme.verify(request.delivery(), &secrets, NOW);
        assert!(!matches!(verdict, Err(Refusal::Bad)));
    }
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
