//! A bad value fails its event if it is needed, with a message that names the field.

use hookbook_books::Basis;
use serde_json::{Value, json};

use crate::support::{error_of, facts, paddle, plain_rules, stripe, with};

#[track_caller]
fn assert_starts_with(error: &str, start: &str) {
    assert!(error.starts_with(start), "{error}");
}

#[test]
fn a_bad_amount_fails_by_name_and_never_wraps() {
    let amounts = [
        json!(-1),
        json!(9.5),
        json!(1e30),
        json!(u64::MAX),
        json!(1_000_000_000_000_u64),
        json!("900"),
        Value::Null,
    ];
    for amount in amounts {
        let data = json!({"invoice": "in_1", "amount": amount});
        let event = json!({"type": "invoice.paid", "created": 1, "data": data});
        assert_starts_with(&error_of(&plain_rules(), &event), "`data.amount` is");

        let mut invoice = stripe::invoice("in_1", 1, 1);
        invoice["amount_paid"] = amount;
        let event = stripe::event("evt_1", "invoice.paid", 1, invoice);
        let error = error_of(&stripe::rules(), &event);
        assert_starts_with(&error, "`data.object.amount_paid` is");
    }
    for total in ["-1", "9.5", "99999999999999999999", ""] {
        let data = paddle::transaction("paid", json!({"grand_total": total}));
        let event = paddle::event("evt_1", "transaction.paid", "2026-01-01T00:00:00Z", data);
        let error = error_of(&paddle::rules(), &event);
        assert_starts_with(&error, "`data.details.totals.grand_total` is invalid");
    }
}

#[test]
fn only_a_reversal_of_paddles_may_have_a_negative_total() {
    let adjustment = |action| {
        let data = json!({
            "id": "adj_1",
            "action": action,
            "status": "approved",
            "transaction_id": "txn_1",
            "created_at": 1,
            "currency_code": "USD",
            "totals": {"total": "-900"},
        });
        paddle::event("evt_1", "adjustment.created", "2026-01-01T00:00:00Z", data)
    };
    for action in ["refund", "chargeback"] {
        let error = error_of(&paddle::rules(), &adjustment(action));
        assert_starts_with(&error, "`data.totals.total` is invalid");
    }
    assert_eq!(
        facts(&paddle::rules(), &adjustment("chargeback_reverse")).len(),
        1
    );
}

#[test]
fn an_impossible_time_fails_by_name() {
    let times = [
        json!(-1),
        json!(1_767_225_600_000_u64),
        json!(i64::MAX),
        json!(1.5),
        json!("2026-02-30T00:00:00Z"),
        json!("01/02/2026"),
        json!("2026-01-01T00:00:00"),
    ];
    for created in times {
        let event = json!({
            "type": "customer.subscription.deleted",
            "created": created,
            "data": {"subscription": "sub_1"},
        });
        assert_starts_with(
            &error_of(&plain_rules(), &event),
            "`created` is invalid: expected Unix seconds or an RFC 3339 time",
        );
    }
}

#[test]
fn a_missing_field_is_named_with_the_shape_expected() {
    let event = json!({"type": " Invoice.Refunded", "created": 1, "data": {"amount": 1}});
    let fault = "`data.refund` is missing: expected a string of 1 to 255 bytes";
    let shape = r#"{"created":1767225600,"data":{"refund":"re_1","amount":400}}"#;
    assert_eq!(
        error_of(&plain_rules(), &event),
        format!("{fault}. The least shape is {shape}")
    );
}

#[test]
fn an_unknown_status_fails_by_name_and_an_unknown_type_has_no_effect() {
    let object = stripe::subscription("hibernating", "A");

    let of_known_type = stripe::subscription_event("evt_a", "updated", 100, object.clone());
    assert_eq!(
        error_of(&stripe::rules(), &of_known_type),
        r#"`data.object.status` is "hibernating", not a known subscription status"#
    );

    let of_unknown_type = stripe::subscription_event("evt_a", "hibernated", 100, object);
    assert_eq!(facts(&stripe::rules(), &of_unknown_type), []);
}

#[test]
fn a_bad_value_in_a_list_is_named_with_its_position() {
    let mut invoice = stripe::invoice("in_1", 900, 5000);
    invoice["lines"]["data"] = json!([{"type": "invoiceitem"}, {"type": "subscription"}]);
    let event = stripe::event("evt_1", "invoice.paid", 1, invoice);
    let error = error_of(&stripe::rules(), &event);
    assert_starts_with(&error, "`data.object.lines.data[1].period.end` is missing");
}

/// A rebuild reads old events again, so it must accept whatever an earlier release accepted.
#[test]
fn a_bad_value_that_is_not_needed_fails_no_stripe_event() {
    let events = |spare: Value| {
        let one_off_line = json!({"amount": spare, "period": {"end": spare}});
        let invoice = with(
            stripe::invoice("in_1", 900, 5000),
            json!({
                "parent": {"subscription_details": {"subscription": spare}},
                "lines": {"data": [one_off_line]},
                "total_taxes": [],
                "total_tax_amounts": spare,
                "payment_intent": "pi_1",
                "charge": spare,
            }),
        );
        let link =
            json!({"invoice": "in_1", "payment": {"payment_intent": "pi_1", "charge": spare}});
        let charge = with(
            stripe::charge(0),
            json!({"amount_captured": 900, "amount": spare}),
        );
        let mut subscription = stripe::subscription("active", "A");
        subscription["items"]["data"][0]["plan"] = spare.clone();
        let dispute = json!({
            "id": "dp_1",
            "amount": 900,
            "currency": "usd",
            "balance_transactions": [{"amount": 0, "created": spare}],
        });
        [
            stripe::event("evt_1", "invoice.paid", 1, invoice),
            stripe::event("evt_2", "invoice_payment.paid", 1, link),
            stripe::event("evt_3", "charge.succeeded", 1, charge),
            stripe::subscription_event("evt_4", "updated", 1, subscription),
            stripe::event("evt_5", "charge.dispute.closed", 1, dispute),
        ]
    };
    for basis in [Basis::Invoices, Basis::Charges] {
        let rules = stripe::rules_under(basis);
        let facts_with = |spare| events(spare).map(|event| facts(&rules, &event));
        assert_eq!(facts_with(json!(false)), facts_with(Value::Null));
    }
}

#[test]
fn a_bad_value_that_is_not_needed_fails_no_paddle_event() {
    let facts_with = |spare: Value| {
        let paid = paddle::transaction("paid", json!({"grand_total": "900", "total": spare}));
        let draft = json!({"id": "txn_1", "status": "draft", "customer_id": spare});
        [paid, draft].map(|data| {
            let event = paddle::event("evt_1", "transaction.updated", "2026-01-01T00:00:00Z", data);
            facts(&paddle::rules(), &event)
        })
    };
    assert_eq!(facts_with(json!(false)), facts_with(Value::Null));
}
