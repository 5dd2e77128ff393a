//! The built-in schemes, their handshakes and a custom scheme, through the receiver.

use base64::prelude::{BASE64_STANDARD, Engine};
use hookbook_verify::{Scheme, Signed};
use http::HeaderMap;
use jiff::Timestamp;
use serde_json::json;

use crate::support::{Rig, T0, array, read_json, sign};

const NOW: Timestamp = Timestamp::constant(T0, 0);

/// Returns the HMAC of `text` alone, by way of a scheme that signs nothing but the body.
fn mac_of(text: &str) -> String {
    let signed = sign("razorpay", "/", text, NOW);
    let mac = &signed.headers["x-razorpay-signature"];
    mac.to_str().unwrap().to_owned()
}

#[tokio::test]
async fn each_scheme_goes_through_the_receiver_and_gets_the_answer_its_provider_needs() {
    let config: String = Scheme::all()
        .map(|scheme| format!("[endpoints.by-{0}]\nscheme = \"{0}\"\n", scheme.name()))
        .collect();
    let rig = Rig::new(&config).await;

    let file = read_json("tests/signatures.json");
    let mut recorded = 0;
    for vector in array(&file["vectors"]) {
        let (scheme, case) = vector["name"].as_str().unwrap().split_once('/').unwrap();
        if !["plain", "batch-of-twelve", "json-with-body-hash"].contains(&case) {
            continue;
        }
        let body = vector["body_base64"].as_str().unwrap();
        let body = BASE64_STANDARD.decode(body).unwrap();
        let endpoint = format!("by-{scheme}");
        let signed = rig.signed_with_id(&endpoint, case, body).await;
        let wanted = match scheme {
            "timestamped" | "inbound" => (202, ""),
            "twilio" => (200, "<Response/>"),
            "adyen" => (200, "[accepted]"),
            "discord" => (204, ""),
            _ => (200, ""),
        };
        for _copy in 0..2 {
            let reply = rig.post(&signed).await;
            assert_eq!((reply.status, &*reply.body), wanted, "{scheme}");
        }
        recorded += if case == "batch-of-twelve" { 12 } else { 1 };
        assert_eq!(rig.waiting_receipts().await.len(), recorded, "{scheme}");
    }
    assert_eq!(recorded, Scheme::all().count() + 12 + 1);
}

#[tokio::test]
async fn handshakes_are_answered_only_after_verification_and_record_nothing() {
    let rig =
        Rig::new("[endpoints.slack]\nscheme = \"slack\"\n[endpoints.zoom]\nscheme = \"zoom\"")
            .await;
    let mac = mac_of("token");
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
        let signed = rig.signed(endpoint, challenge.to_string()).await;
        assert_eq!(rig.post(&signed).await.json(), answer);
        let tampered = Signed {
            body: format!("{challenge} ").into(),
            ..signed
        };
        assert_eq!(rig.post(&tampered).await.status, 401);
    }
    assert_eq!(rig.waiting_receipts().await, []);
}

#[tokio::test]
async fn both_of_discords_pings_are_answered_and_a_forged_one_is_refused() {
    let rig = Rig::new("[endpoints.discord]\nscheme = \"discord\"").await;
    for (ping, answer) in [
        (r#"{"type":0}"#, (204, "")),
        (r#"{"type":1}"#, (200, r#"{"type":1}"#)),
    ] {
        let signed = rig.signed("discord", ping).await;
        let reply = rig.post(&signed).await;
        assert_eq!((reply.status, &*reply.body), answer);
        assert_eq!(reply.headers["content-type"], "application/json");
        let forged = Signed {
            body: format!("{ping} ").into(),
            ..signed
        };
        assert_eq!(rig.post(&forged).await.status, 401);
    }
    assert_eq!(rig.waiting_receipts().await, []);
}

#[tokio::test]
async fn a_custom_scheme_needs_no_code() {
    let config = r#"
        [endpoints.acme]
        scheme = "custom"

        [endpoints.acme.custom]
        header = "X-Acme"
        prefix = "sig="
        timestamp = "header:X-Acme-Time"
        signed = "{timestamp}|{body}"
        id = "body:/event/uid"
        reply_status = 204
    "#;
    let rig = Rig::new(config).await;
    let body = r#"{"event":{"uid":42}}"#;
    let now = rig.engine.now().as_second();
    let mac = mac_of(&format!("{now}|{body}"));
    let mut headers = HeaderMap::new();
    headers.insert("x-acme", format!("sig={mac}").parse().unwrap());
    headers.insert("x-acme-time", now.into());
    let signed = Signed {
        url: "/webhooks/acme".into(),
        headers,
        body: body.into(),
    };
    assert_eq!(rig.post(&signed).await.status, 204);
    assert_eq!(rig.json("/api/events/acme/42").await["state"], "received");
}
