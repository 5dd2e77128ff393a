//! Stripe's charges, invoices, refunds and disputes.

use serde_json::{Value, json};

use super::{ApiVersion, checkout_completed};
use crate::history::{Clue, Customer, Dispute, FailedRenewal, PaidPeriod, Payment, Refund};
use crate::update::Update;

pub(super) fn paid(customer: &Customer, payment: &Payment) -> Vec<Update> {
    let mut updates = Vec::new();
    if payment.amount > 0 {
        let charge = charge_object(customer, payment);
        updates.push(Update::announced("charge.succeeded", "charges", charge));
    }
    let Some(period) = &payment.period else {
        updates.push(checkout_completed(purchase_session(customer, payment)));
        updates.push(line_items(payment));
        return updates;
    };

    if customer.api_version == ApiVersion::Basil {
        let mut link = invoice_payment_object(customer, payment, &invoice_id(payment), payment.at);
        link["is_default"] = json!(true);
        updates.push(Update::announced(
            "invoice_payment.paid",
            "invoice_payments",
            link,
        ));
    }
    let invoice = invoice_object(customer, payment, period);
    for event_type in ["invoice.paid", "invoice.payment_succeeded"] {
        updates.push(Update::announced(event_type, "invoices", invoice.clone()));
    }
    updates
}

pub(super) fn failed(customer: &Customer, now: i64, failure: &FailedRenewal) -> Update {
    let mut invoice = json!({
        "id": format!("in_{}", failure.serial),
        "object": "invoice",
        "created": now,
        "status": "open",
        "number": invoice_number(&failure.serial),
        "customer": customer.id(),
        "amount_paid": 0,
        "amount_remaining": failure.amount,
        "currency": customer.currency,
        "next_payment_attempt": failure.next_attempt,
        "hosted_invoice_url": failure.pay_url(),
    });
    name_subscription(&mut invoice, customer, &failure.subscription_id);
    Update::announced("invoice.payment_failed", "invoices", invoice)
}

fn name_subscription(invoice: &mut Value, customer: &Customer, id: &str) {
    match customer.api_version {
        ApiVersion::Basil => {
            invoice["parent"] = json!({"subscription_details": {"subscription": id}})
        }
        _ => invoice["subscription"] = json!(id),
    }
}

/// Returns the list of what a one-off purchase's session sold, which only the API has.
pub(super) fn line_items(payment: &Payment) -> Update {
    let line = payment
        .sale
        .as_ref()
        .map(|sale| json!({"price": {"id": sale.price.id()}, "quantity": sale.quantity}));
    let list = json!({"id": format!("cs_{}", payment.serial), "data": Vec::from_iter(line)});
    Update::silent("line_items", list)
}

pub(super) fn refunded(customer: &Customer, payment: &Payment, refund: &Refund) -> Vec<Update> {
    let object = refund_object(customer, payment, refund);
    let refund_update = match customer.api_version {
        ApiVersion::Basil if refund.failed => Update::announced("refund.failed", "refunds", object),
        ApiVersion::Basil => Update::announced("refund.created", "refunds", object),
        _ if refund.failed => Update::announced("charge.refund.updated", "refunds", object),
        _ => Update::silent("refunds", object),
    };

    let charge = charge_object(customer, payment);
    let charge_update = if refund.failed {
        Update::silent("charges", charge)
    } else {
        Update::announced("charge.refunded", "charges", charge)
    };
    vec![refund_update, charge_update]
}

pub(super) fn disputed(customer: &Customer, payment: &Payment, dispute: &Dispute) -> Vec<Update> {
    let object = dispute_object(customer, payment, dispute);
    let event_types = match dispute.reinstated_at {
        None => ["charge.dispute.created", "charge.dispute.funds_withdrawn"],
        Some(_) => ["charge.dispute.closed", "charge.dispute.funds_reinstated"],
    };
    event_types
        .map(|event_type| Update::announced(event_type, "disputes", object.clone()))
        .into()
}

fn charge_id(payment: &Payment) -> String {
    format!("ch_{}", payment.serial)
}

fn invoice_id(payment: &Payment) -> String {
    format!("in_{}", payment.serial)
}

fn invoice_number(serial: &str) -> String {
    format!("NL-{}", serial.to_uppercase())
}

fn intent_id(payment: &Payment) -> String {
    format!("pi_{}", payment.serial)
}

pub(super) fn charge_object(customer: &Customer, payment: &Payment) -> Value {
    let refunds: Vec<_> = release(customer, payment)
        .into_iter()
        .chain(payment.refunds.clone())
        .collect();
    let amount_refunded: i64 = refunds
        .iter()
        .filter(|refund| !refund.failed)
        .map(|refund| refund.amount)
        .sum();
    let mut charge = json!({
        "id": charge_id(payment),
        "object": "charge",
        "created": payment.at,
        "status": "succeeded",
        "captured": payment.amount > 0,
        "amount": payment.amount + payment.released,
        "amount_captured": payment.amount,
        "amount_refunded": amount_refunded,
        "currency": customer.currency,
        "customer": customer.id_unless_guest(),
        "payment_intent": intent_id(payment),
    });
    if customer.api_version != ApiVersion::Basil {
        charge["invoice"] = json!(payment.period.is_some().then(|| invoice_id(payment)));
    }
    if customer.api_version == ApiVersion::Of2020 {
        let refunds: Vec<_> = refunds
            .iter()
            .map(|refund| refund_object(customer, payment, refund))
            .collect();
        charge["refunds"] = json!({"data": refunds});
    }
    charge
}

