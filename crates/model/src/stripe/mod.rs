//! Writes what happens as Stripe would, in three of its API versions.

mod oddities;
mod payments;
mod subscription;

use jiff::Timestamp;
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

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Of2020 => "2020-08-27",
            Self::Of2023 => "2023-10-16",
            Self::Basil => "2025-05-28.basil",
        }
    }
}

/// Wraps an update in Stripe's event envelope.
pub(crate) fn event(id: &str, created: i64, api_version: ApiVersion, update: Update) -> Value {
    let mut data = json!({"object": update.object});
    if let Some(previous) = update.previous_attributes {
        data["previous_attributes"] = previous;
    }
    json!({
        "id": id,
        "object": "event",
        "type": update.event_type,
        "created": created,
        "api_version": api_version.name(),
        "livemode": true,
        "data": data,
    })
}

/// Returns the thin event that Stripe sends in place of this one.
pub(crate) fn thin_event(id: &str, snapshot: &Value, names_its_twin: bool) -> Value {
    let created = Timestamp::from_second(snapshot["created"].as_i64().unwrap_or_default());
    json!({
        "id": id,
        "object": "v2.core.event",
        "type": format!("v1.{}", snapshot["type"].as_str().unwrap_or_default()),
        "created": created.unwrap_or_default().to_string(),
        "livemode": true,
        "context": snapshot["account"],
        "related_object": {"id": snapshot["data"]["object"]["id"]},
        "snapshot_event": names_its_twin.then_some(&snapshot["id"]),
    })
}

/// Returns what Stripe stores and sends for a happening, in order.
pub(crate) fn updates(customer: &Customer, now: i64, happening: Happening) -> Vec<Update> {
    match happening {
        Happening::Joined { reference } => vec![joined(customer, now, reference)],
        Happening::Subscribed(state) | Happening::Imported(state) => {
            vec![subscription::created(customer, state)]
        }
        Happening::CheckedOut {
            subscription_id,
            reference,
            in_metadata,
        } => {
            vec![subscription::checked_out(
                customer,
                now,
                subscription_id,
                reference,
                in_metadata,
            )]
        }
        Happening::Changed { before, after } => {
            vec![subscription::changed(customer, before, after)]
        }
        Happening::Paid(payment) => payments::paid(customer, payment),
        Happening::FailedToPay(failure) => vec![payments::failed(customer, now, failure)],
        Happening::Refunded { payment, refund } => payments::refunded(customer, payment, refund),
        Happening::Disputed { payment, dispute } => payments::disputed(customer, payment, dispute),
        Happening::AtStripe(step) => oddities::updates(customer, now, step),
    }
}

fn joined(customer: &Customer, now: i64, reference: Option<&str>) -> Update {
    let object = json!({
        "id": customer.id(),
        "object": "customer",
        "created": now,
        "email": customer.email,
        "name": customer.name,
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
