//! The smallest of the providers' events and objects. Each takes fields to lay over its defaults.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::support::{MONTH, T0, stripe};

pub(super) fn with(mut base: Value, fields: Value) -> Value {
    for (name, value) in fields.as_object().unwrap() {
        base[name] = value.clone();
    }
    base
}

/// It counts from 1000, so that no id is one that a test has written out.
fn new_id(prefix: &str) -> String {
    static COUNT: AtomicU32 = AtomicU32::new(1000);
    format!("{prefix}_{}", COUNT.fetch_add(1, SeqCst))
}

fn rfc3339(second: i64) -> String {
    Timestamp::from_second(second).unwrap().to_string()
}

pub(super) fn event(kind: &str, created: i64, object: Value) -> Value {
    stripe(&new_id("evt"), kind, created, object)
}

pub(super) fn thin(kind: &str, created: i64, object_id: &str) -> Value {
    json!({
        "id": new_id("evt_thin"),
        "object": "v2.core.event",
        "type": format!("v1.{kind}"),
        "created": rfc3339(created),
        "related_object": {"id": object_id},
    })
}

pub(super) fn subscription(id: &str, status: &str) -> Value {
    json!({"id": id, "object": "subscription", "customer": "cus_1", "status": status})
}

/// Builds `cs_1`, in which `cus_1` has paid 5000 with `pi_1`.
pub(super) fn session(fields: Value) -> Value {
    let session = json!({
        "id": "cs_1",
        "object": "checkout.session",
        "created": T0,
        "mode": "payment",
        "status": "complete",
        "payment_status": "paid",
        "customer": "cus_1",
        "payment_intent": "pi_1",
        "amount_total": 5000,
        "currency": "usd",
    });
    with(session, fields)
}

/// Builds the event in which a checkout starts this subscription.
pub(super) fn checkout_of(subscription: &str, fields: Value) -> Value {
    let started = json!({
        "id": format!("cs_{subscription}"),
        "mode": "subscription",
        "subscription": subscription,
        "payment_intent": null,
    });
    let session = with(session(started), fields);
    event("checkout.session.completed", T0, session)
}

/// Builds `in_1`, an invoice of `sub_1` that is paid in full.
pub(super) fn invoice(amount: i64, paid_at: i64, fields: Value) -> Value {
    let line = json!({
        "amount": amount,
        "period": {"end": paid_at + MONTH},
        "parent": {"type": "subscription_item_details"},
    });
    let invoice = json!({
        "id": "in_1",
        "object": "invoice",
        "created": paid_at,
        "status": "paid",
        "customer": "cus_1",
        "parent": {"subscription_details": {"subscription": "sub_1"}},
        "amount_paid": amount,
        "currency": "usd",
        "status_transitions": {"paid_at": paid_at},
        "lines": {"data": [line]},
    });
    with(invoice, fields)
}

/// Builds the event in which this payment intent pays towards `in_1`.
pub(super) fn part_paid(intent: &str, amount: i64, paid_at: i64) -> Value {
    let part = json!({
        "id": format!("inpay_{intent}"),
        "object": "invoice_payment",
        "invoice": "in_1",
        "status": "paid",
        "amount_paid": amount,
        "currency": "usd",
        "payment": {"type": "payment_intent", "payment_intent": intent},
        "status_transitions": {"paid_at": paid_at},
    });
    event("invoice_payment.paid", paid_at, part)
}

/// Builds `ch_1`, the charge of `pi_1`, which has captured 1000.
pub(super) fn charge(fields: Value) -> Value {
    let charge = json!({
        "id": "ch_1",
        "object": "charge",
        "created": T0,
        "status": "succeeded",
        "payment_intent": "pi_1",
        "captured": true,
        "amount": 1000,
        "amount_captured": 1000,
        "amount_refunded": 0,
        "currency": "usd",
    });
    with(charge, fields)
}

/// Builds a refund of `ch_1`.
pub(super) fn refund(amount: i64, created: i64, fields: Value) -> Value {
    let refund = json!({
        "id": format!("re_{created}"),
        "object": "refund",
        "created": created,
        "status": "succeeded",
        "charge": "ch_1",
        "payment_intent": "pi_1",
        "amount": amount,
        "currency": "usd",
    });
    with(refund, fields)
}

/// Builds `dp_1`, a dispute of `pi_1` over 1000.
pub(super) fn dispute(fields: Value) -> Value {
    let dispute = json!({
        "id": "dp_1",
        "object": "dispute",
        "payment_intent": "pi_1",
        "amount": 1000,
        "currency": "usd",
    });
    with(dispute, fields)
}

/// Builds an event of Paddle's. The ids of its simulator's events have a prefix of their own.
pub(super) fn paddle_event(prefix: &str, kind: &str, occurred: i64, data: Value) -> Value {
    json!({
        "event_id": new_id(prefix),
        "event_type": kind,
        "occurred_at": rfc3339(occurred),
        "data": data,
    })
}

/// Builds a completed transaction of `ctm_1`, over 900.
pub(super) fn transaction(id: &str, at: i64) -> Value {
    json!({
        "id": id,
        "status": "completed",
        "origin": "web",
        "customer_id": "ctm_1",
        "currency_code": "USD",
        "created_at": rfc3339(at),
        "billed_at": rfc3339(at),
        "details": {"totals": {"grand_total": "900"}},
    })
}
