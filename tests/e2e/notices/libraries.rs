//! Handlers on the providers' own libraries take forwarded requests as they are.

use std::process::Command;

use hookbook_config::Slot;
use hookbook_store::List;
use hookbook_verify::Scheme;
use tokio::net::TcpStream;

use super::history::history;
use crate::support::{Process, Rig, free_port, repository, wait_until};

const HANDLERS_SECRET: &str = "whsec_dGhlLWhhbmRsZXJzLW93bi1zZWNyZXQ=";
/// Each handler in `tests/handlers/server.js` that checks a MAC, with its provider's scheme.
const HANDLERS: [(&str, &str); 6] = [
    ("stripe", "stripe"),
    ("github", "github"),
    ("twilio", "twilio"),
    ("shopify", "shopify"),
    ("gocardless", "gocardless"),
    ("svix", "standard-webhooks"),
];

async fn start_handlers(secret: &str) -> (Process, u16) {
    let port = free_port().await;
    let process = Process::start(
        Command::new("node")
            .arg(repository("tests/handlers/server.js"))
            .env("PORT", port.to_string())
            .env("SECRET", secret),
    );
    let is_up = async || TcpStream::connect(("127.0.0.1", port)).await.is_ok();
    wait_until("the handlers listen", is_up).await;
    (process, port)
}

fn settings_of(handler: &str, scheme: &str, port: u16) -> String {
    format!(
        r#"
        [endpoints.of-{handler}]
        scheme = "{scheme}"
        [destinations.{handler}]
        url = "http://127.0.0.1:{port}/{handler}"
        raw = true
        endpoints = ["of-{handler}"]
        "#
    )
}

async fn deliver(rig: &Rig, handler: &str, id: &str, body: &str, headers: &[(&'static str, &str)]) {
    let mut signed = rig.signed_with_id(&format!("of-{handler}"), id, body).await;
    for (name, value) in headers {
        signed.headers.insert(*name, value.parse().unwrap());
    }
    assert_eq!(rig.post(&signed).await.status / 100, 2);
}

async fn deliver_one_of_each(rig: &Rig) {
    let stripe = "{\n  \"id\": \"evt_1\",\n  \"object\": \"event\",\n  \"type\": \"ping\"\n}";
    deliver(rig, "stripe", "", stripe, &[]).await;
    deliver(
        rig,
        "github",
        "a",
        r#"{"zen": "Zoë"}"#,
        &[("x-github-event", "ping")],
    )
    .await;
    deliver(rig, "twilio", "a", "To=%2B1&Body=by+form", &[]).await;
    deliver(rig, "twilio", "b", r#"{"Body": "by JSON"}"#, &[]).await;
    deliver(
        rig,
        "gocardless",
        "",
        r#"{"events": [{"id": "EV1"}, {"id": "EV2"}]}"#,
        &[],
    )
    .await;
    deliver(rig, "svix", "a", r#"{"type": "user.created"}"#, &[]).await;
    let of_webhooks = [
        ("x-shopify-topic", "orders/paid"),
        ("x-shopify-shop-domain", "a.example"),
        ("x-shopify-api-version", "2026-10"),
    ];
    deliver(rig, "shopify", "a", "{}", &of_webhooks).await;
    let of_events = [
        ("shopify-topic", "Product"),
        ("shopify-shop-domain", "b.example"),
        ("shopify-api-version", "2026-10"),
        ("shopify-event-id", "e"),
    ];
    deliver(rig, "shopify", "b", "{}", &of_events).await;
}

#[tokio::test]
#[ignore = "needs Node"]
async fn the_providers_libraries_refuse_another_secret_and_accept_the_destinations() {
    let (_handlers, port) = start_handlers(HANDLERS_SECRET).await;
    let settings = HANDLERS.map(|(name, scheme)| settings_of(name, scheme, port));
    let rig = Rig::new(&settings.concat()).await;
    // The libraries go by the true time, so the clock moves on only to renew the settings.
    rig.advance(-60);
    deliver_one_of_each(&rig).await;
    rig.apply_waiting().await;
    rig.deliver_notices().await;
    assert_eq!(rig.listed(List::NoticesDelivered).await, []);

    rig.parameters()
        .retain(|name, _| !name.starts_with("destination/"));
    for (name, _) in HANDLERS {
        rig.add_secret(&Slot::Destination(name.into()), HANDLERS_SECRET);
    }
    rig.advance(61);
    rig.deliver_notices().await;

    let mut answers = Vec::new();
    for notice in history(&rig).await {
        let [refused, taken] = &notice.tries[..] else {
            panic!("two tries")
        };
        assert_eq!(refused.status, Some(400));
        answers.push(format!("{}: {}", notice.summary.destination, taken.answer));
    }
    answers.sort();
    assert_eq!(
        answers,
        [
            "github: ok",
            "gocardless: EV1",
            "gocardless: EV2",
            "shopify: events,PRODUCT,b.example,2026-10,b",
            "shopify: webhooks,ORDERS_PAID,a.example,2026-10,a",
            "stripe: ping",
            "svix: user.created",
            "twilio: by JSON",
            "twilio: by form",
        ]
    );
}

#[tokio::test]
#[ignore = "needs Node"]
async fn the_providers_libraries_accept_a_destinations_own_key_or_password() {
    const EVENTS: [(&str, &str); 3] = [
        (
            "discord",
            r#"{"type": 1, "event": {"type": "ENTITLEMENT_CREATE"}}"#,
        ),
        (
            "sendgrid",
            "[{\"sg_event_id\": \"a\"},\r\n{\"sg_event_id\": \"b\"}]\r\n",
        ),
        ("chargebee", r#"{"id": "ev_1"}"#),
    ];
    for (name, body) in EVENTS {
        let scheme = Scheme::named(name).unwrap();
        let secret = scheme.generate_secret().unwrap();
        let public_key = scheme.public_key_of(&secret);
        let (_handlers, port) =
            start_handlers(public_key.as_deref().unwrap_or(secret.expose())).await;
        let rig = Rig::new(&settings_of(name, name, port)).await;
        deliver(&rig, name, "", body, &[]).await;
        rig.apply_waiting().await;

        for secret in [scheme.generate_secret().unwrap(), secret] {
            rig.parameters()
                .retain(|name, _| !name.starts_with("destination/"));
            rig.add_secret(&Slot::Destination(name.into()), secret.expose());
            rig.advance(61);
            rig.deliver_notices().await;
        }
        let notices = history(&rig).await;
        assert_eq!(notices.len(), body.lines().count(), "{name}");
        for notice in notices {
            let statuses = Vec::from_iter(notice.tries.iter().map(|tried| tried.status));
            assert_eq!(statuses, [Some(400), Some(200)], "{name}");
            if name == "chargebee" {
                assert_eq!(notice.tries[1].answer, "hello, hookbook with [secret]");
            }
        }
    }
}
