//! When a subscription gives access, and what is owed on it.

use aws_sdk_dynamodb::types::AttributeValue;
use futures::{StreamExt, stream};
use hookbook_engine::health::{self, Effort};
use hookbook_engine::schedule;
use serde_json::{Value, json};

use super::{
    PLANS, access, dispute, invoice_failed, invoice_paid, plain, plan, refund, subscription,
};
use crate::field::in_every_order;
use crate::support::{DAY, MONTH, Rig, T0, array, canceled};

fn active() -> Value {
    subscription(T0, "active", json!({}))
}

fn with_access(line: &str) -> String {
    format!("{PLANS}[access]\n{line}\n")
}

#[tokio::test]
async fn each_item_gives_its_plan_and_editing_the_plans_needs_no_rebuild() {
    let rig = Rig::new("").await;
    let items = json!([
        {"price": {"id": "price_x", "lookup_key": "pro_monthly", "product": "prod_app"}, "quantity": 2},
        {"price": {"id": "price_y", "product": "prod_app"}},
        {"price": {"id": "price_addon"}},
    ]);
    let event = subscription(T0, "active", json!({"items": {"data": items}}));
    rig.play("stripe", &[event]).await;
    assert_eq!(access(&rig).await["entitled"], true);

    rig.configure(PLANS);
    let answer = access(&rig).await;
    let plans = Vec::from_iter(
        array(&answer["sources"])
            .iter()
            .map(|source| &source["plan"]),
    );
    assert_eq!(plans, ["pro", "starter"]);
    assert_eq!(answer["plan"], "pro");
    assert_eq!(answer["features"]["seats"], 2);
    assert_eq!(rig.problems().await, [""; 0]);
}

#[tokio::test]
async fn a_price_in_no_plan_entitles_with_no_plan_and_status_names_it_while_it_does() {
    let rig = Rig::new(PLANS).await;
    let items = json!({"items": {"data": [{"price": {"id": "price_new"}}]}});
    rig.play("stripe", &[subscription(T0, "active", items.clone())])
        .await;
    let answer = access(&rig).await;
    assert_eq!(answer["entitled"], true);
    assert_eq!(answer["plan"], "free");
    assert_eq!(answer["sources"][0]["plan"], Value::Null);
    assert_eq!(
        rig.problems().await,
        ["subscriptions have prices that are in no plan: price_new"]
    );

    rig.play("stripe", &[subscription(T0 + 1, "canceled", items)])
        .await;
    assert_eq!(access(&rig).await["entitled"], false);
    assert_eq!(rig.problems().await, [""; 0]);
}

