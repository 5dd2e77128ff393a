//! The model provider's histories, read into books and audited against its truth.

use std::collections::BTreeMap;
use std::env;

use hookbook_books::{Books, RecordKind, Rules};
use hookbook_model::{Event, Plan, Precision, Provider, Truth, World};
use hookbook_providers::Provenance;
use serde_json::{Value, json};

use crate::support::{read_document, record, with};

const CUSTOMERS_PER_HISTORY: usize = 60;

fn deliveries_wanted() -> usize {
    match env::var_os("HOOKBOOK_TEST_FULL") {
        Some(_) => 1_000_000,
        None => 30_000,
    }
}

fn world_of(seed: u64, provider: Provider) -> World {
    World::new(Plan {
        has_oddities: true,
        ..Plan::new(seed, provider, CUSTOMERS_PER_HISTORY)
    })
}

fn live_rules(provider: Provider) -> Rules {
    Rules {
        livemode: Some(true),
        ..Rules::new(provider.name().into())
    }
}

#[test]
fn the_models_histories_hold_each_oddity() {
    let mut text = String::new();
    for provider in Provider::ALL {
        for seed in 1..=10 {
            let mut world = world_of(seed, provider);
            world.move_to_thin_events(seed);
            text.extend(world.deliveries(seed).into_iter().map(Event::text));
        }
    }
    for sign in [
        r#""object":"v2.core.event""#,
        r#""account":"acct_seller""#,
        r#""context":"acct_seller""#,
        r#""is_default":false"#,
        r#""captured":false"#,
        r#""type":"charge.captured""#,
        r#""type":"charge.failed""#,
        r#""charge":null"#,
        r#""status":null"#,
        r#""customer":null"#,
        r#""behavior":"void""#,
        r#""currency":"isk""#,
        r#""event_type":"subscription.imported""#,
        "ntfsimevt_",
        r#""tax_behavior":"inclusive""#,
        r"\ud83d",
    ] {
        assert!(text.contains(sign), "{sign}");
    }
}

#[test]
fn the_models_histories_give_the_truth() {
    let mut seed = 0;
    let mut delivered = 0;
    while delivered < deliveries_wanted() {
        seed += 1;
        let provider = match seed % 4 {
            0 => Provider::Paddle,
            1 => Provider::Polar,
            _ => Provider::Stripe,
        };
        let rules = live_rules(provider);
        let world = world_of(seed, provider);
        let deliveries = world.deliveries(seed);
        let read = |event: &&Event| {
            let reading = read_document(&rules, &event.id, Provenance::Event, &event.body);
            reading.unwrap().facts(&rules)
        };
        let books: Books = deliveries.iter().flat_map(read).collect();

        let early_books: Books = deliveries[..deliveries.len() / 4]
            .iter()
            .flat_map(read)
            .collect();
        for record in early_books.records() {
            let fault = record
                .subscription()
                .and_then(|view| world.truth.audit_passing_state(&json!(view)));
            assert_eq!(fault, None, "seed {seed}");
        }
        let faults = audit(&world.truth, &books);
        assert!(faults.is_empty(), "seed {seed}: {faults:#?}");
        delivered += deliveries.len();
    }
    println!("{delivered} deliveries in {seed} histories");
}

fn audit(truth: &Truth, books: &Books) -> Vec<String> {
    let mut subscriptions = BTreeMap::new();
    for id in truth.subscription_ids() {
        let view = record(books, RecordKind::Subscription, id).subscription();
        subscriptions.insert(id.to_owned(), json!(view));
    }
    let ledger: Vec<_> = books
        .records()
        .filter_map(|record| Some(json!(record.money()?)))
        .collect();
    let mut faults = truth.audit(&subscriptions, &revenue_report(books), Precision::Events);
    faults.extend(truth.audit_owners(&ledger));
    faults
}

/// Writes the totals as the read API does, since that is the form that the auditor takes.
fn revenue_report(books: &Books) -> Value {
    let totals = books.derived().totals;
    let mut days = Vec::new();
    for total in totals.days() {
        let key = json!({"day": total.day, "currency": total.currency});
        days.push(with(key, json!(total.figures)));
    }
    let mut sums = Vec::new();
    for (currency, figures) in totals.by_currency() {
        sums.push(with(json!({"currency": currency}), json!(figures)));
    }
    json!({"totals": sums, "days": days})
}
