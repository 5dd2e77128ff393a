//! One subscription's MRR, from its object or else from its invoice.

use serde_json::{Value, json};

use super::{invoice, item, latest_mrr, on, paid, subscription, updated};
use crate::support::{error_of, paddle, plain_rules, stripe, with};

/// Returns the MRR of an active Stripe subscription with these fields.
fn at_stripe(items: &[Value], fields: Value) -> String {
    let object = with(subscription("active", items), fields);
    latest_mrr(&stripe::rules(), &[updated(on("01-01"), object)])
}

fn priced(fields: Value) -> Value {
    json!({"price": with(item(1000, "month")["price"].take(), fields)})
}

#[test]
fn licensed_items_count_by_their_quantity_and_interval() {
    let seats = with(item(1000, "month"), json!({"quantity": 3}));
    let usage = priced(json!({"recurring": {"interval": "month", "usage_type": "metered"}}));
    let fractional = priced(json!({"unit_amount": null, "unit_amount_decimal": "0.25"}));
    let packages = priced(json!({"transform_quantity": {"divide_by": 5, "round": "up"}}));
    let old_plan = json!({"plan": {"id": "plan_1", "amount": 3000, "currency": "usd", "interval": "month", "interval_count": 3}});
    for (items, expected) in [
        (vec![seats, item(12_000, "year"), usage.clone()], 4000),
        (vec![usage], 0),
        (vec![with(fractional, json!({"quantity": 10}))], 3),
        (vec![with(packages, json!({"quantity": 11}))], 3000),
        (vec![old_plan], 1000),
    ] {
        assert_eq!(at_stripe(&items, json!({})), format!("{expected} stated"));
    }
}

#[test]
fn only_a_discount_that_recurs_is_taken_off() {
    for (coupon, expected) in [
        (json!({"duration": "forever", "percent_off": 12.5}), 1750),
        (json!({"duration": "repeating", "amount_off": 6000}), 1500),
        (json!({"duration": "once", "percent_off": 50}), 2000),
    ] {
        let fields = json!({"discount": {"id": "di_1", "coupon": coupon}, "discounts": ["di_1"]});
        assert_eq!(
            at_stripe(&[item(24_000, "year")], fields),
            format!("{expected} stated")
        );
    }
}

#[test]
fn where_the_object_cannot_say_the_invoice_stands_in_or_else_it_is_unpriced() {
    let plain = || item(1000, "month");
    let inclusive = json!([{"inclusive": true}]);
    for (item, fields) in [
        (priced(json!({"billing_scheme": "tiered"})), json!({})),
        (priced(json!({"currency": "eur"})), json!({})),
        (priced(json!({"tax_behavior": "inclusive"})), json!({})),
        (priced(json!({"unit_amount": "much"})), json!({})),
        (
            priced(json!({"recurring": {"interval": "moon"}})),
            json!({}),
        ),
        (with(plain(), json!({"discounts": ["di_1"]})), json!({})),
        (with(plain(), json!({"tax_rates": inclusive})), json!({})),
        (plain(), json!({"default_tax_rates": inclusive})),
        (plain(), json!({"discounts": ["di_1"]})),
        (
            plain(),
            json!({"items": {"has_more": true, "data": [plain()]}}),
        ),
    ] {
        let object = with(subscription("active", &[item]), fields);
        let mut events = vec![updated(on("01-01"), object.clone())];
        assert_eq!(
            latest_mrr(&stripe::rules(), &events),
            "0 unpriced",
            "{object}"
        );
        events.push(paid(invoice(on("01-02"), 700)));
        assert_eq!(
            latest_mrr(&stripe::rules(), &events),
            "700 estimated",
            "{object}"
        );
    }
}