/// Returns the refund that shows the uncaptured rest of a hold, which Basil does without.
pub(super) fn release(customer: &Customer, payment: &Payment) -> Option<Refund> {
    (payment.released > 0 && customer.api_version != ApiVersion::Basil).then(|| {
        Refund::succeeded(
            format!("rest{}", payment.serial),
            payment.at,
            payment.released,
        )
    })
}

/// Returns the checkout session of a one-off purchase, which has no invoice.
pub(super) fn purchase_session(customer: &Customer, payment: &Payment) -> Value {
    let mut session = json!({
        "id": format!("cs_{}", payment.serial),
        "object": "checkout.session",
        "created": payment.at,
        "mode": "payment",
        "status": "complete",
        "payment_status": "paid",
        "customer": customer.id_unless_guest(),
        "client_reference_id": payment.buyer,
        "payment_intent": intent_id(payment),
        "amount_total": payment.amount + payment.released,
        "currency": customer.currency,
        "total_details": {"amount_tax": payment.tax},
    });
    if let Some(sale) = &payment.sale {
        let plan = sale.price.name();
        match sale.clue {
            Clue::PaymentLink => session["payment_link"] = json!(format!("plink_{plan}")),
            Clue::Metadata => session["metadata"] = json!({"plan": plan}),
            Clue::Items | Clue::Nothing => {}
        }
    }
    session
}

fn invoice_object(customer: &Customer, payment: &Payment, period: &PaidPeriod) -> Value {
    let mut lines = Vec::new();
    if let Some(credit_until) = period.credit_until {
        // The credit outlasts what was paid for, to catch books that count it as paid.
        let credit_end = credit_until.max(period.end + 1);
        lines.push(invoice_line(customer.api_version, -100, credit_end));
    }
    let mut line = invoice_line(customer.api_version, payment.amount, period.end);
    line["period"]["start"] = json!(period.start);
    if customer.api_version == ApiVersion::Basil {
        line["taxes"] = json!([{"amount": payment.tax, "tax_behavior": "inclusive"}]);
    } else {
        line["tax_amounts"] = json!([{"amount": payment.tax, "inclusive": true}]);
    }
    lines.push(line);

    let mut invoice = json!({
        "id": invoice_id(payment),
        "object": "invoice",
        "created": payment.at,
        "status": "paid",
        "customer": customer.id(),
        "number": invoice_number(&payment.serial),
        "billing_reason": if period.is_first { "subscription_create" } else { "subscription_cycle" },
        "subtotal": payment.amount - payment.tax,
        "amount_paid": payment.amount,
        "currency": customer.currency,
        "status_transitions": {"paid_at": payment.at},
        "lines": {"object": "list", "has_more": false, "data": lines},
    });
    name_subscription(&mut invoice, customer, &period.subscription_id);
    if customer.api_version == ApiVersion::Basil {
        invoice["total_taxes"] = json!([{"amount": payment.tax}]);
    } else {
        invoice["tax"] = json!(payment.tax);
        invoice["payment_intent"] = json!(intent_id(payment));
    }
    invoice
}

fn invoice_line(api_version: ApiVersion, amount: i64, period_end: i64) -> Value {
    let mut line = json!({"amount": amount, "period": {"end": period_end}});
    if api_version == ApiVersion::Basil {
        line["parent"] = json!({"type": "subscription_item_details"});
    } else {
        line["type"] = json!("subscription");
    }
    line
}

/// Returns the object that links an invoice to its payment intent in the Basil version.
pub(super) fn invoice_payment_object(
    customer: &Customer,
    payment: &Payment,
    invoice: &str,
    now: i64,
) -> Value {
    json!({
        "id": format!("inpay_{}", payment.serial),
        "object": "invoice_payment",
        "created": now,
        "status": "paid",
        "invoice": invoice,
        "is_default": false,
        "amount_paid": payment.amount,
        "currency": customer.currency,
        "status_transitions": {"paid_at": now},
        "payment": {"type": "payment_intent", "payment_intent": intent_id(payment)},
    })
}

pub(super) fn refund_object(customer: &Customer, payment: &Payment, refund: &Refund) -> Value {
    json!({
        "id": format!("re_{}", refund.serial),
        "object": "refund",
        "created": refund.at,
        "amount": refund.amount,
        "currency": customer.currency,
        "status": if refund.failed { Some("failed") } else { refund.has_status.then_some("succeeded") },
        "charge": charge_id(payment),
        "payment_intent": intent_id(payment),
    })
}

fn dispute_object(customer: &Customer, payment: &Payment, dispute: &Dispute) -> Value {
    let transaction = |created, amount| json!({"created": created, "amount": amount, "currency": customer.currency});
    let mut transactions = vec![transaction(dispute.withdrawn_at, -payment.amount)];
    if let Some(reinstated_at) = dispute.reinstated_at {
        transactions.push(transaction(reinstated_at, dispute.reinstated));
    }
    json!({
        "id": format!("dp_{}", payment.serial),
        "object": "dispute",
        "created": dispute.withdrawn_at,
        "amount": payment.amount,
        "currency": customer.currency,
        "charge": charge_id(payment),
        "payment_intent": intent_id(payment),
        "balance_transactions": transactions,
        "status": if dispute.reinstated_at.is_some() { "won" } else { "needs_response" },
    })
}
