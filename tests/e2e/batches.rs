//! The events of a batch are applied together, and each still ends as it would alone.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use aws_lambda_events::sqs::SqsEvent;
use hookbook_engine::rebuild::Mode;
use hookbook_store::{ReceiptKey, ReceiptState};
use serde_json::{Value, json};

use crate::support::{
    App, Fault, Mood, Revenue, Rig, T0, at_call, batch, paid, stripe, stripe_charge,
    stripe_subscription_of_ada,
};

async fn waiting_batch(rig: &Rig) -> SqsEvent {
    batch(&rig.waiting_receipts().await, 1)
}

/// Builds a Stripe event in which the subscription `sub_1` is paid for.
fn invoice_paid(n: i64) -> Value {
    let invoice = json!({
        "id": format!("in_{n}"),
        "object": "invoice",
        "customer": "cus_ada",
        "subscription": "sub_1",
        "status": "paid",
        "amount_paid": 900,
        "currency": "usd",
        "lines": {"data": [{"period": {"start": T0, "end": T0 + 1000 + n}}]},
    });
    stripe(&format!("evt_paid_{n}"), "invoice.paid", T0 + n, invoice)
}

#[tokio::test]
async fn ten_events_that_meet_on_a_subscription_read_it_once_and_write_it_once() {
    let app = App::start(|| Mood::Takes).await;
    let rig = Rig::new(&app.config("app")).await;
    rig.play("payments", &[paid(0, "sub_ada", T0)]).await;
    let events = Vec::from_iter((1..=10).map(|n| paid(n, "sub_ada", T0 + n)));
    rig.deliver("payments", &events).await;

    let operations = Arc::<Mutex<Vec<_>>>::default();
    let noted = operations.clone();
    let watched = rig.faulty(move |call| {
        // A payment's transaction names its subscription too, as its parent.
        let is_of_payment = call.body.contains("\"T#");
        if call.body.contains("F#subscription") && !is_of_payment {
            noted.lock().unwrap().push(call.operation.to_owned());
        }
        Fault::None
    });
    assert_eq!(
        Rig::work(&watched, waiting_batch(&rig).await).await,
        [""; 0]
    );

    assert_eq!(
        *operations.lock().unwrap(),
        ["BatchGetItem", "TransactWriteItems"]
    );
    assert_eq!(rig.revenue().await, Revenue::net(9900).with_payments(11));
    assert_eq!(rig.waiting_receipts().await, []);
    assert_eq!(rig.receipt("payments", "evt_9").await.attempts, 1);
    assert_eq!(rig.rebuild(Mode::Compare).await.count, 0);
    rig.deliver_notices().await;
    assert_eq!(app.taken("subscription.changed").len(), 1 + 1);
    assert_eq!(app.taken("ledger.changed").len(), 1 + 10);
}

#[tokio::test]
async fn an_unreadable_event_and_one_that_is_too_large_fail_alone() {
    let rig = Rig::new("").await;
    let unreadable = stripe("evt_bad", "invoice.paid", T0, json!({"id": 7}));
    let too_large = stripe_charge("evt_large", "charge.refunded", 0..120);
    for (n, bad) in [(1, unreadable), (3, too_large)] {
        let events = [invoice_paid(n), bad.clone(), invoice_paid(n + 1)];
        rig.deliver("stripe", &events).await;
        rig.apply_waiting().await;

        let failed = rig.receipt("stripe", bad["id"].as_str().unwrap()).await;
        assert_eq!((failed.state, failed.attempts), (ReceiptState::Failed, 1));
        assert_eq!(
            rig.revenue().await,
            Revenue::net(900 * (n + 1)).with_payments(n + 1)
        );
    }
}

#[tokio::test]
async fn a_batch_keeps_nothing_of_a_customer_who_has_been_erased() {
    let rig = Rig::new("").await;
    let of_ada = |n| stripe_subscription_of_ada(n, T0, json!({"user_id": "ada_lovelace"}));
    rig.play("stripe", &[of_ada(1)]).await;
    rig.erase("cus_ada").await;

    rig.deliver("stripe", &[of_ada(2), of_ada(3)]).await;
    rig.apply_waiting().await;
    assert_eq!(rig.waiting_receipts().await, []);
    assert!(!rig.everything().await.contains("ada_lovelace"));
}

