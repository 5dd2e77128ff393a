//! Plays out a plan, and offers the result as events and as an API.

use fastrand::Rng;
use serde_json::Value;

use crate::api::Api;
use crate::{Plan, Truth, life};

/// One webhook event.
#[derive(Clone, Debug)]
pub struct Event {
    /// The id that the body carries. It says nothing about the order of events.
    pub id: String,
    /// When the event was created, in Unix seconds.
    pub created: i64,
    /// The JSON that the provider posts.
    pub body: Value,
}

/// Everything that happened under one plan.
pub struct World {
    /// Every event, in order of creation.
    pub events: Vec<Event>,
    /// What the books should say once they have seen those events.
    pub truth: Truth,
    pub(crate) api: Api,
}

impl World {
    /// Plays out the history of every customer in the plan.
    pub fn new(plan: Plan) -> Self {
        let mut world = Self {
            events: Vec::new(),
            truth: Truth::default(),
            api: Api::new(plan.provider),
        };
        let mut random = Rng::with_seed(plan.seed);
        for number in 0..plan.customers {
            life::live(&mut world, &plan, number, random.fork());
        }
        world.events.sort_by_key(|event| event.created);
        world.api.finish(&world.events);
        world
    }

    /// Returns the status and the body with which the provider's API answers a GET, once everything
    /// has happened.
    pub fn answer(&self, path: &str, query: &[(String, String)]) -> (u16, Value) {
        match self.api.get(path, query) {
            Ok(body) => (200, body),
            Err(error) => (error.status(), error.body()),
        }
    }

    /// Returns the events as a bad network brings them: shuffled, and about one in four repeated.
    pub fn deliveries(&self, seed: u64) -> Vec<&Event> {
        let mut random = Rng::with_seed(seed);
        let mut deliveries = Vec::new();
        for event in &self.events {
            let is_repeated = random.u8(..4) == 0;
            let copies = if is_repeated { random.usize(2..=3) } else { 1 };
            deliveries.extend(std::iter::repeat_n(event, copies));
        }
        random.shuffle(&mut deliveries);
        deliveries
    }
}
