//! Writes what happens as Paddle Billing would.

use serde_json::{Value, json};

use crate::history::{
    Customer, Dispute, FailedRenewal, Happening, Payment, Refund, Status, Subscription,
};
use crate::time::{rfc3339, rfc3339_to_microsecond};
use crate::update::Update;

/// Wraps an update in Paddle's event envelope.
pub(crate) fn event(id: &str, second: i64, microsecond: i32, update: Update) -> Value {
    json!({
        "event_id": id,
        "event_type": update.event_type,
        "occurred_at": rfc3339_to_microsecond(second, microsecond),
        "data": update.object,
    })
}

/// Returns what Paddle stores and sends for a happening, in order.
pub(crate) fn updates(customer: &Customer, now: i64, happening: Happening) -> Vec<Update> {
    match happening {
        Happening::Joined { reference } => vec![joined(customer, now, reference)],
        Happening::Subscribed(state) => {
            vec![subscription_update("subscription.created", customer, state)]
        }
        Happening::Imported(state) => vec![subscription_update(
            "subscription.imported",
            customer,
            state,
        )],
        Happening::CheckedOut { .. } | Happening::AtStripe(_) => Vec::new(),
        Happening::Changed { after, .. } => changed(customer, after),
        Happening::Paid(payment) => paid(customer, payment),
        Happening::FailedToPay(failure) => failed(customer, now, failure),
        Happening::Refunded { payment, refund } => refunded(customer, payment, refund),
        Happening::Disputed { payment, dispute } => disputed(customer, payment, dispute),
    }
}

fn joined(customer: &Customer, now: i64, reference: Option<&str>) -> Update {
    let object = json!({
        "id": customer.id(),
        "created_at": rfc3339(now),
        "status": "active",
        "email": customer.email,
        "custom_data": custom_data(reference),
    });
    Update::announced("customer.created", "customers", object)
}

fn changed(customer: &Customer, state: &Subscription) -> Vec<Update> {
    let mut updates = vec![subscription_update("subscription.updated", customer, state)];
    if state.status == Status::Canceled {
        updates.push(subscription_update(
            "subscription.canceled",
            customer,
            state,
        ));
    }
    updates
}

fn subscription_update(
    event_type: &'static str,
    customer: &Customer,
    state: &Subscription,
) -> Update {
    let scheduled_change = state
        .cancel_at
        .map(|at| json!({"action": "cancel", "effective_at": rfc3339(at)}));
    let object = json!({
        "id": state.id,
        "created_at": rfc3339(state.created),
        "status": state.status.name(),
        "customer_id": customer.id(),
        "custom_data": custom_data(state.reference.as_deref()),
        "current_billing_period": {"ends_at": rfc3339(state.period_end)},
        "scheduled_change": scheduled_change,
        "canceled_at": state.ended_at.map(rfc3339),
        "currency_code": customer.currency.to_uppercase(),
        "billing_cycle": monthly(),
        "discount": customer.has_hidden_prices.then(|| json!({"id": "dsc_of_nothing"})),
        "items": [{
            "quantity": state.quantity,
            "trial_dates": state.trial_end().map(|end| json!({"ends_at": rfc3339(end)})),
            "price": {
                "id": state.price.id(),
                "product_id": "pro_1",
                "tax_mode": "external",
                "unit_price": {
                    "amount": state.price.unit_amount().to_string(),
                    "currency_code": customer.currency.to_uppercase(),
                },
            },
        }],
    });
    Update::announced(event_type, "subscriptions", object)
}

fn paid(customer: &Customer, payment: &Payment) -> Vec<Update> {
    let is_renewal = payment
        .period
        .as_ref()
        .is_some_and(|period| !period.is_first);
    let paid = json!({
        "id": transaction_id(payment),
        "created_at": rfc3339(payment.at),
        "status": "paid",
        "origin": if is_renewal { "subscription_recurring" } else { "web" },
        "custom_data": custom_data(payment.buyer.as_deref()),
        "items": items(payment),
        "customer_id": customer.id(),
        "currency_code": customer.currency.to_uppercase(),
        "payments": [{"status": "captured", "captured_at": rfc3339(payment.at)}],
        "details": {
            "totals": {
                "subtotal": (payment.amount - payment.tax).to_string(),
                "grand_total": payment.amount.to_string(),
                "tax": payment.tax.to_string(),
            },
        },
    });

    // Only the second event knows the subscription.
    let mut completed = paid.clone();
    completed["status"] = json!("completed");
    if let Some(period) = &payment.period {
        completed["subscription_id"] = json!(period.subscription_id);
        completed["billing_period"] = json!({"ends_at": rfc3339(period.end)});
        let totals = json!({"total": payment.amount.to_string(), "tax": payment.tax.to_string()});
        completed["details"]["line_items"] =
            json!([{"price_id": period.price.id(), "totals": totals}]);
    }
    vec![
        Update::announced("transaction.paid", "transactions", paid),
        Update::announced("transaction.completed", "transactions", completed),
    ]
}

