//! Cash is counted once and whole, on the day that it moved.

use serde_json::{Value, json};

use super::objects::{charge, dispute, event, invoice, part_paid, refund, session};
use super::{DAY, in_every_order, net_by_day};
use crate::support::{App, Dev, Mood, Rig, T0, array};

const INVOICES: &str = "";
const CHARGES: &str = "revenue = \"charges\"";

async fn assert_net_by_day(basis: &str, events: &[Value], expected: &[(i64, i64)]) {
    in_every_order(basis, events, async |rig| {
        assert_eq!(net_by_day(rig).await, expected);
    })
    .await;
}

fn refunded(amount: i64, at: i64) -> Value {
    event("refund.created", at, refund(amount, at, json!({})))
}

/// Builds the event in which `in_1` is paid with 1000, by `pi_1`.
fn invoice_paid(at: i64) -> Value {
    let paid = invoice(1000, at, json!({"payment_intent": "pi_1"}));
    event("invoice.paid", at, paid)
}

#[tokio::test]
async fn a_part_payment_is_cash_although_the_rest_is_never_paid() {
    let events = [part_paid("pi_1", 400, T0), refunded(400, T0 + DAY)];
    assert_net_by_day(INVOICES, &events, &[(0, 400), (1, -400)]).await;
}

#[tokio::test]
async fn each_part_counts_on_its_day_and_the_rest_on_the_invoices() {
    let taxed = json!({"total_taxes": [{"amount": 150}]});
    let events = [
        part_paid("pi_1", 400, T0),
        part_paid("pi_2", 500, T0 + DAY),
        event("invoice.paid", T0, invoice(1000, T0 + 2 * DAY, taxed)),
    ];
    in_every_order(INVOICES, &events, async |rig| {
        assert_eq!(net_by_day(rig).await, [(0, 400), (1, 500), (2, 100)]);
        assert_eq!(rig.json("/api/revenue").await["totals"][0]["tax"], 150);
    })
    .await;
}

/// Returns the events in which a checkout is paid, and its payment is later attached to an invoice.
fn attached_checkout() -> [Value; 3] {
    let receipt = invoice(5000, T0 + DAY, json!({"parent": null}));
    [
        event("checkout.session.completed", T0, session(json!({}))),
        part_paid("pi_1", 5000, T0 + DAY),
        event("invoice.paid", T0 + DAY, receipt),
    ]
}

#[tokio::test]
async fn a_checkouts_payment_that_is_attached_to_an_invoice_counts_once() {
    assert_net_by_day(INVOICES, &attached_checkout(), &[(0, 5000)]).await;
}

#[tokio::test]
async fn a_partial_capture_nets_what_was_captured() {
    let hold = charge(json!({"captured": false, "amount_captured": 0}));
    // Before basil, the rest of the hold shows as a refund.
    let captured = |refunded| charge(json!({"amount_captured": 300, "amount_refunded": refunded}));
    let authorised = session(json!({"amount_total": 1000, "payment_status": "unpaid"}));
    for (basis, first) in [
        (CHARGES, event("charge.succeeded", T0, hold)),
        (
            INVOICES,
            event("checkout.session.completed", T0, authorised),
        ),
    ] {
        let events = [
            first,
            event("charge.captured", T0 + DAY, captured(700)),
            refunded(700, T0 + DAY),
            event("charge.refunded", T0 + 2 * DAY, captured(800)),
        ];
        assert_net_by_day(basis, &events, &[(1, 300), (2, -100)]).await;
    }
}

#[tokio::test]
async fn since_basil_a_refund_as_large_as_the_uncaptured_rest_is_a_refund() {
    let captured = |refunded| charge(json!({"amount_captured": 700, "amount_refunded": refunded}));
    let events = [
        event("charge.captured", T0, captured(0)),
        event("charge.refunded", T0 + DAY, captured(300)),
        refunded(300, T0 + DAY),
    ];
    assert_net_by_day(CHARGES, &events, &[(0, 700), (1, -300)]).await;
}

#[tokio::test]
async fn a_hold_that_is_released_moves_nothing() {
    let released = json!({"captured": false, "amount_captured": 0, "amount_refunded": 1000});
    let events = [
        event("charge.refunded", T0, charge(released)),
        refunded(1000, T0),
    ];
    assert_net_by_day(INVOICES, &events, &[]).await;
}

