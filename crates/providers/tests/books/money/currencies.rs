//! Amounts in different currencies are never added together.

use hookbook_providers::provider_of;
use serde_json::json;

use crate::support::{stripe, with};

/// Writes an amount with as many decimals as the format gives its currency.
fn shown(format: &str, currency: &str, amount: i64) -> String {
    let provider = provider_of(&format.into()).unwrap();
    provider.exponent(&currency.into()).format(amount)
}

#[test]
fn currencies_stay_apart_and_show_their_own_decimals() {
    let in_yen = with(stripe::invoice("in_y", 500, 1), json!({"currency": "JPY"}));
    let in_dollars = stripe::invoice("in_u", 500, 1);
    let books = stripe::books(&[
        stripe::event("evt_y", "invoice.paid", 0, in_yen),
        stripe::event("evt_u", "invoice.paid", 0, in_dollars),
    ]);
    let mut sums = Vec::new();
    for (currency, figures) in books.derived().totals.by_currency() {
        let net = shown("stripe", currency.as_str(), figures.net());
        sums.push(format!("{net} {currency}"));
    }
    assert_eq!(sums, ["500 jpy", "5.00 usd"]);

    assert_eq!(shown("stripe", "kwd", -5), "-0.005");
    assert_eq!(shown("stripe", "isk", 500), "5.00");
    assert_eq!(shown("plain", "isk", 500), "500");
}
