//! An event that cannot be read fails with a message that names the field.

use serde_json::{Value, json};

use crate::support::{error_of, facts, paddle, plain_rules, stripe};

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
