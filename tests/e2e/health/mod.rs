//! "No problems" is true. Each way of breaking the pipeline is named, and clears once it is mended.

mod destinations;
mod receiver;
mod reconciliation;

use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use aws_sdk_dynamodb::types::AttributeValue::{N, S};
use futures::{StreamExt, stream};
use hookbook::embedded::Embedded;
use hookbook_engine::health::{self, Effort, Status};
use hookbook_engine::{CONFIG_PARAMETER, LogEvent, schedule};
use hookbook_local::Dynamo;
use hookbook_store::{Table, sdk_for_loopback};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::support::{Dev, Rig, T0, array, eventually, paid, wait_until};

/// Waits until `status` exits 1 with one problem, which must have this cause and this fix.
async fn assert_named(dev: &Dev, cause: &str, fix: &str) -> Value {
    let problems = eventually(cause, async || {
        let mut status = dev.run_json("status").await;
        (status.code == 1).then(|| status.output["problems"].take())
    });
    let problems = problems.await;
    let [problem] = array(&problems) else {
        panic!("{problems:#}")
    };
    assert!(
        problem["what"].as_str().unwrap().contains(cause),
        "{problem}"
    );
    assert!(problem["fix"].as_str().unwrap().contains(fix), "{problem}");
    problem.clone()
}

async fn assert_clears(dev: &Dev) {
    wait_until("it clears", async || dev.run("status").await.code == 0).await;
}

/// Stops `dev`, and writes to its table what only the passing of time would.
async fn stop_and_edit(dev: &mut Dev, edit: impl AsyncFnOnce(&Table)) {
    dev.kill();
    let file = dev.home.path().join(".hookbook/table.db");
    let embedded = Embedded::start(Some(&file)).await.unwrap();
    edit(&Table::new(
        &sdk_for_loopback(embedded.ports.table),
        Dynamo::TABLE,
    ))
    .await;
}

async fn status_of(rig: &Rig) -> Status {
    health::status(&rig.engine, Effort::Quick).await.unwrap()
}

/// Runs the scheduler, and returns the endpoints and the destinations that raise its two alarms.
async fn alarms(rig: &Rig) -> Value {
    schedule::tick(&rig.engine, Duration::from_secs(60))
        .await
        .unwrap();
    let latest = rig
        .log_events()
        .into_iter()
        .rev()
        .find_map(|event| match event {
            LogEvent::Watch {
                refusing_endpoints,
                stalled_destinations,
                ..
            } => Some(json!([refusing_endpoints, stalled_destinations])),
            _ => None,
        });
    latest.unwrap()
}

#[tokio::test]
async fn a_scheduler_that_has_stopped_is_named_until_it_runs() {
    let mut dev = Dev::running().await;
    assert_eq!(dev.run("status").await.code, 0);
    let last_run = Timestamp::now() - SignedDuration::from_mins(4);
    stop_and_edit(&mut dev, async |table| {
        table.note_heartbeat(last_run).await.unwrap()
    })
    .await;

    let problem = assert_named(&dev, "the scheduler is not running", "hookbook dev").await;
    assert_eq!(problem["since"], last_run.as_second());
    dev.start(&[]).await;
    assert_eq!(dev.run("status").await.code, 0);
}

#[tokio::test]
async fn a_scheduler_that_has_never_run_is_missed_from_the_first_event_on() {
    let rig = Rig::new("").await;
    rig.play("payments", &[paid(1, "sub_ada", T0)]).await;
    assert_eq!(
        status_of(&rig).await.unchecked[0].what,
        "the scheduler has not run yet"
    );
    rig.advance(200);
    assert!(
        status_of(&rig).await.problems[0]
            .what
            .contains("not running")
    );
    alarms(&rig).await;
    let status = status_of(&rig).await;
    assert!(status.problems.is_empty() && status.unchecked.is_empty());
}

#[tokio::test]
async fn secrets_that_cannot_be_read_are_said_to_be_unchecked() {
    let rig = Rig::new("").await;
    alarms(&rig).await;
    rig.parameters.is_down.store(true, SeqCst);
    let status = status_of(&rig).await;
    assert!(status.problems.is_empty());
    assert!(
        status.unchecked[0]
            .what
            .contains("the secrets could not be read")
    );
}

#[tokio::test]
async fn a_count_that_stops_at_its_limit_says_so() {
    let rig = Rig::new("").await;
    let put_failed_notice = |n: u32| {
        let item = [
            ("pk", S(format!("N#app#{n}"))),
            ("sk", S("-".into())),
            ("l", S("notice-failed#0".into())),
            ("w", N(n.to_string())),
        ];
        rig.put_item(item.map(|(name, value)| (name.into(), value)).into())
    };
    stream::iter(0..10_001)
        .for_each_concurrent(16, put_failed_notice)
        .await;
    assert_eq!(rig.problems().await, ["notices have failed: 10000 or more"]);
    let gap = &status_of(&rig).await.unchecked[0];
    assert!(gap.what.contains("only the first 10000 failed notices"));
}

#[tokio::test]
async fn a_damaged_note_stops_no_chore_and_broken_settings_are_a_problem() {
    let rig = Rig::new("").await;
    rig.corrupt("H", "taken#app#-", "doc", S("?".into())).await;
    alarms(&rig).await;
    assert!(
        status_of(&rig).await.unchecked[0]
            .what
            .contains("is damaged")
    );

    *rig.parameters().get_mut(CONFIG_PARAMETER).unwrap() += "typo = 1";
    assert!(rig.problems().await[0].contains("unknown field `typo`"));
}
