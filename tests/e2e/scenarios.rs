//! What every release must do, through the real binary and real HTTP.

use futures::future::join_all;
use hookbook_verify::{Scheme, Secret, Signed};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::support::{
    Dev, MONTH, Reply, Revenue, SECRET, T0, canceled, client, paid, repository, sign, sign_with_id,
};

fn seconds_ago(seconds: i64) -> Timestamp {
    Timestamp::now() - SignedDuration::from_secs(seconds)
}

/// Signs with a secret that the endpoint does not have.
fn forged(scheme: &str, path: &str, body: &str) -> Signed {
    let scheme = Scheme::named(scheme).unwrap();
    let guess = [Secret::new("a guess").unwrap()];
    scheme
        .sign(&guess, path, "ev_forged", body.as_bytes(), Timestamp::now())
        .unwrap()
}

#[tokio::test]
async fn delivered_three_times() {
    let dev = Dev::running().await;
    for _ in 0..3 {
        assert_eq!(dev.pay(&paid(1, "sub_ada", T0)).await, 202);
    }
    dev.settled("payments", "evt_1").await;
    assert_eq!(dev.subscription("sub_ada").await["status"], "active");
    assert_eq!(dev.revenue().await, Revenue::net(900).with_payments(1));
    assert_eq!(dev.subscription("sub_ada").await["paidThrough"], T0 + MONTH);
}

#[tokio::test]
async fn cancellation_arrives_first() {
    for gap in [60, 0] {
        let dev = Dev::running().await;
        for event in [canceled(2, T0 + gap), paid(1, "sub_ada", T0)] {
            dev.pay_and_settle(&event).await;
        }
        assert_eq!(dev.subscription("sub_ada").await["status"], "canceled");
        assert_eq!(dev.revenue().await, Revenue::net(900).with_payments(1));
    }
}

#[tokio::test]
async fn one_invoice_in_two_events() {
    let dev = Dev::running().await;
    let mut event = paid(1, "sub_ada", T0);
    for id in ["evt_1", "evt_again"] {
        event["id"] = id.into();
        dev.pay_and_settle(&event).await;
    }
    assert_eq!(dev.revenue().await, Revenue::net(900).with_payments(1));
}

#[tokio::test]
async fn forged_tampered_old_and_future_are_refused() {
    let dev = Dev::running().await;
    let event = paid(9, "sub_ada", T0);
    let path = "/webhooks/payments";
    let body = event.to_string();
    let aged = |seconds| sign("timestamped", path, &body, seconds_ago(seconds));
    let tampered = Signed {
        body: body.replace("900", "100000").into(),
        ..Dev::payment(&event)
    };
    let unsigned = Signed {
        headers: Default::default(),
        ..Dev::payment(&event)
    };
    let requests = [
        (forged("timestamped", path, &body), "bad_signature"),
        (tampered, "bad_signature"),
        (unsigned, "missing_signature"),
        (aged(600), "stale_timestamp"),
        (aged(-600), "stale_timestamp"),
        (forged("timestamped", path, "{not json"), "bad_signature"),
    ];
    for (request, error) in requests {
        dev.post(request).await.assert_error(401, error);
    }
    assert_eq!(dev.get("/api/events/payments/evt_9").await.status, 404);
    assert_eq!(dev.subscription("sub_ada").await["status"], Value::Null);
    assert_eq!(dev.revenue().await, Revenue::NONE);
    assert_eq!(dev.post(aged(240)).await.status, 202);
}

#[tokio::test]
async fn pretty_printed_body() {
    let dev = Dev::running().await;
    let mut event = paid(1, "sub_ada", T0);
    event["note"] = "Zoë ☕".into();
    let body = format!("{event:#}\n").replace('\n', "\r\n");
    assert_eq!(dev.post(Dev::payment(&body)).await.status, 202);
    dev.settled("payments", "evt_1").await;
    assert_eq!(dev.subscription("sub_ada").await["status"], "active");
    assert_eq!(dev.revenue().await, Revenue::net(900).with_payments(1));
    assert_eq!(
        dev.run("events show payments evt_1 --raw").await.stdout,
        body
    );
}

#[tokio::test]
async fn unhandled_type_and_unreadable_event() {
    let dev = Dev::running().await;
    let mut unreadable = paid(2, "sub_ada", T0);
    unreadable["data"]["amount"].take();
    let unhandled = json!({"id": "evt_1", "type": "coupon.created"});
    assert_eq!(dev.pay_and_settle(&unhandled).await["state"], "processed");

    let receipt = dev.pay_and_settle(&unreadable).await;
    assert_eq!(receipt["state"], "failed");
    let reason = receipt["reason"].as_str().unwrap();
    assert!(reason.starts_with("`data.amount` is missing"), "{reason}");

    let receipt = dev.pay_and_settle(&paid(3, "sub_ada", T0)).await;
    assert_eq!(receipt["state"], "processed");
    assert_eq!(dev.revenue().await, Revenue::net(900).with_payments(1));
}

#[tokio::test]
async fn refund_arrives_before_its_payment() {
    let dev = Dev::running().await;
    let data = json!({"refund": "re_1", "invoice": "in_1", "amount": 400});
    let refund =
        |id| json!({"id": id, "type": "invoice.refunded", "created": T0 + 60, "data": data});
    for event in [
        refund("evt_r"),
        refund("evt_r_again"),
        paid(1, "sub_ada", T0),
    ] {
        dev.pay_and_settle(&event).await;
    }
    assert_eq!(dev.revenue().await, Revenue::net(500).with_payments(1));
}

