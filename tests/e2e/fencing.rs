//! No command can harm the books, whenever it is killed, suspended or raced.

use std::sync::Arc;

use aws_sdk_dynamodb::types::AttributeValue::S;
use hookbook_engine::events::retry_with_id;
use hookbook_engine::link::link;
use hookbook_engine::rebuild::{Mode, rebuild};
use hookbook_engine::{Engine, Error, Silent, Workers};
use hookbook_store::{ReceiptKey, ReceiptState, Turn};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use crate::rebuild::corrupted_rig;
use crate::support::{
    Call, Fault, Revenue, Rig, T0, at_call, paid, stripe, stripe_subscription_of_ada,
};

/// Picks the calls that matter to a race: the writes, and the scans.
fn is_write_or_scan(call: &Call) -> bool {
    call.is_write() || call.operation == "Scan"
}

/// Gives an engine a clock that stands still, as far as the command that uses it can tell.
fn with_stopped_clock(engine: Engine) -> Engine {
    let now = engine.now();
    Engine {
        clock: Arc::new(move || now),
        ..engine
    }
}

#[tokio::test]
async fn a_rebuild_that_is_suspended_past_its_pause_loses_nothing_whatever_its_clock_says() {
    let is_step = |call: &Call| is_write_or_scan(call) || call.body.contains("\"T#0\"");
    for step in 0.. {
        let rig = corrupted_rig("").await;
        let (engine, signal) = rig.suspendable(at_call(step, Fault::Suspend, is_step));
        let engine = with_stopped_clock(engine);
        let endpoint = "payments".into();
        let rebuilding = rebuild(
            &engine,
            Some(&endpoint),
            Mode::Mend,
            Workers::Stopped,
            &Silent,
        );
        let business = async {
            rig.advance(30);
            let events = [paid(4, "sub_b", T0 + 9), paid(5, "sub_c", T0)];
            rig.play("payments", &events).await;
        };
        let (mended, was_suspended) = signal.interrupt(rebuilding, business).await;
        if !was_suspended {
            assert!(step > 10);
            return;
        }

        // Anything that was wrongly undone and then put back would be among the differences.
        let mut kinds: Vec<_> = mended.unwrap().differences;
        kinds.retain(|difference| difference.id != "in_3" && difference.id != "sub_ada");
        let kinds: Vec<_> = kinds.iter().map(|difference| &difference.kind).collect();
        assert_eq!(kinds, ["pointer", "total"], "call {step}");
        rig.apply_waiting().await;
        let revenue = rig.revenue().await;
        assert_eq!(revenue, Revenue::net(3600).with_payments(4), "call {step}");
    }
}

#[tokio::test]
async fn a_rebuild_that_was_overtaken_does_not_mend_a_total_a_second_time() {
    let rig = corrupted_rig("").await;
    let is_correction =
        |call: &Call| call.body.contains("T#") && call.is_write() && !call.body.contains("F#");
    let (engine, signal) = rig.suspendable(at_call(0, Fault::Suspend, is_correction));
    let slow = rebuild(&engine, None, Mode::Mend, Workers::Stopped, &Silent);
    let quick = async {
        rig.advance(30);
        assert_eq!(rig.rebuild(Mode::Mend).await.count, 1);
    };
    let (slow, was_suspended) = signal.interrupt(slow, quick).await;
    assert!(was_suspended);
    assert_eq!(slow.unwrap().count, 3, "the total is not among them");
    assert_eq!(rig.revenue().await, Revenue::net(1800).with_payments(2));
}

