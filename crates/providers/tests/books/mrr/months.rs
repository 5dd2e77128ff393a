//! The worked examples that Stripe and ChartMogul publish, and the law that ties months together.

use hookbook_books::{Metrics, Month, Tally, Timeline, utc_day};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use super::{changes, item, on, subscription, updated};
use crate::support::stripe;

/// A month of 2026, and the status, amount and interval that a subscription has from its middle.
type Step = (u8, &'static str, i64, &'static str);

/// Subscriptions, each under its customer's number.
#[derive(Default)]
struct Business(Tally<usize>, usize);

impl Business {
    fn add_subscription(&mut self, customer: usize, steps: &[Step]) {
        let event = |(place, &(month, status, amount, interval)): (usize, &Step)| {
            let at = on(&format!("{month:02}-15")) + place as i64;
            updated(at, subscription(status, &[item(amount, interval)]))
        };
        let events: Vec<_> = steps.iter().enumerate().map(event).collect();
        for change in changes(&stripe::rules(), &events) {
            let month = Month::of(utc_day(change.at));
            self.0
                .add(month, customer, change.before, change.after, change.trial);
        }
    }

    /// Adds so many new customers, each of whom takes these steps.
    fn with(mut self, customers: usize, steps: &[Step]) -> Self {
        for _ in 0..customers {
            self.1 += 1;
            self.add_subscription(self.1, steps);
        }
        self
    }

    fn in_month(self, number: u8) -> Metrics {
        metrics(&self.0.into_timeline(), number)
    }
}

fn metrics(timeline: &Timeline<usize>, number: u8) -> Metrics {
    timeline.metrics(format!("2026-{number}").parse().unwrap())
}

fn monthly(month: u8, amount: i64) -> Step {
    (month, "active", amount, "month")
}

fn canceled(month: u8) -> Step {
    (month, "canceled", 0, "month")
}

fn movements(metrics: Metrics) -> [i64; 5] {
    [
        metrics.new,
        metrics.expansion,
        metrics.reactivation,
        metrics.contraction,
        metrics.churn,
    ]
}

#[test]
fn monthly_and_yearly_subscribers_add_up() {
    let business = Business::default()
        .with(100, &[monthly(1, 10_000)])
        .with(50, &[(1, "active", 60_000, "year")]);
    assert_eq!(business.in_month(1).mrr, 1_250_000);
}

/// Stripe's example also loses 5 to exchange rates, and here currencies stay apart.
#[test]
fn the_movements_lead_from_one_month_to_the_next() {
    let february = Business::default()
        .with(1, &[monthly(1, 440), monthly(2, 490)])
        .with(1, &[monthly(1, 500), monthly(2, 460)])
        .with(1, &[monthly(1, 60), canceled(2)])
        .with(1, &[monthly(2, 100)])
        .in_month(2);
    assert_eq!(movements(february), [100, 50, 0, 40, 60]);
    assert_eq!(february.mrr, 1050);
}

/// Stripe divides by the new customers too, and gets 9.1%.
#[test]
fn customer_churn_is_over_the_customers_at_the_months_start() {
    let business = Business::default()
        .with(900, &[monthly(1, 100)])
        .with(100, &[monthly(1, 100), canceled(2)])
        .with(100, &[monthly(2, 100)]);
    assert_eq!(business.in_month(2).customer_churn(), Some(0.1));
}

#[test]
fn trial_conversion_is_over_the_trials_that_ended() {
    let trial = (1, "trialing", 100, "month");
    let business = Business::default()
        .with(15, &[trial, monthly(2, 100)])
        .with(85, &[trial, canceled(2)])
        .with(7, &[trial]);
    assert_eq!(business.in_month(2).trial_conversion(), Some(0.15));
}

#[test]
fn revenue_that_is_lost_is_churn_and_contraction() {
    let february = Business::default()
        .with(1, &[(1, "active", 12_000, "year"), canceled(2)])
        .with(1, &[monthly(1, 5000), monthly(2, 2500)])
        .in_month(2);
    assert_eq!(movements(february), [0, 0, 0, 2500, 1000]);
}

#[test]
fn one_customer_goes_through_every_movement() {
    let mut business = Business::default();
    business.add_subscription(0, &[(1, "active", 200_000, "year"), canceled(4)]);
    business.add_subscription(0, &[monthly(2, 6000), canceled(3)]);
    business.add_subscription(0, &[monthly(6, 900)]);
    let timeline = business.0.into_timeline();
    assert_eq!(
        [1, 2, 3, 4, 5, 6].map(|month| movements(metrics(&timeline, month))),
        [
            [16_667, 0, 0, 0, 0],
            [0, 6000, 0, 0, 0],
            [0, 0, 0, 6000, 0],
            [0, 0, 0, 0, 16_667],
            [0, 0, 0, 0, 0],
            [0, 0, 900, 0, 0],
        ]
    );
}

#[test]
fn whoever_comes_and_goes_within_a_month_moves_nothing() {
    let business = Business::default().with(1, &[monthly(1, 900), canceled(1)]);
    assert_eq!(business.in_month(1), Metrics::default());
}

fn any_step() -> impl Strategy<Value = Step> {
    let statuses = &[
        "trialing", "active", "active", "past_due", "unpaid", "canceled",
    ];
    (
        1..=8_u8,
        select(statuses),
        0..3000_i64,
        select(&["week", "month", "year"]),
    )
}

proptest! {
    #![proptest_config(Config {
        cases: 100,
        rng_seed: RngSeed::Fixed(17),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn each_months_mrr_is_the_last_months_plus_its_movements(
        subscriptions in vec((0..4_usize, vec(any_step(), 1..6)), 1..8),
    ) {
        let mut business = Business::default();
        for (customer, steps) in &subscriptions {
            business.add_subscription(*customer, steps);
        }
        let timeline = business.0.into_timeline();
        let mut last = Metrics::default();
        for month in 1..=9 {
            let this = metrics(&timeline, month);
            let gained = this.new + this.expansion + this.reactivation;
            prop_assert_eq!(this.mrr, last.mrr + gained - this.contraction - this.churn);
            prop_assert_eq!(this.customers_at_start, last.customers);
            prop_assert!(movements(this).iter().all(|movement| *movement >= 0));

            // Each subscription alone must give its own share of the whole.
            let alone = |(_, steps): &(_, Vec<_>)| Business::default().with(1, steps).in_month(month).mrr;
            prop_assert_eq!(this.mrr, subscriptions.iter().map(alone).sum::<i64>());
            last = this;
        }
    }
}
