//! Writes what happens as Stripe would, in three of its API versions.

use serde_json::{Map, Value, json};

use crate::life::{Customer, Happening, Payment, Refund, Said, Subscription};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Shape {
    /// A charge holds its refunds.
    Of2020,
    /// Refunds show only as a running total.
    Of2023,
    /// Periods are on items, invoices name no charge, and refunds have events.
    Basil,
}

pub(crate) fn event(id: &str, created: i64, said: Said) -> Value {
    let mut data = json!({"object": said.object});
    if let Some(previous) = said.previous {
        data["previous_attributes"] = previous;
    }
    json!({"id": id, "object": "event", "type": said.kind, "created": created, "livemode": true, "data": data})
}

/// An empty `kind` sends no event, and only updates what the API lists.
fn say(kind: &'static str, collection: &'static str, object: &Value) -> Said {
    Said {
        kind,
        collection,
        object: object.clone(),
        previous: None,
    }
}

pub(crate) fn render(customer: &Customer, now: i64, happening: &Happening) -> Vec<Said> {
    let customer_id = format!("cus_{}", customer.serial);
    match *happening {
        Happening::Joined { reference } => {
            let email = format!("customer{}@example.com", customer.serial);
            let object = json!({"id": customer_id, "object": "customer", "created": now, "email": email, "metadata": metadata(reference)});
            vec![say("customer.created", "customers", &object)]
        }
        Happening::CheckedOut {
            subscription,
            reference,
        } => {
            let session = json!({
                "id": format!("cs_{}", customer.serial), "object": "checkout.session", "created": now, "mode": "subscription",
                "status": "complete", "payment_status": "paid", "customer": customer_id, "subscription": subscription,
                "client_reference_id": reference,
            });
            vec![say(
                "checkout.session.completed",
                "checkout/sessions",
                &session,
            )]
        }
        Happening::Changed { before, after } => {
            let (object, before) = (
                subscription(customer, after),
                before.map(|before| subscription(customer, before)),
            );
            let (kind, previous) = match before {
                None => ("customer.subscription.created", None),
                Some(_) if after.status == "canceled" => ("customer.subscription.deleted", None),
                Some(before) => (
                    "customer.subscription.updated",
                    Some(changed(&before, &object)),
                ),
            };
            vec![Said {
                previous,
                ..say(kind, "subscriptions", &object)
            }]
        }
        Happening::Paid(payment) => paid(customer, payment),
        Happening::Refunded(payment) => refunded(customer, payment),
        Happening::Disputed {
            payment,
            withdrawn,
            reinstated,
        } => {
            let moves = [
                (Some(withdrawn), -payment.amount),
                (reinstated, payment.amount),
            ];
            let moves: Vec<_> = moves
                .iter()
                .filter_map(|(at, amount)| Some(json!({"created": (*at)?, "amount": amount})))
                .collect();
            let dispute = json!({
                "id": format!("dp_{}", payment.serial), "object": "dispute", "created": withdrawn, "amount": payment.amount,
                "currency": customer.currency, "charge": format!("ch_{}", payment.serial),
                "payment_intent": format!("pi_{}", payment.serial), "balance_transactions": moves,
                "status": if reinstated.is_some() { "won" } else { "needs_response" },
            });
            let kinds = match reinstated {
                None => ["charge.dispute.created", "charge.dispute.funds_withdrawn"],
                Some(_) => ["charge.dispute.closed", "charge.dispute.funds_reinstated"],
            };
            kinds.map(|kind| say(kind, "disputes", &dispute)).into()
        }
    }
}

fn metadata(reference: Option<&str>) -> Value {
    reference.map_or_else(|| json!({}), |reference| json!({"user_id": reference}))
}

fn subscription(customer: &Customer, state: &Subscription) -> Value {
    let price = json!({"id": format!("price_{}", state.price), "lookup_key": state.price, "product": "prod_newsletter"});
    let mut object = json!({
        "id": state.id, "object": "subscription", "created": state.created, "customer": format!("cus_{}", customer.serial),
        "status": state.status, "cancel_at": state.cancel_at, "cancel_at_period_end": state.cancel_at.is_some(),
        "metadata": metadata(state.reference.as_deref()),
        "items": {"object": "list", "has_more": false, "data": [{"price": price, "quantity": state.quantity}]},
    });
    let holder = if customer.shape == Shape::Basil {
        &mut object["items"]["data"][0]
    } else {
        &mut object
    };
    holder["current_period_end"] = state.period_end.into();
    object
}

/// The old values of what differs: objects key by key, lists whole.
fn changed(before: &Value, after: &Value) -> Value {
    let Value::Object(fields) = before else {
        return before.clone();
    };
    let differing = fields.iter().filter(|(key, old)| after[key] != **old);
    differing
        .map(|(key, old)| (key.clone(), changed(old, &after[key])))
        .collect::<Map<_, _>>()
        .into()
}

