//! One-off and lifetime purchases.

use hookbook_engine::rebuild::Mode;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{PLANS, access, checkout, dispute, event, plan, refund, reversal, with};
use crate::field::in_every_order;
use crate::support::{DAY, ProviderApi, Rig, T0};

fn lifetime_deal() -> Value {
    checkout(T0, json!({"payment_link": "plink_pro"}))
}

#[tokio::test]
async fn only_a_whole_refund_or_an_open_dispute_ends_a_purchase() {
    let failed = with(reversal("re_1", 900), json!({"status": "failed"}));
    for (reversals, wanted) in [
        (vec![refund("re_1", 899)], "pro"),
        (vec![refund("re_1", 400), refund("re_2", 500)], "free"),
        (
            vec![
                refund("re_1", 900),
                event("refund.failed", T0 + DAY, failed),
            ],
            "pro",
        ),
        (vec![dispute("funds_withdrawn")], "free"),
        (
            vec![dispute("funds_withdrawn"), dispute("funds_reinstated")],
            "pro",
        ),
    ] {
        let events = [vec![lifetime_deal()], reversals].concat();
        for basis in ["invoices", "charges"] {
            let config = format!("revenue = {basis:?}\n{PLANS}");
            in_every_order(&config, &events, async |rig| {
                assert_eq!(plan(rig).await, wanted)
            })
            .await;
        }
    }
}

#[tokio::test]
async fn a_purchase_that_only_its_customer_names_a_user_for_is_ended_too() {
    let customer = json!({"id": "cus_ada", "object": "customer", "metadata": {"user_id": "ada"}});
    let events = [
        checkout(
            T0,
            json!({"metadata": {"plan": "pro"}, "client_reference_id": null}),
        ),
        event("customer.updated", T0, customer),
        refund("re_1", 900),
    ];
    in_every_order(PLANS, &events, async |rig| {
        let source = &access(rig).await["sources"][0];
        assert_eq!(
            [&source["kind"], &source["id"], &source["plan"]],
            ["purchase", "cs_1", "pro"]
        );
        assert_eq!(source["inForce"], false);
    })
    .await;
}

#[tokio::test]
async fn a_checkouts_invoice_says_what_was_bought() {
    let before_basil = json!({"price": {"id": "price_pro"}, "quantity": 3});
    let since_basil = json!({"pricing": {"price_details": {"price": "price_pro"}}, "quantity": 3});
    for (line, basis) in [(before_basil, "invoices"), (since_basil, "charges")] {
        let invoice = json!({"id": "in_1", "customer": "cus_ada", "amount_paid": 900, "currency": "usd", "lines": {"data": [line]}});
        let events = [
            checkout(T0, json!({"invoice": "in_1"})),
            event("invoice.paid", T0, invoice),
        ];
        in_every_order(
            &format!("revenue = {basis:?}\n{PLANS}"),
            &events,
            async |rig| {
                assert_eq!(access(rig).await["features"]["seats"], 3);
                rig.play("stripe", &[refund("re_1", 900)]).await;
                assert_eq!(plan(rig).await, "free");
            },
        )
        .await;
    }
}

#[tokio::test]
async fn a_purchase_counts_from_its_payment_for_as_long_as_its_plan_says() {
    let rig = Rig::new(PLANS).await;
    let now = rig.engine.now().as_second();
    let unpaid = json!({"metadata": {"plan": "starter"}, "payment_status": "unpaid"});
    rig.play("stripe", &[checkout(now - 9 * DAY, unpaid)]).await;
    assert_eq!(access(&rig).await["sources"], json!([]));

    let mut paid = checkout(now - DAY, json!({"metadata": {"plan": "starter"}}));
    paid["type"] = json!("checkout.session.async_payment_succeeded");
    rig.play("stripe", &[paid]).await;
    assert_eq!(access(&rig).await["changesAt"], now + 29 * DAY);
    rig.advance(29 * DAY);
    assert_eq!(plan(&rig).await, "free");
}

#[tokio::test]
async fn a_hold_gives_access_once_it_is_captured_and_until_that_much_is_refunded() {
    let held = checkout(
        T0,
        json!({"payment_link": "plink_pro", "payment_status": "unpaid"}),
    );
    let charge = json!({"id": "ch_1", "payment_intent": "pi_1", "amount": 900, "amount_captured": 500, "currency": "usd"});
    let events = [held, event("charge.captured", T0 + 30, charge)];
    in_every_order(PLANS, &events, async |rig| {
        assert_eq!(plan(rig).await, "pro");
        rig.play("stripe", &[refund("re_1", 500)]).await;
        assert_eq!(plan(rig).await, "free");
    })
    .await;
}

