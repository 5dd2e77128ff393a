//! Whatever changes the books reaches the app at least once, and a slow app delays nothing else.

use std::sync::{Arc, Mutex};

use axum::Router;
use hookbook_config::Slot;
use hookbook_functions::{LogEvent, NoticeOutcome};
use hookbook_local::{Task, loopback};
use hookbook_store::{List, Notice, NoticeKey};
use serde_json::{Value, json};

use crate::support::{
    App, Dev, Fault, Mood, Rig, SECRET, T0, batch, canceled, eventually, paid, stripe_subscription,
};

async fn only_notice(rig: &Rig, list: List) -> Notice {
    let [key] = rig.listed(list).await.try_into().unwrap();
    rig.context
        .table
        .notice(&NoticeKey::try_from(&key).unwrap())
        .await
        .unwrap()
        .unwrap()
}

#[tokio::test]
async fn the_published_library_verifies_a_notice_under_either_secret_of_a_rotation() {
    let (app, next_secret) = (
        App::start(|| Mood::Takes).await,
        "whsec_bmV4dC1zZWNyZXQtbm90LWZvci1yZWFsLXVzZQ==",
    );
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
    assert_eq!(
        [SECRET, next_secret, "whsec_b3RoZXI="].map(verifies),
        [true, true, false]
    );
    assert_eq!(rig.listed(List::NoticesWaiting).await, []);
}

