//! A recorded event, signed anew, is what its provider would have sent.

use std::collections::BTreeSet;

use hookbook_verify::{Event, Original, Scheme, Secret, Signed};
use jiff::{SignedDuration, Timestamp};

use crate::vectors::vectors;
use crate::{BODY, NOW, URL, custom, scheme, secrets};

/// Every scheme can make a key of this.
const SECRET: &str = "00c0ffee";
const HANDLER_URL: &str = "https://handler.example/old?tenant=1";

fn sign(name: &str, body: &[u8]) -> Signed {
    let signed = scheme(name).sign(&secrets(&[SECRET]), URL, "msg_1", body, NOW);
    signed.unwrap()
}

fn events_in(scheme: &Scheme, request: &Signed, secrets: &[Secret], now: Timestamp) -> Vec<Event> {
    let verified = scheme.verify(request.delivery(), secrets, now).unwrap();
    verified.open().unwrap().events
}

fn original(event: &Event) -> Original {
    Original {
        id: event.id.clone(),
        kind: event.kind.clone(),
        created: event.created,
        body: event.body.clone(),
        is_form: event.is_form,
        wrapping: event.wrapping.clone(),
        headers: event.headers.clone(),
    }
}

/// Receives a request that was signed with [`SECRET`], and signs its first event anew with the same.
fn forwarded(scheme: &Scheme, request: &Signed) -> Signed {
    let secrets = secrets(&[SECRET]);
    let event = &events_in(scheme, request, &secrets, NOW)[0];
    scheme
        .sign_anew(&original(event), &secrets, 0, URL, NOW)
        .unwrap()
}

#[test]
fn every_accepted_vector_is_the_same_event_days_later_under_another_secret_and_url() {
    let mut covered = BTreeSet::new();
    for vector in vectors().iter().filter(|vector| vector.expect == "accept") {
        let name = &vector.name;
        let scheme = scheme(&vector.scheme);
        scheme.check_signing_anew().unwrap();
        let now = Timestamp::from_second(vector.now).unwrap();
        let later = now + SignedDuration::from_hours(72);
        let theirs = [scheme.generate_secret().unwrap()];

        for sent in events_in(&scheme, &vector.request(), &vector.secrets(), now) {
            let request = scheme.sign_anew(&original(&sent), &theirs, 0, HANDLER_URL, later);
            let [got] = &events_in(&scheme, &request.unwrap(), &theirs, later)[..] else {
                panic!("{name}: one event")
            };
            assert_eq!((&got.id, &got.kind), (&sent.id, &sent.kind), "{name}");
            assert_eq!(
                (got.created, got.is_form),
                (sent.created, sent.is_form),
                "{name}"
            );
            assert_eq!(got.wrapping, sent.wrapping, "{name}");
            for (header, value) in &sent.headers {
                assert_eq!(&got.headers[header], value, "{name}");
            }
            // These two have the signature or its time in the body.
            if !["adyen", "linear"].contains(&scheme.name()) {
                assert_eq!(got.body, sent.body, "{name}");
            }
            covered.insert(scheme.name());
        }
    }
    assert_eq!(covered.len(), Scheme::all().count());
}

#[test]
fn a_body_that_holds_its_signature_or_its_time_keeps_every_other_byte() {
    let linear = r#"{ "z": 1.50, "webhookTimestamp": 0, "a": "\u00e9" }"#;
    let adyen = r#"{ "live": "true", "notificationItems": [ {"NotificationRequestItem": {
        "success": "true", "pspReference": "1", "eventCode": "A", "additionalData": {"hmacSignature": ""}}} ] }"#;
    for (name, body) in [("linear", linear), ("adyen", adyen)] {
        let request = sign(name, body.as_bytes());
        assert_eq!(request.body[..16], body.as_bytes()[..16]);
        assert_eq!(forwarded(&scheme(name), &request).body, request.body);
    }
}

#[test]
fn an_event_of_a_batch_goes_alone_in_its_wrapping_or_if_that_was_long_in_the_least() {
    let batch = |meta: &str| {
        let body = format!(r#"{{"events": [{{"id": "a"}}, {{"id": "b"}}], "meta": "{meta}"}}"#);
        let request = forwarded(&scheme("gocardless"), &sign("gocardless", body.as_bytes()));
        String::from_utf8(request.body).unwrap()
    };
    assert_eq!(batch("m"), r#"{"events": [{"id": "a"}], "meta": "m"}"#);
    assert_eq!(batch(&"m".repeat(600)), r#"{"events":[{"id": "a"}]}"#);
}

#[test]
fn headers_keep_the_names_that_they_came_by_or_else_get_them_all() {
    let mut shopify = sign("shopify", BODY);
    shopify
        .headers
        .insert("x-shopify-topic", "orders/paid".parse().unwrap());
    let headers = forwarded(&scheme("shopify"), &shopify).headers;
    assert!(headers.contains_key("x-shopify-hmac-sha256"));
    assert!(
        !headers
            .keys()
            .any(|name| name.as_str().starts_with("shopify-"))
    );

    let standard = sign("standard-webhooks", BODY);
    let headers = forwarded(&scheme("standard-webhooks"), &standard).headers;
    for field in ["id", "timestamp", "signature"] {
        assert_eq!(
            headers[format!("svix-{field}")],
            headers[format!("webhook-{field}")]
        );
    }
}

#[test]
fn an_id_that_is_not_the_receipts_is_passed_on_all_the_same() {
    let by_body = scheme("github").deduplicating_by_body().unwrap();
    let headers = forwarded(&by_body, &sign("github", BODY)).headers;
    assert_eq!(headers["x-github-delivery"], "msg_1");
}

#[test]
fn a_kept_header_never_stands_in_for_the_signature_or_the_connection() {
    let scheme = custom("header = 'Sig'\nkeep_headers = ['Sig', 'Host']");
    let mut request = scheme
        .sign(&secrets(&[SECRET]), URL, "", BODY, NOW)
        .unwrap();
    request.headers.insert("host", "a.example".parse().unwrap());
    let event = &events_in(&scheme, &request, &secrets(&[SECRET]), NOW)[0];

    let theirs = secrets(&["theirs"]);
    let anew = scheme
        .sign_anew(&original(event), &theirs, 0, URL, NOW)
        .unwrap();
    assert!(!anew.headers.contains_key("host"));
    assert!(scheme.verify(anew.delivery(), &theirs, NOW).is_ok());
}

#[test]
fn several_secrets_all_sign_where_the_header_is_a_list_and_otherwise_take_turns() {
    let both = secrets(&["first", "second"]);
    for (name, expected) in [
        ("stripe", [true, true, true]),
        ("github", [false, true, false]),
    ] {
        let scheme = scheme(name);
        let event = &events_in(&scheme, &sign(name, BODY), &secrets(&[SECRET]), NOW)[0];
        let suits_second = [0, 1, 2].map(|turn| {
            let request = scheme
                .sign_anew(&original(event), &both, turn, URL, NOW)
                .unwrap();
            scheme.verify(request.delivery(), &both[1..], NOW).is_ok()
        });
        assert_eq!(suits_second, expected, "{name}");
    }
}

#[test]
fn a_scheme_whose_headers_cannot_be_written_again_says_why() {
    for (setting, why) in [
        ("timestamp = 'header:Day + header:Time'", "joins several"),
        ("id = 'signature:id='", "inside the signature header"),
        ("type = 'header:Kind + body:/action'", "joins a header"),
    ] {
        let scheme = custom(&format!("header = 'Sig'\n{setting}"));
        assert!(scheme.check_signing_anew().unwrap_err().contains(why));
    }
}
