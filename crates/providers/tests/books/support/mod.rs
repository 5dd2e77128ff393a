//! Reads events into books, and looks at what they hold.

pub(crate) mod paddle;
pub(crate) mod stripe;

use hookbook_books::{
    Books, Fact, Figures, ObjectKey, Reading, Record, RecordKind, Rules, SubscriptionView,
};
use hookbook_providers::{Document, Provenance, Unreadable, provider_of};
use serde_json::Value;

/// Reads a document as the receipt with this id would be read.
pub(crate) fn read_document(
    rules: &Rules,
    id: &str,
    provenance: Provenance,
    json: &Value,
) -> Result<Reading, Unreadable> {
    let document = Document {
        id: &id.into(),
        json: &json.to_string(),
        provenance,
    };
    provider_of(&rules.format).unwrap().read(rules, &document)
}

/// Reads an event under the id that it carries.
pub(crate) fn read(rules: &Rules, event: &Value) -> Result<Reading, Unreadable> {
    let id = event["id"].as_str().or(event["event_id"].as_str());
    read_document(rules, id.unwrap_or_default(), Provenance::Event, event)
}

/// Returns the facts of an event that must be readable.
pub(crate) fn facts(rules: &Rules, event: &Value) -> Vec<Fact> {
    match read(rules, event) {
        Ok(reading) => reading.facts(rules),
        Err(error) => panic!("{error}: {event}"),
    }
}

/// Returns the error of an event that must be unreadable.
pub(crate) fn error_of(rules: &Rules, event: &Value) -> String {
    match read(rules, event) {
        Ok(_) => panic!("this should not be readable: {event}"),
        Err(error) => error.to_string(),
    }
}

/// Returns the default rules of the format `plain`.
pub(crate) fn plain_rules() -> Rules {
    Rules::new("plain".into())
}

/// Returns the books that these events give, having checked that neither their order nor a second
/// copy of one makes a difference.
pub(crate) fn books_in_any_order(rules: &Rules, events: &[Value]) -> Books {
    let mut deliveries: Vec<_> = events.iter().map(|event| facts(rules, event)).collect();
    let expected = Books::from_iter(deliveries.concat());
    for_each_permutation(&mut deliveries, 0, &mut |order| {
        let with_second_copy = order.iter().chain(order.first());
        let books: Books = with_second_copy.flatten().cloned().collect();
        assert_eq!(books, expected, "the order changed the books");
    });
    expected
}

/// Visits every order of `items` that leaves the first `fixed` of them in place.
fn for_each_permutation<T>(items: &mut [T], fixed: usize, visit: &mut impl FnMut(&[T])) {
    if fixed == items.len() {
        visit(items);
        return;
    }
    for index in fixed..items.len() {
        items.swap(fixed, index);
        for_each_permutation(items, fixed + 1, visit);
        items.swap(fixed, index);
    }
}

pub(crate) fn record(books: &Books, kind: RecordKind, id: &str) -> Record {
    books.record(&ObjectKey::new(kind, id))
}

/// Returns the record of `sub_1`, the subscription that the test events are about.
pub(crate) fn subscription_record(books: &Books) -> Record {
    record(books, RecordKind::Subscription, "sub_1")
}

/// Returns what the app sees of `sub_1`.
pub(crate) fn subscription_view(books: &Books) -> SubscriptionView {
    subscription_record(books).subscription().unwrap()
}

/// Returns the figures in dollars, summed over all days.
pub(crate) fn usd(books: &Books) -> Figures {
    let sums = books.derived().totals.by_currency();
    sums.get("usd").copied().unwrap_or_default()
}

/// Returns `base` with these top-level fields set.
pub(crate) fn with(mut base: Value, fields: Value) -> Value {
    for (name, value) in fields.as_object().unwrap() {
        base[name] = value.clone();
    }
    base
}