#[tokio::test]
async fn a_worker_may_die_after_any_call_of_a_batch_and_the_books_end_right() {
    for step in 0.. {
        let rig = Rig::new("").await;
        rig.play("stripe", &[invoice_paid(1)]).await;
        // The first payment must inherit this user, although no event of the batch is about it.
        let owned = stripe_subscription_of_ada(1, T0, json!({"user_id": "ada"}));
        rig.deliver("stripe", &[owned, invoice_paid(2), invoice_paid(3)])
            .await;

        let (doomed, died) = rig.faulty_with_signal(at_call(step, Fault::HangAfter, |_| true));
        let has_lived = tokio::select! {
            _ = Rig::work(&doomed, waiting_batch(&rig).await) => true,
            () = died.reached() => false,
        };
        rig.apply_waiting().await;
        assert_eq!(rig.revenue().await, Revenue::net(2700).with_payments(3));
        assert_eq!(rig.rebuild(Mode::Compare).await.count, 0, "call {step}");
        if has_lived {
            assert!(step > 10);
            break;
        }
    }
}

#[tokio::test]
async fn the_duty_to_hand_down_never_falls_to_a_receipt_that_another_worker_has_settled() {
    let rig = Rig::new("").await;
    let owned = stripe_subscription_of_ada(1, T0, json!({"user_id": "ada"}));
    rig.deliver("stripe", &[owned, invoice_paid(1)]).await;

    // This worker has read both receipts. It loses the table once it has written the subscription.
    let is_cut_off = AtomicBool::new(false);
    let (slow, signal) = rig.suspendable(move |call| {
        if is_cut_off.load(SeqCst) {
            Fault::FailBefore
        } else if call.body.contains("E#stripe") {
            Fault::Suspend
        } else {
            let is_the_commit = call.is_write() && call.body.contains("F#subscription");
            is_cut_off.store(is_the_commit, SeqCst);
            Fault::None
        }
    });
    let later = ReceiptKey::new("stripe".into(), "evt_paid_1".into());
    let quick = async {
        Rig::work(&rig.engine, batch(&[(&later).into()], 1)).await;
    };
    let slow = Rig::work(&slow, waiting_batch(&rig).await);
    let (_, was_suspended) = signal.interrupt(slow, quick).await;
    assert!(was_suspended);
    assert_eq!(rig.waiting_receipts().await.len(), 1);

    rig.apply_waiting().await;
    assert_eq!(rig.rebuild(Mode::Compare).await.count, 0);
}

/// Returns the keys of the items that the totals are spread over.
async fn totals_in(rig: &Rig) -> BTreeSet<(String, String)> {
    let items = rig.items().await;
    let keys = items.iter().map(|item| {
        let text = |name: &str| item[name].as_s().unwrap().clone();
        (text("pk"), text("sk"))
    });
    keys.filter(|(pk, _)| pk.starts_with("T#")).collect()
}

#[tokio::test]
async fn payments_share_a_total_only_if_they_are_not_written_side_by_side() {
    let rig = Rig::new("").await;
    rig.play("stripe", &[invoice_paid(1), invoice_paid(2)])
        .await;
    assert_eq!(totals_in(&rig).await.len(), 1);

    rig.deliver("stripe", &[3, 4, 5].map(invoice_paid)).await;
    rig.apply_waiting().await;
    assert_eq!(totals_in(&rig).await.len(), 3);
}

#[tokio::test]
async fn a_total_that_keeps_colliding_spreads_beyond_the_first_slots_and_still_adds_up() {
    let rig = Rig::new("").await;
    let tries = AtomicUsize::new(0);
    let crowded = rig.faulty(move |call| {
        if call.body.contains("\"T#") && tries.fetch_add(1, SeqCst).is_multiple_of(2) {
            Fault::CollideOnTotals
        } else {
            Fault::None
        }
    });
    for n in 1..=20 {
        rig.deliver("stripe", [&invoice_paid(n)]).await;
        Rig::work(&crowded, waiting_batch(&rig).await).await;
    }

    let has_slot = |(_, sk): &(String, String)| sk.split('#').count() == 4;
    assert!(totals_in(&rig).await.iter().any(has_slot));
    assert_eq!(rig.revenue().await, Revenue::net(18_000).with_payments(20));
    assert_eq!(rig.rebuild(Mode::Compare).await.count, 0);
}
