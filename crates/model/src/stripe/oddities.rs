//! Stripe's holds, part payments, failed debits and cash balances.

use serde_json::{Value, json};

use super::payments::{
    charge_object, invoice_payment_object, line_items, purchase_session, refund_object, release,
};
use super::{ApiVersion, checkout_completed};
use crate::history::{Bill, Customer, Payment, StripeOnly};
use crate::update::Update;

pub(super) fn updates(customer: &Customer, now: i64, step: StripeOnly) -> Vec<Update> {
    match step {
        StripeOnly::Held(payment) => held(customer, payment),
        StripeOnly::HoldEnded(payment) => hold_ended(customer, payment),
        StripeOnly::PaidTowards(payment, bill) => {
            let part = invoice_payment_object(customer, payment, &invoice_id(bill), now);
            vec![Update::announced(
                "invoice_payment.paid",
                "invoice_payments",
                part,
            )]
        }
        StripeOnly::Settled(bill) => {
            let invoice = settled_invoice(customer, bill, now);
            vec![Update::announced("invoice.paid", "invoices", invoice)]
        }
        StripeOnly::DebitFailed(payment) => {
            let mut charge = charge_object(customer, payment);
            charge["status"] = json!("failed");
            charge["failure_balance_transaction"] = json!(format!("txn_{}", payment.serial));
            vec![Update::announced("charge.failed", "charges", charge)]
        }
        StripeOnly::BalanceSentHome(refund) => {
            let mut object = refund_object(customer, &Payment::default(), refund);
            object["charge"] = Value::Null;
            object["payment_intent"] = Value::Null;
            vec![Update::announced("refund.created", "refunds", object)]
        }
    }
}

fn held(customer: &Customer, payment: &Payment) -> Vec<Update> {
    let mut charge = charge_object(customer, payment);
    charge["captured"] = json!(false);
    charge["amount_captured"] = json!(0);
    charge["amount_refunded"] = json!(0);
    charge["refunds"] = Value::Null;
    let mut session = purchase_session(customer, payment);
    session["payment_status"] = json!("unpaid");
    vec![
        Update::announced("charge.succeeded", "charges", charge),
        checkout_completed(session),
        line_items(payment),
    ]
}

fn hold_ended(customer: &Customer, payment: &Payment) -> Vec<Update> {
    let charge = charge_object(customer, payment);
    let mut updates = vec![match customer.api_version {
        _ if payment.amount > 0 => Update::announced("charge.captured", "charges", charge),
        ApiVersion::Basil => Update::silent("charges", charge),
        _ => Update::announced("charge.refunded", "charges", charge),
    }];
    if let Some(release) = release(customer, payment) {
        let object = refund_object(customer, payment, &release);
        updates.push(Update::announced(
            "charge.refund.updated",
            "refunds",
            object,
        ));
    }
    updates
}

fn invoice_id(bill: &Bill) -> String {
    format!("in_{}", bill.serial)
}

fn settled_invoice(customer: &Customer, bill: &Bill, now: i64) -> Value {
    json!({
        "id": invoice_id(bill),
        "object": "invoice",
        "created": bill.created,
        "status": "paid",
        "customer": customer.id(),
        "parent": null,
        "amount_paid": bill.amount,
        "currency": customer.currency,
        "status_transitions": {"paid_at": now},
    })
}