fn items(payment: &Payment) -> Value {
    match (&payment.sale, &payment.period) {
        (Some(sale), _) => {
            json!([{"price": {"id": sale.price.id(), "billing_cycle": null}, "quantity": sale.quantity}])
        }
        (None, Some(period)) => {
            json!([{"price": {"id": period.price.id(), "billing_cycle": monthly()}, "quantity": 1}])
        }
        (None, None) => json!([]),
    }
}

fn failed(customer: &Customer, now: i64, failure: &FailedRenewal) -> Vec<Update> {
    let transaction = json!({
        "id": format!("txn_{}", failure.serial),
        "created_at": rfc3339(now),
        "status": "past_due",
        "origin": "subscription_recurring",
        "customer_id": customer.id(),
        "subscription_id": failure.subscription_id,
        "currency_code": customer.currency.to_uppercase(),
        "payments": [{"status": "error", "created_at": rfc3339(now)}],
        "details": {"totals": {"balance": failure.amount.to_string()}},
        "checkout": {"url": failure.pay_url()},
    });
    ["transaction.payment_failed", "transaction.past_due"]
        .map(|event_type| Update::announced(event_type, "transactions", transaction.clone()))
        .into()
}

fn refunded(customer: &Customer, payment: &Payment, refund: &Refund) -> Vec<Update> {
    let adjustment = Adjustment {
        customer,
        payment,
        id: format!("adj_{}", refund.serial),
        action: "refund",
        amount: refund.amount,
        created: refund.at,
    };
    if refund.failed {
        vec![adjustment.updated("reversed")]
    } else {
        vec![
            adjustment.created("pending_approval"),
            adjustment.updated("approved"),
        ]
    }
}

fn disputed(customer: &Customer, payment: &Payment, dispute: &Dispute) -> Vec<Update> {
    let chargeback = Adjustment {
        customer,
        payment,
        id: format!("adj_{}", payment.serial),
        action: "chargeback",
        amount: payment.amount,
        created: dispute.withdrawn_at,
    };
    let Some(reinstated_at) = dispute.reinstated_at else {
        return vec![chargeback.created("approved")];
    };
    let reversal = Adjustment {
        id: format!("adj_back{}", payment.serial),
        action: "chargeback_reverse",
        amount: -dispute.reinstated,
        created: reinstated_at,
        ..chargeback
    };
    vec![chargeback.updated("reversed"), reversal.created("approved")]
}

/// Paddle's record of a refund, a chargeback or a chargeback's reversal, apart from its status.
struct Adjustment<'a> {
    customer: &'a Customer,
    payment: &'a Payment,
    id: String,
    action: &'static str,
    amount: i64,
    created: i64,
}

impl Adjustment<'_> {
    fn created(&self, status: &str) -> Update {
        Update::announced("adjustment.created", "adjustments", self.object(status))
    }

    fn updated(&self, status: &str) -> Update {
        Update::announced("adjustment.updated", "adjustments", self.object(status))
    }

    fn object(&self, status: &str) -> Value {
        json!({
            "id": self.id,
            "action": self.action,
            "status": status,
            "created_at": rfc3339(self.created),
            "customer_id": self.customer.id(),
            "transaction_id": transaction_id(self.payment),
            "totals": {"total": self.amount.to_string()},
            "currency_code": self.customer.currency.to_uppercase(),
        })
    }
}

fn monthly() -> Value {
    json!({"interval": "month", "frequency": 1})
}

fn transaction_id(payment: &Payment) -> String {
    format!("txn_{}", payment.serial)
}

fn custom_data(reference: Option<&str>) -> Option<Value> {
    reference.map(|reference| json!({"user_id": reference}))
}
