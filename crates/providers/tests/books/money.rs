//! Revenue, whatever the order.

use hookbook_books::{Basis, Figures, ObjectKey, RecordKind, Rules};
use serde_json::{Value, json};

use crate::{DAY, books, books_under, invoice, net_by_day, paddle, stripe, usd, with};

fn charge(refunded: i64) -> Value {
    json!({"id": "ch_1", "amount": 1000, "amount_refunded": refunded, "captured": true, "currency": "usd", "payment_intent": "pi_1"})
}

fn total(id: &str, day: i64, refunded: i64) -> Value {
    stripe(id, "charge.refunded", day * DAY, charge(refunded))
}

fn refund(id: &str, seen: i64, refund: &str, created: i64, amount: i64, status: &str) -> Value {
    let object = json!({"id": refund, "charge": "ch_1", "payment_intent": "pi_1", "created": created * DAY, "amount": amount, "currency": "usd", "status": status});
    stripe(id, "refund.updated", seen * DAY, object)
}

fn format_amount(format: &str, currency: &str, amount: i64) -> String {
    let provider = hookbook_providers::provider_of(&format.into()).unwrap();
    provider.exponent(&currency.into()).format(amount)
}

fn paid() -> Value {
    stripe("evt_paid", "invoice.paid", 0, invoice("in_1", 1000, 5000))
}

#[test]
fn several_events_about_one_purchase_count_once_under_either_basis() {
    let events = [
        stripe(
            "evt_a",
            "payment_intent.succeeded",
            0,
            json!({"id": "pi_1", "amount": 1000}),
        ),
        stripe("evt_b", "charge.succeeded", 0, charge(0)),
        stripe(
            "evt_c",
            "invoice.payment_succeeded",
            0,
            invoice("in_1", 1000, 5000),
        ),
        paid(),
    ];
    for revenue in [Basis::Invoices, Basis::Charges] {
        let books = books_under(
            &Rules {
                revenue,
                ..Rules::new("stripe".into())
            },
            &events,
        );
        assert_eq!(
            usd(&books),
            Figures {
                gross: 1000,
                payments: 1,
                ..Figures::default()
            }
        );
        assert_eq!(
            books
                .records()
                .filter(|record| record.key().kind == RecordKind::Subscription)
                .count(),
            1
        );
    }
}

#[test]
fn an_uncaptured_charge_is_not_money() {
    let rules = Rules {
        revenue: Basis::Charges,
        ..Rules::new("stripe".into())
    };
    let held = |kind, refunded| {
        stripe(
            kind,
            kind,
            0,
            with(charge(refunded), json!({"captured": false})),
        )
    };
    assert_eq!(
        usd(&books_under(
            &rules,
            &[held("charge.succeeded", 0), held("charge.refunded", 1000)]
        )),
        Figures::default()
    );
}

#[test]
fn where_two_events_disagree_the_earlier_holds() {
    let later = stripe("evt_a", "invoice.paid", 5, invoice("in_1", 7, 5000));
    assert_eq!(usd(&books("stripe", &[later, paid()])).gross, 1000);
}

#[test]
fn a_partial_refund_deducts_its_own_amount_once() {
    assert_eq!(
        usd(&books(
            "stripe",
            &[paid(), total("evt_a", 1, 300), total("evt_b", 1, 300)]
        ))
        .net(),
        700
    );
}

#[test]
fn a_running_total_is_not_added_up_nor_added_to_its_refunds() {
    let events = [
        paid(),
        total("evt_a", 1, 200),
        total("evt_b", 2, 500),
        refund("evt_c", 1, "re_1", 1, 200, "succeeded"),
        refund("evt_d", 2, "re_2", 2, 300, "pending"),
    ];
    for count in 3..=5 {
        assert_eq!(
            net_by_day(&books("stripe", &events[..count])),
            [(0, 1000), (1, -200), (2, -300)]
        );
    }
}

#[test]
fn a_refund_that_fails_is_given_back_on_the_day_it_was_first_seen_dead() {
    let events = [
        total("evt_a", 1, 200),
        refund("evt_b", 1, "re_1", 1, 200, "succeeded"),
        refund("evt_c", 4, "re_1", 1, 200, "failed"),
        refund("evt_d", 6, "re_1", 1, 200, "failed"),
        total("evt_e", 8, 50),
    ];
    assert_eq!(
        net_by_day(&books("stripe", &events)),
        [(1, -200), (4, 200), (8, -50)]
    );
}

#[test]
fn a_refund_that_never_left_moves_nothing() {
    let events = [
        refund("evt_a", 1, "re_1", 1, 200, "requires_action"),
        refund("evt_b", 3, "re_1", 1, 200, "canceled"),
    ];
    assert_eq!(net_by_day(&books("stripe", &events)), []);
}

