//! Whatever changes the books reaches the app at least once, and a slow app delays nothing else.

mod history;
mod libraries;
mod operator;
mod raw;
mod replay;

use std::sync::{Arc, Mutex};

use axum::Router;
use hookbook_config::Slot;
use hookbook_engine::{LogEvent, NoticeOutcome};
use hookbook_functions::courier;
use hookbook_local::{Task, loopback};
use hookbook_store::{List, Notice, NoticeKey};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::support::{
    App, Dev, Fault, Mood, Revenue, Rig, SECRET, T0, array, batch, canceled, paid,
    stripe_subscription, wait_until,
};

async fn only_notice(rig: &Rig, list: List) -> Notice {
    let [key] = rig.listed(list).await.try_into().unwrap();
    let key = NoticeKey::try_from(&key).unwrap();
    rig.engine.table.notice(&key).await.unwrap().unwrap().notice
}

/// Returns when the only waiting notice is due for its next attempt.
async fn next_attempt(rig: &Rig) -> Timestamp {
    only_notice(rig, List::NoticesWaiting).await.due.unwrap()
}

#[tokio::test]
async fn the_published_library_verifies_a_notice_under_either_secret_of_a_rotation() {
    let app = App::start(|| Mood::Takes).await;
    let next_secret = "whsec_bmV4dC1zZWNyZXQtbm90LWZvci1yZWFsLXVzZQ==";
    let rig = Rig::new(&app.config("app")).await;
    rig.add_secret(&Slot::Destination("app".into()), next_secret);
    rig.play("payments", &[canceled(1, T0)]).await;
    rig.deliver_notices().await;
    let [attempt] = &app.attempts()[..] else {
        panic!("one notice")
    };
    let verifies = |secret| {
        standardwebhooks::Webhook::new(secret)
            .unwrap()
            .verify(attempt.body.as_bytes(), &attempt.headers)
            .is_ok()
    };
    assert!(verifies(SECRET));
    assert!(verifies(next_secret));
    assert!(!verifies("whsec_b3RoZXI="));
    assert_eq!(rig.waiting_notices().await, []);
}

#[tokio::test]
async fn a_late_event_that_changes_nothing_visible_sends_nothing() {
    let app = App::start(|| Mood::Takes).await;
    let rig = Rig::new(&app.config("app")).await;
    let events = [
        stripe_subscription("evt_1", 200, "active"),
        stripe_subscription("evt_2", 100, "past_due"),
        stripe_subscription("evt_3", 300, "active"),
        stripe_subscription("evt_4", 400, "unpaid"),
    ];
    rig.play("stripe", &events).await;
    rig.deliver_notices().await;
    let mut heard = app.taken("subscription.changed");
    heard.sort_by_key(|data| data["version"].as_i64());
    let steps: Vec<_> = heard
        .iter()
        .map(|data| json!([data["previous"]["status"], data["status"]]))
        .collect();
    assert_eq!(
        steps,
        [json!([null, "active"]), json!(["active", "unpaid"])]
    );
}

#[tokio::test]
async fn a_destination_hears_only_its_types_its_endpoints_and_its_time() {
    let app = App::start(|| Mood::Takes).await;
    let destination = app.config("app");
    let rig = Rig::new(&format!(
        r#"
        [endpoints.code]
        scheme = "github"
        {destination}
        types = ["ledger.changed", "event.received"]
        endpoints = ["payments", "code"]
        notify_from = 2026-01-01T00:00:00Z
        "#
    ))
    .await;
    rig.play(
        "payments",
        &[
            paid(1, "a", T0 - 1),
            paid(2, "b", T0),
            json!({"id": "unreadable", "type": "invoice.paid"}),
        ],
    )
    .await;
    rig.play("inbound", &[paid(3, "c", T0)]).await;
    rig.play("code", &[json!({"id": "push", "ref": "refs/heads/main"})])
        .await;
    let stored = format!("{:?}", rig.items().await);
    assert!(
        !stored.contains("refs/heads"),
        "a notice holds no copy of a body"
    );
    rig.deliver_notices().await;

    let received = app.latest("event.received");
    assert_eq!(
        Vec::from_iter(received.keys()),
        ["evt_2", "push", "unreadable"]
    );
    assert_eq!(received["push"]["payload"]["ref"], "refs/heads/main");
    let ledger = app.latest("ledger.changed");
    assert_eq!(Vec::from_iter(ledger.keys()), ["paymentin_2"]);
    assert_eq!(app.attempts().len(), 4);
}

#[tokio::test]
async fn with_no_destination_nothing_is_written_for_one() {
    let rig = Rig::new("").await;
    rig.deliver("payments", [&paid(1, "sub_ada", T0)]).await;
    let watched = rig.faulty(|call| {
        if call.body.contains("\"N#") || call.operation == "SendMessage" {
            Fault::Panic
        } else {
            Fault::None
        }
    });
    Rig::work(&watched, batch(&rig.waiting_receipts().await, 1)).await;
    assert_eq!(rig.revenue().await, Revenue::net(900).with_payments(1));
}

