//! The books, tested with no store.

#![expect(
    clippy::unwrap_used,
    reason = "a helper that cannot do its part should fail the test"
)]

mod limits;
mod money;
mod order;
mod payloads;
mod properties;

use hookbook_books::{Books, Fact, Figures, Reading, Rules};
use hookbook_providers::{Document, Source, Unreadable};
use serde_json::{Value, json};

const DAY: i64 = 86_400;

fn read(rules: &Rules, event: &Value) -> Result<Reading, Unreadable> {
    let id = event["id"]
        .as_str()
        .or(event["event_id"].as_str())
        .unwrap_or_default();
    hookbook_providers::provider_of(&rules.format)
        .unwrap()
        .read(
            rules,
            &Document {
                id: &id.into(),
                json: &event.to_string(),
                source: Source::Event,
            },
        )
}

fn facts(rules: &Rules, event: &Value) -> Vec<Fact> {
    read(rules, event)
        .unwrap_or_else(|error| panic!("{error}: {event}"))
        .facts(rules)
}

/// The books that these events give, having checked that every order gives the same, and so does a second copy.
fn books_under(rules: &Rules, events: &[Value]) -> Books {
    fn permute(events: &mut [Vec<Fact>], from: usize, check: &mut impl FnMut(Books)) {
        if from == events.len() {
            return check(
                events
                    .iter()
                    .chain(&events[..1])
                    .flatten()
                    .cloned()
                    .collect(),
            );
        }
        for index in from..events.len() {
            events.swap(from, index);
            permute(events, from + 1, check);
            events.swap(from, index);
        }
    }
    let mut events: Vec<_> = events.iter().map(|event| facts(rules, event)).collect();
    let first: Books = events.concat().into_iter().collect();
    permute(&mut events, 0, &mut |books| {
        assert_eq!(books, first, "the order changed the books")
    });
    first
}

fn books(format: &str, events: &[Value]) -> Books {
    books_under(&Rules::new(format.into()), events)
}

fn usd(books: &Books) -> Figures {
    books
        .derived()
        .totals
        .by_currency()
        .get("usd")
        .copied()
        .unwrap_or_default()
}

/// Net revenue, by days since 1970.
fn net_by_day(books: &Books) -> Vec<(i32, i64)> {
    books
        .derived()
        .totals
        .days()
        .map(|total| (i32::from(total.day.day()) - 1, total.figures.net()))
        .collect()
}

fn stripe(id: &str, kind: &str, created: i64, object: Value) -> Value {
    json!({"id": id, "object": "event", "type": kind, "created": created, "data": {"object": object}})
}

fn paddle(id: &str, kind: &str, at: &str, data: Value) -> Value {
    json!({"event_id": id, "event_type": kind, "occurred_at": at, "data": data})
}

/// `base` with these top-level fields set.
fn with(mut base: Value, fields: Value) -> Value {
    fields
        .as_object()
        .into_iter()
        .flatten()
        .for_each(|(name, value)| base[name] = value.clone());
    base
}

fn subscription(status: &str, price: &str) -> Value {
    json!({"id": "sub_1", "customer": "cus_1", "status": status, "items": {"data": [{"price": {"id": price}}]}})
}

fn invoice(id: &str, amount: i64, paid_through: i64) -> Value {
    let lines = json!({"data": [{"type": "subscription", "amount": amount, "period": {"end": paid_through}}]});
    json!({"id": id, "subscription": "sub_1", "customer": "cus_1", "amount_paid": amount, "currency": "usd", "lines": lines})
}
