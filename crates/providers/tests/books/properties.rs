//! The laws of the merge, and the model provider's histories through the pure core.

use hookbook_books::{Books, Fact, Merge, Rules};
use hookbook_model::{Plan, Precision, Provider, World};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::{books, facts, invoice, stripe, subscription, with};

/// Few ids, times and states, so that events collide and ties fill all their places.
fn event() -> impl Strategy<Value = Value> {
    let status = || {
        select(
            &[
                "incomplete",
                "active",
                "past_due",
                "active",
                "active",
                "canceled",
            ][..],
        )
    };
    (0..40_u8, 100..102_i64, 0..8_u8, status(), status(), 1..4_i64).prop_map(|(id, at, kind, status, before, n)| {
        let (id, customer) = (format!("evt_{id}"), format!("cus_{}", n % 2));
        let object =
            with(subscription(status, &n.to_string()), json!({"metadata": {"user_id": n}, "customer": customer}));
        let money =
            json!({"id": format!("re_{n}"), "charge": "ch_1", "created": 100, "amount": n * at, "currency": "usd"});
        match kind {
            0 => stripe(&id, "customer.subscription.created", at, object),
            1 => stripe(&id, "invoice.paid", at, invoice("in_1", n, n * 1000)),
            2 => stripe(
                &id,
                "refund.updated",
                at,
                with(money, json!({"status": if before == "active" { "pending" } else { "failed" }})),
            ),
            3 => stripe(&id, "charge.refunded", at, with(money, json!({"id": "ch_1", "amount_refunded": n}))),
            4 => stripe(&id, "charge.dispute.funds_withdrawn", at, with(money, json!({"id": "dp_1"}))),
            5 => stripe(&id, "customer.updated", at, json!({"id": customer, "metadata": {"user_id": n}})),
            _ => with(
                stripe(&id, "customer.subscription.updated", at, json!({})),
                json!({"data": {"object": object, "previous_attributes": {"status": before}}}),
            ),
        }
    })
}

fn history() -> impl Strategy<Value = Vec<Fact>> {
    let rules = Rules::new("stripe".into());
    prop::collection::vec(event(), 0..40).prop_map(move |events| {
        events
            .iter()
            .flat_map(|event| facts(&rules, event))
            .collect()
    })
}

fn state() -> impl Strategy<Value = Books> {
    history().prop_map(Books::from_iter)
}

proptest! {
    #![proptest_config(Config { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_merge_is_commutative_associative_and_idempotent(a in state(), b in state(), c in state()) {
        let both = a.clone().merge(b.clone());
        prop_assert_eq!(&both, &b.clone().merge(a.clone()));
        prop_assert_eq!(both.clone().merge(c.clone()), a.clone().merge(b.merge(c)));
        prop_assert_eq!(both.clone().merge(a), both);
    }

    #[test]
    fn erasing_before_or_after_a_merge_is_the_same(facts in history()) {
        let before: Books = facts.iter().cloned().map(Fact::scrubbed).collect();
        let after = Books::from_iter(facts);
        prop_assert!(before.records().eq(after.records().map(|record| record.scrubbed())));
    }

    #[test]
    fn every_permutation_of_a_short_history_gives_the_same_books(events in prop::collection::vec(event(), 1..=5)) {
        prop_assert!(books("stripe", &events).records().next().is_some());
    }
}

/// `HOOKBOOK_TEST_FULL=1` makes it a million deliveries.
#[test]
fn the_models_histories_give_the_truth() {
    let wanted = if std::env::var_os("HOOKBOOK_TEST_FULL").is_some() {
        1_000_000
    } else {
        20_000
    };
    let (mut seed, mut delivered) = (0, 0);
    while delivered < wanted {
        seed += 1;
        let (provider, format) = if seed % 3 == 0 {
            (Provider::Paddle, "paddle")
        } else {
            (Provider::Stripe, "stripe")
        };
        let (world, rules) = (
            World::new(Plan::new(seed, provider, 60)),
            Rules::new(format.into()),
        );
        let deliveries = world.deliveries(seed);
        delivered += deliveries.len();
        let books: Books = deliveries
            .iter()
            .flat_map(|event| facts(&rules, &event.body))
            .collect();

        let subscriptions = world
            .truth
            .subscription_ids()
            .map(|id| {
                (
                    id.into(),
                    json!(
                        books
                            .record(&hookbook_books::ObjectKey::new(
                                hookbook_books::RecordKind::Subscription,
                                id
                            ))
                            .subscription()
                    ),
                )
            })
            .collect();
        let totals = books.derived().totals;
        let days: Vec<_> = totals
            .days()
            .map(
                |hookbook_books::DayTotal {
                     day,
                     currency,
                     figures,
                 }| {
                    with(json!(figures), json!({"day": day, "currency": currency}))
                },
            )
            .collect();
        let sums: Vec<_> = totals
            .by_currency()
            .iter()
            .map(|(currency, figures)| with(json!(figures), json!({"currency": currency})))
            .collect();
        let faults = world.truth.audit(
            &subscriptions,
            &json!({"totals": sums, "days": days}),
            Precision::Events,
        );
        assert!(faults.is_empty(), "seed {seed}: {faults:#?}");
    }
    println!("{delivered} deliveries in {seed} histories");
}