#[tokio::test]
async fn a_late_event_that_changes_nothing_visible_sends_nothing() {
    let app = App::start(|| Mood::Takes).await;
    let rig = Rig::new(&app.config("app")).await;
    let events = [
        ("evt_1", 200, "active"),
        ("evt_2", 100, "past_due"),
        ("evt_3", 300, "active"),
        ("evt_4", 400, "unpaid"),
    ];
    rig.play(
        "stripe",
        &events.map(|(id, at, status)| stripe_subscription(id, at, status)),
    )
    .await;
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
    let filters = "types = [\"ledger.changed\", \"event.received\"]\nendpoints = [\"payments\", \"code\"]\nnotify_from = 2026-01-01T00:00:00Z";
    let rig = Rig::new(&format!(
        "[endpoints.code]\nscheme = \"github\"{}{filters}",
        app.config("app")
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
    assert!(
        rig.items()
            .await
            .iter()
            .all(|item| !format!("{item:?}").contains("refs/heads")),
        "a notice holds no copy of a body"
    );
    rig.deliver_notices().await;

    let received = app.latest("event.received");
    assert_eq!(
        Vec::from_iter(received.keys()),
        ["evt_2", "push", "unreadable"]
    );
    assert_eq!(received["push"]["payload"]["ref"], "refs/heads/main");
    assert_eq!(
        (
            app.latest("ledger.changed").into_keys().collect(),
            app.attempts().len()
        ),
        (vec!["paymentin_2".to_owned()], 4)
    );
}

#[tokio::test]
async fn with_no_destination_nothing_is_written_for_one() {
    let rig = Rig::new("").await;
    rig.deliver("payments", [&paid(1, "sub_ada", T0)]).await;
    let (watched, _) = rig.faulty(|call| {
        if call.body.contains("\"N#") || call.operation == "SendMessage" {
            Fault::Panic
        } else {
            Fault::None
        }
    });
    Rig::work(&watched, batch(&rig.listed(List::Waiting).await, 1)).await;
    assert_eq!(rig.net().await, (900, 1));
}

#[tokio::test]
async fn retries_back_off_for_three_days_follow_no_redirect_and_end_failed() {
    let app = App::start(|| Mood::Refuses(307, &[("location", "/elsewhere")])).await;
    let rig = Rig::new(&app.config("app")).await;
    rig.play("payments", &[canceled(1, T0)]).await;
    let mut waits = Vec::new();
    rig.deliver_notices().await;
    while rig.listed(List::NoticesFailed).await.is_empty() {
        let wait = only_notice(&rig, List::NoticesWaiting)
            .await
            .due
            .unwrap()
            .duration_since(rig.context.now())
            .as_secs()
            + 1;
        waits.push(wait);
        rig.advance(wait);
        rig.deliver_notices().await;
    }
    let failed = only_notice(&rig, List::NoticesFailed).await;
    assert!(
        waits[0] <= 65
            && waits.iter().any(|&wait| wait > 3 * 3600)
            && (71..=72).contains(&(waits.iter().sum::<i64>() / 3600)),
        "{waits:?}"
    );
    assert_eq!(
        (failed.status, usize::try_from(failed.attempts).unwrap()),
        (Some(307), app.attempts().len())
    );
    assert!(
        failed
            .reason
            .is_some_and(|reason| reason.starts_with("answered 307") && reason.len() < 300)
    );
    assert!(matches!(
        rig.reports().pop(),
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
    let before = rig.context.now();
    rig.deliver_notices().await;
    assert!(
        only_notice(&rig, List::NoticesWaiting)
            .await
            .due
            .unwrap()
            .duration_since(before)
            .as_secs()
            >= 7200
    );
}

#[tokio::test]
async fn a_destination_that_hangs_holds_up_no_other_and_is_then_left_to_rest() {
    let (slow, quick) = (
        App::start(|| Mood::Hangs).await,
        App::start(|| Mood::Takes).await,
    );
    let rig = Rig::new(&(slow.config("a") + &quick.config("b"))).await;
    rig.play("payments", &[paid(1, "sub_ada", T0)]).await;
    let courier = Rig::courier(&rig.context, rig.embedded.ports.queues);
    for _ in 0..2 {
        courier
            .deliver(batch(&rig.listed(List::NoticesWaiting).await, 1))
            .await;
    }
    let outcomes = rig.reports().into_iter().filter_map(|report| {
        if let LogEvent::Notice { destination, .. } = report {
            Some(destination)
        } else {
            None
        }
    });
    assert_eq!(
        (outcomes.collect::<String>(), slow.attempts().len()),
        ("bbaaaa".into(), 2)
    );
}

#[tokio::test]
async fn when_eventbridge_refuses_one_entry_of_a_batch_only_that_one_is_retried() {
    let calls = Arc::<Mutex<Vec<Vec<Value>>>>::default();
    let seen = calls.clone();
    let put_events = move |body: String| async move {
        let entries = serde_json::from_str::<Value>(&body).unwrap()["Entries"]
            .as_array()
            .unwrap()
            .clone();
        let result = |index| {
            if index == 1 {
                json!({"ErrorCode": "InternalFailure"})
            } else {
                json!({"EventId": "e"})
            }
        };
        let answer = json!({"FailedEntryCount": 1, "Entries": (0..entries.len()).map(result).collect::<Vec<_>>()});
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
        Rig::courier(&rig.context, port)
            .deliver(batch(&rig.listed(List::NoticesWaiting).await, 1))
            .await;
    }

    let calls = calls.lock().unwrap().clone();
    assert_eq!(
        (calls[0].len(), &calls[1][..], &calls[0][0]["EventBusName"]),
        (3, &calls[0][1..2], &json!("billing"))
    );
    let large: Value = serde_json::from_str(calls[0][2]["Detail"].as_str().unwrap()).unwrap();
    assert_eq!(
        (
            &large["data"]["payloadOmitted"],
            large["data"].get("payload")
        ),
        (&json!(true), None)
    );
    assert_eq!(rig.listed(List::NoticesWaiting).await, []);
}

#[tokio::test]
async fn an_operator_can_list_retry_and_replay() {
    let mood = Arc::new(Mutex::new(Mood::Refuses(503, &[("retry-after", "3600")])));
    let (now, mut dev) = (mood.clone(), Dev::idle());
    let app = App::start(move || *now.lock().unwrap()).await;
    dev.start(&[]).await;
    dev.pay(&paid(1, "sub_ada", T0)).await;
    dev.settled("payments", "evt_1").await;

    dev.start(&["--forward", &app.url]).await;
    assert_eq!(
        dev.json("notices replay forward").await,
        (0, json!({"replayed": 2}))
    );
    let refused = |listed: &Value| {
        listed
            .as_array()
            .unwrap()
            .iter()
            .filter(|notice| notice["lastStatus"] == 503)
            .count()
    };
    eventually("both are refused", async || {
        (refused(&dev.json("notices list").await.1) == 2).then_some(())
    })
    .await;
    *mood.lock().unwrap() = Mood::Takes;
    assert_eq!(
        dev.json("notices retry --all").await,
        (0, json!({"retried": 2}))
    );
    eventually("both are taken", async || {
        (dev.json("notices list").await.1 == json!([])).then_some(())
    })
    .await;
    assert_eq!(
        app.latest("subscription.changed")["sub_ada"]["version"],
        dev.get("/api/subscriptions/sub_ada").await.json()["version"]
    );
}
