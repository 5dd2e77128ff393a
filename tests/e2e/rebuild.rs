//! Mending the books, and taking events out of them.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use aws_sdk_dynamodb::types::AttributeValue;
use hookbook::operations::events::{requeue, void};
use hookbook::operations::rebuild::{Mode, rebuild};
use hookbook_functions::pipeline::DRAIN_TIME;
use hookbook_store::{List, ReceiptKey, ReceiptState};
use indicatif::ProgressBar;
use serde_json::json;

use crate::support::{
    App, Fault, Mood, Rig, T0, canceled, eventually, paid, stripe, stripe_subscription,
};

async fn corrupt(rig: &Rig, pk: &str, sk: &str, attribute: &str, value: AttributeValue) {
    let update = rig
        .dynamodb()
        .update_item()
        .table_name(&rig.table_name)
        .key("pk", AttributeValue::S(pk.into()))
        .key("sk", AttributeValue::S(sk.into()));
    update
        .update_expression(format!("SET {attribute} = :value"))
        .expression_attribute_values(":value", value)
        .send()
        .await
        .unwrap();
}

async fn corrupted_rig(more_config: &str) -> Rig {
    let rig = Rig::new(more_config).await;
    rig.play(
        "payments",
        &[
            paid(1, "sub_ada", T0),
            canceled(2, T0 + 1),
            paid(3, "sub_b", T0),
        ],
    )
    .await;
    let items = rig.items().await;
    let stored = items
        .iter()
        .find(|item| item["pk"].as_s().unwrap() == "F#subscription#sub_ada")
        .unwrap()["doc"]
        .as_s()
        .unwrap();
    corrupt(
        &rig,
        "F#subscription#sub_ada",
        "payments",
        "doc",
        AttributeValue::S(stored.replace("canceled", "active")),
    )
    .await;
    corrupt(
        &rig,
        "F#payment#in_3",
        "payments",
        "doc",
        AttributeValue::S("garbage".into()),
    )
    .await;
    corrupt(
        &rig,
        "T#0",
        "2026-01-01#payments#usd",
        "gross",
        AttributeValue::N("5".into()),
    )
    .await;
    corrupt(
        &rig,
        "P#reference#stray",
        "payments#subscription#sub_b",
        "v",
        AttributeValue::N("1".into()),
    )
    .await;
    rig
}

#[tokio::test]
async fn corruption_is_found_and_mended_under_live_traffic_and_the_app_is_told() {
    let app = App::start(|| Mood::Takes).await;
    let rig = corrupted_rig(&app.config("app")).await;
    let (_functions, quiet, sent) = (
        rig.embedded.drain_queues(&rig.context).unwrap(),
        ProgressBar::hidden(),
        std::cell::Cell::new(0),
    );
    let is_done = std::cell::Cell::new(false);
    let traffic = async {
        while !is_done.get() {
            sent.set(sent.get() + 1);
            rig.deliver(
                "payments",
                [&paid(
                    100 + sent.get(),
                    "sub_busy",
                    T0 + 86_400 + sent.get(),
                )],
            )
            .await;
            tokio::time::sleep(Duration::from_millis(250)).await;
        }
    };
    let operator = async {
        for mode in [Mode::Compare, Mode::Mend] {
            tokio::time::sleep(Duration::from_millis(500)).await;
            let found = rebuild(&rig.context, None, mode, DRAIN_TIME, &quiet)
                .await
                .unwrap();
            let mut found: Vec<_> = found
                .differences
                .iter()
                .map(|difference| format!("{} {}", difference.kind, difference.id))
                .collect();
            found.sort();
            assert_eq!(
                found,
                [
                    "payment in_3",
                    "pointer reference stray",
                    "subscription sub_ada",
                    "total 2026-01-01 usd"
                ]
            );
        }
        is_done.set(true);
    };
    tokio::join!(traffic, operator);

    eventually("what waited is applied", async || {
        rig.listed(List::Waiting).await.is_empty().then_some(())
    })
    .await;
    assert_eq!(
        (rig.net().await, rig.rebuild(Mode::Compare).await.count),
        ((900 * (sent.get() + 2), sent.get() + 2), 0)
    );
    let subscription = rig.json("/api/subscriptions/sub_ada").await;
    rig.deliver_notices().await;
    assert_eq!(
        (&subscription["status"], &subscription["version"]),
        (
            &json!("canceled"),
            &app.latest("subscription.changed")["sub_ada"]["version"]
        )
    );
}

