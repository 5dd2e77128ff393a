//! A bad item stops only itself.

use std::collections::HashMap;
use std::time::Duration;

use aws_sdk_dynamodb::primitives::Blob;
use aws_sdk_dynamodb::types::AttributeValue::{self, B, M, S};
use hookbook_engine::query::Selection;
use hookbook_engine::rebuild::Mode;
use hookbook_engine::{LeftUndone, export, schedule};
use hookbook_store::ReceiptState;
use serde_json::json;

use crate::support::{
    Dev, Revenue, Rig, T0, paid, stripe, stripe_charge, stripe_subscription,
    stripe_subscription_of_ada,
};

/// Returns each way in which a receipt's body may be damaged.
fn damaged_bodies() -> [AttributeValue; 2] {
    let not_compressed = HashMap::from([("z".into(), B(Blob::new("not compressed")))]);
    [M(not_compressed), S("not a body".into())]
}

#[track_caller]
fn assert_names(left: &LeftUndone, name: &str) {
    assert!(left.iter().any(|what| what.contains(name)), "{left:?}");
}

#[tokio::test]
async fn a_damaged_receipt_is_named_and_keeps_its_money_while_the_rest_goes_on() {
    for body in damaged_bodies() {
        let rig = Rig::new("retain_bodies_days = 1").await;
        let invoice =
            json!({"id": "in_1", "customer": "cus_b", "amount_paid": 9, "currency": "usd"});
        let events = [
            stripe("evt_bad", "invoice.paid", T0, invoice),
            stripe_subscription_of_ada(1, T0, json!({"note": "PRIVATE"})),
            stripe("evt_old", "ping", T0, json!({})),
        ];
        rig.play("stripe", &events).await;
        rig.corrupt("R#stripe#evt_bad", "-", "b", body).await;
        let garbage = S("garbage".into());
        rig.corrupt("F#subscription#sub_1", "stripe", "doc", garbage)
            .await;

        let mended = rig.rebuild(Mode::Mend).await;
        assert_names(&mended.left, "stripe evt_bad");
        assert_eq!(mended.count, 1);
        assert_eq!(rig.revenue().await, Revenue::net(9).with_payments(1));

        let mut lines = Vec::new();
        let left = export::events(&rig.engine, &Selection::default(), &mut lines).await;
        assert_names(&left.unwrap(), "stripe evt_bad");
        assert_eq!(str::from_utf8(&lines).unwrap().lines().count(), 3);

        assert_names(&rig.erase("cus_ada").await.left, "stripe evt_bad");
        assert!(!rig.everything().await.contains("PRIVATE"));

        rig.advance(2 * 86_400);
        let minute = Duration::from_secs(60);
        schedule::tick(&rig.engine, minute).await.unwrap();
        assert!(!rig.receipt("stripe", "evt_old").await.has_body());

        assert!(rig.void("stripe", &["evt_bad"]).await.left.is_empty());
        assert_eq!(rig.revenue().await, Revenue::NONE);
        assert!(rig.erase("cus_ada").await.left.is_empty());
    }
}

#[tokio::test]
async fn an_item_that_is_no_receipt_at_all_is_named_and_keeps_its_money() {
    let rig = Rig::new("").await;
    rig.play("payments", &[paid(1, "a", T0), paid(2, "b", T0)])
        .await;
    rig.corrupt("R#payments#evt_1", "-", "s", S("garbage".into()))
        .await;

    assert_names(&rig.void("payments", &["evt_2"]).await.left, "evt_1");
    assert_eq!(rig.revenue().await, Revenue::net(900).with_payments(1));
    assert_names(&rig.erase("cus_ada").await.left, "evt_1");
}

#[tokio::test]
async fn a_damaged_receipt_that_waits_fails_by_name() {
    let rig = Rig::new("").await;
    rig.deliver("payments", [&paid(1, "sub_ada", T0)]).await;
    let [body, _] = damaged_bodies();
    rig.corrupt("R#payments#evt_1", "-", "b", body).await;
    rig.apply_waiting().await;
    let receipt = rig.receipt("payments", "evt_1").await;
    assert_eq!(receipt.state, ReceiptState::Failed);
    assert_eq!(receipt.reason.unwrap(), "its body does not decompress");
}

