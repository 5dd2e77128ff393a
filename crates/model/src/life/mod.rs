//! Plays out one customer's history at random, and records each step in the world.
//!
//! The order of the random draws decides what a seed produces, and tests pin that.

mod grants;
mod payments;
mod purchase;
mod signup;
mod subscription;

use fastrand::Rng;

use crate::history::{Customer, Happening, Payment};
use crate::publish::Publisher;
use crate::stripe::ApiVersion;
use crate::truth::{Figures, Owner};
use crate::{Plan, Provider, World};

/// Dollars are repeated to make them the most likely.
const CURRENCIES: [&str; 5] = ["usd", "usd", "usd", "eur", "jpy"];
/// A name that was cut through an emoji. [`Event::text`](crate::Event::text) writes it as it is sent.
const CUT_NAME: &str = "Ada \u{fffd}";
const SERIAL_LENGTH: usize = 14;
const NEVER_GUESTS: usize = 2;

/// One customer's history while it is being played.
struct Life<'a> {
    world: &'a mut World,
    plan: &'a Plan,
    random: Rng,
    customer: Customer,
    /// The app's own id for the user, if the books can know it for the customer's next payment.
    reference: Option<String>,
    /// The serial of the invoice that the next payment will settle, if one has failed.
    open_invoice: Option<String>,
    /// The present, in Unix seconds.
    now: i64,
    publisher: Publisher,
}

/// The history is over, because the customer has left or the plan's time is up.
struct Ended;

/// Adds the whole history of the customer with this number to the world.
pub(crate) fn live(world: &mut World, plan: &Plan, number: usize, mut random: Rng) {
    let customer = Customer {
        serial: format!("{number:05}"),
        name: CUT_NAME.into(),
        email: format!("customer{number:05}@example.com"),
        currency: CURRENCIES[random.usize(..CURRENCIES.len())],
        api_version: ApiVersion::ALL[random.usize(..ApiVersion::ALL.len())],
        is_guest: false,
        has_hidden_prices: plan.has_oddities && number % 3 == 2,
    };
    let joined_at = random.i64(plan.start..plan.end - plan.period / 2);
    let mut life = Life {
        world,
        plan,
        random,
        customer,
        reference: None,
        open_invoice: None,
        now: joined_at,
        publisher: Publisher::new(plan.provider),
    };
    if life.oddity(15) {
        life.customer.currency = "isk";
    }
    // An erasure of one of the first customers could not reach a grant that comes after it.
    if number >= NEVER_GUESTS && life.oddity(60) {
        life.be_granted();
    }
    // However a history ends, all of it has been recorded.
    let _ = if life.chance(12) || life.oddity(35) {
        // Tests link and erase the first customers, which cannot be done to a guest.
        life.customer.is_guest = number >= NEVER_GUESTS && life.oddity_at_stripe(25);
        life.buy_once()
    } else {
        life.subscribe()
    };
}

impl Life<'_> {
    /// Has the provider store the objects and send the events that a happening causes.
    fn publish(&mut self, happening: Happening) {
        let new_id = || format!("evt_{}", draw_serial(&mut self.random));
        let api = &mut self.world.api;
        let events = self
            .publisher
            .publish(api, &self.customer, self.now, happening, new_id);
        self.world.events.extend(events);
    }

    /// Adds to the true revenue of the present day.
    fn post(&mut self, figures: Figures) {
        self.world
            .truth
            .revenue
            .post(self.now, self.customer.currency, figures);
    }

    /// Does as [`Self::post`], for money that belongs to this payment.
    fn post_for(&mut self, payment: &Payment, figures: Figures) {
        self.world.truth.access.post(&payment.serial, figures);
        self.post(figures);
    }

    /// Notes whose the money with this serial is.
    fn own(&mut self, serial: &str, subscription: Option<&str>) {
        let owner = Owner {
            subscription: subscription.map(String::from),
            customer: self.customer.id_unless_guest(),
            reference: self.reference.clone(),
        };
        self.world.truth.owners.insert(serial, owner);
    }

    /// Waits for a random time, short enough that all of a payment's refunds fit into one period.
    fn pause(&mut self) -> Result<(), Ended> {
        let seconds = self.random.i64(1..=self.plan.period / 10);
        self.wait_until(self.now + seconds)
    }

    fn wait_until(&mut self, time: i64) -> Result<(), Ended> {
        self.now = time;
        if self.now < self.plan.end {
            Ok(())
        } else {
            Err(Ended)
        }
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.random.u8(..100) < percent
    }

    /// Does as [`Self::chance`], but draws nothing in a plan without oddities.
    fn oddity(&mut self, percent: u8) -> bool {
        self.plan.has_oddities && self.chance(percent)
    }

    fn oddity_at_stripe(&mut self, percent: u8) -> bool {
        self.plan.provider == Provider::Stripe && self.oddity(percent)
    }

    fn serial(&mut self) -> String {
        draw_serial(&mut self.random)
    }
}

/// Draws a serial. It is random, as Stripe's are, so that ids say nothing about order.
fn draw_serial(random: &mut Rng) -> String {
    (0..SERIAL_LENGTH).map(|_| random.alphanumeric()).collect()
}
