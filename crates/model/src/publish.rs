//! Turns a happening into the objects that a provider stores and the events that it sends.

use crate::api::Api;
use crate::history::{Customer, Happening};
use crate::{Event, Provider, paddle, polar, stripe};

/// A provider's dealings with one customer.
pub(crate) struct Publisher {
    provider: Provider,
    /// The number of events so far. As microseconds, it orders them within a second.
    events_sent: i32,
}

impl Publisher {
    pub(crate) fn new(provider: Provider) -> Self {
        Self {
            provider,
            events_sent: 0,
        }
    }

    /// Stores the objects of a happening in `api`, and returns its events in order.
    pub(crate) fn publish(
        &mut self,
        api: &mut Api,
        customer: &Customer,
        now: i64,
        happening: Happening,
        mut new_id: impl FnMut() -> String,
    ) -> Vec<Event> {
        let updates = match self.provider {
            Provider::Stripe => stripe::updates(customer, now, happening),
            Provider::Paddle => paddle::updates(customer, now, happening),
            Provider::Polar => polar::updates(customer, now, api, happening),
        };
        let mut events = Vec::new();
        for update in updates {
            api.store(&update, now);
            if update.event_type.is_none() {
                continue;
            }
            let id = new_id();
            self.events_sent += 1;
            let body = match self.provider {
                Provider::Stripe => stripe::event(&id, now, customer.api_version, update),
                Provider::Paddle => paddle::event(&id, now, self.events_sent, update),
                Provider::Polar => polar::event(now, self.events_sent, update),
            };
            events.push(Event {
                id,
                created: now,
                body,
            });
        }
        events
    }
}
