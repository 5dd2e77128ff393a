//! What every release must do, through the real binary and real HTTP.

use futures::future::join_all;
use hookbook_verify::{Secret, Signed};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::support::{Dev, MONTH, Reply, T0, canceled, client, paid, repository, sign};

fn aged(scheme: &str, path: &str, id: &str, body: &Value, seconds: i64) -> Signed {
    sign(
        scheme,
        path,
        id,
        body.to_string().as_bytes(),
        Timestamp::now() - SignedDuration::from_secs(seconds),
    )
}

fn guessed(scheme: &str, path: &str, body: &str) -> Signed {
    let scheme = hookbook_verify::Scheme::named(scheme).unwrap();
    scheme
        .sign(
            &[Secret::new("a guess").unwrap()],
            path,
            "ev_forged",
            body.as_bytes(),
            Timestamp::now(),
        )
        .unwrap()
}

#[tokio::test]
async fn delivered_three_times() {
    let dev = Dev::running().await;
    for _ in 0..3 {
        assert_eq!(dev.pay(&paid(1, "sub_ada", T0)).await, 202);
    }
    dev.settled("payments", "evt_1").await;
    assert_eq!(dev.books().await, ("active".into(), (900, 1)));
    assert_eq!(
        dev.get("/api/subscriptions/sub_ada").await.json()["paidThrough"],
        T0 + MONTH
    );
}

#[tokio::test]
async fn cancellation_arrives_first() {
    for gap in [60, 0] {
        let dev = Dev::running().await;
        for event in [canceled(2, T0 + gap), paid(1, "sub_ada", T0)] {
            dev.pay(&event).await;
            dev.settled("payments", event["id"].as_str().unwrap()).await;
        }
        assert_eq!(dev.books().await, ("canceled".into(), (900, 1)));
    }
}

#[tokio::test]
async fn one_invoice_in_two_events() {
    let (dev, mut event) = (Dev::running().await, paid(1, "sub_ada", T0));
    for id in ["evt_1", "evt_again"] {
        event["id"] = id.into();
        dev.pay(&event).await;
        dev.settled("payments", id).await;
    }
    assert_eq!(dev.books().await.1, (900, 1));
}

#[tokio::test]
async fn forged_tampered_old_and_future_are_refused() {
    let (dev, event, path) = (
        Dev::running().await,
        paid(9, "sub_ada", T0),
        "/webhooks/payments",
    );
    let requests = [
        (
            guessed("timestamped", path, &event.to_string()),
            "bad_signature",
        ),
        (
            Signed {
                body: event.to_string().replace("900", "100000").into(),
                ..Dev::payment(&event)
            },
            "bad_signature",
        ),
        (
            Signed {
                headers: Default::default(),
                ..Dev::payment(&event)
            },
            "missing_signature",
        ),
        (
            aged("timestamped", path, "", &event, 600),
            "stale_timestamp",
        ),
        (
            aged("timestamped", path, "", &event, -600),
            "stale_timestamp",
        ),
        (guessed("timestamped", path, "{not json"), "bad_signature"),
    ];
    for (request, error) in requests {
        assert_eq!(dev.post(request).await.error(), (401, error.into()));
    }
    assert_eq!(dev.get("/api/events/payments/evt_9").await.status, 404);
    assert_eq!(dev.books().await, ("unknown".into(), (0, 0)));
    assert_eq!(
        dev.post(aged("timestamped", path, "", &event, 240))
            .await
            .status,
        202
    );
}

#[tokio::test]
async fn pretty_printed_body() {
    let (dev, mut event) = (Dev::running().await, paid(1, "sub_ada", T0));
    event["note"] = "Zoë ☕".into();
    let body = format!("{event:#}\n").replace('\n', "\r\n");
    assert_eq!(dev.post(Dev::payment(&body)).await.status, 202);
    dev.settled("payments", "evt_1").await;
    assert_eq!(dev.books().await, ("active".into(), (900, 1)));
    assert_eq!(
        dev.run("events show payments evt_1 --raw").await.stdout,
        body
    );
}

#[tokio::test]
async fn unhandled_type_and_unreadable_event() {
    let (dev, mut unreadable) = (Dev::running().await, paid(2, "sub_ada", T0));
    unreadable["data"]["amount"].take();
    let mut receipts = Vec::new();
    for event in [
        json!({"id": "evt_1", "type": "coupon.created"}),
        unreadable,
        paid(3, "sub_ada", T0),
    ] {
        dev.pay(&event).await;
        receipts.push(dev.settled("payments", event["id"].as_str().unwrap()).await);
    }
    assert_eq!(
        receipts
            .iter()
            .map(|receipt| &receipt["state"])
            .collect::<Vec<_>>(),
        ["processed", "failed", "processed"]
    );
    assert!(
        receipts[1]["reason"]
            .as_str()
            .unwrap()
            .starts_with("`data.amount` is missing")
    );
    assert_eq!(dev.books().await.1, (900, 1));
}

