//! Plays out a plan, and offers the result as events and as an API.

use std::collections::HashSet;
use std::ops::Range;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::api::Api;
use crate::stripe::{self, ApiVersion};
use crate::{Plan, Provider, Truth, life};

/// The number of the customer whom the stray events are about.
const STRANGER: usize = 99_999;

/// One webhook event.
#[derive(Clone, Debug)]
pub struct Event {
    /// The id that the body or a header carries. It says nothing about the order of events.
    pub id: String,
    /// When the event was created, in Unix seconds.
    pub created: i64,
    /// The JSON that the provider posts.
    pub body: Value,
}

impl Event {
    /// Writes the body as JavaScript would, which can hold half of an emoji.
    pub fn text(&self) -> String {
        self.body.to_string().replace('\u{fffd}', r"\ud83d")
    }
}

/// Everything that happened under one plan.
pub struct World {
    /// Every event, in order of creation.
    pub events: Vec<Event>,
    /// Events that arrive too and must have no effect: a connected account's, or a simulator's.
    pub strays: Vec<Event>,
    /// The app's own events about grants, in the plain format.
    pub grants: Vec<Event>,
    /// What the books should say once they have seen those events.
    pub truth: Truth,
    pub(crate) api: Api,
}

impl World {
    /// Plays out the history of every customer in the plan.
    pub fn new(plan: Plan) -> Self {
        let mut world = Self::of_customers(plan, 0..plan.customers);
        if plan.has_oddities {
            let seed = plan.seed.rotate_left(32);
            let stranger = Self::of_customers(Plan { seed, ..plan }, STRANGER..STRANGER + 1);
            let mark = |event| as_stray(event, plan.provider);
            world.strays = stranger.events.into_iter().filter_map(mark).collect();
        }
        world
    }

    fn of_customers(plan: Plan, numbers: Range<usize>) -> Self {
        let mut world = Self {
            events: Vec::new(),
            strays: Vec::new(),
            grants: Vec::new(),
            truth: Truth::default(),
            api: Api::new(plan.provider),
        };
        let mut random = Rng::with_seed(plan.seed);
        for number in numbers {
            life::live(&mut world, &plan, number, random.fork());
        }
        world.events.sort_by_key(|event| event.created);
        world.api.finish(&world.events);
        world
    }

    /// Has Stripe send thin events in place of snapshots, as while an account moves over: each type
    /// from some time on, and only in the newest API version. Its API still lists the snapshots.
    pub fn move_to_thin_events(&mut self, seed: u64) {
        let mut random = Rng::with_seed(seed);
        let mut moved_types = HashSet::new();
        for event in self.events.iter_mut().chain(&mut self.strays) {
            let event_type = event.body["type"].to_string();
            if random.u8(..4) == 0 {
                moved_types.insert(event_type.clone());
            }
            if moved_types.contains(&event_type)
                && event.body["api_version"] == ApiVersion::Basil.name()
            {
                event.id = format!("{}_thin", event.id);
                event.body = stripe::thin_event(&event.id, &event.body, random.bool());
            }
        }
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
        for event in self.events.iter().chain(&self.strays) {
            let is_repeated = random.u8(..4) == 0;
            let copies = if is_repeated { random.usize(2..=3) } else { 1 };
            deliveries.extend(std::iter::repeat_n(event, copies));
        }
        random.shuffle(&mut deliveries);
        deliveries
    }
}

/// Gives an event the mark by which its provider shows that it is none of the account's business,
/// if it has such events.
fn as_stray(mut event: Event, provider: Provider) -> Option<Event> {
    match provider {
        Provider::Stripe => event.body["account"] = json!("acct_seller"),
        Provider::Paddle => {
            event.id = format!("ntfsim{}", event.id);
            event.body["event_id"] = json!(event.id);
        }
        Provider::Polar => return None,
    }
    Some(event)
}
