//! Values that Stripe's spec allows, and that an ordinary card subscription never shows.

use hookbook_books::{Books, Figures};
use serde_json::{Value, json};

use crate::support::{stripe, subscription_view, usd, with};

fn books_of(event_type: &str, object: Value) -> Books {
    stripe::books(&[stripe::event("evt_1", event_type, 9_000_000, object)])
}

#[test]
fn a_purchase_that_a_coupon_made_free_is_a_payment_and_a_saved_card_is_not() {
    let free = json!({"id": "cs_1", "payment_status": "no_payment_required", "amount_total": 0, "currency": "usd"});
    for (mode, payments) in [("payment", 1), ("setup", 0)] {
        let session = with(free.clone(), json!({"mode": mode}));
        assert_eq!(
            usd(&books_of("checkout.session.completed", session)).payments,
            payments
        );
    }
}

#[test]
fn a_cancellation_at_the_periods_end_takes_effect_with_the_first_item() {
    let items = json!({"data": [{"current_period_end": 365}, {"current_period_end": 30}]});
    let mixed = json!({"items": items, "cancel_at_period_end": true});
    let subscription = with(stripe::subscription("active", ""), mixed);
    let view = subscription_view(&books_of("customer.subscription.updated", subscription));
    assert_eq!(
        [view.cancel_at, view.current_period_end],
        [Some(30), Some(365)]
    );
}

#[test]
fn a_refund_that_moved_no_money_is_in_no_days_figures() {
    let refund =
        json!({"id": "re_1", "charge": "ch_1", "amount": 900, "currency": "usd", "created": 0});
    for fields in [
        json!({"status": "succeeded", "reason": "expired_uncaptured_charge"}),
        json!({"status": "failed", "balance_transaction": null}),
    ] {
        let books = books_of("refund.updated", with(refund.clone(), fields));
        assert_eq!(books.derived().totals.days().count(), 0);
    }
}

#[test]
fn a_credit_of_nothing_for_an_invoice_item_pays_for_no_time() {
    let details = json!({"proration": true, "proration_details": {"credited_items": {}}});
    let credit =
        json!({"amount": 0, "period": {"end": 300}, "parent": {"invoice_item_details": details}});
    let mut invoice = stripe::invoice("in_1", 900, 30);
    invoice["lines"]["data"]
        .as_array_mut()
        .unwrap()
        .push(credit);
    assert_eq!(
        subscription_view(&books_of("invoice.paid", invoice)).paid_through,
        Some(30)
    );
}

#[test]
fn a_dispute_that_costs_only_its_fee_withdraws_nothing() {
    let fee = json!({"amount": 0, "fee": 1500, "currency": "usd", "created": 0});
    let dispute =
        json!({"id": "dp_1", "amount": 900, "currency": "usd", "balance_transactions": [fee]});
    let books = books_of("charge.dispute.funds_withdrawn", dispute);
    assert_eq!(usd(&books), Figures::default());
}
