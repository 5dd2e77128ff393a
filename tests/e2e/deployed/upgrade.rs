//! From the last release to this one, with work under way.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use hookbook_model::PLANS;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::PRODUCTION;
use super::emulator::{Emulator, Gateway, last_release, this_release};
use crate::support::{App, Dev, Mood, Revenue, T0, assert_holds, paid, sign, stripe, wait_until};

const QUESTIONS: [&str; 5] = [
    "/api/subscriptions/sub_ada",
    "/api/customers/cus_bob",
    "/api/references/user_1",
    "/api/events/payments/evt_1",
    "/api/revenue",
];

#[tokio::test]
#[ignore = "needs ministack, the SAM CLI, and the functions' zips of both releases"]
async fn nothing_is_replaced_or_lost_and_new_features_work_on_the_old_data() {
    let emulator = Emulator::start("upgrade").await;
    let operator = &emulator.operator;
    let is_up = Arc::<AtomicBool>::default();
    let app = app_that_is_down_until(is_up.clone()).await;
    emulator.deploy("default", &last_release(), &[]).await;
    let settings = emulator.set_up_for(PRODUCTION, &app).await;
    let gateway = emulator.gateway(PRODUCTION).await;
    fill(&gateway).await;

    let unasked = operator.run("config push --stack hookbook").await;
    assert!(
        unasked.stderr.contains("functions of version 0.1.0"),
        "{}",
        unasked.stderr
    );
    let diagnosis = emulator.doctor(PRODUCTION).await;
    assert!(
        diagnosis
            .fault("versions")
            .unwrap()
            .starts_with("the functions are 0.1.0")
    );
    assert!(
        diagnosis
            .fault("template")
            .unwrap()
            .starts_with("it is 0.1.0")
    );

    wait_until("a notice is refused", async || !app.attempts().is_empty()).await;
    emulator.adjust("stop-queues").await;
    assert_eq!(
        gateway
            .post(Dev::payment(paid(2, "sub_late", T0)))
            .await
            .status,
        202
    );
    let old_answers = answers(&gateway).await;
    let old_resources = emulator.resources(PRODUCTION).await;

    emulator.deploy("production", &this_release(), &[]).await;
    let resources = emulator.resources(PRODUCTION).await;
    for (name, id) in &old_resources {
        assert_eq!(resources.get(name), Some(id), "{name} was replaced");
    }
    operator.write("hookbook.toml", settings + PLANS);
    assert_eq!(operator.run("config push --stack hookbook").await.code, 0);
    assert_holds("answers", &answers(&gateway).await, &old_answers);
    let late = gateway.get("/api/events/payments/evt_2").await.json();
    assert_eq!(late["state"], "received");
    assert!(app.taken("subscription.changed").is_empty());

    is_up.store(true, SeqCst);
    emulator.adjust("start-queues").await;
    wait_until("the app has heard all that waited", async || {
        let heard = Vec::from_iter(app.latest("subscription.changed").into_keys());
        heard == ["sub_ada", "sub_bob", "sub_late"] && app.taken("ledger.changed").len() >= 2
    })
    .await;
    let revenue = Revenue::of(&gateway.get("/api/revenue").await.json());
    assert_eq!(revenue, Revenue::net(1800).with_payments(2));

    wait_until("the plans are in force", async || {
        gateway.get("/api/access/user_1").await.json()["plan"] == "pro"
    })
    .await;
    let found = operator.run("customer user_1 --stack hookbook").await;
    assert!(
        found.stdout.contains("sub_bob"),
        "{}{}",
        found.stdout,
        found.stderr
    );
    let metrics = operator.run("metrics --to 2026-01 --stack hookbook").await;
    assert!(
        metrics.stdout.contains("29.00"),
        "{}{}",
        metrics.stdout,
        metrics.stderr
    );
    let diagnosis = emulator.doctor(PRODUCTION).await;
    for check in ["versions", "template", "door to books: payments"] {
        assert_eq!(diagnosis.fault(check), None, "{check}");
    }
}

async fn app_that_is_down_until(is_up: Arc<AtomicBool>) -> App {
    App::start(move || match is_up.load(SeqCst) {
        true => Mood::Takes,
        false => Mood::Refuses(503, &[]),
    })
    .await
}

/// Has a payment and a subscription of `user_1` applied.
async fn fill(gateway: &Gateway) {
    let price = json!({
        "id": "price_pro",
        "currency": "usd",
        "unit_amount": 2900,
        "recurring": {"interval": "month", "interval_count": 1},
    });
    let subscription = json!({
        "id": "sub_bob",
        "object": "subscription",
        "customer": "cus_bob",
        "currency": "usd",
        "status": "active",
        "metadata": {"user_id": "user_1"},
        "items": {"data": [{"id": "si_1", "quantity": 1, "price": price}]},
    });
    let subscribed = stripe("evt_bob", "customer.subscription.created", T0, subscription);
    let subscribed = sign(
        "stripe",
        "/webhooks/stripe",
        subscribed.to_string(),
        Timestamp::now(),
    );
    assert_eq!(gateway.post(subscribed).await.status, 200);
    assert_eq!(
        gateway
            .post(Dev::payment(paid(1, "sub_ada", T0)))
            .await
            .status,
        202
    );

    for event in ["stripe/evt_bob", "payments/evt_1"] {
        wait_until("the event is applied", async || {
            gateway.get(&format!("/api/events/{event}")).await.json()["state"] == "processed"
        })
        .await;
    }
}

async fn answers(gateway: &Gateway) -> Value {
    let mut answers = Vec::new();
    for question in QUESTIONS {
        let reply = gateway.get(question).await;
        assert_eq!(reply.status, 200, "{question}: {}", reply.body);
        answers.push(reply.json());
    }
    answers.into()
}
