//! Money and subscriptions know whose they are, and say what state they are in.

use serde_json::{Value, json};

use super::objects::{
    charge, checkout_of, dispute, event, invoice, paddle_event, part_paid, refund, session,
    subscription, transaction, with,
};
use super::{DAY, in_every_order, orders, owners_of};
use crate::support::{App, Call, Fault, Mood, Rig, T0, at_call, batch};

fn created(id: &str, at: i64) -> Value {
    let object = subscription(id, "active");
    event("customer.subscription.created", at, object)
}

async fn reference_of(rig: &Rig, subscription: &str) -> Value {
    let path = format!("/api/subscriptions/{subscription}");
    rig.json(&path).await["reference"].take()
}

#[tokio::test]
async fn the_user_id_in_a_checkouts_metadata_is_a_reference_unless_it_has_one_of_its_own() {
    for (own, reference) in [(None, "42"), (Some("7"), "7")] {
        let fields = json!({"client_reference_id": own, "metadata": {"user_id": "42"}});
        let events = [checkout_of("sub_1", fields), created("sub_1", T0)];
        in_every_order("", &events, async |rig| {
            assert_eq!(reference_of(rig, "sub_1").await, reference);
            let checkout = rig.json("/api/checkouts/cs_sub_1").await;
            assert_eq!(checkout["reference"], reference);
        })
        .await;
    }
}

#[tokio::test]
async fn a_customers_next_subscription_keeps_the_user_of_their_checkout() {
    let ended = subscription("sub_1", "canceled");
    let events = [
        checkout_of("sub_1", json!({"client_reference_id": "42"})),
        created("sub_1", T0),
        created("sub_2", T0 + DAY),
        event("customer.subscription.deleted", T0 + DAY + 1, ended),
    ];
    in_every_order("", &events, async |rig| {
        assert_eq!(rig.json("/api/references/42").await["entitled"], true);
    })
    .await;
}

#[tokio::test]
async fn checkouts_that_name_different_users_give_no_reference_to_another_subscription() {
    let events = [
        checkout_of("sub_1", json!({"client_reference_id": "42"})),
        checkout_of("sub_2", json!({"client_reference_id": "43"})),
        created("sub_2", T0),
        created("sub_3", T0),
    ];
    in_every_order("", &events, async |rig| {
        assert_eq!(reference_of(rig, "sub_2").await, "43");
        assert_eq!(reference_of(rig, "sub_3").await, Value::Null);
    })
    .await;
}

#[tokio::test]
async fn a_guests_purchase_names_its_buyer_in_its_one_notice() {
    let app = App::start(|| Mood::Takes).await;
    let rig = Rig::new(&app.config("app")).await;
    let bought = session(json!({"customer": null, "client_reference_id": "42"}));
    let completed = event("checkout.session.completed", T0, bought);
    rig.play("stripe", &[completed]).await;
    rig.deliver_notices().await;

    assert_eq!(rig.json("/api/checkouts/cs_1").await["reference"], "42");
    assert_eq!(app.attempts().len(), 1);
    assert_eq!(
        app.latest("ledger.changed")["paymentcs_1"]["reference"],
        "42"
    );
}

#[tokio::test]
async fn a_purchase_names_its_buyer_whichever_object_counts_its_money() {
    let guest = json!({"customer": null, "client_reference_id": "42"});
    let invoiced = with(guest.clone(), json!({"invoice": "in_1"}));
    let receipt = invoice(5000, T0, json!({"customer": null, "parent": null}));
    let by_invoice = [
        event("checkout.session.completed", T0, session(invoiced)),
        event("invoice.paid", T0, receipt),
    ];
    let by_charge = [
        event("checkout.session.completed", T0, session(guest)),
        event("charge.succeeded", T0, charge(json!({}))),
    ];
    for (config, events) in [("", by_invoice), ("revenue = \"charges\"", by_charge)] {
        in_every_order(config, &events, async |rig| {
            assert_eq!(owners_of(rig, "payment").await, [["", "", "42"]]);
        })
        .await;
    }
}

#[tokio::test]
async fn a_purchase_with_no_reference_takes_that_of_its_customers_checkouts() {
    let events = [
        checkout_of("sub_1", json!({"client_reference_id": "42"})),
        event("checkout.session.completed", T0, session(json!({}))),
        event("refund.created", T0 + DAY, refund(100, T0, json!({}))),
    ];
    in_every_order("", &events, async |rig| {
        assert_eq!(rig.json("/api/checkouts/cs_1").await["reference"], "42");
        for kind in ["payment", "refund"] {
            assert_eq!(owners_of(rig, kind).await, [["", "cus_1", "42"]]);
        }
    })
    .await;
}

