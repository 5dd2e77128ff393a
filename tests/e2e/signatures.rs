//! The twenty schemes, their handshakes and a custom scheme, through the receiver.

use base64::prelude::{BASE64_STANDARD, Engine};
use hookbook_config::Slot;
use hookbook_store::List;
use hookbook_verify::{Scheme, Secret, Signed};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::support::{Rig, T0, sign};

const NOW: Timestamp = Timestamp::constant(T0, 0);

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