#[tokio::test]
async fn retries_back_off_for_three_days_follow_no_redirect_and_end_failed() {
    let app = App::start(|| Mood::Refuses(307, &[("location", "/elsewhere")])).await;
    let rig = Rig::new(&app.config("app")).await;
    rig.play("payments", &[canceled(1, T0)]).await;
    let mut waits = Vec::new();
    rig.deliver_notices().await;
    while rig.listed(List::NoticesFailed).await.is_empty() {
        let due = next_attempt(&rig).await;
        let wait = due.duration_since(rig.engine.now()).as_secs() + 1;
        waits.push(wait);
        rig.advance(wait);
        rig.deliver_notices().await;
    }
    let total_hours = waits.iter().sum::<i64>() / 3600;
    assert!(waits[0] <= 65, "{waits:?}");
    assert!(waits.iter().any(|&wait| wait > 3 * 3600), "{waits:?}");
    assert!((71..=72).contains(&total_hours), "{waits:?}");

    let failed = only_notice(&rig, List::NoticesFailed).await;
    assert_eq!(failed.status, Some(307));
    assert_eq!(
        usize::try_from(failed.attempts).unwrap(),
        app.attempts().len()
    );
    let reason = failed.reason.unwrap();
    assert!(reason.starts_with("answered 307"), "{reason}");
    assert!(reason.len() < 300, "the app's long answer is cut short");
    assert!(matches!(
        rig.log_events().pop(),
        Some(LogEvent::Notice {
            outcome: NoticeOutcome::Failed,
            ..
        })
    ));
    app.assert_ids_are_stable();
}

#[tokio::test]
async fn retry_after_is_honoured() {
    let app = App::start(|| Mood::Refuses(429, &[("retry-after", "7200")])).await;
    let rig = Rig::new(&app.config("app")).await;
    rig.play("payments", &[canceled(1, T0)]).await;
    let before = rig.engine.now();
    rig.deliver_notices().await;
    let wait = next_attempt(&rig).await.duration_since(before);
    assert!(wait.as_secs() >= 7200);
}

#[tokio::test]
async fn a_destination_that_hangs_holds_up_no_other_and_is_then_left_to_rest() {
    let slow = App::start(|| Mood::Hangs).await;
    let quick = App::start(|| Mood::Takes).await;
    let rig = Rig::new(&(slow.config("a") + &quick.config("b"))).await;
    rig.play("payments", &[paid(1, "sub_ada", T0)]).await;
    let courier = Rig::courier(&rig.engine, rig.embedded.ports.queues);
    for _ in 0..2 {
        let waiting = rig.waiting_notices().await;
        courier::deliver(&courier, batch(&waiting, 1)).await;
    }

    let mut outcomes = Vec::new();
    for event in rig.log_events() {
        if let LogEvent::Notice { destination, .. } = event {
            outcomes.push(destination);
        }
    }
    assert_eq!(outcomes, ["b", "b", "a", "a", "a", "a"]);
    assert_eq!(
        slow.attempts().len(),
        2,
        "the second round leaves it to rest"
    );
}

#[tokio::test]
async fn when_eventbridge_refuses_one_entry_of_a_batch_only_that_one_is_retried() {
    let calls = Arc::<Mutex<Vec<Vec<Value>>>>::default();
    let seen = calls.clone();
    let put_events = move |body: String| async move {
        let request: Value = serde_json::from_str(&body).unwrap();
        let entries = array(&request["Entries"]).to_vec();
        let result = |index| {
            if index == 1 {
                json!({"ErrorCode": "InternalFailure"})
            } else {
                json!({"EventId": "e"})
            }
        };
        let results: Vec<_> = (0..entries.len()).map(result).collect();
        let answer = json!({"FailedEntryCount": 1, "Entries": results});
        seen.lock().unwrap().push(entries);
        answer.to_string()
    };
    let (listener, port) = loopback().await.unwrap();
    let _bus = Task::spawn(axum::serve(listener, Router::new().fallback(put_events)).into_future());
    let rig =
        Rig::new("[destinations.bus]\nevent_bus = \"billing\"\ntypes = [\"event.received\"]").await;
    rig.play(
        "payments",
        &[
            json!({"id": "a"}),
            json!({"id": "b"}),
            json!({"id": "large", "text": "x".repeat(300_000)}),
        ],
    )
    .await;
    for _ in 0..2 {
        let waiting = rig.waiting_notices().await;
        let courier = Rig::courier(&rig.engine, port);
        courier::deliver(&courier, batch(&waiting, 1)).await;
    }

    let calls = calls.lock().unwrap().clone();
    assert_eq!(calls[0].len(), 3);
    assert_eq!(calls[1][..], calls[0][1..2]);
    assert_eq!(calls[0][0]["EventBusName"], "billing");
    let large: Value = serde_json::from_str(calls[0][2]["Detail"].as_str().unwrap()).unwrap();
    assert_eq!(large["data"]["payloadOmitted"], true);
    assert_eq!(large["data"].get("payload"), None);
    assert_eq!(rig.waiting_notices().await, []);
}

#[tokio::test]
async fn an_operator_can_list_retry_and_replay() {
    let mood = Arc::new(Mutex::new(Mood::Refuses(503, &[("retry-after", "3600")])));
    let current_mood = mood.clone();
    let app = App::start(move || *current_mood.lock().unwrap()).await;
    let mut dev = Dev::idle();
    dev.start(&[]).await;
    dev.pay_and_settle(&paid(1, "sub_ada", T0)).await;

    dev.start(&["--forward", &app.url]).await;
    let replayed = dev.run_json("notices replay forward").await;
    assert_eq!(replayed.code, 0);
    assert_eq!(replayed.output, json!({"replayed": 2}));
    wait_until("both are refused", async || {
        let listed = dev.json("notices list").await;
        let refused = array(&listed)
            .iter()
            .filter(|notice| notice["lastStatus"] == 503);
        refused.count() == 2
    })
    .await;
    *mood.lock().unwrap() = Mood::Takes;
    let retried = dev.run_json("notices retry --all").await;
    assert_eq!(retried.code, 0);
    assert_eq!(retried.output, json!({"retried": 2}));
    wait_until("both are taken", async || {
        dev.json("notices list").await == json!([])
    })
    .await;
    assert_eq!(
        app.latest("subscription.changed")["sub_ada"]["version"],
        dev.subscription("sub_ada").await["version"]
    );
}
