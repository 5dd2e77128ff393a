//! The twenty schemes, and why a signature fails.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use hookbook_config::Slot;
use hookbook_store::List;
use hookbook_verify::{Delivery, Refusal, Scheme, Secret, Signed, diagnose};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::support::{Rig, SECRET, T0, sign};

const NOW: Timestamp = Timestamp::constant(T0, 0);
const BODY: &[u8] = br#"{"id":"evt_1","data":{"list":[1,2],"none":{}}}"#;

fn vectors() -> Vec<(Value, Signed, Vec<Secret>)> {
    let file: Value = serde_json::from_str(include_str!("../signatures.json")).unwrap();
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let unpack = |vector: &Value| {
        let headers = vector["headers"]
            .as_object()
            .unwrap()
            .iter()
            .map(|(name, value)| (name.parse().unwrap(), text(value).parse().unwrap()));
        let signed = Signed {
            url: text(&vector["url"]),
            headers: headers.collect(),
            body: BASE64_STANDARD
                .decode(text(&vector["body_base64"]))
                .unwrap(),
        };
        (
            vector.clone(),
            signed,
            vector["secrets"]
                .as_array()
                .unwrap()
                .iter()
                .map(|secret| Secret::new(&text(secret)).unwrap())
                .collect(),
        )
    };
    file["vectors"]
        .as_array()
        .unwrap()
        .iter()
        .map(unpack)
        .collect()
}

fn secrets(texts: &[&str]) -> Vec<Secret> {
    texts
        .iter()
        .map(|text| Secret::new(text).unwrap())
        .collect()
}

#[test]
fn every_vector_is_accepted_or_refused_for_its_reason() {
    let mut schemes = BTreeSet::new();
    for (vector, signed, secrets) in vectors() {
        let scheme = Scheme::named(vector["scheme"].as_str().unwrap()).unwrap();
        let now = Timestamp::from_second(vector["now"].as_i64().unwrap()).unwrap();
        match scheme.verify(signed.delivery(), &secrets, now) {
            Err(refusal) => assert_eq!(refusal.code(), vector["reason"], "{}", vector["name"]),
            Ok(verified) => {
                let events = verified
                    .open()
                    .unwrap_or_else(|error| panic!("{}: {error}", vector["name"]))
                    .events;
                let sent: Vec<_> = events
                    .iter()
                    .filter(|event| event.id_was_sent)
                    .map(|event| &event.id)
                    .collect();
                assert_eq!(
                    (&vector["expect"], json!(sent)),
                    (&json!("accept"), vector["event_ids"].clone()),
                    "{}",
                    vector["name"]
                );
                assert!(!events.is_empty());
            }
        }
        schemes.insert(scheme.name());
    }
    assert_eq!(
        (schemes.len(), schemes),
        (20, Scheme::all().map(|scheme| scheme.name()).collect())
    );
}

#[tokio::test]
async fn each_scheme_goes_through_the_door_and_gets_the_answer_its_provider_needs() {
    let rig = Rig::new(
        &Scheme::all()
            .map(|scheme| format!("[endpoints.by-{0}]\nscheme = \"{0}\"\n", scheme.name()))
            .collect::<String>(),
    )
    .await;
    rig.parameters
        .values
        .lock()
        .unwrap()
        .retain(|name, _| !name.starts_with("signing/by-"));
    Scheme::all().for_each(|scheme| {
        rig.add_secret(
            &Slot::Signing(format!("by-{}", scheme.name())),
            scheme.secret_from(&[9; 32]).expose(),
        )
    });
    let mut recorded = 0;
    for (vector, sample, _) in vectors() {
        let (scheme, case) = vector["name"].as_str().unwrap().split_once('/').unwrap();
        if !["plain", "batch-of-twelve", "json-with-body-hash"].contains(&case) {
            continue;
        }
        let signed = rig
            .signed(&format!("by-{scheme}"), case, &sample.body)
            .await;
        let wanted = match scheme {
            "timestamped" | "inbound" => (202, ""),
            "twilio" => (200, "<Response/>"),
            "adyen" => (200, "[accepted]"),
            _ => (200, ""),
        };
        for _copy in 0..2 {
            let reply = rig.post(&signed).await;
            assert_eq!((reply.status, &*reply.body), wanted, "{scheme}");
        }
        recorded += if case == "batch-of-twelve" { 12 } else { 1 };
        assert_eq!(rig.listed(List::Waiting).await.len(), recorded, "{scheme}");
    }
    assert_eq!(recorded, 20 + 12 + 1);
}

