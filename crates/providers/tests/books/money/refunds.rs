//! A refund counts once, whether it shows as an object, in its charge's running total, or both.

use hookbook_books::RecordKind;
use serde_json::{Value, json};

use super::{DAY, invoice_paid, net_by_day};
use crate::support::{record, stripe, usd};

/// A refund of the charge `ch_1`.
struct Refund {
    id: &'static str,
    created_on_day: i64,
    amount: i64,
}

const FIRST_REFUND: Refund = Refund {
    id: "re_1",
    created_on_day: 1,
    amount: 200,
};
const SECOND_REFUND: Refund = Refund {
    id: "re_2",
    created_on_day: 2,
    amount: 300,
};

impl Refund {
    /// Returns the event that shows this refund with this status on this day.
    fn seen(&self, event_id: &str, day: i64, status: &str) -> Value {
        let object = json!({
            "id": self.id,
            "charge": "ch_1",
            "payment_intent": "pi_1",
            "created": self.created_on_day * DAY,
            "amount": self.amount,
            "currency": "usd",
            "status": status,
        });
        stripe::event(event_id, "refund.updated", day * DAY, object)
    }
}

/// Returns the event that shows how much of the charge had been refunded by this day.
fn running_total(event_id: &str, day: i64, refunded: i64) -> Value {
    let charge = stripe::charge(refunded);
    stripe::event(event_id, "charge.refunded", day * DAY, charge)
}

#[test]
fn a_partial_refund_deducts_its_own_amount_once() {
    let books = stripe::books(&[
        invoice_paid(),
        running_total("evt_a", 1, 300),
        running_total("evt_b", 1, 300),
    ]);
    assert_eq!(usd(&books).net(), 700);
}

#[test]
fn a_running_total_is_not_added_up_nor_added_to_its_refunds() {
    let events = [
        invoice_paid(),
        running_total("evt_a", 1, 200),
        running_total("evt_b", 2, 500),
        FIRST_REFUND.seen("evt_c", 1, "succeeded"),
        SECOND_REFUND.seen("evt_d", 2, "pending"),
    ];
    for count in 3..=5 {
        let books = stripe::books(&events[..count]);
        assert_eq!(net_by_day(&books), [(0, 1000), (1, -200), (2, -300)]);
    }
}

#[test]
fn a_refund_that_fails_is_given_back_on_the_day_it_was_first_seen_dead() {
    let books = stripe::books(&[
        running_total("evt_a", 1, 200),
        FIRST_REFUND.seen("evt_b", 1, "succeeded"),
        FIRST_REFUND.seen("evt_c", 4, "failed"),
        FIRST_REFUND.seen("evt_d", 6, "failed"),
        running_total("evt_e", 8, 50),
    ]);
    assert_eq!(net_by_day(&books), [(1, -200), (4, 200), (8, -50)]);
}

#[test]
fn a_refund_that_never_left_moves_nothing() {
    let books = stripe::books(&[
        FIRST_REFUND.seen("evt_a", 1, "requires_action"),
        FIRST_REFUND.seen("evt_b", 3, "canceled"),
    ]);
    assert_eq!(net_by_day(&books), []);
}

#[test]
fn a_refund_finds_its_invoice_whenever_the_link_arrives() {
    let link = json!({"invoice": "in_1", "payment": {"payment_intent": "pi_1"}});
    let books = stripe::books(&[
        FIRST_REFUND.seen("evt_a", 1, "succeeded"),
        stripe::event("evt_l", "invoice_payment.paid", 0, link),
        invoice_paid(),
    ]);
    let refunds = record(&books, RecordKind::Refund, "ch_1").money().unwrap();
    assert_eq!(refunds.payment, Some("in_1".into()));
    assert_eq!(usd(&books).net(), 800);
}
