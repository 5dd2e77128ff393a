//! Fuzzes every format, and the merge of what it reads.
//!
//! Each line of the input is `NUMBER NUMBER JSON`. The first number picks a valid event, the second
//! picks a place in that event, and the JSON is put there.
#![no_main]

use std::sync::LazyLock;

use hookbook_books::{Books, Fact, Reading, Rules};
use hookbook_model::{Plan, Provider, World};
use hookbook_providers::{Document, Provenance, provider_of};
use serde_json::{Value, json};

#[derive(Clone)]
struct Event {
    format: &'static str,
    body: Value,
}

static VALID_EVENTS: LazyLock<Vec<Event>> = LazyLock::new(|| {
    let mut events = plain_events();
    events.extend(Provider::ALL.into_iter().flat_map(model_events));
    events
});

libfuzzer_sys::fuzz_target!(|input: &str| fuzz(input));

fn fuzz(input: &str) {
    let facts: Vec<Fact> = input.lines().filter_map(facts_of).flatten().collect();
    let books: Books = facts.iter().cloned().collect();
    let reversed_and_repeated: Books = facts.iter().rev().chain(&facts).cloned().collect();
    assert_eq!(books, reversed_and_repeated);

    // No amount or date may make these panic.
    books.derived();
    for record in books.records() {
        record.view();
    }
}

/// Returns the facts of the event that a line describes, if it describes one that can be read.
fn facts_of(line: &str) -> Option<Vec<Fact>> {
    let event = mutated_event(line)?;
    let rules = Rules::new(event.format.into());
    let provider = provider_of(&rules.format).expect("a known format");
    let document = Document {
        id: &line.into(),
        json: &event.body.to_string(),
        provenance: Provenance::Event,
    };
    let reading = provider.read(&rules, &document).ok()?;
    check_round_trip(&reading);
    Some(reading.facts(&rules))
}

/// Checks that a reading comes back from storage as it went in.
fn check_round_trip(reading: &Reading) {
    let stored = serde_json::to_string(reading).expect("a reading can be stored");
    let loaded: Reading = serde_json::from_str(&stored).expect("a stored reading can be loaded");
    // A contact is never stored, and scrubbing takes it from both.
    assert_eq!(serde_json::to_string(&loaded).ok(), Some(stored));
    assert_eq!(loaded.scrubbed(), reading.clone().scrubbed());
}

fn mutated_event(line: &str) -> Option<Event> {
    let mut words = line.splitn(3, ' ');
    let event_choice: usize = words.next()?.parse().ok()?;
    let place_choice: usize = words.next()?.parse().ok()?;
    let replacement: Value = serde_json::from_str(words.next()?).ok()?;

    let mut event = VALID_EVENTS[event_choice % VALID_EVENTS.len()].clone();
    let mut places = Vec::new();
    collect_places(&event.body, String::new(), &mut places);
    let place = &places[place_choice % places.len()];
    *event.body.pointer_mut(place)? = replacement;
    Some(event)
}

/// Adds the JSON Pointer of everything within `value`, and then its own, which is `here`.
fn collect_places(value: &Value, here: String, places: &mut Vec<String>) {
    match value {
        Value::Object(members) => {
            for (name, member) in members {
                collect_places(member, format!("{here}/{name}"), places);
            }
        }
        Value::Array(elements) => {
            for (index, element) in elements.iter().enumerate() {
                collect_places(element, format!("{here}/{index}"), places);
            }
        }
        _ => {}
    }
    places.push(here);
}

fn plain_events() -> Vec<Event> {
    let event_types = [
        "invoice.paid",
        "invoice.refunded",
        "customer.subscription.deleted",
    ];
    let data = json!({
        "invoice": "in",
        "refund": "re",
        "subscription": "sub",
        "amount": 9,
        "currency": "usd",
        "paidThrough": 9,
    });
    let events = event_types.map(|event_type| Event {
        format: "plain",
        body: json!({"type": event_type, "created": 1, "data": data}),
    });
    events.into()
}

fn model_events(provider: Provider) -> impl Iterator<Item = Event> {
    let world = World::new(Plan::new(1, provider, 12));
    world.events.into_iter().map(move |event| Event {
        format: provider.name(),
        body: event.body,
    })
}
