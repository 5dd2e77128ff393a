//! The model provider's histories, read into books and audited against its truth.

use std::collections::BTreeMap;
use std::env;

use hookbook_books::{Books, RecordKind};
use hookbook_model::{Plan, Precision, Provider, Truth, World};
use serde_json::{Value, json};

use crate::support::{facts, paddle, record, stripe, with};

const CUSTOMERS_PER_HISTORY: usize = 60;

fn deliveries_wanted() -> usize {
    match env::var_os("HOOKBOOK_TEST_FULL") {
        Some(_) => 1_000_000,
        None => 20_000,
    }
}

#[test]
fn the_models_histories_give_the_truth() {
    let mut seed = 0;
    let mut delivered = 0;
    while delivered < deliveries_wanted() {
        seed += 1;
        let provider = match seed % 3 {
            0 => Provider::Paddle,
            _ => Provider::Stripe,
        };
        let rules = match provider {
            Provider::Paddle => paddle::rules(),
            Provider::Stripe => stripe::rules(),
        };
        let world = World::new(Plan::new(seed, provider, CUSTOMERS_PER_HISTORY));
        let deliveries = world.deliveries(seed);
        let books: Books = deliveries
            .iter()
            .flat_map(|event| facts(&rules, &event.body))
            .collect();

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
    truth.audit(&subscriptions, &revenue_report(books), Precision::Events)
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
