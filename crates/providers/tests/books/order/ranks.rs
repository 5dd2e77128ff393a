//! Which event decides the status, where the events differ in time or in kind.

use hookbook_books::{Books, ObjectKind, Status};
use hookbook_providers::Provenance;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Outcome, event, step, view};
use crate::support::{
    books_in_any_order, facts, paddle, plain_rules, read_document, stripe, subscription_record,
    subscription_view, usd,
};

/// Returns the event of second 300 in which 900 cents are paid.
fn invoice_paid(id: &str, paid_through: i64) -> Value {
    let invoice = stripe::invoice("in_1", 900, paid_through);
    stripe::event(id, "invoice.paid", 300, invoice)
}

#[test]
fn a_late_creation_does_not_leave_a_payer_incomplete() {
    let events = [
        event("evt_a", "updated", 101, "active"),
        event("evt_z", "created", 100, "incomplete"),
    ];
    assert_eq!(Outcome::of(&events), Outcome::settled(Status::Active, "A"));
}

#[test]
fn an_older_event_loses_whatever_its_status() {
    let events = [
        event("evt_a", "updated", 200, "active"),
        event("evt_z", "updated", 100, "past_due"),
    ];
    assert_eq!(Outcome::of(&events), Outcome::settled(Status::Active, "A"));
}

#[test]
fn a_cancellation_is_final_and_a_later_payment_is_only_revenue() {
    let books = stripe::books(&[
        event("evt_a", "deleted", 100, "canceled"),
        event("evt_b", "updated", 200, "active"),
        invoice_paid("evt_c", 5000),
    ]);
    let view = subscription_view(&books);
    assert_eq!(view.status, Status::Canceled);
    assert!(!view.entitled);
    assert_eq!(view.paid_through, Some(5000));
    assert_eq!(usd(&books).gross, 900);
}

#[test]
fn a_paid_invoice_stands_in_only_until_there_is_an_object() {
    let mut events = vec![invoice_paid("evt_p", 5000)];
    assert_eq!(view(&events).status, Status::Active);

    events.push(event("evt_a", "updated", 100, "past_due"));
    assert_eq!(view(&events).status, Status::PastDue);
}

#[test]
fn a_fetched_object_loses_a_tie_and_wins_a_second_later() {
    let rules = stripe::rules();
    let delivered = facts(&rules, &event("evt_a", "updated", 100, "active"));
    let status_with_fetch_at = |second| {
        let provenance = Provenance::Object {
            cause: None,
            kind: ObjectKind::Subscription,
            seen: Timestamp::constant(second, 0),
        };
        let object = stripe::subscription("unpaid", "A");
        let fetched = read_document(&rules, "z", provenance, &object).unwrap();
        let both = [fetched.facts(&rules), delivered.clone()];
        subscription_view(&Books::from_iter(both.concat())).status
    };
    assert_eq!(status_with_fetch_at(100), Status::Active);
    assert_eq!(status_with_fetch_at(101), Status::Unpaid);
}

#[test]
fn in_plain_the_newest_decides_and_a_cancellation_wins_a_tie() {
    let canceled_at_second_100 = json!({
        "id": "a",
        "type": "customer.subscription.deleted",
        "created": "1970-01-01T01:01:40+01:00",
        "data": {"subscription": "sub_1"},
    });
    let cases = [
        (99, Status::Canceled),
        (100, Status::Canceled),
        (101, Status::Active),
    ];
    for (paid_at, expected) in cases {
        let paid = json!({
            "id": "z",
            "type": "invoice.paid",
            "created": paid_at,
            "data": {"subscription": "sub_1", "invoice": "in_1", "amount": 1},
        });
        let events = [paid, canceled_at_second_100.clone()];
        let view = subscription_view(&books_in_any_order(&plain_rules(), &events));
        assert_eq!(view.status, expected, "paid at {paid_at}");
        assert!(!view.ambiguous, "paid at {paid_at}");
    }
}

#[test]
fn paddle_times_are_compared_as_instants_with_their_fractions() {
    let update = |id, occurred_at, status| {
        let data = json!({"id": "sub_1", "status": status});
        paddle::event(id, "subscription.updated", occurred_at, data)
    };
    let books = paddle::books(&[
        update("evt_z", "2026-01-01T00:00:10Z", "paused"),
        update("evt_a", "2026-01-01T00:00:10.000001Z", "active"),
    ]);
    let view = subscription_view(&books);
    assert_eq!(view.status, Status::Active);
    assert!(!view.ambiguous);
}

#[test]
fn each_event_is_told_why_it_won_or_lost() {
    let trialing = stripe::subscription("trialing", "A");
    let active = stripe::subscription("active", "A");
    let events = [
        event("evt_1", "updated", 50, "trialing"),
        invoice_paid("evt_2", 86_400),
        event("evt_3", "trial_will_end", 100, "trialing"),
        step("evt_4", 100, &trialing, &active),
    ];
    let record = subscription_record(&stripe::books(&events));
    let reasons = events.map(|event| {
        let facts = facts(&stripe::rules(), &event);
        record.verdict_on(&facts[0]).unwrap().why
    });
    let expected = [
        "older than evt_4",
        "a subscription object outranks a payment: evt_4; \
         sets paid-through to 1970-01-02T00:00:00Z",
        "same instant, but the updates lead to evt_4",
        "the updates of its instant lead to its state",
    ];
    assert_eq!(reasons, expected);
}
