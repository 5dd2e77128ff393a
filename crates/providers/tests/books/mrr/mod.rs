//! What subscriptions bring in a month, and how that adds up.

mod history;
mod months;
mod prices;

use hookbook_books::{
    Mrr, MrrChange, ObjectKey, Policy, Reading, RecordKind, Rules, Statement, mrr_changes,
};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::support::{read, stripe, with};

/// Returns the Unix second at which a UTC day of 2026 begins, such as `02-15`.
fn on(day: &str) -> i64 {
    let midnight: Timestamp = format!("2026-{day}T00:00:00Z").parse().unwrap();
    midnight.as_second()
}

/// Returns an item of a Stripe subscription, in dollars.
fn item(unit_amount: i64, interval: &str) -> Value {
    json!({"price": {
        "id": "price_1",
        "currency": "usd",
        "unit_amount": unit_amount,
        "recurring": {"interval": interval},
    }})
}

/// Returns the Stripe subscription `sub_1`.
fn subscription(status: &str, items: &[Value]) -> Value {
    let fields = json!({"currency": "usd", "items": {"data": items}});
    with(stripe::subscription(status, ""), fields)
}

fn updated(at: i64, subscription: Value) -> Value {
    stripe::subscription_event(&format!("evt_{at}"), "updated", at, subscription)
}

/// Returns a paid invoice of `sub_1` as basil writes it, for the month that begins at `at`.
fn invoice(at: i64, amount: i64) -> Value {
    let line = json!({
        "amount": amount,
        "period": {"start": at, "end": at + 31 * 86_400},
        "parent": {"type": "subscription_item_details"},
    });
    let fields = json!({"created": at, "status": "paid", "lines": {"data": [line]}});
    with(stripe::invoice(&format!("in_{at}"), amount, 0), fields)
}

fn paid(invoice: Value) -> Value {
    let at = invoice["created"].as_i64().unwrap();
    stripe::event(&format!("evt_paid_{at}"), "invoice.paid", at, invoice)
}

/// Returns the changes of the one subscription that the readings are about, having checked that
/// their order makes no difference.
fn changes_of(rules: &Rules, readings: Vec<Reading>) -> Vec<MrrChange> {
    let is_subscription = |(key, _): &(ObjectKey, _)| key.kind == RecordKind::Subscription;
    let mut statements: Vec<Statement> = readings
        .into_iter()
        .flat_map(|reading| reading.into_statements(rules))
        .filter(is_subscription)
        .map(|(_, statement)| statement)
        .collect();
    let changes = mrr_changes(&statements, &Policy::default());
    statements.reverse();
    assert_eq!(mrr_changes(&statements, &Policy::default()), changes);
    changes
}

fn changes(rules: &Rules, events: &[Value]) -> Vec<MrrChange> {
    let readings = events.iter().map(|event| read(rules, event).unwrap());
    changes_of(rules, readings.collect())
}

fn in_words(mrr: Option<Mrr>) -> String {
    mrr.map_or("none".into(), |mrr| {
        format!("{} {}", mrr.amount, mrr.certainty)
    })
}

/// Returns the MRR that the events end in, as in `900 stated`.
pub(crate) fn latest_mrr(rules: &Rules, events: &[Value]) -> String {
    in_words(changes(rules, events).pop().unwrap().after)
}
