//! A dispute counts on the days when its money moved.

use serde_json::{Value, json};

use super::{DAY, net_by_day};
use crate::support::{paddle, stripe};

/// Returns an event of day 9 about a dispute over 1000 cents.
fn dispute_event(id: &str, verb: &str, balance_transactions: Value) -> Value {
    let object = json!({
        "id": "dp_1",
        "charge": "ch_1",
        "amount": 1000,
        "currency": "usd",
        "balance_transactions": balance_transactions,
    });
    stripe::event(id, &format!("charge.dispute.{verb}"), 9 * DAY, object)
}

#[test]
fn a_dispute_moves_its_own_amount_at_each_withdrawal_and_reinstatement() {
    // These are in the settlement currency, so their amount is not the dispute's.
    let withdrawal = json!({"created": 2 * DAY, "amount": -870});
    let reinstatement = json!({"created": 5 * DAY, "amount": 870});
    let events = [
        dispute_event("evt_a", "created", json!([])),
        dispute_event("evt_b", "funds_withdrawn", json!([withdrawal])),
        dispute_event("evt_c", "closed", json!([reinstatement, withdrawal])),
    ];
    let net_after = |count| net_by_day(&stripe::books(&events[..count]));
    assert_eq!(net_after(1), []);
    assert_eq!(net_after(2), [(2, -1000)]);
    assert_eq!(net_after(3), [(2, -1000), (5, 1000)]);
}

#[test]
fn a_paddle_chargeback_is_returned_once_by_either_sign_of_its_reversal() {
    const DAY_1: &str = "1970-01-02T00:00:00Z";
    const DAY_3: &str = "1970-01-04T00:00:00Z";
    let adjustment = |id, action, status, created_at| {
        json!({
            "id": id,
            "action": action,
            "status": status,
            "transaction_id": "txn_1",
            "created_at": created_at,
            "currency_code": "USD",
            "totals": {"total": "500"},
        })
    };
    let marked_reversed = adjustment("adj_1", "chargeback", "reversed", DAY_1);
    let chargeback = adjustment("adj_1", "chargeback", "approved", DAY_1);
    let reversal = adjustment("adj_2", "chargeback_reverse", "approved", DAY_3);
    let events = [
        paddle::event("evt_a", "adjustment.updated", DAY_3, marked_reversed),
        paddle::event("evt_b", "adjustment.updated", DAY_1, chargeback),
        paddle::event("evt_c", "adjustment.updated", DAY_3, reversal),
    ];
    for delivered in [&events[..2], &events[1..], &events] {
        assert_eq!(net_by_day(&paddle::books(delivered)), [(1, -500), (3, 500)]);
    }

    let mut negative = events[1..].to_vec();
    negative[1]["data"]["totals"]["total"] = json!("-500");
    assert_eq!(net_by_day(&paddle::books(&negative)), [(1, -500), (3, 500)]);
}