#[tokio::test]
async fn twenty_events_five_times_at_once() {
    let dev = Dev::running().await;
    let pay = async |n| dev.pay(&paid(n, "sub_ada", T0 + n)).await;
    let replies = join_all((0..20).cycle().take(100).map(pay)).await;
    assert_eq!(replies, [202; 100]);
    join_all((0..20).map(async |n| dev.settled("payments", &format!("evt_{n}")).await)).await;
    assert_eq!(dev.subscription("sub_ada").await["status"], "active");
    assert_eq!(dev.revenue().await, Revenue::net(18_000).with_payments(20));
}

#[tokio::test]
async fn killed_right_after_answering() {
    let mut dev = Dev::running().await;
    for n in 0..10 {
        assert_eq!(dev.pay(&paid(n, &format!("sub_{n}"), T0)).await, 202);
    }
    // This kills the running process first.
    dev.start(&[]).await;
    join_all((0..10).map(async |n| dev.settled("payments", &format!("evt_{n}")).await)).await;
    assert_eq!(dev.revenue().await, Revenue::net(9_000).with_payments(10));
}

#[tokio::test]
async fn inbound_records_by_header_id() {
    let dev = Dev::running().await;
    let path = "/hooks/inbound";
    let mut body = paid(1, "sub_ada", T0);
    body.as_object_mut().unwrap().remove("id");
    let body = body.to_string();
    let signed = |id: &str, body: &str, at| sign_with_id("inbound", path, id, body, at);

    for _ in 0..2 {
        let reply = dev.post(signed("ev_8fd21c", &body, Timestamp::now())).await;
        assert_eq!(reply.status, 202);
        assert_eq!(reply.body, "");
    }
    let old = signed("ev_old", &body, seconds_ago(600));
    assert_eq!(dev.post(old).await.status, 401);
    assert_eq!(dev.post(forged("inbound", path, &body)).await.status, 401);
    let ping = signed("ev_ping", r#"{"hello":"world"}"#, Timestamp::now());
    assert_eq!(dev.post(ping).await.status, 202);

    for id in ["ev_8fd21c", "ev_ping"] {
        assert_eq!(dev.settled("inbound", id).await["state"], "processed");
    }
    assert_eq!(dev.revenue().await, Revenue::net(900).with_payments(1));
}

#[tokio::test]
async fn unparseable_body() {
    let dev = Dev::running().await;
    for request in [
        Dev::payment(r#"{"id":"evt_1","#),
        sign_with_id(
            "inbound",
            "/hooks/inbound",
            "ev_1",
            b"not json",
            Timestamp::now(),
        ),
    ] {
        let reply = dev.post(request).await;
        assert_eq!(reply.status, 400);
        assert_eq!(
            reply.json(),
            json!({"error": {"type": "invalid_body", "message": "Body is not valid JSON."}})
        );
    }
}

#[tokio::test]
async fn reading_needs_a_key() {
    let dev = Dev::running().await;
    for path in [
        "subscriptions/a",
        "customers/a",
        "references/a",
        "checkouts/a",
        "revenue",
        "events/payments/a",
        "other",
    ] {
        for authorization in ["", "Bearer ", "Bearer a-guess"] {
            let request = client()
                .get(format!("{}/api/{path}", dev.url))
                .header("authorization", authorization);
            Reply::of(request)
                .await
                .unwrap()
                .assert_error(401, "unauthorized");
        }
    }
    let health = client().get(format!("{}/healthz", dev.url));
    assert_eq!(Reply::of(health).await.unwrap().status, 200);
    let delete = client().delete(format!("{}/api/revenue", dev.url));
    assert_eq!(Reply::of(delete).await.unwrap().status, 405);
}

#[tokio::test]
#[ignore = "reads other people's payloads from ../shared/payloads"]
async fn every_real_stripe_payload_is_acknowledged_and_processed() {
    let folder = repository("../shared/payloads/stripe");
    let files: Vec<_> = std::fs::read_dir(&folder)
        .unwrap_or_else(|error| panic!("cannot read {}: {error}", folder.display()))
        .map(|file| std::fs::read(file.unwrap().path()).unwrap())
        .collect();
    assert!(!files.is_empty(), "{} is empty", folder.display());
    // Each file gets its own endpoint, since some files share an event id.
    let mut dev = Dev::idle();
    let mut config = String::new();
    for n in 0..files.len() {
        config += &format!("[endpoints.s{n}]\nscheme = \"stripe\"\n");
        dev.variables
            .push((format!("HOOKBOOK_SECRET_S{n}"), SECRET.into()));
    }
    dev.write("hookbook.toml", config);
    dev.start(&[]).await;

    for (n, body) in files.iter().enumerate() {
        let signed = sign("stripe", &format!("/webhooks/s{n}"), body, Timestamp::now());
        assert_eq!(dev.post(signed).await.status, 200);
        let event: Value = serde_json::from_slice(body).unwrap();
        let receipt = dev
            .settled(&format!("s{n}"), event["id"].as_str().unwrap())
            .await;
        assert_eq!(receipt["state"], "processed", "{}", event["type"]);
        assert_eq!(receipt["reason"], Value::Null, "{}", event["type"]);
    }
}
