//! Every recorded event ends processed, or failed with a reason.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use hookbook_engine::apply::MAX_ATTEMPTS;
use hookbook_engine::rebuild::Mode;
use hookbook_functions::worker;
use hookbook_store::{ItemKey, ReceiptState};
use serde_json::json;

use crate::support::{
    App, Call, Fault, Mood, Revenue, Rig, T0, array, batch, paid, stripe, stripe_subscription,
};

/// Delivers `count` payments, each for its own subscription, and returns their receipts' keys.
async fn rig_with_waiting(count: i64) -> (Rig, Vec<ItemKey>) {
    let rig = Rig::new("").await;
    for n in 0..count {
        rig.deliver("payments", [&paid(n, &format!("sub_{n}"), T0)])
            .await;
    }
    let keys = rig.waiting_receipts().await;
    (rig, keys)
}

fn on_second_subscription(fault: Fault) -> impl Fn(&Call) -> Fault {
    move |call| {
        if call.body.contains("F#subscription#sub_1") {
            fault
        } else {
            Fault::None
        }
    }
}

#[tokio::test]
async fn a_poison_message_or_a_panic_costs_only_its_own_message() {
    let (rig, keys) = rig_with_waiting(4).await;
    let mut event = batch(&keys, 1);
    event.records[2].body = Some("not a key".into());
    let panicking = rig.faulty(on_second_subscription(Fault::Panic));
    assert_eq!(Rig::work(&panicking, event).await, ["2"]);
    assert_eq!(rig.revenue().await, Revenue::net(1800).with_payments(2));
    let panicked = rig.receipt("payments", "evt_1").await;
    assert_eq!(panicked.state, ReceiptState::Received);
    assert_eq!(panicked.attempts, 1);
    assert_eq!(panicked.reason.as_deref(), Some("the worker panicked"));
}

#[tokio::test]
async fn trouble_with_the_store_never_fails_a_receipt() {
    let (rig, keys) = rig_with_waiting(2).await;
    let troubled = rig.faulty(on_second_subscription(Fault::FailBefore));
    for _sweep in 0..=MAX_ATTEMPTS {
        assert_eq!(Rig::work(&troubled, batch(&keys, 1)).await, ["1"]);
        assert_eq!(
            Rig::work(&troubled, batch(&keys, 2)).await,
            [""; 0],
            "the second time it is left to the sweeper"
        );
    }
    let receipt = rig.receipt("payments", "evt_1").await;
    assert_eq!(receipt.state, ReceiptState::Received);
    assert_eq!(receipt.attempts, 0);
    rig.apply_waiting().await;
    assert_eq!(rig.revenue().await, Revenue::net(1800).with_payments(2));
}

#[tokio::test]
async fn a_receipt_that_kills_its_worker_runs_out_of_attempts_and_takes_no_other_with_it() {
    let (rig, keys) = rig_with_waiting(3).await;
    let (doomed, died) = rig.faulty_with_signal(on_second_subscription(Fault::HangBefore));
    for receive in 1..=MAX_ATTEMPTS + 3 {
        Rig::work_or_die(&doomed, batch(&keys, receive), &died).await;
    }
    let killer = rig.receipt("payments", "evt_1").await;
    assert_eq!(killer.state, ReceiptState::Failed);
    assert_eq!(killer.attempts, MAX_ATTEMPTS);
    assert_eq!(rig.revenue().await, Revenue::net(1800).with_payments(2));
    assert_eq!(rig.receipt("payments", "evt_2").await.attempts, 1);
}

#[tokio::test]
async fn a_worker_may_die_or_lose_a_reply_at_any_call_and_the_event_counts_once() {
    let app = App::start(|| Mood::Takes).await;
    let rig = Rig::new(&app.config("app")).await;
    let mut n = 0;
    for fault in [Fault::HangAfter, Fault::FailAfter] {
        for step in 0.. {
            n += 1;
            rig.deliver("payments", [&paid(n, &format!("sub_{n}"), T0)])
                .await;
            let calls = Arc::new(AtomicUsize::new(0));
            let counted = calls.clone();
            let (doomed, died) = rig.faulty_with_signal(move |_| {
                if counted.fetch_add(1, SeqCst) == step {
                    fault
                } else {
                    Fault::None
                }
            });
            let event = batch(&rig.waiting_receipts().await, 1);
            Rig::work_or_die(&doomed, event, &died).await;
            rig.apply_waiting().await;
            assert_eq!(
                rig.revenue().await,
                Revenue::net(900 * n).with_payments(n),
                "call {step}"
            );
            let fault_was_reached = calls.load(SeqCst) > step;
            if !fault_was_reached {
                break;
            }
        }
    }
    rig.deliver_notices().await;
    let events = usize::try_from(n).unwrap();
    assert_eq!(app.taken("subscription.changed").len(), events);
    assert_eq!(app.taken("ledger.changed").len(), events);
    assert!(n > 16);
    assert_eq!(rig.rebuild(Mode::Compare).await.count, 0);
}

#[tokio::test]
async fn workers_that_race_for_one_subscription_and_its_customer_agree() {
    let rig = Rig::new("").await;
    for round in 0..8 {
        let mut events = [
            stripe_subscription(&format!("evt_a{round}"), T0, "incomplete"),
            stripe_subscription(&format!("evt_b{round}"), T0 + 1, "active"),
            stripe(
                &format!("evt_c{round}"),
                "customer.updated",
                T0,
                json!({"id": "cus_ada", "metadata": {"user_id": round}}),
            ),
        ]
        .map(|event| {
            // Each round has its own customer and subscription.
            let renamed = event.to_string().replace("_ada", &round.to_string());
            serde_json::from_str(&renamed).unwrap()
        });
        events.rotate_left(round % 3);
        rig.deliver("stripe", &events).await;
        let keys = rig.waiting_receipts().await;
        let each_twice = keys.chunks(1).chain(keys.chunks(1));
        let workers = each_twice.map(|key| Rig::work(&rig.engine, batch(key, 1)));
        futures::future::join_all(workers).await;
        let found = rig.json(&format!("/api/references/{round}")).await;
        assert_eq!(array(&found["subscriptions"]).len(), 1);
        assert_eq!(found["subscriptions"][0]["status"], "active");
    }
}

#[tokio::test]
async fn near_its_deadline_a_worker_hands_the_rest_back() {
    let (rig, keys) = rig_with_waiting(2).await;
    let response = worker::work(&rig.engine, batch(&keys, 1), rig.engine.now()).await;
    assert_eq!(response.batch_item_failures.len(), 2);
    assert_eq!(rig.revenue().await, Revenue::NONE);
}
