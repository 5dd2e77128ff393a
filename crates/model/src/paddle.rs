//! Writes what happens as Paddle Billing would.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::life::{Customer, Happening, Payment, Said};

fn time(second: i64) -> String {
    Timestamp::from_second(second)
        .unwrap_or_default()
        .to_string()
}

pub(crate) fn event(id: &str, second: i64, microsecond: i32, said: Said) -> Value {
    let at = Timestamp::new(second, microsecond * 1000)
        .unwrap_or_default()
        .to_string();
    json!({"event_id": id, "event_type": said.kind, "occurred_at": at, "data": said.object})
}

fn say(kind: &'static str, collection: &'static str, object: Value) -> Said {
    Said {
        kind,
        collection,
        object,
        previous: None,
    }
}

pub(crate) fn render(customer: &Customer, now: i64, happening: &Happening) -> Vec<Said> {
    let customer_id = format!("cus_{}", customer.serial);
    let custom_data =
        |reference: Option<&str>| reference.map(|reference| json!({"user_id": reference}));
    let adjust = |kind, id: String, action, status, payment: &Payment, amount: i64, at| {
        let adjustment = json!({
            "id": id, "action": action, "status": status, "created_at": time(at), "customer_id": customer_id,
            "transaction_id": format!("txn_{}", payment.serial), "totals": {"total": amount.to_string()},
            "currency_code": customer.currency.to_uppercase(),
        });
        say(kind, "adjustments", adjustment)
    };
    match *happening {
        Happening::Joined { reference } => {
            let object = json!({"id": customer_id, "created_at": time(now), "status": "active", "custom_data": custom_data(reference)});
            vec![say("customer.created", "customers", object)]
        }
        Happening::CheckedOut { .. } => Vec::new(),
        Happening::Changed { before, after } => {
            let object = json!({
                "id": after.id, "created_at": time(after.created), "status": after.status, "customer_id": customer_id,
                "custom_data": custom_data(after.reference.as_deref()),
                "current_billing_period": {"ends_at": time(after.period_end)},
                "scheduled_change": after.cancel_at.map(|at| json!({"action": "cancel", "effective_at": time(at)})),
                "items": [{"quantity": after.quantity, "price": {"id": format!("price_{}", after.price), "product_id": "pro_1"}}],
            });
            let kinds: &[_] = match (before, after.status) {
                (None, _) => &["subscription.created"],
                (_, "canceled") => &["subscription.updated", "subscription.canceled"],
                _ => &["subscription.updated"],
            };
            kinds
                .iter()
                .map(|kind| say(kind, "subscriptions", object.clone()))
                .collect()
        }
        Happening::Paid(payment) => {
            let mut transaction = json!({
                "id": format!("txn_{}", payment.serial), "created_at": time(now), "status": "paid", "origin": "web",
                "customer_id": customer_id, "currency_code": customer.currency.to_uppercase(),
                "payments": [{"status": "captured", "captured_at": time(now)}],
                "details": {"totals": {"grand_total": payment.amount.to_string(), "tax": payment.tax.to_string()}},
            });
            // Only the second event knows the subscription.
            let paid = say("transaction.paid", "transactions", transaction.clone());
            transaction["status"] = "completed".into();
            if let Some((subscription, end)) = &payment.covers {
                (
                    transaction["subscription_id"],
                    transaction["billing_period"],
                ) = (json!(subscription), json!({"ends_at": time(*end)}));
            }
            vec![
                paid,
                say("transaction.completed", "transactions", transaction),
            ]
        }
        Happening::Refunded(payment) => {
            let Some(refund) = payment.refunds.last() else {
                return Vec::new();
            };
            let steps: &[_] = match refund.failed {
                false => &[
                    ("adjustment.created", "pending_approval"),
                    ("adjustment.updated", "approved"),
                ],
                true => &[("adjustment.updated", "reversed")],
            };
            let step = |&(kind, status)| {
                adjust(
                    kind,
                    format!("adj_{}", refund.serial),
                    "refund",
                    status,
                    payment,
                    refund.amount,
                    refund.at,
                )
            };
            steps.iter().map(step).collect()
        }
        Happening::Disputed {
            payment,
            withdrawn,
            reinstated,
        } => {
            let chargeback = |kind, status| {
                adjust(
                    kind,
                    format!("adj_{}", payment.serial),
                    "chargeback",
                    status,
                    payment,
                    payment.amount,
                    withdrawn,
                )
            };
            let Some(at) = reinstated else {
                return vec![chargeback("adjustment.created", "approved")];
            };
            let id = format!("adj_back{}", payment.serial);
            let reverse = adjust(
                "adjustment.created",
                id,
                "chargeback_reverse",
                "approved",
                payment,
                payment.amount,
                at,
            );
            vec![chargeback("adjustment.updated", "reversed"), reverse]
        }
    }
}
