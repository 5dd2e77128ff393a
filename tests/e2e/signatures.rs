//! The twenty schemes, their handshakes and a custom scheme, through the receiver.

use base64::prelude::{BASE64_STANDARD, Engine};
use hookbook_config::Slot;
use hookbook_store::List;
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
    // Some schemes need a secret of their own form.
    rig.parameters()
        .retain(|name, _| !name.starts_with("signing/by-"));
    for scheme in Scheme::all() {
        let slot = Slot::Signing(format!("by-{}", scheme.name()).into());
        rig.add_secret(&slot, scheme.secret_from(&[9; 32]).expose());
    }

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
    assert_eq!(rig.listed(List::Waiting).await, []);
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