#[tokio::test]
async fn refund_arrives_before_its_payment() {
    let dev = Dev::running().await;
    let refund = |id| json!({"id": id, "type": "invoice.refunded", "created": T0 + 60, "data": {"refund": "re_1", "invoice": "in_1", "amount": 400}});
    for event in [
        refund("evt_r"),
        refund("evt_r_again"),
        paid(1, "sub_ada", T0),
    ] {
        dev.pay(&event).await;
        dev.settled("payments", event["id"].as_str().unwrap()).await;
    }
    assert_eq!(dev.books().await.1, (500, 1));
}

#[tokio::test]
async fn twenty_events_five_times_at_once() {
    let dev = Dev::running().await;
    let replies =
        join_all((0..100).map(async |n| dev.pay(&paid(n % 20, "sub_ada", T0 + n % 20)).await))
            .await;
    assert_eq!(replies, [202; 100]);
    join_all((0..20).map(async |n| dev.settled("payments", &format!("evt_{n}")).await)).await;
    assert_eq!(dev.books().await, ("active".into(), (18_000, 20)));
}

#[tokio::test]
async fn killed_right_after_answering() {
    let mut dev = Dev::running().await;
    for n in 0..10 {
        assert_eq!(dev.pay(&paid(n, &format!("sub_{n}"), T0)).await, 202);
    }
    dev.start(&[]).await;
    join_all((0..10).map(async |n| dev.settled("payments", &format!("evt_{n}")).await)).await;
    assert_eq!(dev.books().await.1, (9_000, 10));
}

#[tokio::test]
async fn inbound_records_by_header_id() {
    let (dev, path, mut body) = (
        Dev::running().await,
        "/hooks/inbound",
        paid(1, "sub_ada", T0),
    );
    body.as_object_mut().unwrap().remove("id");
    for _ in 0..2 {
        let reply = dev.post(aged("inbound", path, "ev_8fd21c", &body, 0)).await;
        assert_eq!((reply.status, &*reply.body), (202, ""));
    }
    assert_eq!(
        dev.post(aged("inbound", path, "ev_old", &body, 600))
            .await
            .status,
        401
    );
    assert_eq!(
        dev.post(guessed("inbound", path, &body.to_string()))
            .await
            .status,
        401
    );
    assert_eq!(
        dev.post(aged(
            "inbound",
            path,
            "ev_ping",
            &json!({"hello": "world"}),
            0
        ))
        .await
        .status,
        202
    );
    for id in ["ev_8fd21c", "ev_ping"] {
        assert_eq!(dev.settled("inbound", id).await["state"], "processed");
    }
    assert_eq!(dev.books().await.1, (900, 1));
}

#[tokio::test]
async fn unparseable_body() {
    let dev = Dev::running().await;
    for request in [
        Dev::payment(r#"{"id":"evt_1","#),
        sign(
            "inbound",
            "/hooks/inbound",
            "ev_1",
            b"not json",
            Timestamp::now(),
        ),
    ] {
        let reply = dev.post(request).await;
        assert_eq!(
            (reply.status, reply.json()),
            (
                400,
                json!({"error": {"type": "invalid_body", "message": "Body is not valid JSON."}})
            )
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
            assert_eq!(
                Reply::of(request).await.unwrap().error(),
                (401, "unauthorized".into())
            );
        }
    }
    assert_eq!(
        Reply::of(client().get(format!("{}/healthz", dev.url)))
            .await
            .unwrap()
            .status,
        200
    );
    assert_eq!(
        Reply::of(client().delete(format!("{}/api/revenue", dev.url)))
            .await
            .unwrap()
            .status,
        405
    );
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
    // An endpoint each, since some files share an event id.
    let mut dev = Dev::idle();
    dev.write(
        "hookbook.toml",
        (0..files.len())
            .map(|n| format!("[endpoints.s{n}]\nscheme = \"stripe\"\n"))
            .collect::<String>(),
    );
    dev.variables.extend((0..files.len()).map(|n| {
        (
            format!("HOOKBOOK_SECRET_S{n}"),
            crate::support::SECRET.into(),
        )
    }));
    dev.start(&[]).await;
    for (n, body) in files.iter().enumerate() {
        assert_eq!(
            dev.post(sign(
                "stripe",
                &format!("/webhooks/s{n}"),
                "",
                body,
                Timestamp::now()
            ))
            .await
            .status,
            200
        );
        let event: Value = serde_json::from_slice(body).unwrap();
        let receipt = dev
            .settled(&format!("s{n}"), event["id"].as_str().unwrap())
            .await;
        assert_eq!(
            (&receipt["state"], &receipt["reason"]),
            (&json!("processed"), &Value::Null),
            "{}",
            event["type"]
        );
    }
}
