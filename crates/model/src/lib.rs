//! A model billing provider. Its customers live through real histories, it writes the events that Stripe or Paddle
//! would send for them, and it knows the truth. It shares no code with the books, so it can audit them.

mod api;
mod life;
mod paddle;
mod stripe;
mod truth;

use serde_json::Value;

pub use truth::{Precision, Truth};

pub const DAY: i64 = 86_400;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Provider {
    Stripe,
    Paddle,
}

/// Times are Unix seconds.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub seed: u64,
    pub provider: Provider,
    pub customers: usize,
    pub start: i64,
    pub end: i64,
    /// The length of a billing period.
    pub period: i64,
}

impl Plan {
    /// Half a year of monthly billing, from the start of 2026.
    pub fn new(seed: u64, provider: Provider, customers: usize) -> Self {
        let start = 1_767_225_600;
        Self {
            seed,
            provider,
            customers,
            start,
            end: start + 180 * DAY,
            period: 30 * DAY,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Event {
    pub id: String,
    pub created: i64,
    pub body: Value,
}

/// Everything that happened under one plan.
pub struct World {
    /// In order of creation.
    pub events: Vec<Event>,
    pub truth: Truth,
    api: api::Api,
}

impl World {
    pub fn new(plan: Plan) -> Self {
        let mut world = Self {
            events: Vec::new(),
            truth: Truth::default(),
            api: api::Api::new(plan.provider),
        };
        let mut random = fastrand::Rng::with_seed(plan.seed);
        for number in 0..plan.customers {
            life::live(&mut world, &plan, number, random.fork());
        }
        world.events.sort_by_key(|event| event.created);
        world.api.finish(&world.events);
        world
    }

    /// What the provider's API answers to a GET, once everything has happened.
    pub fn answer(&self, path: &str, query: &[(String, String)]) -> (u16, Value) {
        self.api.answer(path, query)
    }

    /// The events as a bad network brings them: shuffled, and about one in four more than once.
    pub fn deliveries(&self, seed: u64) -> Vec<&Event> {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut copies = || {
            if random.u8(..4) == 0 {
                random.usize(2..=3)
            } else {
                1
            }
        };
        let mut deliveries: Vec<_> = self
            .events
            .iter()
            .flat_map(|event| vec![event; copies()])
            .collect();
        random.shuffle(&mut deliveries);
        deliveries
    }
}