#[test]
fn an_invoice_counts_its_whole_periods_less_discounts_and_tax() {
    let mut invoice = invoice(on("02-01"), 2500);
    let line = invoice["lines"]["data"][0].take();
    let other = |fields| with(line.clone(), fields);
    invoice["lines"]["data"] = json!([
        other(json!({"discount_amounts": [{"amount": 250}], "taxes": [{"amount": 99}]})),
        other(json!({"amount": 120, "taxes": [{"amount": 20, "tax_behavior": "inclusive"}]})),
        other(json!({"parent": {"subscription_item_details": {"proration": true}}})),
        other(json!({"parent": {"type": "invoice_item_details"}})),
        other(json!({"period": {"start": on("01-01"), "end": on("02-01")}})),
    ]);
    assert_eq!(
        latest_mrr(&stripe::rules(), &[paid(invoice)]),
        "2350 estimated"
    );
}

fn paddle_subscription(price: Value, fields: Value) -> Value {
    let list_price =
        json!({"id": "pri_1", "unit_price": {"amount": "1200", "currency_code": "USD"}});
    let object = json!({
        "id": "sub_1",
        "status": "active",
        "currency_code": "USD",
        "billing_cycle": {"interval": "month", "frequency": 1},
        "items": [{"quantity": 2, "price": with(list_price, price)}],
    });
    paddle::event(
        "evt_1",
        "subscription.updated",
        "2026-01-01T00:00:00Z",
        with(object, fields),
    )
}

fn paddle_renewal(origin: &str) -> Value {
    let monthly = json!({"interval": "month", "frequency": 1});
    let line = |price| json!({"price_id": price, "totals": {"total": "2400", "tax": "400"}});
    let fields = json!({
        "origin": origin,
        "subscription_id": "sub_1",
        "items": [{"price": {"id": "pri_1", "billing_cycle": monthly}}, {"price": {"id": "pri_setup"}}],
        "details": {"totals": {"total": "4800"}, "line_items": [line("pri_1"), line("pri_setup")]},
    });
    let transaction = with(paddle::transaction("completed", json!({})), fields);
    paddle::event(
        "evt_2",
        "transaction.completed",
        "2026-01-02T00:00:00Z",
        transaction,
    )
}

#[test]
fn at_paddle_a_transaction_stands_in_wherever_the_price_may_not_be_what_is_paid() {
    let external = json!({"tax_mode": "external"});
    for (price, fields, alone, with_renewal) in [
        (external.clone(), json!({}), "2400 stated", "2400 stated"),
        (
            json!({"tax_mode": "account_setting"}),
            json!({}),
            "2400 estimated",
            "2000 estimated",
        ),
        (
            json!({"tax_mode": "internal"}),
            json!({}),
            "0 unpriced",
            "2000 estimated",
        ),
        (
            json!({"unit_price_overrides": [{}]}),
            json!({}),
            "0 unpriced",
            "2000 estimated",
        ),
        (
            external.clone(),
            json!({"discount": {"id": "dsc_1"}}),
            "0 unpriced",
            "2000 estimated",
        ),
    ] {
        let object = paddle_subscription(price, fields);
        let after =
            |origin| latest_mrr(&paddle::rules(), &[object.clone(), paddle_renewal(origin)]);
        assert_eq!(after("subscription_update"), alone, "{object}");
        assert_eq!(after("subscription_recurring"), with_renewal, "{object}");
    }
}

fn plain_subscription(items: Value) -> Value {
    let data = json!({"subscription": "sub_1", "status": "active", "items": items});
    json!({"id": "evt_1", "type": "hookbook.subscription", "created": 1, "data": data})
}

#[test]
fn a_plain_subscription_is_priced_if_each_item_is_in_one_currency() {
    for (items, expected) in [
        (
            json!([{"amount": 900, "quantity": 2}, {"amount": 1200, "interval": "Year"}]),
            "1900 stated",
        ),
        (json!([{"amount": 900}, {"price": "extra"}]), "0 unpriced"),
        (
            json!([{"amount": 900}, {"amount": 900, "currency": "eur"}]),
            "0 unpriced",
        ),
        (json!([]), "0 unpriced"),
    ] {
        assert_eq!(
            latest_mrr(&plain_rules(), &[plain_subscription(items)]),
            expected
        );
    }
    let monthly = plain_subscription(json!([{"amount": 900, "interval": "monthly"}]));
    let cause = r#"`data.items[0].interval` is "monthly", not a known interval: day, week, month"#;
    assert!(error_of(&plain_rules(), &monthly).starts_with(cause));
}