#[tokio::test]
async fn the_items_are_fetched_only_for_plans_and_a_rebuild_keeps_them() {
    let line = json!({"price": {"id": "price_x", "lookup_key": "pro_monthly"}, "quantity": 4});
    let provider = ProviderApi::start(move |_, _| (200, json!({"data": [line]}))).await;
    let purchase = [checkout(T0, json!({}))];

    provider.rig("").await.play("stripe", &purchase).await;
    assert_eq!(provider.paths(), [""; 0]);

    let rig = provider.rig(PLANS).await;
    rig.play("stripe", &purchase).await;
    assert_eq!(rig.rebuild(Mode::Mend).await.count, 0);
    assert_eq!(access(&rig).await["features"]["seats"], 4);
    assert_eq!(provider.paths(), ["/v1/checkout/sessions/cs_1/line_items"]);
}

#[tokio::test]
async fn a_paid_checkout_that_names_no_plan_says_so_if_there_are_plans() {
    for (config, fields, has_reason) in [
        ("", json!({}), false),
        (PLANS, json!({}), true),
        (PLANS, json!({"metadata": {"plan": "Pro "}}), true),
        (PLANS, json!({"payment_link": "plink_mug"}), true),
        (PLANS, json!({"invoice": "in_1"}), false),
        (PLANS, json!({"payment_status": "unpaid"}), false),
    ] {
        let rig = Rig::new(config).await;
        let event = checkout(T0, fields);
        let id = event["id"].as_str().unwrap().to_owned();
        rig.play("stripe", &[event]).await;
        let receipt = rig.json(&format!("/api/events/stripe/{id}")).await;
        assert_eq!(receipt["state"], "processed");
        let reason = receipt["reason"].as_str().unwrap_or_default();
        assert_eq!(
            reason.contains("does not say which plan was bought"),
            has_reason,
            "{reason}"
        );
        assert_eq!(access(&rig).await["sources"], json!([]));
    }
}

fn paddle(kind: &str, data: Value) -> Value {
    let id = format!("evt_{kind}_{}", data["id"].as_str().unwrap());
    json!({"event_id": id, "event_type": kind, "occurred_at": Timestamp::constant(T0, 0), "data": data})
}

fn transaction(price: Value) -> Value {
    json!({
        "id": "txn_1",
        "status": "paid",
        "origin": "web",
        "customer_id": "ctm_1",
        "custom_data": {"user_id": "ada", "plan": "pro"},
        "currency_code": "USD",
        "items": [{"price": price, "quantity": 2}],
        "details": {"totals": {"grand_total": "900"}},
    })
}

async fn paddle_rig() -> Rig {
    Rig::new(&format!("{PLANS}[endpoints.paddle]\nscheme = \"paddle\"")).await
}

#[tokio::test]
async fn at_paddle_only_a_one_time_price_sells_a_plan_and_custom_data_never_does() {
    let monthly = json!({"id": "price_pro", "billing_cycle": {"interval": "month"}});
    for (price, wanted) in [
        (json!({"id": "price_pro", "billing_cycle": null}), "pro"),
        (json!({"id": "pri_sticker"}), "free"),
        (monthly, "free"),
    ] {
        let rig = paddle_rig().await;
        rig.play("paddle", &[paddle("transaction.paid", transaction(price))])
            .await;
        assert_eq!(plan(&rig).await, wanted);
    }
}

#[tokio::test]
async fn paddles_refunds_of_one_purchase_add_up() {
    let refund = |id| {
        let data = json!({"id": id, "action": "refund", "status": "approved", "transaction_id": "txn_1", "totals": {"total": "450"}, "currency_code": "USD", "created_at": T0});
        paddle("adjustment.created", data)
    };
    let rig = paddle_rig().await;
    let purchase = paddle("transaction.paid", transaction(json!({"id": "price_pro"})));
    rig.play("paddle", &[refund("adj_1"), purchase]).await;
    assert_eq!(plan(&rig).await, "pro");
    rig.play("paddle", &[refund("adj_2")]).await;
    assert_eq!(plan(&rig).await, "free");
}
