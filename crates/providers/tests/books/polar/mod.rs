//! What is particular to Polar, and what its model does not play.

mod money;
mod mrr;
mod owners;

use hookbook_books::{Books, Rules, Status};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::support::{books_in_any_order, error_of, subscription_view, with};

fn rules() -> Rules {
    Rules::new("polar".into())
}

fn books(events: &[Value]) -> Books {
    books_in_any_order(&rules(), events)
}

/// Returns the start of a UTC day of 2026, such as `02-15`.
fn on(day: &str) -> Timestamp {
    format!("2026-{day}T00:00:00Z").parse().unwrap()
}

/// Polar's id is in a header. The tests' reader takes it from the body.
fn event(event_type: &str, day: &str, data: Value) -> Value {
    json!({"id": format!("{event_type} {day}"), "type": event_type, "timestamp": on(day), "data": data})
}

/// Returns `sub_1`, which is active at 9 dollars a month, but for these fields.
fn subscription(fields: Value) -> Value {
    let usual = json!({
        "id": "sub_1",
        "customer_id": "cus_1",
        "status": "active",
        "amount": 900,
        "currency": "usd",
        "recurring_interval": "month",
        "current_period_start": on("01-01"),
        "current_period_end": on("02-01"),
    });
    with(usual, fields)
}

/// Returns a paid order of the 1st of January for 10 dollars and 2 in tax, but for these fields.
fn order(fields: Value) -> Value {
    let usual = json!({
        "id": "order_1",
        "created_at": on("01-01"),
        "customer_id": "cus_1",
        "status": "paid",
        "currency": "usd",
        "subtotal_amount": 1000,
        "discount_amount": 0,
        "net_amount": 1000,
        "tax_amount": 200,
        "total_amount": 1200,
    });
    with(usual, fields)
}

/// Returns such an order for `sub_1`.
fn renewal(fields: Value) -> Value {
    let of_subscription =
        json!({"subscription_id": "sub_1", "subscription": subscription(json!({}))});
    with(order(of_subscription), fields)
}

#[test]
fn the_status_is_the_objects_and_a_cancellation_can_be_undone() {
    let scheduled = subscription(json!({"cancel_at_period_end": true, "ends_at": on("02-01")}));
    let ended = subscription(json!({"status": "canceled", "ends_at": on("01-20")}));
    let events = [
        event("subscription.canceled", "01-10", scheduled),
        event("subscription.revoked", "01-20", ended),
        event("subscription.active", "01-21", subscription(json!({}))),
    ];
    let after = |count: usize| {
        let view = subscription_view(&books(&events[..count]));
        (view.status, view.cancel_at)
    };
    assert_eq!(after(1), (Status::Active, Some(on("02-01").as_second())));
    assert_eq!(after(2), (Status::Canceled, None));
    assert_eq!(after(3), (Status::Active, None));
}

#[test]
fn a_product_with_several_prices_is_one_item() {
    let prices = json!([
        {"id": "per_call", "amount_type": "metered_unit"},
        {"id": "per_seat", "amount_type": "seat_based"},
        {"id": "base", "amount_type": "fixed"},
    ]);
    let object = subscription(json!({"product_id": "team", "seats": 4, "prices": prices}));
    let view = subscription_view(&books(&[event("subscription.created", "01-01", object)]));
    assert_eq!(
        json!(view.items),
        json!([{"price": "per_seat", "lookupKey": null, "product": "team", "quantity": 4}])
    );
}

#[test]
fn what_cannot_be_read_is_named() {
    let fault = |event_type, object| error_of(&rules(), &event(event_type, "01-01", object));
    assert_eq!(
        fault("order.paid", order(json!({"status": "settled"}))),
        r#"`data.status` is "settled", not a known order status"#
    );
    assert_eq!(
        fault("order.paid", order(json!({"applied_balance_amount": "-5"}))),
        "`data.applied_balance_amount` is invalid: expected a whole number of minor units, of at most twelve digits"
    );
}