#[tokio::test]
async fn a_record_is_not_undone_for_a_receipt_that_the_index_does_not_show() {
    let rig = Rig::new("").await;
    let events = [
        stripe_subscription_of_ada(1, T0, json!({})),
        stripe("evt_c", "customer.updated", T0, json!({"id": "cus_ada"})),
    ];
    rig.play("stripe", &events).await;
    rig.configure("entitled_statuses = [\"trialing\"]");

    // The link's clock is a day behind, so its receipt is not among the latest.
    let behind = Engine {
        clock: Arc::new(|| Timestamp::now() - SignedDuration::from_hours(24)),
        ..rig.engine.clone()
    };
    let linking = async {
        let links = [("cus_ada".into(), "user_1".into())].into();
        link(&behind, &"stripe".into(), &links).await.unwrap();
    };
    let (engine, signal) = rig.suspendable(at_call(0, Fault::Suspend, |call| call.is_write()));
    let rebuilding = rebuild(&engine, None, Mode::Mend, Workers::Stopped, &Silent);
    let (mended, _) = signal.interrupt(rebuilding, linking).await;

    let differences = mended.unwrap().differences;
    assert_eq!(differences.len(), 2, "{differences:#?}");
    assert_eq!(differences[1].rebuilt["reference"], "user_1");
}

#[tokio::test]
async fn a_total_is_not_corrected_for_a_payment_that_the_index_does_not_show() {
    let rig = Rig::new("").await;
    rig.play("payments", &[paid(1, "sub_a", T0)]).await;
    let paying = async {
        rig.play("payments", &[paid(2, "sub_b", T0)]).await;
        rig.corrupt("R#payments#evt_2", "-", "l", S("nowhere".into()))
            .await;
    };
    // The first look at the index comes after the scans.
    let (engine, signal) = rig.suspendable(at_call(0, Fault::Suspend, |call| {
        call.body.contains("failed#payments")
    }));
    let rebuilding = rebuild(&engine, None, Mode::Mend, Workers::Stopped, &Silent);
    let (mended, was_suspended) = signal.interrupt(rebuilding, paying).await;
    assert!(was_suspended);
    assert_eq!(mended.unwrap().count, 0);
}

#[tokio::test]
async fn a_retry_that_is_suspended_while_its_event_is_voided_again_writes_nothing() {
    for step in 1.. {
        let rig = Rig::new("").await;
        rig.play("payments", &[paid(1, "sub_forged", T0)]).await;
        rig.void("payments", &["evt_1"]).await;

        let (engine, signal) = rig.suspendable(at_call(step, Fault::Suspend, is_write_or_scan));
        let engine = with_stopped_clock(engine);
        let key = ReceiptKey::new("payments".into(), "evt_1".into());
        let voiding = async { drop(rig.void("payments", &["evt_1"]).await) };
        let (retried, was_suspended) = signal
            .interrupt(retry_with_id(&engine, &key), voiding)
            .await;
        if !was_suspended {
            assert!(step > 2);
            return;
        }
        assert_eq!(retried.unwrap()[0].state, ReceiptState::Void);
        assert_eq!(rig.revenue().await, Revenue::NONE, "write {step}");
        assert_eq!(rig.rebuild(Mode::Compare).await.count, 0, "write {step}");
    }
}

#[tokio::test]
async fn a_rebuild_that_is_refused_leaves_nothing_behind() {
    let rig = corrupted_rig("").await;
    rig.take_turn("stripe", Turn::paused(Timestamp::MAX)).await;

    let refused = rig.faulty(at_call(0, Fault::Panic, |call| call.is_write()));
    let result = rebuild(&refused, None, Mode::Mend, Workers::Stopped, &Silent).await;
    assert!(matches!(result, Err(Error::RebuildRunning)));
    assert_eq!(rig.problems().await, [""; 0]);
}

#[tokio::test]
async fn what_waited_for_a_dead_rebuild_is_applied_with_no_sweeper() {
    let rig = Rig::new("").await;
    let until = rig.engine.now() + SignedDuration::from_secs(3);
    rig.take_turn("payments", Turn::paused(until)).await;
    let _functions = rig.embedded.drain_queues(&rig.engine).unwrap();

    rig.deliver("payments", [&paid(1, "sub_ada", T0)]).await;
    rig.wait_until_applied().await;
    assert!(rig.engine.now() >= until, "the pause held it back");
    assert!(rig.problems().await[0].contains("did not finish"));
}
