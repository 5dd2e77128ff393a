//! Orders and refunds.

use hookbook_books::{Books, ObjectKind, RecordKind};
use hookbook_providers::Provenance;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{books, event, on, order, renewal, rules, subscription};
use crate::support::{read, read_document, record, subscription_record, subscription_view, usd};

fn days_paid(books: &Books) -> Vec<Timestamp> {
    let payment = record(books, RecordKind::Payment, "order_1")
        .money()
        .unwrap();
    payment.entries.iter().map(|entry| entry.at).collect()
}

#[test]
fn an_order_that_is_paid_late_counts_once_on_that_day() {
    let books = books(&[
        event(
            "order.created",
            "01-01",
            order(json!({"status": "pending"})),
        ),
        event("order.updated", "01-04", order(json!({}))),
        event("order.paid", "01-05", order(json!({}))),
        event(
            "order.refunded",
            "01-09",
            order(json!({"status": "refunded"})),
        ),
    ]);
    assert_eq!(days_paid(&books), [on("01-05")]);
    assert_eq!((usd(&books).gross, usd(&books).tax), (1200, 200));
}

#[test]
fn a_change_to_an_old_order_is_no_new_money_and_revives_nothing() {
    let books = books(&[event("order.updated", "11-30", renewal(json!({})))]);
    assert_eq!(days_paid(&books), [on("01-01")]);
    assert_eq!(subscription_record(&books).subscription(), None);
}

#[test]
fn the_cash_is_the_total_after_the_customers_balance() {
    let cash_and_tax = |fields| {
        let figures = usd(&books(&[event("order.paid", "01-01", order(fields))]));
        (figures.gross, figures.tax)
    };
    assert_eq!(
        cash_and_tax(json!({"applied_balance_amount": -1100})),
        (100, 100)
    );
    assert_eq!(
        cash_and_tax(json!({"applied_balance_amount": 50})),
        (1250, 200)
    );
    assert_eq!(
        cash_and_tax(json!({"total_amount": -600, "tax_amount": -100})),
        (0, 0)
    );
}

#[test]
fn a_fee_is_known_only_in_the_orders_own_currency() {
    let fee_in = |currency: Value| {
        let object = order(json!({"platform_fee_amount": 88, "platform_fee_currency": currency}));
        let books = books(&[event("order.updated", "01-01", object)]);
        record(&books, RecordKind::Payment, "order_1")
            .money()
            .unwrap()
            .fee
    };
    assert_eq!(
        [json!("usd"), json!("eur"), json!(null)].map(fee_in),
        [Some(88), None, None]
    );
}

#[test]
fn a_refund_takes_back_its_tax_too_once_it_has_succeeded() {
    let refund = |status| {
        json!({
            "id": "refund_1", "order_id": "order_1", "status": status, "created_at": on("01-02"),
            "amount": 500, "tax_amount": 99, "currency": "usd",
        })
    };
    let events = [
        event("refund.created", "01-02", refund("pending")),
        event("refund.updated", "01-03", refund("succeeded")),
        event("refund.updated", "01-04", refund("failed")),
    ];
    assert_eq!(
        [1, 2, 3].map(|count| usd(&books(&events[..count])).refunded),
        [0, 599, 0]
    );

    let mut statements = read(&rules(), &events[1])
        .unwrap()
        .into_statements(&rules());
    let (_, statement) = statements.pop_first().unwrap();
    assert_eq!(json!(statement.details.tax), json!([599, 99]));
}

#[test]
fn an_order_pays_through_its_lines_or_else_through_the_period_that_it_was_made_in() {
    let paid_through = |fields| {
        let provenance = Provenance::Object {
            kind: ObjectKind::Invoice,
            seen: on("06-01"),
            cause: None,
        };
        let reading = read_document(&rules(), "fetch", provenance, &renewal(fields)).unwrap();
        let view = subscription_view(&Books::from_iter(reading.facts(&rules())));
        view.paid_through
            .map(|second| Timestamp::from_second(second).unwrap())
    };
    let lines = json!([
        {"amount": -9000, "end_timestamp": on("12-31")},
        {"amount": 1000, "end_timestamp": on("01-15")},
    ]);
    assert_eq!(paid_through(json!({"items": lines})), Some(on("01-15")));
    assert_eq!(paid_through(json!({})), Some(on("02-01")));
    let in_may = subscription(json!({"current_period_start": on("05-01")}));
    assert_eq!(paid_through(json!({"subscription": in_may})), None);
}

#[test]
fn an_order_for_metered_use_alone_pays_for_no_period() {
    let object = renewal(json!({"billing_reason": "subscription_meter_cycle"}));
    let books = books(&[event("order.paid", "01-01", object)]);
    assert_eq!(usd(&books).gross, 1200);
    assert_eq!(subscription_record(&books).subscription(), None);
}