#[tokio::test]
async fn a_dispute_moves_what_its_balance_transactions_moved() {
    let taken = json!({"amount": -1000, "currency": "usd", "created": T0 + 2 * DAY});
    let returned = json!({"amount": 400, "currency": "usd", "created": T0 + 3 * DAY});
    let opened = dispute(json!({"balance_transactions": [taken]}));
    let lost = dispute(json!({"balance_transactions": [taken, returned]}));
    let events = [
        invoice_paid(T0),
        refunded(400, T0 + DAY),
        event("charge.dispute.funds_withdrawn", T0 + 2 * DAY, opened),
        event("charge.dispute.funds_reinstated", T0 + 3 * DAY, lost),
    ];
    let expected = [(0, 1000), (1, -400), (2, -1000), (3, 400)];
    assert_net_by_day(INVOICES, &events, &expected).await;
}

fn debit_failed(at: i64) -> Value {
    let failed = json!({"status": "failed", "failure_balance_transaction": "txn_back"});
    event("charge.failed", at, charge(failed))
}

#[tokio::test]
async fn a_debit_that_fails_after_it_succeeded_is_taken_back_on_that_day() {
    let succeeded = event("charge.succeeded", T0, charge(json!({})));
    for (basis, paid) in [(CHARGES, succeeded), (INVOICES, invoice_paid(T0))] {
        let events = [paid, debit_failed(T0 + 3 * DAY)];
        assert_net_by_day(basis, &events, &[(0, 1000), (3, -1000)]).await;
    }
}

#[tokio::test]
async fn a_debit_that_fails_before_anything_was_paid_takes_nothing_back() {
    let events = [debit_failed(T0), invoice_paid(T0 + DAY)];
    assert_net_by_day(INVOICES, &events, &[(1, 1000)]).await;
}

#[tokio::test]
async fn a_cash_balance_that_is_sent_home_was_never_revenue() {
    let of_no_payment = json!({"charge": null, "payment_intent": null});
    let sent_home = refund(500, T0 + DAY, of_no_payment);
    let events = [invoice_paid(T0), event("refund.created", T0, sent_home)];
    assert_net_by_day(INVOICES, &events, &[(0, 1000)]).await;
}

/// Builds a plain event in which 1,500 krónur are paid.
fn kronur() -> Value {
    let data = json!({"invoice": "in_2", "amount": 1500, "currency": "isk"});
    json!({"id": "evt_1", "type": "invoice.paid", "created": T0, "data": data})
}

#[tokio::test]
async fn an_amount_is_shown_in_the_unit_of_its_own_endpoint() {
    let dev = Dev::running().await;
    dev.pay_and_settle(&kronur()).await;
    let shown = dev.run("revenue").await.stdout;
    let total = shown.lines().last().unwrap();
    assert!(total.ends_with(" 1500"), "{shown}");
}

#[tokio::test]
async fn a_report_of_two_endpoints_adds_their_amounts_in_the_finer_unit() {
    let rig = Rig::new("").await;
    let in_hundredths = invoice(20_000, T0, json!({"currency": "isk"}));
    rig.play("stripe", &[event("invoice.paid", T0, in_hundredths)])
        .await;
    rig.play("payments", &[kronur()]).await;

    for (query, gross, exponent) in [("", 170_000, 2), ("?endpoint=payments", 1500, 0)] {
        let report = rig.json(&format!("/api/revenue{query}")).await;
        for row in array(&report["totals"])
            .iter()
            .chain(array(&report["days"]))
        {
            assert_eq!([&row["gross"], &row["exponent"]], [gross, exponent]);
        }
    }
}

#[tokio::test]
async fn a_replay_takes_back_an_invoice_whose_money_turned_out_to_be_a_checkouts() {
    let rig = Rig::new("").await;
    let mut invoice_first = attached_checkout();
    invoice_first.reverse();
    rig.play("stripe", &invoice_first).await;

    let app = App::start(|| Mood::Takes).await;
    rig.configure(&app.config("app"));
    rig.replay().await;
    rig.deliver_notices().await;
    assert_eq!(
        app.latest("ledger.changed")["paymentin_1"]["entries"],
        json!([])
    );
}
