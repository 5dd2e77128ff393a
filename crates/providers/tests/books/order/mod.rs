//! A subscription comes out the same, whatever the order of the events.

mod fields;
mod ranks;
mod ties;

use hookbook_books::{PriceId, Status, SubscriptionView};
use serde_json::{Value, json};

use crate::support::{stripe, subscription_view};

/// The part of a subscription that shows which event won.
#[derive(Debug, PartialEq)]
struct Outcome {
    status: Status,
    price: Option<PriceId>,
    ambiguous: bool,
}

impl Outcome {
    fn of(events: &[Value]) -> Self {
        let view = view(events);
        Self {
            status: view.status,
            price: view.items[0].price.clone(),
            ambiguous: view.ambiguous,
        }
    }

    fn settled(status: Status, price: &str) -> Self {
        Self {
            status,
            price: Some(price.into()),
            ambiguous: false,
        }
    }

    fn ambiguous(status: Status, price: &str) -> Self {
        Self {
            ambiguous: true,
            ..Self::settled(status, price)
        }
    }
}

/// Returns what the app sees of the subscription after these Stripe events, in any order.
fn view(events: &[Value]) -> SubscriptionView {
    subscription_view(&stripe::books(events))
}

/// Returns a Stripe event that shows the subscription on price `A`, and not where it came from.
fn event(id: &str, verb: &str, created: i64, status: &str) -> Value {
    stripe::subscription_event(id, verb, created, stripe::subscription(status, "A"))
}

/// Returns a Stripe event that shows the subscription's step from one state to another.
fn step(id: &str, created: i64, from: &Value, to: &Value) -> Value {
    let previous = json!({"status": from["status"], "items": from["items"]});
    stripe::subscription_update(id, created, previous, to.clone())
}
