//! A thin event, which only names its object, is as good as a snapshot.

use std::sync::{Arc, Mutex};

use hookbook_store::{List, ReceiptState};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::objects::{charge, dispute, event, invoice, refund, session, subscription, thin};
use super::{DAY, in_every_order_on, net_by_day, orders};
use crate::support::{ProviderApi, Revenue, Rig, T0};

/// Starts a Stripe that has one object, which the test may change.
async fn stripe_with(object: Value) -> (ProviderApi, Arc<Mutex<Value>>) {
    let object = Arc::new(Mutex::new(object));
    let held = object.clone();
    let api = ProviderApi::start(move |_, _| (200, held.lock().unwrap().clone())).await;
    (api, object)
}

async fn assert_active_beyond_doubt(rig: &Rig) {
    let answer = rig.json("/api/subscriptions/sub_1").await;
    assert_eq!(answer["status"], "active");
    assert_eq!(answer["ambiguous"], false);
}

#[tokio::test]
async fn of_two_fetches_in_one_second_the_later_wins() {
    // A time ahead, so that both fetches rank as of their events however slow this machine is.
    let second = Timestamp::now().as_second() + 600;
    let events = ["created", "updated"]
        .map(|verb| thin(&format!("customer.subscription.{verb}"), second, "sub_1"));
    for order in orders(&events) {
        let (api, object) = stripe_with(subscription("sub_1", "past_due")).await;
        let rig = api.rig("").await;
        rig.play("stripe", &order[..1]).await;
        *object.lock().unwrap() = subscription("sub_1", "active");
        rig.play("stripe", &order[1..]).await;
        assert_active_beyond_doubt(&rig).await;
    }
}

#[tokio::test]
async fn a_fetch_outranks_a_snapshot_that_came_just_before_its_event() {
    let second = Timestamp::now().as_second() + 600;
    let (api, _) = stripe_with(subscription("sub_1", "active")).await;
    let unpaid = subscription("sub_1", "incomplete");
    for (verb, created) in [("created", second), ("updated", second - 1)] {
        let snapshot = format!("customer.subscription.{verb}");
        let events = [
            event(&snapshot, created, unpaid.clone()),
            thin("customer.subscription.updated", second, "sub_1"),
        ];
        let new_rig = async || api.rig("").await;
        in_every_order_on(new_rig, &events, assert_active_beyond_doubt).await;
    }
}

#[tokio::test]
async fn a_snapshot_that_steps_on_from_a_fetch_of_its_second_outranks_that() {
    let second = Timestamp::now().as_second() + 600;
    let (api, _) = stripe_with(subscription("sub_1", "incomplete")).await;
    let paid = subscription("sub_1", "active");
    let mut update = event("customer.subscription.updated", second, paid);
    update["data"]["previous_attributes"] = json!({"status": "incomplete"});
    let events = [
        thin("customer.subscription.created", second, "sub_1"),
        update,
    ];
    for order in orders(&events) {
        let rig = api.rig("").await;
        rig.play("stripe", &order).await;
        let answer = rig.json("/api/subscriptions/sub_1").await;
        assert_eq!(answer["status"], "active");
        // It may have gone there and back, so a later fetch has the last word.
        assert_eq!(answer["ambiguous"], true);
        assert!(!rig.waiting_receipts().await.is_empty());
    }
}

#[tokio::test]
async fn the_type_alone_says_that_a_checkouts_payment_failed() {
    let (api, _) = stripe_with(session(json!({"payment_status": "unpaid"}))).await;
    let events = [
        thin("checkout.session.completed", T0, "cs_1"),
        thin("checkout.session.async_payment_failed", T0 + 60, "cs_1"),
    ];
    in_every_order_on(
        async || api.rig("").await,
        &events,
        async |rig| {
            assert_eq!(rig.json("/api/checkouts/cs_1").await["state"], "failed");
        },
    )
    .await;
}

#[tokio::test]
async fn cash_is_dated_by_the_event_however_late_its_object_is_fetched() {
    let settled = vec![
        thin("checkout.session.completed", T0, "cs_1"),
        thin("checkout.session.async_payment_succeeded", T0 + DAY, "cs_1"),
    ];
    let captured = vec![
        thin("charge.succeeded", T0, "ch_1"),
        thin("charge.captured", T0 + DAY, "ch_1"),
    ];
    let failed = vec![
        thin("refund.created", T0, "re_1"),
        thin("refund.failed", T0 + DAY, "re_1"),
    ];
    let refunded = vec![thin("charge.refunded", T0 + DAY, "ch_1")];
    let withdrawn = vec![thin("charge.dispute.funds_withdrawn", T0 + DAY, "dp_1")];
    let dead_refund = refund(300, T0, json!({"status": "failed"}));
    let part_refunded = charge(json!({"amount_refunded": 300}));

    for (config, object, events, expected) in [
        ("", session(json!({})), settled, vec![(1, 5000)]),
        (
            "revenue = \"charges\"",
            charge(json!({})),
            captured,
            vec![(1, 1000)],
        ),
        ("", dead_refund, failed, vec![(0, -300), (1, 300)]),
        ("", part_refunded, refunded, vec![(1, -300)]),
        ("", dispute(json!({})), withdrawn, vec![(1, -1000)]),
    ] {
        let (api, _) = stripe_with(object).await;
        in_every_order_on(
            async || api.rig(config).await,
            &events,
            async |rig| {
                assert_eq!(net_by_day(rig).await, expected);
            },
        )
        .await;
    }
}

#[tokio::test]
async fn voiding_a_thin_event_voids_what_was_fetched_for_it() {
    let (api, _) = stripe_with(invoice(900, T0, json!({}))).await;
    let rig = api.rig("").await;
    let paid = thin("invoice.paid", T0, "in_1");
    rig.play("stripe", std::slice::from_ref(&paid)).await;
    assert_eq!(rig.revenue().await, Revenue::net(900).with_payments(1));

    rig.void("stripe", &[paid["id"].as_str().unwrap()]).await;
    assert_eq!(rig.revenue().await, Revenue::NONE);
    let void = List::Settled(ReceiptState::Void, "stripe".into());
    assert_eq!(rig.listed(void).await.len(), 2);
}
