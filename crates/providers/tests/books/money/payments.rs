//! A payment counts once, however many events describe it.

use hookbook_books::{Basis, Figures, RecordKind};
use serde_json::json;

use super::{invoice_paid, net_by_day};
use crate::support::{books_in_any_order, paddle, plain_rules, record, stripe, usd, with};

#[test]
fn several_events_about_one_purchase_count_once_under_either_basis() {
    let intent = json!({"id": "pi_1", "amount": 1000});
    let invoice = stripe::invoice("in_1", 1000, 5000);
    let events = [
        stripe::event("evt_a", "payment_intent.succeeded", 0, intent),
        stripe::event("evt_b", "charge.succeeded", 0, stripe::charge(0)),
        stripe::event("evt_c", "invoice.payment_succeeded", 0, invoice),
        invoice_paid(),
    ];
    let one_payment = Figures {
        gross: 1000,
        payments: 1,
        ..Figures::default()
    };
    for basis in [Basis::Invoices, Basis::Charges] {
        let books = books_in_any_order(&stripe::rules_under(basis), &events);
        assert_eq!(usd(&books), one_payment);

        let subscriptions = books
            .records()
            .filter(|record| record.key().kind == RecordKind::Subscription);
        assert_eq!(subscriptions.count(), 1);
    }
}

#[test]
fn an_uncaptured_charge_is_not_money() {
    let hold = |refunded| with(stripe::charge(refunded), json!({"captured": false}));
    let events = [
        stripe::event("evt_b", "charge.succeeded", 0, hold(0)),
        stripe::event("evt_a", "charge.refunded", 0, hold(1000)),
    ];
    let books = books_in_any_order(&stripe::rules_under(Basis::Charges), &events);
    assert_eq!(usd(&books), Figures::default());
}

#[test]
fn where_two_events_disagree_the_earlier_holds() {
    let later = stripe::event("evt_a", "invoice.paid", 5, stripe::invoice("in_1", 7, 5000));
    let books = stripe::books(&[later, invoice_paid()]);
    assert_eq!(usd(&books).gross, 1000);
}

#[test]
fn objects_of_different_kinds_may_share_an_id() {
    let payment = json!({"invoice": "7", "subscription": "7", "amount": 1000});
    let refund = json!({"refund": "7", "amount": 400});
    let events = [
        json!({"id": "a", "type": "invoice.paid", "created": 0, "data": payment}),
        json!({"id": "b", "type": "invoice.refunded", "created": 0, "data": refund}),
    ];
    let expected = Figures {
        gross: 1000,
        refunded: 400,
        payments: 1,
        ..Figures::default()
    };
    assert_eq!(usd(&books_in_any_order(&plain_rules(), &events)), expected);
}

#[test]
fn an_older_paddle_snapshot_does_not_undo_a_completed_transaction() {
    let newer = paddle::event(
        "evt_a",
        "transaction.completed",
        "2026-01-01T00:00:10.222Z",
        paddle::transaction("completed", json!({"total": "14000", "fee": "750"})),
    );
    let older = paddle::event(
        "evt_z",
        "transaction.updated",
        "2026-01-01T00:00:08.670Z",
        paddle::transaction("paid", json!({"total": "14000", "fee": null})),
    );
    let books = paddle::books(&[newer, older]);
    assert_eq!(usd(&books).gross, 14000);

    let transaction = record(&books, RecordKind::Payment, "txn_1");
    let payment = transaction.money().unwrap();
    assert_eq!(payment.provider_status.as_deref(), Some("completed"));
    assert_eq!(payment.fee, Some(750));
    assert_eq!(payment.entries[0].at.subsec_millisecond(), 670);
}

#[test]
fn of_a_paddle_payment_made_partly_from_credit_only_the_cashs_share_of_the_tax_counts() {
    // Older transactions repeat the whole tax as that of the grand total.
    for stated in [json!("500"), json!("2000"), json!(null)] {
        let totals = json!({"total": "12000", "tax": "2000", "grand_total": "3000", "grand_total_tax": stated});
        let paid = paddle::transaction("completed", totals);
        let event = paddle::event(
            "evt_a",
            "transaction.completed",
            "1970-01-01T00:00:00Z",
            paid,
        );
        assert_eq!(usd(&paddle::books(&[event])).tax, 500);
    }
}

#[test]
fn a_paddle_invoice_counts_on_the_day_that_it_was_paid_and_not_billed() {
    let mut paid = paddle::transaction("paid", json!({"grand_total": "900"}));
    paid["billed_at"] = json!("1970-01-01T00:00:00Z");
    let event = paddle::event("evt_a", "transaction.paid", "1970-01-21T00:00:00Z", paid);
    assert_eq!(net_by_day(&paddle::books(&[event])), [(20, 900)]);
}