#[tokio::test]
async fn a_rebuild_that_is_killed_after_any_write_is_finished_by_the_next() {
    for step in 0.. {
        let (rig, writes) = (corrupted_rig("").await, AtomicUsize::new(0));
        let (doomed, died) = rig.faulty(move |call| {
            let is_mend = !["Query", "Scan", "GetItem"].contains(&call.operation)
                && !call.body.contains("pause#");
            if is_mend && writes.fetch_add(1, SeqCst) == step {
                Fault::HangAfter
            } else {
                Fault::None
            }
        });
        let quiet = ProgressBar::hidden();
        let endpoint = "payments".into();
        tokio::select! {
            finished = rebuild(&doomed, Some(&endpoint), Mode::Mend, Duration::ZERO, &quiet) => return assert!(finished.is_ok() && step >= 4),
            () = died.notified() => {}
        }
        rig.play("payments", &[paid(4, "sub_c", T0)]).await;
        assert_eq!(
            rig.receipt("payments", "evt_4").await.state,
            ReceiptState::Received,
            "the door is open, and the pause holds"
        );
        rig.advance(30);
        rig.rebuild(Mode::Mend).await;
        assert_eq!(
            (rig.net().await, rig.rebuild(Mode::Compare).await.count),
            ((2700, 3), 0),
            "write {step}"
        );
    }
}

#[tokio::test]
async fn settings_that_change_the_books_are_pinned_until_a_rebuild_adopts_them() {
    let rig = Rig::new("").await;
    let charge = |n| {
        stripe(
            &format!("evt_c{n}"),
            "charge.succeeded",
            T0,
            json!({"id": format!("ch_{n}"), "amount": 500, "currency": "usd"}),
        )
    };
    rig.play(
        "stripe",
        &[stripe_subscription("evt_1", T0, "past_due"), charge(1)],
    )
    .await;
    rig.configure("revenue = \"charges\"\nentitled_statuses = [\"active\"]");
    rig.play("stripe", &[charge(2)]).await;
    let books = async || {
        (
            rig.json("/api/subscriptions/sub_ada").await["entitled"] == true,
            rig.net().await,
        )
    };
    assert!(
        rig.rebuild(Mode::Compare)
            .await
            .differences
            .iter()
            .any(|difference| difference.kind == "settings")
    );
    assert_eq!(books().await, (true, (0, 0)));
    rig.rebuild(Mode::Mend).await;
    rig.play("stripe", &[charge(3)]).await;
    assert_eq!(books().await, (false, (1500, 3)));
}

#[tokio::test]
async fn a_void_event_leaves_the_books_stays_out_and_can_be_put_back() {
    let app = App::start(|| Mood::Takes).await;
    let rig = Rig::new(&app.config("app")).await;
    rig.play(
        "payments",
        &[paid(1, "sub_ada", T0), paid(2, "sub_forged", T0)],
    )
    .await;
    void(
        &rig.context,
        &ReceiptKey::new("payments".into(), "evt_2".into()),
        "operator",
        "a leaked secret",
        Duration::ZERO,
        &ProgressBar::hidden(),
    )
    .await
    .unwrap();
    rig.play("payments", &[paid(2, "sub_forged", T0)]).await;
    rig.deliver_notices().await;

    let receipt = rig.receipt("payments", "evt_2").await;
    assert!(receipt.reason.as_ref().is_some_and(
        |why| why.starts_with("voided by operator at ") && why.ends_with(": a leaked secret")
    ));
    assert_eq!(
        (
            receipt.state,
            rig.net().await,
            rig.get("/api/subscriptions/sub_forged").await.status
        ),
        (ReceiptState::Void, (900, 1), 404)
    );
    let (subscription, payment) = (
        &app.latest("subscription.changed")["sub_forged"],
        &app.latest("ledger.changed")["paymentin_2"],
    );
    assert_eq!(
        json!([
            subscription["entitled"],
            subscription["removed"],
            payment["entries"]
        ]),
        json!([false, true, []])
    );

    requeue(&rig.context, receipt).await.unwrap();
    rig.apply_waiting().await;
    rig.deliver_notices().await;
    assert_eq!(
        (
            rig.net().await,
            &app.latest("subscription.changed")["sub_forged"]["entitled"]
        ),
        ((1800, 2), &json!(true))
    );
}
