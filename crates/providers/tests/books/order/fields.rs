//! Where a subscription's period, reference and entitlement come from.

use hookbook_books::{Rules, Status};
use serde_json::json;

use super::{event, view};
use crate::support::{books_in_any_order, stripe, subscription_view, with};

#[test]
fn the_period_end_is_the_same_before_and_after_basil() {
    let before_basil = json!({"current_period_end": 5000});
    let since_basil = json!({"items": {"data": [{"current_period_end": 5000}]}});
    for period in [before_basil, since_basil] {
        let mut object = with(stripe::subscription("active", "A"), period);
        object["cancel_at_period_end"] = json!(true);

        let view = view(&[stripe::subscription_event("evt_a", "updated", 100, object)]);
        assert_eq!(view.status, Status::Active);
        assert_eq!(view.current_period_end, Some(5000));
        assert_eq!(view.cancel_at, Some(5000));
    }
}

#[test]
fn a_reference_comes_from_the_subscription_then_the_checkout_then_the_customer() {
    let customer = json!({"id": "cus_1", "metadata": {"user_id": "customer"}});
    let session = json!({
        "id": "cs_1",
        "subscription": "sub_1",
        "customer": "cus_1",
        "client_reference_id": "checkout",
    });
    let subscription = with(
        stripe::subscription("active", "A"),
        json!({"metadata": {"user_id": "own"}}),
    );
    let events = [
        event("evt_a", "created", 100, "active"),
        stripe::event("evt_b", "customer.updated", 100, customer),
        stripe::event("evt_c", "checkout.session.completed", 100, session),
        stripe::subscription_event("evt_d", "updated", 101, subscription),
    ];
    let reference_after = |count| view(&events[..count]).reference;
    assert_eq!(reference_after(1), None);
    assert_eq!(reference_after(2), Some("customer".into()));
    assert_eq!(reference_after(3), Some("checkout".into()));
    assert_eq!(reference_after(4), Some("own".into()));
}

#[test]
fn settings_choose_who_is_entitled_and_which_mode_counts() {
    let rules = Rules {
        livemode: Some(true),
        entitled_statuses: [Status::Active].into(),
        ..stripe::rules()
    };
    let in_test_mode = with(
        event("evt_b", "deleted", 200, "no_such_status"),
        json!({"livemode": false}),
    );
    let events = [event("evt_a", "updated", 100, "past_due"), in_test_mode];

    let view = subscription_view(&books_in_any_order(&rules, &events));
    assert_eq!(view.status, Status::PastDue);
    assert!(!view.entitled);
}
