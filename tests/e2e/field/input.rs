//! Ordinary input is taken, and a question that cannot be answered is refused.

use serde_json::json;

use super::objects::{charge, event, refund, subscription, with};
use super::{in_every_order, net_by_day};
use crate::support::{Rig, T0};

#[tokio::test]
async fn a_path_is_the_same_with_or_without_a_closing_slash() {
    let rig = Rig::new("[endpoints.shop]\nscheme = \"stripe\"\npath = \"/shop/\"").await;
    let created = subscription("sub_1", "active");
    let body = event("customer.subscription.created", T0, created).to_string();
    for (endpoint, path) in [("stripe", "/webhooks/stripe/"), ("shop", "/shop")] {
        let mut signed = rig.signed(endpoint, &body).await;
        signed.url = format!("https://example.com{path}");
        assert_eq!(rig.post(&signed).await.status, 200, "{path}");
    }
}

#[tokio::test]
async fn half_an_emoji_loses_neither_a_cancellation_nor_a_reference() {
    let fields = json!({"HALF": 1, "description": "cut HALF", "metadata": {"user_id": "ada HALF"}});
    let canceled = with(subscription("sub_1", "canceled"), fields);
    let deleted = event("customer.subscription.deleted", T0, canceled);
    let body = with(deleted, json!({"HALF": 1})).to_string();
    // JavaScript writes this for a text that was cut between the two halves.
    let body = body.replace("HALF", r"\ud83d");

    let rig = Rig::new("").await;
    let reply = rig.post(&rig.signed("stripe", body).await).await;
    assert_eq!(reply.status, 200, "{}", reply.body);
    rig.apply_waiting().await;

    let answer = rig.json("/api/subscriptions/sub_1").await;
    assert_eq!(answer["status"], "canceled");
    assert_eq!(answer["reference"], "ada \u{fffd}");
    assert_eq!(answer["metadata"], json!({"user_id": "ada \u{fffd}"}));
}

#[tokio::test]
async fn a_refund_whose_status_is_null_has_left() {
    let refund = refund(300, T0, json!({"status": null}));
    let refunded = charge(json!({"amount_refunded": 300, "refunds": {"data": [refund]}}));
    let events = [
        event("charge.refunded", T0, refunded),
        event("refund.created", T0, refund),
    ];
    in_every_order("", &events, async |rig| {
        assert_eq!(net_by_day(rig).await, [(0, -300)]);
    })
    .await;
}

#[tokio::test]
async fn a_filter_that_a_route_does_not_have_is_refused_and_other_names_are_ignored() {
    let rig = Rig::new("").await;
    for route in ["revenue", "customers/cus_1", "events/stripe/evt_1"] {
        for filter in ["customer", "reference", "subscription", "currency"] {
            let reply = rig.get(&format!("/api/{route}?{filter}=x")).await;
            assert_eq!(reply.status, 400, "{route} {filter}");
            assert!(reply.body.contains(filter), "{}", reply.body);
        }
    }
    assert_eq!(rig.get("/api/revenue?utm_source=x").await.status, 200);
}
