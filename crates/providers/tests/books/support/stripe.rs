//! The smallest Stripe events and objects that the tests need.

use hookbook_books::{Basis, Books, Rules};
use serde_json::{Value, json};

use super::books_in_any_order;

pub(crate) fn rules() -> Rules {
    Rules::new("stripe".into())
}

pub(crate) fn rules_under(revenue: Basis) -> Rules {
    Rules { revenue, ..rules() }
}

/// Returns the books that these events give in any order, under the default rules.
pub(crate) fn books(events: &[Value]) -> Books {
    books_in_any_order(&rules(), events)
}

pub(crate) fn event(id: &str, event_type: &str, created: i64, object: Value) -> Value {
    json!({
        "id": id,
        "object": "event",
        "type": event_type,
        "created": created,
        "data": {"object": object},
    })
}

/// Returns an event of the type `customer.subscription.{verb}`.
pub(crate) fn subscription_event(id: &str, verb: &str, created: i64, object: Value) -> Value {
    let event_type = format!("customer.subscription.{verb}");
    event(id, &event_type, created, object)
}

/// Returns an update of a subscription that says what the changed fields held before.
pub(crate) fn subscription_update(id: &str, created: i64, previous: Value, object: Value) -> Value {
    let mut event = subscription_event(id, "updated", created, object);
    event["data"]["previous_attributes"] = previous;
    event
}

/// Returns the subscription `sub_1`, with one item.
pub(crate) fn subscription(status: &str, price: &str) -> Value {
    json!({
        "id": "sub_1",
        "customer": "cus_1",
        "status": status,
        "items": {"data": [{"price": {"id": price}}]},
    })
}

/// Returns a paid invoice of `sub_1`, in dollars.
pub(crate) fn invoice(id: &str, amount: i64, paid_through: i64) -> Value {
    let line = json!({"type": "subscription", "amount": amount, "period": {"end": paid_through}});
    json!({
        "id": id,
        "subscription": "sub_1",
        "customer": "cus_1",
        "amount_paid": amount,
        "currency": "usd",
        "lines": {"data": [line]},
    })
}

/// Returns the captured charge `ch_1`, of 1000 cents.
pub(crate) fn charge(refunded: i64) -> Value {
    json!({
        "id": "ch_1",
        "amount": 1000,
        "amount_refunded": refunded,
        "captured": true,
        "currency": "usd",
        "payment_intent": "pi_1",
    })
}