#[tokio::test]
async fn handshakes_are_answered_only_after_verification_and_record_nothing() {
    let rig =
        Rig::new("[endpoints.slack]\nscheme = \"slack\"\n[endpoints.zoom]\nscheme = \"zoom\"")
            .await;
    // The MAC of the token alone, by a scheme that signs nothing but the body.
    let mac = sign("razorpay", "", "", b"token", NOW).headers["x-razorpay-signature"]
        .to_str()
        .unwrap()
        .to_owned();
    let cases = [
        (
            "slack",
            json!({"type": "url_verification", "challenge": "token"}),
            json!({"challenge": "token"}),
        ),
        (
            "zoom",
            json!({"event": "endpoint.url_validation", "payload": {"plainToken": "token"}}),
            json!({"plainToken": "token", "encryptedToken": mac}),
        ),
    ];
    for (endpoint, challenge, answer) in cases {
        let signed = rig
            .signed(endpoint, "", challenge.to_string().as_bytes())
            .await;
        assert_eq!(rig.post(&signed).await.json(), answer);
        assert_eq!(
            rig.post(&Signed {
                body: format!("{challenge} ").into(),
                ..signed
            })
            .await
            .status,
            401
        );
    }
    assert_eq!(rig.listed(List::Waiting).await, []);
}

#[test]
fn a_standard_webhooks_challenge_is_answered_in_a_header() {
    let (scheme, secrets) = (Scheme::standard_webhooks(), secrets(&[SECRET]));
    let mut signed = sign("standard-webhooks", "", "msg_1", BODY, NOW);
    signed
        .headers
        .insert("webhook-challenge", "token".parse().unwrap());
    let reply = scheme
        .verify(signed.delivery(), &secrets, NOW)
        .unwrap()
        .open()
        .unwrap()
        .reply;
    assert_eq!(
        reply.headers,
        [(
            "webhook-challenge-response",
            "v1,V/e7dG8FIg1JqHKRe25bsZESJ+BpMnGA7UbWwKFuc/0=".into()
        )]
    );
}

#[test]
fn a_derived_id_ignores_what_changes_between_attempts_and_forms_are_read() {
    let event = |name: &str, body: &str| {
        let (scheme, secrets) = (Scheme::named(name).unwrap(), secrets(&[SECRET]));
        scheme
            .verify(
                sign(name, "", "id", body.as_bytes(), NOW).delivery(),
                &secrets,
                NOW,
            )
            .unwrap()
            .open()
            .unwrap()
            .events
            .remove(0)
    };
    let order = |total, url| {
        event(
            "lemon-squeezy",
            &json!({"data": {"attributes": {"total": total, "urls": {"receipt": url}}}})
                .to_string(),
        )
        .id
    };
    assert!(order(1, "a") == order(1, "bb") && order(1, "a") != order(2, "a"));
    assert_eq!(
        event("slack", "command=%2Fbill&text=a+b").kind.as_deref(),
        Some("/bill")
    );
    assert_eq!(
        hookbook_verify::payload(&event("github", "payload=%7B%22a%22%3A1%7D").body, true)
            .unwrap()
            .get(),
        r#"{"a":1}"#
    );
}

#[test]
fn any_signature_may_match_any_secret_and_two_glued_headers_survive() {
    let (scheme, held) = (Scheme::named("stripe").unwrap(), secrets(&["old", "new"]));
    let accepts = |signers: &[&str], copies| {
        let mut signed = scheme.sign(&secrets(signers), "", "", BODY, NOW).unwrap();
        let header = signed.headers["stripe-signature"]
            .to_str()
            .unwrap()
            .to_owned();
        signed.headers.insert(
            "stripe-signature",
            vec![header; copies].join(",").parse().unwrap(),
        );
        scheme.verify(signed.delivery(), &held, NOW).is_ok()
    };
    let outcomes = [
        accepts(&["bad", "new"], 1),
        accepts(&["old", "bad"], 1),
        accepts(&["new"], 2),
        accepts(&["bad", "worse"], 1),
    ];
    assert_eq!(outcomes, [true, true, true, false]);
}

