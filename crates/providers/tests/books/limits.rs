//! Input that is wrong or too large.

use hookbook_books::{Books, ObjectKey, RecordKind, Rules};
use serde_json::{Value, json};

use crate::{facts, invoice, read, stripe, subscription, with};

fn fault(format: &str, event: &Value) -> String {
    read(&Rules::new(format.into()), event)
        .expect_err(&event.to_string())
        .to_string()
}

#[test]
fn a_bad_amount_fails_by_name_and_never_wraps() {
    for amount in [
        json!(-1),
        json!(9.5),
        json!(1e30),
        json!(u64::MAX),
        json!(1_000_000_000_000_u64),
        json!("900"),
        Value::Null,
    ] {
        let plain = json!({"type": "invoice.paid", "created": 1, "data": {"invoice": "in_1", "amount": amount}});
        assert!(fault("plain", &plain).starts_with("`data.amount` is"));
        let event = stripe(
            "evt_1",
            "invoice.paid",
            1,
            with(invoice("in_1", 1, 1), json!({"amount_paid": amount})),
        );
        assert!(fault("stripe", &event).starts_with("`data.object.amount_paid` is"));
    }
    for total in ["-1", "9.5", "99999999999999999999", ""] {
        let data = json!({"id": "txn_1", "status": "paid", "currency_code": "USD", "details": {"totals": {"grand_total": total}}});
        let event = crate::paddle("evt_1", "transaction.paid", "2026-01-01T00:00:00Z", data);
        assert!(
            fault("paddle", &event).starts_with("`data.details.totals.grand_total` is invalid")
        );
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
        let event = json!({"type": "customer.subscription.deleted", "created": created, "data": {"subscription": "sub_1"}});
        assert!(
            fault("plain", &event)
                .starts_with("`created` is invalid: expected Unix seconds or an RFC 3339 time")
        );
    }
}

#[test]
fn a_missing_field_is_named_with_the_shape_expected() {
    let reason = fault(
        "plain",
        &json!({"type": " Invoice.Refunded", "created": 1, "data": {"amount": 1}}),
    );
    let shape = r#"{"created":1767225600,"data":{"refund":"re_1","amount":400}}"#;
    assert_eq!(
        reason,
        format!(
            "`data.refund` is missing: expected a string of 1 to 255 bytes. The least shape is {shape}"
        )
    );
}

#[test]
fn eight_of_the_largest_subscriptions_fit_one_item_and_keep_their_reference() {
    let noise = "\u{1}".repeat(255);
    let mut metadata: serde_json::Map<_, _> =
        (0..500).map(|n| (format!("{n}"), json!(noise))).collect();
    metadata.insert("user_id".into(), "u".repeat(500).into());
    let items = vec![json!({"price": {"id": noise, "product": noise, "lookup_key": noise}}); 200];
    let object = with(
        subscription("active", "A"),
        json!({"customer": noise, "metadata": metadata, "items": {"data": items}}),
    );
    let event = |n| {
        stripe(
            &format!("{n}{noise:.250}"),
            "customer.subscription.updated",
            1,
            object.clone(),
        )
    };
    let books: Books = (0..9)
        .flat_map(|n| facts(&Rules::new("stripe".into()), &event(n)))
        .collect();

    let record = books.record(&ObjectKey::new(RecordKind::Subscription, "sub_1"));
    assert!(serde_json::to_vec(&record).unwrap().len() < 200_000);
    let view = record.subscription().unwrap();
    assert_eq!(
        (view.truncated, view.reference.map(|text| text.len())),
        (true, Some(500))
    );
}
