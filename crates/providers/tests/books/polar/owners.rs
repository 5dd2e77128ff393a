//! Whom a subscription, a purchase and an event belong to.

use hookbook_books::{CheckoutState, ObjectKey, RecordKind};
use serde_json::{Value, json};

use super::{books, event, order, rules, subscription};
use crate::support::{read, record, subscription_view};

#[test]
fn the_subscriptions_metadata_comes_first_and_then_the_customers_external_id() {
    let reference = |own: Value, external_id: Value| {
        let customer = json!({"external_id": external_id, "metadata": {"user_id": "last"}});
        let object = subscription(json!({"metadata": {"user_id": own}, "customer": customer}));
        let books = books(&[event("subscription.created", "01-01", object)]);
        json!(subscription_view(&books).reference)
    };
    assert_eq!(reference(json!(7), json!("external")), "7");
    assert_eq!(reference(json!(null), json!("external")), "external");
    assert_eq!(reference(json!(null), json!(null)), "last");
}

#[test]
fn an_order_completes_its_checkout_or_is_its_own() {
    for (checkout_id, key) in [
        (json!("checkout_1"), "checkout_1"),
        (json!(null), "order_1"),
    ] {
        let object = order(json!({"checkout_id": checkout_id, "customer": {"external_id": "ada"}}));
        let books = books(&[event("order.paid", "01-01", object)]);
        let checkout = record(&books, RecordKind::Checkout, key);
        assert_eq!(checkout.checkout().unwrap().state, CheckoutState::Complete);
        assert_eq!(checkout.purchase().unwrap().invoice, Some("order_1".into()));
        assert_eq!(checkout.bears_on(), Some("ada".into()));
    }
}

#[test]
fn a_checkout_is_read_only_once_it_has_come_to_nothing() {
    let state = |status| {
        let object = json!({"id": "checkout_1", "status": status});
        let books = books(&[event("checkout.updated", "01-01", object)]);
        books
            .records()
            .next()
            .map(|record| record.checkout().unwrap().state)
    };
    assert_eq!(
        ["open", "succeeded", "expired", "failed"].map(state),
        [
            None,
            None,
            Some(CheckoutState::Expired),
            Some(CheckoutState::Failed)
        ]
    );
}

#[test]
fn an_event_with_no_effect_still_leads_an_erasure_to_its_owner() {
    let customer = ObjectKey::new(RecordKind::Customer, "1");
    let checkout = ObjectKey::new(RecordKind::Checkout, "2");
    let reading = |event_type, object| read(&rules(), &event(event_type, "01-01", object)).unwrap();
    assert_eq!(
        reading("customer.state_changed", json!({"id": "1"})).owners(),
        [&customer]
    );
    assert_eq!(
        reading(
            "customer_seat.claimed",
            json!({"id": "9", "customer_id": "1"})
        )
        .owners(),
        [&customer]
    );
    assert_eq!(
        reading("checkout.created", json!({"id": "2"})).owners(),
        [&checkout]
    );

    let bought = reading("order.paid", order(json!({"checkout_id": "2"})));
    assert_eq!(Vec::from_iter(bought.objects()), [&checkout]);
}

#[test]
fn a_deleted_customer_keeps_their_reference_for_an_erasure_to_find() {
    let deleted = json!({"id": "cus_1", "external_id": null, "metadata": {"__external_id": "ada"}});
    let books = books(&[event("customer.deleted", "01-01", deleted)]);
    assert_eq!(
        record(&books, RecordKind::Customer, "cus_1").reference(),
        Some("ada".into())
    );
}
