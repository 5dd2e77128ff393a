//! However large or many the events are, what is read and stored of them stays bounded.

use hookbook_books::{Books, Status};
use serde_json::{Map, Value, json};

use crate::support::{
    error_of, facts, paddle, stripe, subscription_record, subscription_view, with,
};

/// The most elements that a list may have, if the reader needs it.
const MAX_LIST_ELEMENTS: usize = 5000;

fn stored_bytes(books: &Books) -> usize {
    let record = subscription_record(books);
    serde_json::to_vec(&record).unwrap().len()
}

#[test]
fn eight_of_the_largest_subscriptions_fit_one_item_and_keep_their_reference() {
    // JSON takes six bytes for each control character, so no id is larger when stored.
    let noise = "\u{1}".repeat(255);
    let reference = "u".repeat(500);
    let mut metadata: Map<_, _> = (0..500).map(|n| (n.to_string(), json!(noise))).collect();
    metadata.insert("user_id".into(), json!(reference));
    let item = json!({"price": {"id": noise, "product": noise, "lookup_key": noise}});
    let object = with(
        stripe::subscription("active", "A"),
        json!({"customer": noise, "metadata": metadata, "items": {"data": vec![item; 200]}}),
    );

    let rules = stripe::rules();
    let books: Books = (0..9)
        .map(|n| format!("{n}{noise:.250}"))
        .map(|id| stripe::subscription_event(&id, "updated", 1, object.clone()))
        .flat_map(|event| facts(&rules, &event))
        .collect();

    assert!(stored_bytes(&books) < 200_000);
    let view = subscription_view(&books);
    assert!(view.truncated);
    assert_eq!(view.reference, Some(reference.as_str().into()));
}

/// Returns the books after `count` changes of price, of which the last is to `P{count - 1}`.
fn books_after_changes(count: i64, seconds_apart: i64) -> Books {
    let rules = stripe::rules();
    let change = |n: i64| {
        let id = format!("evt_{n:05}");
        let object = stripe::subscription("active", &format!("P{n}"));
        stripe::subscription_event(&id, "updated", 100 + n * seconds_apart, object)
    };
    (0..count).flat_map(|n| facts(&rules, &change(n))).collect()
}

#[test]
fn ten_thousand_events_or_five_hundred_in_one_second_stay_small() {
    let spread_out = books_after_changes(10_000, 1);
    assert!(stored_bytes(&spread_out) < 4096);
    let view = subscription_view(&spread_out);
    assert_eq!(view.items[0].price, Some("P9999".into()));
    assert!(!view.ambiguous);

    let tied = books_after_changes(500, 0);
    assert!(stored_bytes(&tied) < 4096);
    let view = subscription_view(&tied);
    assert_eq!(view.items[0].price, Some("P499".into()));
    assert!(view.ambiguous);
}

/// Wraps `leaf` in 90 objects, each with the one member `x`.
fn nested_90_deep(leaf: Value) -> Value {
    (0..90).fold(leaf, |inner, _| json!({"x": inner}))
}

/// A reader that copied the object for each level of the old values would need gigabytes for this.
#[test]
fn previous_attributes_that_nest_90_deep_still_give_their_step() {
    let padding = vec![json!({"": 0}); 40_000];
    let active = stripe::subscription("active", "A");
    let was_past_due = json!({"status": "past_due"});
    let deep_object = with(active.clone(), nested_90_deep(json!({"pad": padding})));
    let deep_previous = with(was_past_due.clone(), nested_90_deep(json!({"y": 1})));
    let deep = stripe::subscription_update("evt_a", 100, deep_previous, deep_object);
    let flat = stripe::subscription_update("evt_a", 100, was_past_due, active);

    let rules = stripe::rules();
    assert_eq!(facts(&rules, &deep), facts(&rules, &flat));

    // Only the step lets the update win this tie, against lifecycle order and ids.
    let past_due = stripe::subscription("past_due", "A");
    let rival = stripe::subscription_event("evt_z", "updated", 100, past_due);
    let view = subscription_view(&stripe::books(&[deep, rival]));
    assert_eq!(view.status, Status::Active);
    assert!(!view.ambiguous);
}

#[test]
fn a_stripe_list_is_read_up_to_the_limit_and_fails_by_name_beyond_it() {
    let paid_with_lines = |count: usize| {
        let line = |end| json!({"type": "subscription", "period": {"end": end}});
        let mut invoice = stripe::invoice("in_1", 900, 0);
        invoice["lines"]["data"] = (1..=count).map(line).collect();
        stripe::event("evt_a", "invoice.paid", 100, invoice)
    };
    let books = stripe::books(&[paid_with_lines(MAX_LIST_ELEMENTS)]);
    assert_eq!(subscription_view(&books).paid_through, Some(5000));

    assert_eq!(
        error_of(&stripe::rules(), &paid_with_lines(MAX_LIST_ELEMENTS + 1)),
        "`data.object.lines.data` is invalid: expected a list of at most 5000 elements"
    );
}

#[test]
fn a_paddle_list_is_read_up_to_the_limit_and_fails_by_name_beyond_it() {
    let updated_with_items = |count: usize| {
        let item = |end| json!({"trial_dates": {"ends_at": end}});
        let items: Value = (1..=count).map(item).collect();
        let data = json!({"id": "sub_1", "status": "trialing", "items": items});
        paddle::event(
            "evt_a",
            "subscription.updated",
            "2026-01-01T00:00:00Z",
            data,
        )
    };
    let books = paddle::books(&[updated_with_items(MAX_LIST_ELEMENTS)]);
    assert_eq!(subscription_view(&books).trial_end, Some(5000));

    assert_eq!(
        error_of(&paddle::rules(), &updated_with_items(MAX_LIST_ELEMENTS + 1)),
        "`data.items` is invalid: expected a list of at most 5000 elements"
    );
}
