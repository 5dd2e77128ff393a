//! The laws of the merge, checked on random Stripe events.

use hookbook_books::{Books, Fact, Merge, Record};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::support::{facts, stripe, with};

/// Repeats in this list and the next make a choice likelier.
const STATUSES: &[&str] = &[
    "incomplete",
    "active",
    "past_due",
    "active",
    "active",
    "canceled",
];
const EVENT_TYPES: &[&str] = &[
    "customer.subscription.created",
    "invoice.paid",
    "invoice.payment_failed",
    "refund.updated",
    "charge.refunded",
    "charge.dispute.funds_withdrawn",
    "customer.updated",
    "checkout.session.completed",
    "invoice_payment.paid",
    "charge.captured",
    "customer.subscription.updated",
    "customer.subscription.updated",
];

/// The random choices from which one event is made.
struct Choices {
    id: String,
    event_type: &'static str,
    created: i64,
    status: &'static str,
    previous_status: &'static str,
    /// This picks the customer, price, reference, refund and amount all at once.
    variant: i64,
}

impl Choices {
    fn event(&self) -> Value {
        let mut event = stripe::event(&self.id, self.event_type, self.created, self.object());
        if self.event_type == "customer.subscription.updated" {
            event["data"]["previous_attributes"] = json!({"status": self.previous_status});
        }
        event
    }

    fn object(&self) -> Value {
        let variant = self.variant;
        let customer = format!("cus_{}", variant % 2);
        let metadata = json!({"user_id": variant});
        let money = json!({
            "charge": "ch_1",
            "created": 100,
            "amount": variant * self.created,
            "currency": "usd",
        });
        match self.event_type {
            "invoice.paid" => stripe::invoice("in_1", variant, variant * 1000),
            "invoice.payment_failed" => with(
                stripe::invoice(&format!("in_{variant}"), 0, 0),
                json!({"amount_due": variant, "hosted_invoice_url": format!("https://example.com/{}", self.status)}),
            ),
            "refund.updated" => {
                let id = format!("re_{variant}");
                let status = match self.previous_status {
                    "active" => "pending",
                    _ => "failed",
                };
                with(money, json!({"id": id, "status": status}))
            }
            "charge.refunded" => with(money, json!({"id": "ch_1", "amount_refunded": variant})),
            "charge.dispute.funds_withdrawn" => with(money, json!({"id": "dp_1"})),
            "checkout.session.completed" => with(
                money,
                json!({"id": format!("cs_{}", variant % 2), "payment_status": "paid", "amount_total": variant, "customer": customer, "metadata": metadata}),
            ),
            "invoice_payment.paid" => with(
                money,
                json!({"id": format!("inpay_{variant}"), "invoice": "in_1", "amount_paid": variant, "payment": {"charge": "ch_1"}}),
            ),
            "charge.captured" => with(
                money,
                json!({"id": "ch_1", "amount_captured": variant, "amount_refunded": 99}),
            ),
            "customer.updated" => json!({"id": customer, "metadata": metadata}),
            _ => with(
                stripe::subscription(self.status, &variant.to_string()),
                json!({"customer": customer, "metadata": metadata}),
            ),
        }
    }
}

prop_compose! {
    /// Draws from few ids, times and states, so that events collide and ties fill all their places.
    fn any_event()(
        number in 0..40_u8,
        created in 100..102_i64,
        event_type in select(EVENT_TYPES),
        status in select(STATUSES),
        previous_status in select(STATUSES),
        variant in 1..4_i64,
    ) -> Value {
        let id = format!("evt_{number}");
        let choices = Choices { id, event_type, created, status, previous_status, variant };
        choices.event()
    }
}

prop_compose! {
    fn any_facts()(events in vec(any_event(), 0..40)) -> Vec<Fact> {
        let rules = stripe::rules();
        events.iter().flat_map(|event| facts(&rules, event)).collect()
    }
}

fn any_books() -> impl Strategy<Value = Books> {
    any_facts().prop_map(Books::from_iter)
}

fn merged(left: &Books, right: &Books) -> Books {
    left.clone().merge(right.clone())
}

proptest! {
    #![proptest_config(Config {
        cases: 100,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn the_merge_is_commutative_associative_and_idempotent(
        a in any_books(),
        b in any_books(),
        c in any_books(),
    ) {
        let both = merged(&a, &b);
        prop_assert_eq!(&both, &merged(&b, &a));
        prop_assert_eq!(merged(&both, &c), merged(&a, &merged(&b, &c)));
        prop_assert_eq!(merged(&both, &a), both);
    }

    #[test]
    fn erasing_before_or_after_a_merge_is_the_same(facts in any_facts()) {
        let erased_first: Books = facts.iter().cloned().map(Fact::scrubbed).collect();
        let merged_first = Books::from_iter(facts);
        prop_assert!(erased_first.records().eq(merged_first.records().map(Record::scrubbed)));
    }

    #[test]
    fn every_permutation_of_a_short_history_gives_the_same_books(
        events in vec(any_event(), 1..=5),
    ) {
        // This call is what compares the permutations.
        let books = stripe::books(&events);
        prop_assert!(books.records().next().is_some());
    }
}
