//! A reconciliation that fails, is overdue, or has found something.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use hookbook_engine::reconcile::{Mode, Reconciliation, dismiss};
use hookbook_store::Job;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{alarms, assert_clears, assert_named, status_of, stop_and_edit};
use crate::reconcile::reconcile;
use crate::support::{DAY, Dev, ProviderApi, Rig, stripe, stripe_subscription};

/// Starts a provider that has had no event, and that refuses its key while the switch is on.
async fn quiet_provider() -> (ProviderApi, Arc<AtomicBool>) {
    let is_broken = Arc::<AtomicBool>::default();
    let switch = is_broken.clone();
    let api = ProviderApi::start(move |_, _| match is_broken.load(SeqCst) {
        true => (403, Value::Null),
        false => (200, json!({"data": [], "has_more": false})),
    });
    (api.await, switch)
}

async fn run_the_fix(dev: &Dev, problem: &Value) {
    let fix = problem["fix"].as_str().unwrap();
    let (_, command) = fix.split_once("hookbook ").unwrap();
    dev.run(command.split(',').next().unwrap()).await;
}

#[tokio::test]
async fn a_failed_run_and_an_overdue_one_are_named_until_the_fix_is_typed() {
    let (api, is_broken) = quiet_provider().await;
    let mut dev = api.dev(&[]).await;
    is_broken.store(true, SeqCst);
    assert_eq!(dev.run("reconcile stripe --dry-run").await.code, 2);
    assert_eq!(dev.run("status").await.code, 0);
    assert_eq!(dev.run("reconcile stripe").await.code, 2);
    let problem = assert_named(&dev, "the reconciliation of stripe failed", "reconcile").await;
    assert!(
        problem["what"].as_str().unwrap().contains("403"),
        "{problem}"
    );
    is_broken.store(false, SeqCst);
    run_the_fix(&dev, &problem).await;
    assert_clears(&dev).await;

    let last_week = Reconciliation {
        covered_until: Timestamp::now() - SignedDuration::from_hours(7 * 24),
        ..Reconciliation::default()
    };
    stop_and_edit(&mut dev, async |table| {
        let endpoint = "stripe".into();
        let saving = table.save_job(Job::LastReconciliation, &endpoint, &last_week);
        saving.await.unwrap();
    })
    .await;
    let problem = assert_named(&dev, "is overdue", "reconcile stripe --since").await;
    run_the_fix(&dev, &problem).await;
    assert_clears(&dev).await;
}

#[tokio::test]
async fn a_surplus_event_is_named_until_it_is_voided_or_dismissed() {
    let (api, _) = quiet_provider().await;
    let mut dev = api.dev(&[]).await;
    let an_hour_ago = Timestamp::now().as_second() - 3600;
    for id in ["evt_forged", "evt_of_a_test"] {
        dev.stripe(&stripe_subscription(id, an_hour_ago, "active"))
            .await;
        dev.settled("stripe", id).await;
    }
    dev.kill();
    assert_eq!(dev.run("reconcile stripe").await.code, 1);
    assert_named(&dev, "evt_forged is unknown to the provider", "--dismiss").await;

    dev.run("events void stripe evt_forged --reason forged")
        .await;
    assert_named(&dev, "with it: evt_of_a_test is unknown", "--dismiss").await;
    assert_eq!(
        dev.json("reconcile stripe --dismiss").await,
        json!({"dismissed": true})
    );
    assert_clears(&dev).await;
}

#[tokio::test]
async fn the_daily_run_names_its_failure_from_the_first_time_and_clears_it_by_itself() {
    let (api, is_broken) = quiet_provider().await;
    let rig = api.rig("").await;
    rig.play("stripe", &[json!({"id": "evt_1", "type": "ping"})])
        .await;
    rig.void("stripe", &["evt_1"]).await;
    is_broken.store(true, SeqCst);
    rig.advance(DAY);
    let first_failure = rig.engine.now().as_second();
    for _ in 0..2 {
        alarms(&rig).await;
        let problem = &status_of(&rig).await.problems[0];
        assert!(problem.what.contains("failed"), "{}", problem.what);
        assert!(problem.since < Some(first_failure + 60));
        rig.advance(3600);
    }
    is_broken.store(false, SeqCst);
    alarms(&rig).await;
    assert_eq!(rig.problems().await, [""; 0]);
}

#[tokio::test]
async fn a_finding_outlasts_the_runs_of_later_days_until_one_that_covers_it_agrees() {
    let paid_at = Timestamp::now().as_second() + 600;
    let invoice = json!({
        "id": "in_1", "object": "invoice", "status": "paid", "amount_paid": 900, "currency": "usd",
        "status_transitions": {"paid_at": paid_at},
    });
    let listed = invoice.clone();
    let api = ProviderApi::start(move |path, _| {
        let data = Vec::from_iter((path == "/v1/invoices").then_some(&listed));
        (200, json!({"data": data, "has_more": false}))
    });
    let api = api.await;
    let rig = api.rig("").await;
    rig.play("stripe", &[json!({"id": "evt_1", "type": "ping"})])
        .await;
    rig.void("stripe", &["evt_1"]).await;
    for _ in 0..3 {
        rig.advance(DAY);
        alarms(&rig).await;
        assert!(rig.problems().await[0].ends_with("it: in_1 differs"));
    }
    let latest = status_of(&rig)
        .await
        .endpoints
        .pop()
        .unwrap()
        .reconciliation;
    assert_eq!(latest.unwrap().drift_count, 0);

    // An event of a time that no run covers is no surplus.
    rig.play("stripe", &[stripe("evt_2", "invoice.paid", 1, invoice)])
        .await;
    reconcile(&rig, "stripe", Mode::Record).await.unwrap();
    assert_eq!(rig.problems().await, [""; 0]);
}

#[tokio::test]
async fn findings_past_the_limit_are_not_forgotten_with_the_listed_ones() {
    let (api, _) = quiet_provider().await;
    let rig = api.rig("").await;
    let start = rig.engine.now().as_second() - DAY;
    let ids = Vec::from_iter((0..201).map(|n| format!("evt_{n}")));
    let event = |(n, id): (i64, &String)| stripe(id, "ping", start + n, json!({}));
    rig.deliver("stripe", &Vec::from_iter((0..).zip(&ids).map(event)))
        .await;
    rig.apply_waiting().await;
    reconcile(&rig, "stripe", Mode::Record).await.unwrap();

    let listed = Vec::from_iter(ids[..200].iter().map(String::as_str));
    rig.void("stripe", &listed).await;
    assert!(rig.problems().await[0].ends_with("with it; not all of it is listed here"));
    reconcile(&rig, "stripe", Mode::Record).await.unwrap();
    assert!(rig.problems().await[0].ends_with("it: evt_200 is unknown to the provider"));
}

#[tokio::test]
async fn a_disagreement_that_an_earlier_release_stored_is_still_open() {
    let rig = Rig::new("").await;
    let endpoint = "stripe".into();
    let report = Reconciliation {
        drift_count: 1,
        until: rig.engine.now(),
        ..Reconciliation::default()
    };
    let saving = rig
        .engine
        .table
        .save_job(Job::LastReconciliation, &endpoint, &report);
    saving.await.unwrap();
    assert!(rig.problems().await[0].contains("disagreed"));
    assert!(dismiss(&rig.engine, &endpoint).await.unwrap());
    assert_eq!(rig.problems().await, [""; 0]);
}
