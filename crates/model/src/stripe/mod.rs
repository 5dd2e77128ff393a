//! Writes what happens as Stripe would, in three of its API versions.

mod payments;
mod subscription;

use serde_json::{Value, json};

use crate::history::{Customer, Happening};
use crate::update::Update;

/// A version of Stripe's API. They differ most in how they show refunds.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ApiVersion {
    /// A charge holds its refunds.
    Of2020,
    /// Refunds show only as a running total.
    Of2023,
    /// Periods are on items, invoices name no charge, and refunds have events.
    Basil,
}

impl ApiVersion {
    pub(crate) const ALL: [Self; 3] = [Self::Of2020, Self::Of2023, Self::Basil];
}

/// Wraps an update in Stripe's event envelope.
pub(crate) fn event(id: &str, created: i64, update: Update) -> Value {
    let mut data = json!({"object": update.object});
    if let Some(previous) = update.previous_attributes {
        data["previous_attributes"] = previous;
    }
    json!({
        "id": id,
        "object": "event",
        "type": update.event_type,
        "created": created,
        "livemode": true,
        "data": data,
    })
}

/// Returns what Stripe stores and sends for a happening, in order.
pub(crate) fn updates(customer: &Customer, now: i64, happening: Happening) -> Vec<Update> {
    match happening {
        Happening::Joined { reference } => vec![joined(customer, now, reference)],
        Happening::Subscribed(state) => vec![subscription::created(customer, state)],
        Happening::CheckedOut {
            subscription_id,
            reference,
        } => {
            vec![subscription::checked_out(
                customer,
                now,
                subscription_id,
                reference,
            )]
        }
        Happening::Changed { before, after } => {
            vec![subscription::changed(customer, before, after)]
        }
        Happening::Paid(payment) => payments::paid(customer, payment),
        Happening::Refunded { payment, refund } => payments::refunded(customer, payment, refund),
        Happening::Disputed { payment, dispute } => payments::disputed(customer, payment, dispute),
    }
}

fn joined(customer: &Customer, now: i64, reference: Option<&str>) -> Update {
    let object = json!({
        "id": customer.id(),
        "object": "customer",
        "created": now,
        "email": format!("customer{}@example.com", customer.serial),
        "metadata": metadata(reference),
    });
    Update::announced("customer.created", "customers", object)
}

fn checkout_completed(session: Value) -> Update {
    Update::announced("checkout.session.completed", "checkout/sessions", session)
}

fn metadata(reference: Option<&str>) -> Value {
    match reference {
        Some(reference) => json!({"user_id": reference}),
        None => json!({}),
    }
}