#[tokio::test]
async fn a_receipt_whose_later_fact_is_too_large_has_no_effect_and_can_be_erased() {
    let rig = Rig::new("revenue = \"charges\"").await;
    // The first has too many days for a transaction, and the second too many refunds for an item.
    for (id, refunds) in [("evt_1", 0..100), ("evt_2", 0..4000)] {
        rig.play("stripe", &[stripe_charge(id, "charge.captured", refunds)])
            .await;
        assert_eq!(rig.receipt("stripe", id).await.state, ReceiptState::Failed);
    }
    assert_eq!(rig.revenue().await, Revenue::NONE);
    assert_eq!(rig.rebuild(Mode::Compare).await.count, 0);

    let erased = rig.erase("cus_ada").await;
    assert!(erased.left.is_empty(), "{erased:?}");
    assert_eq!(erased.receipts, 2);
}

#[tokio::test]
async fn notices_that_outweigh_a_transaction_fail_their_receipt_by_name() {
    let destination = |n| format!("[destinations.d{n}]\nurl = \"http://127.0.0.1:9/\"\n");
    let rig = Rig::new(&String::from_iter((0..40).map(destination))).await;
    let mut event = stripe_charge("evt_1", "charge.refunded", 0..1000);
    for refund in event["data"]["object"]["refunds"]["data"]
        .as_array_mut()
        .unwrap()
    {
        refund["created"] = T0.into();
        refund["status"] = "failed".into();
    }
    rig.play("stripe", &[event]).await;
    let receipt = rig.receipt("stripe", "evt_1").await;
    assert_eq!(receipt.state, ReceiptState::Failed);
    assert!(
        receipt
            .reason
            .unwrap()
            .contains("refund ch_1 would outgrow")
    );
}

#[tokio::test]
async fn an_event_that_is_dated_far_ahead_is_pointed_out_until_it_is_voided() {
    const YEAR_2100: i64 = 4_102_444_800;
    let mut dev = Dev::running().await;
    dev.stripe(&stripe_subscription("evt_ahead", YEAR_2100, "active"))
        .await;
    dev.stripe(&stripe_subscription("evt_now", T0, "unpaid"))
        .await;
    dev.settled("stripe", "evt_ahead").await;
    dev.settled("stripe", "evt_now").await;
    dev.kill();

    let status = dev.run_json("status").await;
    assert_eq!(status.code, 1);
    let problem = status.output["problems"][0]["what"].as_str().unwrap();
    assert!(problem.ends_with("evt_ahead of 2100-01-01"), "{problem}");
    assert_eq!(dev.json("events list").await[1]["id"], "evt_ahead");

    dev.run("events void --dated-ahead --reason clock --yes")
        .await;
    assert_eq!(dev.json("subscription sub_ada").await["status"], "unpaid");
    assert_eq!(dev.run("status").await.code, 0);
}

#[tokio::test]
async fn a_large_and_deeply_nested_change_is_applied() {
    let mut previous = json!({"text": "x".repeat(270_000)});
    for _ in 0..90 {
        previous = json!({"metadata": previous});
    }
    let mut event = stripe_subscription("evt_1", T0, "active");
    event["data"]["previous_attributes"] = previous;
    let rig = Rig::new("").await;
    rig.play("stripe", &[event]).await;
    assert_eq!(
        rig.json("/api/subscriptions/sub_ada").await["status"],
        "active"
    );
}

#[tokio::test]
async fn a_refunds_failure_outlives_its_damaged_receipt_and_a_forged_refund_can_still_be_voided() {
    let refund = |event: &str, id: &str, status: &str| {
        let object = json!({
            "id": id, "charge": id, "amount": 300, "currency": "usd", "status": status, "created": T0,
        });
        stripe(event, "refund.updated", T0, object)
    };
    let rig = Rig::new("").await;
    let events = [
        refund("evt_1", "re_1", "succeeded"),
        refund("evt_2", "re_1", "failed"),
        refund("evt_forged", "re_2", "succeeded"),
    ];
    rig.play("stripe", &events).await;
    let [body, _] = damaged_bodies();
    rig.corrupt("R#stripe#evt_2", "-", "b", body).await;

    assert_names(&rig.void("stripe", &["evt_forged"]).await.left, "re_1");
    assert_eq!(rig.revenue().await, Revenue::NONE);
}
