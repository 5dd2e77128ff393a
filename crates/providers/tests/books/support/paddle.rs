//! The smallest Paddle events that the tests need.

use hookbook_books::{Books, Rules};
use serde_json::{Value, json};

use super::books_in_any_order;

pub(crate) fn rules() -> Rules {
    Rules::new("paddle".into())
}

/// Returns the books that these events give in any order, under the default rules.
pub(crate) fn books(events: &[Value]) -> Books {
    books_in_any_order(&rules(), events)
}

pub(crate) fn event(id: &str, event_type: &str, occurred_at: &str, data: Value) -> Value {
    json!({
        "event_id": id,
        "event_type": event_type,
        "occurred_at": occurred_at,
        "data": data,
    })
}

/// Returns the transaction `txn_1`, in dollars.
pub(crate) fn transaction(status: &str, totals: Value) -> Value {
    json!({
        "id": "txn_1",
        "status": status,
        "currency_code": "USD",
        "details": {"totals": totals},
    })
}