#[test]
fn the_window_is_300_seconds_each_way_and_no_clock_overflows_it() {
    let (scheme, held) = (Scheme::named("paddle").unwrap(), secrets(&[SECRET]));
    let refusal = |age| {
        scheme
            .verify(
                sign("paddle", "", "", BODY, NOW - SignedDuration::from_secs(age)).delivery(),
                &held,
                NOW,
            )
            .err()
    };
    let (stale, early) = (
        Refusal::Stale {
            seconds: 301,
            tolerance: 300,
        },
        Refusal::Early {
            seconds: 301,
            tolerance: 300,
        },
    );
    assert_eq!(
        [6, 300, -300, 301, -301].map(refusal),
        [None, None, None, Some(stale), Some(early)]
    );

    let mut signed = sign("linear", "", "", BODY, NOW);
    signed.body = format!(r#"{{"webhookTimestamp":{}}}"#, i64::MIN).into();
    signed.headers.insert(
        "linear-signature",
        sign("razorpay", "", "", &signed.body, NOW).headers["x-razorpay-signature"].clone(),
    );
    assert_eq!(
        Scheme::named("linear")
            .unwrap()
            .verify(signed.delivery(), &held, NOW)
            .err()
            .unwrap()
            .code(),
        "stale_timestamp"
    );
}

#[test]
fn a_secret_of_the_wrong_form_is_caught_and_an_empty_key_never_signs() {
    let fault = |scheme, text| {
        Scheme::named(scheme)
            .unwrap()
            .check_secret(&Secret::new(text).unwrap())
            .unwrap_err()
            .to_string()
    };
    assert_eq!(
        fault("stripe", "v1,whsec_abc"),
        "the secret has the extra prefix `v1,`; expected text that starts with `whsec_`"
    );
    assert_eq!(
        fault("adyen", "xyz"),
        "the secret has the wrong form; expected hexadecimal digits"
    );
    assert_eq!(
        fault("standard-webhooks", "whsec_"),
        "the secret has the wrong form; expected `whsec_` followed by base64"
    );
    assert!(
        ["", " ", "a,,b", "a,"]
            .iter()
            .all(|list| Secret::list(list).is_err())
    );
    assert_eq!(
        Secret::list("v1,whsec_a, b")
            .unwrap()
            .iter()
            .map(Secret::expose)
            .collect::<Vec<_>>(),
        ["v1,whsec_a", "b"]
    );
    assert!(
        Scheme::standard_webhooks()
            .sign(&secrets(&["whsec_"]), "", "id", BODY, NOW)
            .is_err()
    );
}

#[test]
fn each_usual_mistake_gets_its_hint() {
    let hints = |scheme: &str, delivery: Delivery, held: &str| {
        diagnose(
            &Scheme::named(scheme).unwrap(),
            delivery,
            &secrets(&[held]),
            &[("other", &secrets(&["whsec_other"]))],
            NOW,
        )
        .join("\n")
    };
    let pretty = format!("{:#}", serde_json::from_slice::<Value>(BODY).unwrap());
    let compact = serde_json::from_str::<Value>(&pretty).unwrap().to_string();
    let (good, indented) = (
        sign("stripe", "", "", compact.as_bytes(), NOW),
        sign("stripe", "", "", pretty.as_bytes(), NOW),
    );
    let (old, square) = (
        sign("stripe", "", "", BODY, NOW - SignedDuration::from_secs(612)),
        sign("square", "https://a.example/hook/", "", BODY, NOW),
    );
    let elsewhere = Scheme::named("stripe")
        .unwrap()
        .sign(&secrets(&["whsec_other"]), "", "", BODY, NOW)
        .unwrap();
    let cases = [
        (
            hints("stripe", old.delivery(), SECRET),
            "signed 612 s in the past",
        ),
        (
            hints("stripe", good.delivery(), &format!("{SECRET} ")),
            "without the whitespace",
        ),
        (
            hints("stripe", good.delivery(), &format!("v1,{SECRET}")),
            "without the prefix",
        ),
        (
            hints("stripe", good.delivery(), &SECRET[6..]),
            "with the prefix `whsec_`",
        ),
        (
            hints("stripe", elsewhere.delivery(), SECRET),
            "another endpoint, `other`",
        ),
        (
            hints("paddle", good.delivery(), SECRET),
            "it fits scheme = \"stripe\"",
        ),
        (
            hints(
                "stripe",
                Delivery {
                    body: pretty.as_bytes(),
                    ..good.delivery()
                },
                SECRET,
            ),
            "was re-serialised",
        ),
        (
            hints(
                "stripe",
                Delivery {
                    body: compact.as_bytes(),
                    ..indented.delivery()
                },
                SECRET,
            ),
            "was re-serialised",
        ),
        (
            hints(
                "stripe",
                Delivery {
                    body: pretty.replace('\n', "\r\n").as_bytes(),
                    ..indented.delivery()
                },
                SECRET,
            ),
            "from LF to CRLF",
        ),
        (
            hints(
                "square",
                Delivery {
                    url: "http://a.example/hook",
                    ..square.delivery()
                },
                SECRET,
            ),
            "another URL, https://a.example/hook/",
        ),
        (
            hints("stripe", good.delivery(), "whsec_unrelated"),
            "No usual mistake",
        ),
    ];
    for (hints, wanted) in cases {
        assert!(
            hints.contains(wanted) && !hints.contains(&SECRET[6..]),
            "{wanted:?} is not in {hints:?}"
        );
    }
    assert_eq!(hints("stripe", good.delivery(), SECRET), "");
}

#[tokio::test]
async fn a_custom_scheme_needs_no_code() {
    let knobs = "header = \"X-Acme\"\nprefix = \"sig=\"\ntimestamp = \"header:X-Acme-Time\"\nsigned = \"{timestamp}|{body}\"\nid = \"body:/event/uid\"\nreply_status = 204";
    let rig = Rig::new(&format!(
        "[endpoints.acme]\nscheme = \"custom\"\n[endpoints.acme.custom]\n{knobs}"
    ))
    .await;
    let (body, now) = (r#"{"event":{"uid":42}}"#, rig.context.now().as_second());
    let mac = sign("razorpay", "", "", format!("{now}|{body}").as_bytes(), NOW).headers["x-razorpay-signature"]
        .to_str()
        .unwrap()
        .to_owned();
    let headers = [
        ("x-acme", format!("sig={mac}")),
        ("x-acme-time", now.to_string()),
    ]
    .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
    assert_eq!(
        rig.post(&Signed {
            url: "/webhooks/acme".into(),
            headers: headers.into_iter().collect(),
            body: body.into()
        })
        .await
        .status,
        204
    );
    assert_eq!(rig.json("/api/events/acme/42").await["state"], "received");
}
