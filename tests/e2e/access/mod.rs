//! What a user may do.

mod erasure;
mod grants;
mod notices;
mod plans;
mod purchases;
mod reading;
mod subscriptions;

use std::sync::mpsc;

use hookbook_engine::Engine;
use hookbook_engine::grants::{Granting, grant};
use hookbook_engine::schedule::{self, Scope};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::support::{App, Fault, MONTH, Mood, Rig, T0, stripe};

const PLANS: &str = r#"
[plans.free]
default = true
features = { projects = 3, sso = false }

[plans.starter]
sold_as = ["price_starter", "prod_app"]
features = { projects = 10 }
purchase_lasts = "30d"

[plans.pro]
sold_as = ["pro_monthly", "price_pro", "plink_pro"]
features = { projects = "unlimited", sso = true, seats = "quantity" }
"#;

const NEW_TYPES: &str =
    r#"types = ["access.changed", "subscription.trial_ending", "payment.failed"]"#;

/// Starts a rig with the plans and `more_config`, and an app that takes the new types of notice.
async fn rig_and_app(more_config: &str, mood: Mood) -> (Rig, App) {
    let app = App::start(move || mood).await;
    let config = format!("{PLANS}{more_config}{}{NEW_TYPES}", app.config("app"));
    (Rig::new(&config).await, app)
}

async fn access(rig: &Rig) -> Value {
    rig.json("/api/access/ada").await
}

async fn plan(rig: &Rig) -> Value {
    access(rig).await["plan"].take()
}

/// Delivers the notices that wait, and then those that a sweep enqueues, such as a deadline's.
async fn pass_a_minute(rig: &Rig) {
    rig.deliver_notices().await;
    let (sender, enqueued) = mpsc::channel();
    let scheduler = rig.faulty(move |call| {
        if call.operation == "SendMessage" {
            let request: Value = serde_json::from_str(call.body).unwrap();
            let key = serde_json::from_str(request["MessageBody"].as_str().unwrap());
            sender.send(key.unwrap()).unwrap();
        }
        Fault::None
    });
    schedule::sweep(&scheduler, Scope::Overdue).await.unwrap();
    rig.deliver_these(&Vec::from_iter(enqueued.try_iter()))
        .await;
}

/// Asserts that the newest `access.changed` that the app holds of this user is the API's answer.
async fn assert_app_knows(rig: &Rig, app: &App, reference: &str) {
    pass_a_minute(rig).await;
    let answer = rig.json(&format!("/api/access/{reference}")).await;
    assert_eq!(app.access_of(reference), Some(answer));
}

async fn grant_to(rig: &Rig, reference: &str, plan: &str, until: Option<i64>) {
    grant_with(&rig.engine, reference, plan, until).await;
}

async fn grant_with(engine: &Engine, reference: &str, plan: &str, until: Option<i64>) {
    let granting = Granting {
        reference: &reference.into(),
        plan: &plan.into(),
        until: until.map(|second| Timestamp::constant(second, 0)),
        quantity: 1,
        reason: "a friend of the house",
        operator: "operator",
    };
    grant(engine, &granting).await.unwrap();
}

/// Returns `base` with these fields laid over it.
fn with(mut base: Value, fields: Value) -> Value {
    for (name, value) in fields.as_object().unwrap() {
        base[name] = value.clone();
    }
    base
}

/// Wraps `object` in a Stripe event, whose id is made from the rest.
fn event(kind: &str, created: i64, object: Value) -> Value {
    let id = format!("evt_{kind}_{created}_{}", object["id"].as_str().unwrap());
    stripe(&id, kind, created, object)
}

fn plain(kind: &str, created: i64, data: Value) -> Value {
    json!({"id": format!("{kind}_{created}"), "type": kind, "created": created, "data": data})
}

/// Says that Ada has five seats of `price_pro` in this status, apart from these fields.
fn subscription(created: i64, status: &str, fields: Value) -> Value {
    let object = json!({
        "id": "sub_1",
        "object": "subscription",
        "customer": "cus_ada",
        "status": status,
        "metadata": {"user_id": "ada"},
        "items": {"data": [{"price": {"id": "price_pro", "product": "prod_app"}, "quantity": 5}]},
    });
    event(
        "customer.subscription.updated",
        created,
        with(object, fields),
    )
}

/// Returns the invoice for the month of `sub_1` that begins at `start`. It is collected by `pi_{n}`.
fn invoice(n: u8, start: i64) -> Value {
    json!({
        "id": format!("in_{n}"),
        "object": "invoice",
        "customer": "cus_ada",
        "subscription": "sub_1",
        "payment_intent": format!("pi_{n}"),
        "currency": "usd",
        "lines": {"data": [{"type": "subscription", "period": {"end": start + MONTH}}]},
    })
}

fn invoice_paid(n: u8, start: i64) -> Value {
    event(
        "invoice.paid",
        start,
        with(invoice(n, start), json!({"amount_paid": 900})),
    )
}

fn invoice_failed(n: u8, at: i64) -> Value {
    let fields = json!({
        "amount_paid": 0,
        "amount_remaining": 900,
        "next_payment_attempt": at + 3600,
        "hosted_invoice_url": format!("https://pay.example.com/{n}"),
    });
    event("invoice.payment_failed", at, with(invoice(n, at), fields))
}

/// Says that Ada paid 900 once, through `pi_1`, in a checkout that has these further fields.
fn checkout(created: i64, fields: Value) -> Value {
    let object = json!({
        "id": "cs_1",
        "object": "checkout.session",
        "mode": "payment",
        "payment_status": "paid",
        "customer": "cus_ada",
        "client_reference_id": "ada",
        "payment_intent": "pi_1",
        "amount_total": 900,
        "currency": "usd",
    });
    event("checkout.session.completed", created, with(object, fields))
}

/// Returns an object that takes back this much of what `pi_1` collected.
fn reversal(id: &str, amount: i64) -> Value {
    json!({"id": id, "charge": "ch_1", "payment_intent": "pi_1", "amount": amount, "currency": "usd", "created": T0 + 60})
}

fn refund(id: &str, amount: i64) -> Value {
    event("refund.created", T0 + 60, reversal(id, amount))
}

fn dispute(verb: &str) -> Value {
    event(
        &format!("charge.dispute.{verb}"),
        T0 + 60,
        reversal("dp_1", 900),
    )
}