fn paid(customer: &Customer, payment: &Payment) -> Vec<Said> {
    let (serial, basil) = (&payment.serial, customer.shape == Shape::Basil);
    let (customer_id, intent) = (format!("cus_{}", customer.serial), format!("pi_{serial}"));
    let mut said = Vec::from_iter(
        (payment.amount > 0)
            .then(|| say("charge.succeeded", "charges", &charge(customer, payment))),
    );
    let Some((subscription, end)) = &payment.covers else {
        let session = json!({
            "id": format!("cs_{serial}"), "object": "checkout.session", "created": payment.at, "mode": "payment",
            "status": "complete", "payment_status": "paid", "customer": customer_id, "payment_intent": intent,
            "amount_total": payment.amount, "currency": customer.currency, "total_details": {"amount_tax": payment.tax},
        });
        said.push(say(
            "checkout.session.completed",
            "checkout/sessions",
            &session,
        ));
        return said;
    };

    let line = |amount: i64, end: i64| match basil {
        true => {
            json!({"amount": amount, "period": {"end": end}, "parent": {"type": "subscription_item_details"}})
        }
        false => json!({"amount": amount, "period": {"end": end}, "type": "subscription"}),
    };
    // A credit's period can end later than what was paid for, and must not count.
    let credit = payment
        .credit_until
        .map(|until| line(-100, until.max(end + 1)));
    let lines: Vec<_> = credit
        .into_iter()
        .chain([line(payment.amount, *end)])
        .collect();
    let mut invoice = json!({
        "id": format!("in_{serial}"), "object": "invoice", "created": payment.at, "status": "paid", "customer": customer_id,
        "amount_paid": payment.amount, "currency": customer.currency, "status_transitions": {"paid_at": payment.at},
        "lines": {"object": "list", "has_more": false, "data": lines},
    });
    if basil {
        invoice["parent"] = json!({"subscription_details": {"subscription": subscription}});
        invoice["total_taxes"] = json!([{"amount": payment.tax}]);
        let link = json!({
            "id": format!("inpay_{serial}"), "object": "invoice_payment", "created": payment.at, "status": "paid",
            "invoice": invoice["id"], "payment": {"type": "payment_intent", "payment_intent": intent},
        });
        said.push(say("invoice_payment.paid", "invoice_payments", &link));
    } else {
        (
            invoice["subscription"],
            invoice["tax"],
            invoice["payment_intent"],
        ) = (json!(subscription), json!(payment.tax), json!(intent));
    }
    said.extend(
        ["invoice.paid", "invoice.payment_succeeded"].map(|kind| say(kind, "invoices", &invoice)),
    );
    said
}

fn charge(customer: &Customer, payment: &Payment) -> Value {
    let total: i64 = payment
        .refunds
        .iter()
        .filter(|refund| !refund.failed)
        .map(|refund| refund.amount)
        .sum();
    let mut charge = json!({
        "id": format!("ch_{}", payment.serial), "object": "charge", "created": payment.at, "status": "succeeded",
        "captured": true, "amount": payment.amount, "amount_captured": payment.amount, "amount_refunded": total,
        "currency": customer.currency, "customer": format!("cus_{}", customer.serial),
        "payment_intent": format!("pi_{}", payment.serial),
    });
    if customer.shape == Shape::Of2020 {
        charge["refunds"] = json!({"data": payment.refunds.iter().map(|one| refund(customer, payment, one)).collect::<Vec<_>>()});
    }
    charge
}

fn refund(customer: &Customer, payment: &Payment, refund: &Refund) -> Value {
    json!({
        "id": format!("re_{}", refund.serial), "object": "refund", "created": refund.at, "amount": refund.amount,
        "currency": customer.currency, "status": if refund.failed { "failed" } else { "succeeded" },
        "charge": format!("ch_{}", payment.serial), "payment_intent": format!("pi_{}", payment.serial),
    })
}

fn refunded(customer: &Customer, payment: &Payment) -> Vec<Said> {
    let Some(last) = payment.refunds.last() else {
        return Vec::new();
    };
    let (of_refund, of_charge) = match (last.failed, customer.shape) {
        (false, Shape::Basil) => ("refund.created", "charge.refunded"),
        (false, _) => ("", "charge.refunded"),
        (true, Shape::Basil) => ("refund.failed", ""),
        (true, _) => ("charge.refund.updated", ""),
    };
    vec![
        say(of_refund, "refunds", &refund(customer, payment, last)),
        say(of_charge, "charges", &charge(customer, payment)),
    ]
}