#[tokio::test]
async fn a_paddle_purchase_and_its_refund_name_the_buyer_in_the_custom_data() {
    let buyer = json!({"custom_data": {"user_id": "42"}});
    let adjustment = json!({
        "id": "adj_1",
        "action": "refund",
        "status": "approved",
        "transaction_id": "txn_1",
        "created_at": T0,
        "currency_code": "USD",
        "totals": {"total": "100"},
    });
    let bought = with(transaction("txn_1", T0), buyer);
    let events = [
        paddle_event("evt", "transaction.completed", T0, bought),
        paddle_event("evt", "adjustment.created", T0, adjustment),
    ];
    for order in orders(&events) {
        let rig = Rig::new("[endpoints.paddle]\nscheme = \"paddle\"").await;
        rig.play("paddle", &order).await;
        assert_eq!(rig.json("/api/checkouts/txn_1").await["reference"], "42");
        for kind in ["payment", "refund"] {
            assert_eq!(owners_of(&rig, kind).await, [["", "ctm_1", "42"]]);
        }
    }
}

/// Returns the events by which a dispute that names only its payment intent is known to be `42`'s.
fn disputed_invoice() -> [Value; 4] {
    let withdrawn = "charge.dispute.funds_withdrawn";
    [
        checkout_of("sub_1", json!({"client_reference_id": "user-42"})),
        event("invoice.paid", T0, invoice(1000, T0, json!({}))),
        part_paid("pi_1", 1000, T0),
        event(withdrawn, T0 + DAY, dispute(json!({}))),
    ]
}

#[tokio::test]
async fn a_dispute_shows_its_payments_subscription_customer_and_reference() {
    in_every_order("", &disputed_invoice(), async |rig| {
        for kind in ["payment", "dispute"] {
            assert_eq!(owners_of(rig, kind).await, [["sub_1", "cus_1", "user-42"]]);
        }
    })
    .await;
}

#[tokio::test]
async fn an_erasure_takes_the_reference_from_money_and_from_its_notices() {
    let app = App::start(|| Mood::Takes).await;
    let rig = Rig::new(&app.config("app")).await;
    let bought = session(json!({"payment_intent": "pi_2", "client_reference_id": "user-42"}));
    rig.play("stripe", &disputed_invoice()).await;
    rig.play("stripe", &[event("checkout.session.completed", T0, bought)])
        .await;
    assert_eq!(owners_of(&rig, "dispute").await[0][2], "user-42");

    rig.erase("cus_1").await;
    assert!(!rig.everything().await.contains("user-42"));
    rig.deliver_notices().await;
    assert_eq!(
        app.latest("ledger.changed")["disputedp_1"]["customer"],
        "cus_1"
    );
}

#[tokio::test]
async fn paused_collection_shows_although_the_status_stays() {
    let pause = json!({"pause_collection": {"behavior": "void", "resumes_at": null}});
    let paused = with(subscription("sub_1", "active"), pause);
    // The two are of one second, so only the update's step says that it came last.
    let mut update = event("customer.subscription.updated", T0, paused);
    update["data"]["previous_attributes"] = json!({"pause_collection": null});
    in_every_order("", &[created("sub_1", T0), update], async |rig| {
        let answer = rig.json("/api/subscriptions/sub_1").await;
        assert_eq!(answer["status"], "active");
        assert_eq!(answer["collectionPaused"], true);
    })
    .await;
}

#[tokio::test]
async fn a_trial_is_never_announced_as_paid() {
    let free = json!({"subtotal": 0, "billing_reason": "subscription_create"});
    let trial = subscription("sub_1", "trialing");
    let events = [
        event("invoice.paid", T0, invoice(0, T0, free)),
        event("customer.subscription.created", T0, trial),
    ];
    for order in orders(&events) {
        let app = App::start(|| Mood::Takes).await;
        let rig = Rig::new(&app.config("app")).await;
        rig.play("stripe", &order).await;
        rig.deliver_notices().await;
        let notices = app.taken("subscription.changed");
        assert!(!notices.is_empty());
        for notice in notices {
            assert_eq!(notice["status"], "trialing");
        }
    }
}

#[tokio::test]
async fn a_worker_that_dies_at_any_write_still_hands_a_reference_all_the_way_down() {
    let [_, money @ ..] = disputed_invoice();
    let customer = json!({"id": "cus_1", "metadata": {"user_id": "42"}});
    let named = event("customer.updated", T0, customer);
    // These are the customer, the subscription, the payment and the dispute.
    for write in 0..4 {
        let rig = Rig::new("").await;
        rig.play("stripe", &money).await;
        rig.deliver("stripe", [&named]).await;
        let is_of_record = |call: &Call| call.is_write() && call.body.contains("\"F#");
        let (doomed, died) = rig.faulty_with_signal(at_call(write, Fault::HangAfter, is_of_record));
        Rig::work_or_die(&doomed, batch(&rig.waiting_receipts().await, 1), &died).await;
        assert_eq!(rig.waiting_receipts().await.len(), 1);

        rig.apply_waiting().await;
        assert_eq!(owners_of(&rig, "dispute").await, [["sub_1", "cus_1", "42"]]);
    }
}
