//! However large or many the events are, what is read and stored of them stays bounded.

use hookbook_books::Books;
use serde_json::{Map, json};

use crate::support::{facts, stripe, subscription_record, subscription_view, with};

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