#[test]
fn a_refund_finds_its_invoice_whenever_the_link_arrives() {
    let link = stripe(
        "evt_l",
        "invoice_payment.paid",
        0,
        json!({"invoice": "in_1", "payment": {"payment_intent": "pi_1"}}),
    );
    let books = books(
        "stripe",
        &[
            refund("evt_a", 1, "re_1", 1, 200, "succeeded"),
            link,
            paid(),
        ],
    );
    assert_eq!(
        books
            .record(&ObjectKey::new(RecordKind::Refund, "ch_1"))
            .money()
            .unwrap()
            .payment
            .as_deref(),
        Some("in_1")
    );
    assert_eq!(usd(&books).net(), 800);
}

#[test]
fn a_dispute_moves_its_own_amount_at_each_withdrawal_and_reinstatement() {
    let dispute = |id, verb: &str, moves: &[(i64, i64)]| {
        let moves: Vec<_> = moves
            .iter()
            .map(|(day, amount)| json!({"created": day * DAY, "amount": amount}))
            .collect();
        let object = json!({"id": "dp_1", "charge": "ch_1", "amount": 1000, "currency": "usd", "balance_transactions": moves});
        stripe(id, &format!("charge.dispute.{verb}"), 9 * DAY, object)
    };
    let events = [
        dispute("evt_a", "created", &[]),
        dispute("evt_b", "funds_withdrawn", &[(2, -870)]),
        dispute("evt_c", "closed", &[(5, 870), (2, -870)]),
    ];
    let days = [1, 2, 3].map(|count| net_by_day(&books("stripe", &events[..count])));
    assert_eq!(
        days,
        [vec![], vec![(2, -1000)], vec![(2, -1000), (5, 1000)]]
    );
}

#[test]
fn currencies_stay_apart_and_show_their_own_decimals() {
    let yen = stripe(
        "evt_y",
        "invoice.paid",
        0,
        with(invoice("in_y", 500, 1), json!({"currency": "JPY"})),
    );
    let totals = books(
        "stripe",
        &[
            yen,
            stripe("evt_u", "invoice.paid", 0, invoice("in_u", 500, 1)),
        ],
    )
    .derived()
    .totals;
    let shown: Vec<_> = totals
        .by_currency()
        .into_iter()
        .map(|(code, sum)| format!("{} {code}", format_amount("stripe", &code, sum.net())))
        .collect();
    assert_eq!(shown, ["500 jpy", "5.00 usd"]);
    let others = [
        ("stripe", "kwd", -5),
        ("stripe", "isk", 500),
        ("plain", "isk", 500),
    ];
    assert_eq!(
        others.map(|(format, code, amount)| format_amount(format, code, amount)),
        ["-0.005", "5.00", "500"]
    );
}

#[test]
fn objects_of_different_kinds_may_share_an_id() {
    let event = |kind, data| json!({"id": kind, "type": kind, "created": 0, "data": data});
    let events = [
        event(
            "invoice.paid",
            json!({"invoice": "7", "subscription": "7", "amount": 1000}),
        ),
        event("invoice.refunded", json!({"refund": "7", "amount": 400})),
    ];
    assert_eq!(
        usd(&books("plain", &events)),
        Figures {
            gross: 1000,
            refunded: 400,
            payments: 1,
            ..Figures::default()
        }
    );
}

#[test]
fn an_older_paddle_snapshot_does_not_undo_a_completed_transaction() {
    let transaction = |status, fee| json!({"id": "txn_1", "status": status, "currency_code": "USD", "details": {"totals": {"total": "14000", "fee": fee}}});
    let events = [
        paddle(
            "evt_a",
            "transaction.completed",
            "2026-01-01T00:00:10.222Z",
            transaction("completed", json!("750")),
        ),
        paddle(
            "evt_z",
            "transaction.updated",
            "2026-01-01T00:00:08.670Z",
            transaction("paid", Value::Null),
        ),
    ];
    let books = books("paddle", &events);
    let payment = books
        .record(&ObjectKey::new(RecordKind::Payment, "txn_1"))
        .money()
        .unwrap();
    assert_eq!(
        (
            payment.provider_status.as_deref(),
            payment.fee,
            usd(&books).gross
        ),
        (Some("completed"), Some(750), 14000)
    );
    assert_eq!(payment.entries[0].at.subsec_millisecond(), 670);
}

#[test]
fn a_paddle_chargeback_is_returned_once_by_either_sign_of_its_reversal() {
    let adjustment = |event, day: u8, id, action, status, created: u8| {
        let time = |day| format!("1970-01-0{}T00:00:00Z", day + 1);
        let data = json!({"id": id, "action": action, "status": status, "transaction_id": "txn_1", "created_at": time(created), "currency_code": "USD", "totals": {"total": "500"}});
        paddle(event, "adjustment.updated", &time(day), data)
    };
    let events = [
        adjustment("evt_a", 3, "adj_1", "chargeback", "reversed", 1),
        adjustment("evt_b", 1, "adj_1", "chargeback", "approved", 1),
        adjustment("evt_c", 3, "adj_2", "chargeback_reverse", "approved", 3),
    ];
    for some in [&events[..2], &events[1..], &events] {
        assert_eq!(net_by_day(&books("paddle", some)), [(1, -500), (3, 500)]);
    }
}