#[tokio::test]
async fn grace_runs_from_the_end_of_what_was_paid_or_on_trial_or_else_from_the_event() {
    let now = jiff::Timestamp::now().as_second();
    let past_due = |fields| subscription(now - DAY, "past_due", fields);
    let paid = || invoice_paid(1, now - 3 * DAY - MONTH);
    for (events, days_left) in [
        (vec![past_due(json!({}))], 6),
        (vec![past_due(json!({})), paid()], 4),
        (
            vec![past_due(json!({"trial_end": now - 2 * DAY})), paid()],
            5,
        ),
    ] {
        let rig = Rig::new(&with_access(r#"grace = "7d""#)).await;
        rig.play("stripe", &events).await;
        let answer = access(&rig).await;
        assert_eq!(answer["plan"], "pro");
        assert_eq!(answer["changesAt"], now + days_left * DAY);

        rig.advance(days_left * DAY);
        let answer = access(&rig).await;
        assert_eq!(answer["plan"], "free");
        assert_eq!(answer["changesAt"], Value::Null);
        rig.configure(PLANS);
        assert_eq!(plan(&rig).await, "pro");
    }
}

#[tokio::test]
async fn only_what_revoke_on_names_suspends_access() {
    let paused = subscription(T0 + 1, "active", json!({"pause_collection": {}}));
    for (reason, event) in [
        ("refund", refund("re_1", 900)),
        ("dispute", dispute("funds_withdrawn")),
        ("pause", paused),
    ] {
        let events = [active(), invoice_paid(1, T0), event];
        in_every_order(PLANS, &events, async |rig| {
            for named in ["refund", "dispute", "pause"] {
                rig.configure(&with_access(&format!("revoke_on = [{named:?}]")));
                assert_eq!(
                    access(rig).await["entitled"],
                    named != reason,
                    "{reason}, {named}"
                );
            }
        })
        .await;
    }
}

#[tokio::test]
async fn a_part_refund_a_won_dispute_and_a_later_payment_leave_access() {
    let config = with_access(r#"revoke_on = ["refund", "dispute"]"#);
    for events in [
        [refund("re_1", 899), active()],
        [dispute("funds_withdrawn"), dispute("funds_reinstated")],
        [invoice_paid(2, T0 + MONTH), refund("re_1", 900)],
    ] {
        let rig = Rig::new(&config).await;
        rig.play("stripe", &events).await;
        rig.play("stripe", &[active(), invoice_paid(1, T0)]).await;
        assert_eq!(plan(&rig).await, "pro");
    }
}

#[tokio::test]
async fn the_app_learns_what_is_owed_and_where_until_it_is_paid() {
    let due = T0 + MONTH;
    let events = [
        invoice_paid(1, T0),
        invoice_failed(2, due + 60),
        subscription(due + 60, "past_due", json!({})),
        invoice_failed(2, due + DAY),
    ];
    let owed = json!({
        "since": due,
        "amount": 900,
        "currency": "usd",
        "nextAttempt": due + DAY + 3600,
        "payUrl": "https://pay.example.com/2",
    });
    in_every_order(PLANS, &events, async |rig| {
        assert_eq!(access(rig).await["pastDue"], owed);
        assert_eq!(rig.json("/api/revenue").await["totals"][0]["payments"], 1);
        rig.play("stripe", &[invoice_paid(2, due + 2 * DAY)]).await;
        assert_eq!(access(rig).await["pastDue"], Value::Null);
    })
    .await;
}

#[tokio::test]
async fn the_newer_of_a_failure_and_a_status_says_whether_anything_is_owed() {
    let rig = Rig::new(PLANS).await;
    let mut unsafe_link = invoice_failed(2, T0 + 30);
    unsafe_link["data"]["object"]["hosted_invoice_url"] = json!("javascript:alert(1)");
    let owed = |since, amount: Option<i64>| {
        let failed = amount.map(|_| since + 3600);
        json!({"since": since, "amount": amount, "currency": amount.map(|_| "usd"), "nextAttempt": failed, "payUrl": null})
    };
    for (event, past_due) in [
        (subscription(T0, "past_due", json!({})), owed(T0, None)),
        (subscription(T0 + 30, "active", json!({})), Value::Null),
        (unsafe_link, owed(T0 + 30, Some(900))),
        // Stripe does this when the invoice is voided.
        (subscription(T0 + 60, "active", json!({})), Value::Null),
        (subscription(T0 + 90, "canceled", json!({})), Value::Null),
    ] {
        rig.play("stripe", &[event]).await;
        assert_eq!(access(&rig).await["pastDue"], past_due);
    }
}

#[tokio::test]
async fn a_plain_subscription_ends_with_a_later_plain_cancellation_and_can_come_back() {
    let active = |created| {
        let data = json!({"subscription": "sub_ada", "status": "active", "reference": "ada", "items": [{"price": "price_pro"}]});
        plain("hookbook.subscription", created, data)
    };
    for events in [
        [active(T0), canceled(1, T0 + 1)],
        [canceled(1, T0), active(T0)],
    ] {
        let rig = Rig::new(PLANS).await;
        rig.play("payments", &events).await;
        assert_eq!(plan(&rig).await, "free");
        assert_eq!(
            rig.json("/api/subscriptions/sub_ada").await["status"],
            "canceled"
        );
        rig.play("payments", &[active(T0 + 2)]).await;
        assert_eq!(plan(&rig).await, "pro");
    }
}

#[tokio::test]
async fn a_quick_status_says_when_it_has_not_seen_every_record() {
    let rig = Rig::new(PLANS).await;
    // Even a record that cannot be read counts towards the limit.
    let put = |n| {
        let key = [("pk", format!("F#intent#{n}")), ("sk", "stripe".into())];
        rig.put_item(
            key.map(|(name, value)| (name.into(), AttributeValue::S(value)))
                .into(),
        )
    };
    stream::iter(0..5001).for_each_concurrent(16, put).await;
    schedule::beat(&rig.engine).await.unwrap();
    for (effort, gaps) in [(Effort::Quick, 1), (Effort::Thorough, 0)] {
        let status = health::status(&rig.engine, effort).await.unwrap();
        assert_eq!(status.unchecked.len(), gaps);
    }
}

#[tokio::test]
async fn paying_one_invoice_leaves_another_owed() {
    let rig = Rig::new(PLANS).await;
    let events = [
        subscription(T0, "unpaid", json!({})),
        invoice_failed(1, T0),
        invoice_failed(2, T0 + MONTH),
        invoice_paid(1, T0 + MONTH + DAY),
    ];
    rig.play("stripe", &events).await;
    assert_eq!(
        access(&rig).await["pastDue"]["payUrl"],
        "https://pay.example.com/2"
    );
}
