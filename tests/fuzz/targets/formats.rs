//! Every format, and the merge of what it reads. Each line of the input is `NUMBER NUMBER JSON`: it picks one of the
//! model's events and one place in it, and puts the JSON there.
#![no_main]

use std::sync::LazyLock;

use hookbook_books::{Books, Fact, Rules};
use hookbook_providers::{Document, Source, provider_of};
use hookbook_model::{Plan, Provider, World};
use serde_json::{Value, json};

static EVENTS: LazyLock<Vec<(&str, Value)>> = LazyLock::new(|| {
    let of = |format, provider| {
        World::new(Plan::new(1, provider, 12))
            .events
            .into_iter()
            .map(move |event| (format, event.body))
    };
    let data = json!({"invoice": "in", "refund": "re", "subscription": "sub", "amount": 9, "currency": "usd", "paidThrough": 9});
    let plain = [
        "invoice.paid",
        "invoice.refunded",
        "customer.subscription.deleted",
    ];
    let plain = plain.map(|kind| {
        (
            "plain",
            json!({"type": kind, "created": 1, "data": data}),
        )
    });
    plain
        .into_iter()
        .chain(of("stripe", Provider::Stripe))
        .chain(of("paddle", Provider::Paddle))
        .collect()
});

fn places(value: &Value, here: String, all: &mut Vec<String>) {
    match value {
        Value::Object(fields) => fields
            .iter()
            .for_each(|(key, value)| places(value, format!("{here}/{key}"), all)),
        Value::Array(list) => list
            .iter()
            .enumerate()
            .for_each(|(index, value)| places(value, format!("{here}/{index}"), all)),
        _ => {}
    }
    all.push(here);
}

fn facts_of(line: &str) -> Option<Vec<Fact>> {
    let mut words = line.splitn(3, ' ');
    let (event, place): (usize, usize) = (words.next()?.parse().ok()?, words.next()?.parse().ok()?);
    let ((format, mut body), mut all) = (EVENTS[event % EVENTS.len()].clone(), Vec::new());
    places(&body, String::new(), &mut all);
    *body.pointer_mut(&all[place % all.len()])? = serde_json::from_str(words.next()?).ok()?;
    let rules = Rules::new(format.into());
    let reading = provider_of(&rules.format).expect("a known format").read(&rules,
        &Document {
            id: &line.into(),
            json: &body.to_string(),
            source: Source::Event,
        },
    )
    .ok()?;
    assert_eq!(
        serde_json::from_str(&serde_json::to_string(&reading).expect("it is stored")).ok(),
        Some(reading.clone())
    );
    Some(reading.facts(&rules))
}

libfuzzer_sys::fuzz_target!(|input: &str| {
    let facts: Vec<Fact> = input.lines().filter_map(facts_of).flatten().collect();
    let books: Books = facts.iter().cloned().collect();
    assert_eq!(books, facts.iter().rev().chain(&facts).cloned().collect());
    books.derived();
    for record in books.records() { record.view(); }
});
