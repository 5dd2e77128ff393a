//! With a provider key, Hookbook fetches what an event leaves out or leaves in doubt.

use hookbook_engine::apply::MAX_ATTEMPTS;
use hookbook_engine::rebuild::Mode;
use hookbook_store::ReceiptState;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::support::{ProviderApi, Revenue, Rig, T0, stripe, stripe_subscription};

/// Builds an invoice that holds only the first page of its lines.
fn invoice() -> Value {
    let first_page =
        json!({"has_more": true, "data": [{"id": "il_1", "type": "invoiceitem", "amount": 100}]});
    json!({
        "id": "in_1",
        "created": T0,
        "status": "paid",
        "subscription": "sub_ada",
        "amount_paid": 900,
        "currency": "usd",
        "lines": first_page,
    })
}

/// Builds a thin event, which names an invoice without holding it.
fn thin(id: &str) -> Value {
    json!({
        "id": "evt_thin",
        "object": "v2.core.event",
        "type": "v1.invoice.paid",
        "created": "2026-01-01T00:00:00Z",
        "related_object": {"id": id, "type": "invoice", "url": "/v1/elsewhere"},
    })
}

async fn provider() -> ProviderApi {
    ProviderApi::start(|path, query| match path {
        "/v1/invoices/in_1" => (200, invoice()),
        "/v1/invoices/in_1/lines" if query.len() == 1 => (200, invoice()["lines"].take()),
        "/v1/invoices/in_1/lines" => (
            200,
            json!({"data": [{"type": "subscription", "amount": 800, "period": {"end": T0 + 99}}]}),
        ),
        "/v1/subscriptions/sub_ada" => (200, json!({"id": "sub_ada", "status": "active"})),
        _ => (404, json!({"error": {"code": "resource_missing"}})),
    })
    .await
}

#[tokio::test]
async fn a_thin_event_and_a_truncated_invoice_are_completed_and_stored_for_a_rebuild() {
    for event in [
        thin("in_1"),
        stripe("evt_cut", "invoice.paid", T0, invoice()),
    ] {
        let api = provider().await;
        let rig = api.rig("").await;
        rig.play("stripe", &[event]).await;
        assert_eq!(rig.revenue().await, Revenue::net(900).with_payments(1));
        assert_eq!(
            rig.json("/api/subscriptions/sub_ada").await["paidThrough"],
            json!(T0 + 99)
        );
        assert_eq!(rig.rebuild(Mode::Compare).await.count, 0);
        assert_eq!(api.paths().len(), 3);
    }
}

#[tokio::test]
async fn only_the_configured_api_is_called_whatever_an_event_names() {
    let api = provider().await;
    let rig = api.rig("").await;
    rig.play("stripe", &[thin("../../x?y")]).await;
    assert_eq!(api.paths(), ["/v1/invoices/..%2F..%2Fx%3Fy"]);
    let receipt = rig.receipt("stripe", "evt_thin").await;
    assert_eq!(receipt.state, ReceiptState::Failed);
    assert_eq!(receipt.attempts, 1);
}

#[tokio::test]
async fn an_ambiguous_subscription_is_settled_by_a_fetch_but_not_one_that_is_too_soon() {
    struct Case {
        created: i64,
        state: ReceiptState,
        ambiguous: bool,
        status: &'static str,
    }
    let settled = Case {
        created: T0,
        state: ReceiptState::Processed,
        ambiguous: false,
        status: "active",
    };
    let too_soon = Case {
        created: Timestamp::now().as_second() + 600,
        state: ReceiptState::Received,
        ambiguous: true,
        status: "past_due",
    };
    for case in [settled, too_soon] {
        let api = provider().await;
        let rig = api.rig("").await;
        rig.play(
            "stripe",
            &[
                stripe_subscription("evt_a", case.created, "active"),
                stripe_subscription("evt_b", case.created, "past_due"),
            ],
        )
        .await;
        let subscription = rig.json("/api/subscriptions/sub_ada").await;
        assert_eq!(rig.receipt("stripe", "evt_b").await.state, case.state);
        assert_eq!(subscription["ambiguous"], case.ambiguous);
        assert_eq!(subscription["status"], case.status);

        for _ in 0..MAX_ATTEMPTS {
            rig.apply_waiting().await;
        }
        assert_eq!(
            rig.receipt("stripe", "evt_b").await.state,
            ReceiptState::Processed,
            "its own facts count, whatever becomes of the fetch"
        );
    }
}

#[tokio::test]
async fn without_a_key_such_receipts_say_what_is_needed() {
    let rig = Rig::new("").await;
    rig.play(
        "stripe",
        &[
            thin("in_1"),
            stripe("evt_cut", "invoice.paid", T0, invoice()),
        ],
    )
    .await;
    for (id, state) in [
        ("evt_thin", ReceiptState::Failed),
        ("evt_cut", ReceiptState::Processed),
    ] {
        let receipt = rig.receipt("stripe", id).await;
        assert_eq!(receipt.state, state);
        let reason = receipt.reason.unwrap();
        assert!(reason.contains("hookbook secret add provider stripe"));
    }
    assert_eq!(rig.revenue().await, Revenue::net(900).with_payments(1));
}
