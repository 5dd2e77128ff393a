//! What a subscription brings in a month.

use serde_json::{Value, json};

use super::{event, on, renewal, rules, subscription};
use crate::mrr::latest_mrr;

fn mrr_of(fields: Value) -> String {
    latest_mrr(
        &rules(),
        &[event("subscription.updated", "01-01", subscription(fields))],
    )
}

fn mrr_by_order(fields: Value) -> String {
    latest_mrr(&rules(), &[event("order.paid", "01-01", renewal(fields))])
}

#[test]
fn the_amount_is_stated_only_where_tax_is_known_to_be_added() {
    let with_tax = |behavior: Value| mrr_of(json!({"prices": [{"tax_behavior": behavior}]}));
    assert_eq!(with_tax(json!("exclusive")), "900 stated");
    assert_eq!(with_tax(json!("location")), "900 estimated");
    assert_eq!(with_tax(json!(null)), "900 estimated");
    assert_eq!(with_tax(json!("inclusive")), "0 unpriced");
    let biennial =
        json!({"recurring_interval": "year", "recurring_interval_count": 2, "amount": 4800});
    assert_eq!(mrr_of(biennial), "200 stated");
}

#[test]
fn a_discount_that_is_given_once_is_not_taken_off() {
    let discounted =
        |duration, price| mrr_of(json!({"discount": {"duration": duration}, "prices": [price]}));
    assert_eq!(
        discounted("forever", json!({"price_amount": 1500})),
        "900 stated"
    );
    assert_eq!(
        discounted("once", json!({"price_amount": 1500})),
        "1500 stated"
    );
    assert_eq!(
        discounted("once", json!({"amount_type": "seat_based"})),
        "0 unpriced"
    );

    let halved = |duration| {
        mrr_by_order(json!({
            "items": [{"amount": 1000}], "discount": {"duration": duration},
            "discount_amount": 500, "net_amount": 500,
        }))
    };
    assert_eq!(halved("repeating"), "500 estimated");
    assert_eq!(halved("once"), "1000 estimated");
}

#[test]
fn an_order_stands_in_without_its_prorations_its_metered_use_and_its_tax() {
    let order = json!({
        "items": [
            {"amount": 14_400, "end_timestamp": on("12-31")},
            {"amount": 600, "end_timestamp": on("12-31"), "proration": true},
            {"amount": 3000, "end_timestamp": on("01-01")},
        ],
        "subtotal_amount": 18_000,
        "net_amount": 15_000,
        "product": {"recurring_interval": "year"},
    });
    assert_eq!(mrr_by_order(order), "1000 estimated");
}

#[test]
fn a_discount_is_taken_off_the_period_and_not_off_a_proration() {
    for proration in [1000, -800] {
        let order = json!({
            "items": [{"amount": 2000}, {"amount": proration, "proration": true}],
            "discount": {"duration": "forever"},
            "subtotal_amount": 2000 + proration,
            "discount_amount": 1000,
            "net_amount": 1000 + proration,
        });
        assert_eq!(mrr_by_order(order), "1000 estimated");
    }
}

#[test]
fn an_order_whose_lines_have_no_periods_cannot_tell_metered_use_from_the_price() {
    let order = json!({"items": [{"amount": 300}, {"amount": 700}]});
    assert_eq!(mrr_by_order(order), "0 unpriced");
}
