//! A year of a small business at Stripe. A [`World`](crate::World) is made to catch out the books,
//! and this to look like real ones.

mod account;

use fastrand::Rng;

use crate::history::Customer;
use crate::stripe::ApiVersion;
use crate::{DAY, Event};
use account::Account;

const SEED: u64 = 2026;
const YEAR: i64 = 365 * DAY;
/// Each customer is a firm, with one word from each list as its name.
const FIRST_WORDS: [&str; 9] = [
    "Amber", "Birch", "Cobalt", "Fern", "Harbour", "Juniper", "Maple", "Quarry", "Willow",
];
const TRADES: [&str; 7] = [
    "Bakery", "Books", "Cycles", "Dental", "Labs", "Press", "Studio",
];
/// An event overtakes at most this many others.
const DISORDER: usize = 6;

/// All that happened to a business in the year before some time.
pub struct Business {
    /// Every event but the last, in order of creation.
    pub events: Vec<Event>,
    /// The last event, which says that a renewal could not be collected.
    pub failed_payment: Event,
    /// The e-mail address of the customer who owes that.
    pub debtor: String,
}

impl Business {
    /// How many customers join.
    pub const CUSTOMERS: usize = FIRST_WORDS.len() * TRADES.len();

    /// The settings that name the plans which it sells.
    pub const PLANS: &str = r#"
[plans.free]
default = true
features = { projects = 1, sso = false }

[plans.basic]
sold_as = ["basic"]
features = { projects = 5 }

[plans.pro]
sold_as = ["pro"]
features = { projects = 50 }

[plans.team]
sold_as = ["team"]
features = { projects = "unlimited", sso = true }
"#;

    /// Plays out the year that ends at this time, in Unix seconds.
    pub fn until(end: i64) -> Self {
        let mut random = Rng::with_seed(SEED);
        let mut names = Vec::from_iter(
            FIRST_WORDS
                .iter()
                .flat_map(|first| TRADES.map(|trade| format!("{first} {trade}"))),
        );
        random.shuffle(&mut names);
        let mut customers =
            Vec::from_iter(names.into_iter().map(|name| customer(name, &mut random)));

        let debtor = customers.remove(0);
        let (mut events, failed_payment) = Account::new(&debtor, end, random.fork()).fall_behind();
        for customer in &customers {
            // The business grows, so more join late in the year than early.
            let age = (YEAR as f64 * random.f64().powf(1.2)) as i64;
            events.extend(Account::new(customer, end, random.fork()).join_at(end - DAY - age));
        }
        events.sort_by_key(|event| event.created);
        Self {
            events,
            failed_payment,
            debtor: debtor.email,
        }
    }

    /// Returns `events` as a network brings them: some a little out of order, and some twice.
    pub fn deliveries(&self) -> Vec<&Event> {
        let mut random = Rng::with_seed(SEED);
        let mut deliveries = Vec::new();
        for event in &self.events {
            let copies = if random.u8(..10) == 0 { 2 } else { 1 };
            deliveries.extend(std::iter::repeat_n(event, copies));
        }
        deliveries
            .chunks_mut(DISORDER)
            .for_each(|chunk| random.shuffle(chunk));
        deliveries
    }
}

fn customer(name: String, random: &mut Rng) -> Customer {
    Customer {
        serial: String::from_iter((0..8).map(|_| random.alphanumeric().to_ascii_uppercase())),
        email: format!("{}@example.com", name.to_lowercase().replace(' ', ".")),
        name,
        currency: if random.u8(..6) == 0 { "eur" } else { "usd" },
        api_version: ApiVersion::Basil,
        is_guest: false,
        has_hidden_prices: false,
    }
}
