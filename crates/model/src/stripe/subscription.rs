//! Stripe's subscriptions, and the checkout sessions that start them.

use serde_json::{Map, Value, json};

use super::{ApiVersion, checkout_completed, metadata};
use crate::history::{Customer, Status, Subscription};
use crate::update::Update;

pub(super) fn created(customer: &Customer, state: &Subscription) -> Update {
    let object = subscription_object(customer, state);
    Update::announced("customer.subscription.created", "subscriptions", object)
}

pub(super) fn checked_out(
    customer: &Customer,
    now: i64,
    subscription_id: &str,
    reference: Option<&str>,
    in_metadata: Option<&str>,
) -> Update {
    checkout_completed(json!({
        "id": subscription_id.replacen("sub_", "cs_", 1),
        "object": "checkout.session",
        "created": now,
        "mode": "subscription",
        "status": "complete",
        "payment_status": "paid",
        "customer": customer.id(),
        "subscription": subscription_id,
        "client_reference_id": reference,
        "metadata": metadata(in_metadata),
    }))
}

pub(super) fn changed(customer: &Customer, before: &Subscription, after: &Subscription) -> Update {
    let object = subscription_object(customer, after);
    if after.status == Status::Canceled {
        return Update::announced("customer.subscription.deleted", "subscriptions", object);
    }
    let previous = previous_attributes(&subscription_object(customer, before), &object);
    Update {
        previous_attributes: Some(previous),
        ..Update::announced("customer.subscription.updated", "subscriptions", object)
    }
}

fn subscription_object(customer: &Customer, state: &Subscription) -> Value {
    let item = json!({
        "price": {
            "id": state.price.id(),
            "lookup_key": state.price.name(),
            "product": "prod_newsletter",
            "currency": customer.currency,
            "billing_scheme": if customer.has_hidden_prices { "tiered" } else { "per_unit" },
            "unit_amount": (!customer.has_hidden_prices).then(|| state.price.unit_amount()),
            "recurring": {"interval": "month", "interval_count": 1, "usage_type": "licensed"},
        },
        "quantity": state.quantity,
    });
    let mut object = json!({
        "id": state.id,
        "object": "subscription",
        "created": state.created,
        "customer": customer.id(),
        "status": state.status.name(),
        "pause_collection": state.is_collection_paused.then(|| json!({"behavior": "void"})),
        "cancel_at": state.cancel_at,
        "ended_at": state.ended_at,
        "trial_end": state.trial_end(),
        "cancel_at_period_end": state.cancel_at.is_some(),
        "metadata": metadata(state.reference.as_deref()),
        "items": {"object": "list", "has_more": false, "data": [item]},
    });
    let period_holder = match customer.api_version {
        ApiVersion::Basil => &mut object["items"]["data"][0],
        ApiVersion::Of2020 | ApiVersion::Of2023 => &mut object,
    };
    period_holder["current_period_end"] = state.period_end.into();
    object
}

/// Returns the old values of whatever differs. Objects are compared key by key, and lists whole.
fn previous_attributes(before: &Value, after: &Value) -> Value {
    let Value::Object(fields) = before else {
        return before.clone();
    };
    let mut previous = Map::new();
    for (key, old) in fields {
        let new = &after[key];
        if new != old {
            previous.insert(key.clone(), previous_attributes(old, new));
        }
    }
    previous.into()
}
