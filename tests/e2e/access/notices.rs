//! What the app is told of access, trials and failed payments.

use aws_sdk_dynamodb::types::AttributeValue::S;
use hookbook_config::DEFAULT_CONFIG;
use hookbook_engine::backfill::backfill;
use hookbook_engine::rebuild::Mode;
use hookbook_engine::schedule::{self, Scope};
use hookbook_engine::{Silent, health, notices};
use hookbook_store::List;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    NEW_TYPES, PLANS, assert_app_knows, grant_to, invoice_failed, invoice_paid, pass_a_minute,
    rig_and_app, subscription,
};
use crate::support::{App, DAY, Dev, Mood, ProviderApi, Rig, T0, wait_until};

#[tokio::test]
async fn a_destination_that_does_not_list_the_new_types_gets_none() {
    let app = App::start(|| Mood::Takes).await;
    let rig = Rig::new(&format!("{PLANS}{}", app.config("app"))).await;
    let trial = json!({"trial_end": rig.engine.now().as_second() + DAY});
    rig.play(
        "stripe",
        &[subscription(T0, "trialing", trial), invoice_failed(1, T0)],
    )
    .await;
    grant_to(&rig, "ada", "pro", None).await;
    rig.deliver_notices().await;
    let types = Vec::from_iter(
        app.attempts()
            .iter()
            .map(|attempt| attempt.json()["type"].take()),
    );
    assert_eq!(types, ["subscription.changed"]);
}

#[tokio::test]
async fn both_users_hear_when_a_subscription_changes_hands_or_is_voided() {
    let (rig, app) = rig_and_app("", Mood::Takes).await;
    rig.play("stripe", &[subscription(T0, "active", json!({}))])
        .await;
    assert_app_knows(&rig, &app, "ada").await;

    let to_bob = subscription(T0 + 1, "active", json!({"metadata": {"user_id": "bob"}}));
    let id = to_bob["id"].as_str().unwrap().to_owned();
    rig.play("stripe", &[to_bob]).await;
    assert_app_knows(&rig, &app, "ada").await;
    assert_eq!(app.access_of("bob").unwrap()["plan"], "pro");

    rig.void("stripe", &[&id]).await;
    assert_app_knows(&rig, &app, "bob").await;
    assert_eq!(app.access_of("ada").unwrap()["plan"], "pro");
}

#[tokio::test]
async fn a_backfill_tells_only_the_user_who_loses_a_subscription() {
    let to_bob = subscription(T0, "active", json!({"metadata": {"user_id": "bob"}}));
    let provider = ProviderApi::start(move |path, _| match path {
        "/v1/subscriptions" => (200, json!({"data": [to_bob["data"]["object"]]})),
        _ => (200, json!({"data": []})),
    })
    .await;
    let app = App::start(|| Mood::Takes).await;
    let rig = provider
        .rig(&format!("{PLANS}{}{NEW_TYPES}", app.config("app")))
        .await;
    rig.play("stripe", &[subscription(T0, "active", json!({}))])
        .await;
    assert_app_knows(&rig, &app, "ada").await;

    backfill(&rig.engine, &"stripe".into(), &Silent)
        .await
        .unwrap();
    assert_app_knows(&rig, &app, "ada").await;
    assert_eq!(app.access_of("ada").unwrap()["plan"], "free");
    assert_eq!(app.access_of("bob"), None);
}

#[tokio::test]
async fn each_deadline_is_announced_in_turn_and_is_no_backlog_before_that() {
    let (rig, app) = rig_and_app("", Mood::Takes).await;
    let now = rig.engine.now().as_second();
    grant_to(&rig, "ada", "pro", Some(now + DAY)).await;
    grant_to(&rig, "ada", "starter", Some(now + 400 * DAY)).await;
    assert_app_knows(&rig, &app, "ada").await;

    // None of this may bring the deadline forward.
    schedule::sweep(&rig.engine, Scope::Everything)
        .await
        .unwrap();
    let everything = notices::Filter::default();
    assert_eq!(
        notices::retry_matching(&rig.engine, &everything)
            .await
            .unwrap(),
        0
    );
    let status = health::status(&rig.engine, health::Effort::Quick)
        .await
        .unwrap();
    assert_eq!(status.notices_waiting, 0);
    rig.advance(DAY - 600);
    pass_a_minute(&rig).await;
    assert_eq!(app.attempts().len(), 2);

    for (seconds, plan) in [(600, "starter"), (399 * DAY, "free")] {
        rig.advance(seconds);
        assert_app_knows(&rig, &app, "ada").await;
        assert_eq!(app.access_of("ada").unwrap()["plan"], plan);
    }
    assert_eq!(rig.listed(List::NoticesScheduled).await, []);
}

#[tokio::test]
async fn a_deadline_that_passed_in_a_long_outage_still_gets_its_retries() {
    let mut moods = [Mood::Takes, Mood::Dies].into_iter();
    let app = App::start(move || moods.next().unwrap_or(Mood::Takes)).await;
    let rig = Rig::new(&format!("{PLANS}{}{NEW_TYPES}", app.config("app"))).await;
    grant_to(&rig, "ada", "pro", Some(rig.engine.now().as_second() + DAY)).await;
    assert_app_knows(&rig, &app, "ada").await;
    rig.advance(9 * DAY);
    pass_a_minute(&rig).await;
    assert_app_knows(&rig, &app, "ada").await;
}

#[tokio::test]
async fn a_deadline_is_announced_after_a_kill() {
    let app = App::start(|| Mood::Takes).await;
    let mut dev = Dev::idle();
    dev.write("hookbook.toml", format!("{DEFAULT_CONFIG}{PLANS}"));
    let plan_is = async |plan: &str| {
        app.access_of("ada")
            .is_some_and(|access| access["plan"] == plan)
    };

    dev.start(&["--forward", &app.url]).await;
    dev.run("grant ada --plan pro --reason demo --until 10s")
        .await;
    wait_until("the app has heard", async || !app.attempts().is_empty()).await;
    dev.start(&["--forward", &app.url]).await;
    wait_until("the grant has ended", async || plan_is("free").await).await;
}

#[tokio::test]
async fn a_replay_brings_the_app_up_to_date_with_edited_plans_and_their_deadlines() {
    let app = App::start(|| Mood::Takes).await;
    let rig = Rig::new("").await;
    let now = rig.engine.now().as_second();
    let trial = json!({"id": "sub_2", "trial_end": now + 5 * DAY});
    let events = [
        subscription(now, "past_due", json!({})),
        subscription(now, "trialing", trial),
    ];
    rig.play("stripe", &events).await;

    rig.configure(&format!(
        "{PLANS}[access]\ngrace = \"1d\"{}{NEW_TYPES}",
        app.config("app")
    ));
    assert_eq!(rig.replay().await, 1);
    for seats in [10, 5] {
        assert_app_knows(&rig, &app, "ada").await;
        assert_eq!(app.access_of("ada").unwrap()["features"]["seats"], seats);
        rig.advance(2 * DAY);
    }
    assert_eq!(app.taken("subscription.trial_ending").len(), 1);
}

#[tokio::test]
async fn a_trial_is_warned_of_once_three_days_before_its_end_if_it_still_runs() {
    let now = Timestamp::now().as_second();
    let trial =
        |created, days| subscription(created, "trialing", json!({"trial_end": now + days * DAY}));
    for (events, warned_on) in [
        (vec![trial(T0, 7), trial(T0 + 1, 7)], vec![4]),
        (vec![trial(T0, 7), trial(T0 + 1, 8)], vec![5]),
        (vec![trial(T0, 2)], vec![0]),
        (vec![trial(T0, -1)], vec![]),
        (
            vec![trial(T0, 7), subscription(T0 + 1, "active", json!({}))],
            vec![],
        ),
    ] {
        let (rig, app) = rig_and_app("", Mood::Takes).await;
        rig.play("stripe", &events).await;
        let mut days = Vec::new();
        for day in 0..7 {
            pass_a_minute(&rig).await;
            let warnings = app.taken("subscription.trial_ending");
            assert!(warnings.iter().all(|data| data["reference"] == "ada"));
            days.resize(warnings.len(), day);
            rig.advance(DAY);
        }
        assert_eq!(days, warned_on);
        assert_eq!(rig.listed(List::NoticesScheduled).await, []);
    }
}

#[tokio::test]
async fn each_new_failure_is_told_unless_the_invoice_is_paid_or_a_rebuild_finds_it() {
    let (rig, app) = rig_and_app("", Mood::Takes).await;
    let told_after = async |events: &[Value]| {
        rig.play("stripe", events).await;
        rig.deliver_notices().await;
        app.taken("payment.failed")
    };
    let told = told_after(&[
        subscription(T0, "past_due", json!({})),
        invoice_failed(1, T0),
    ])
    .await;
    let expected = json!({
        "endpoint": "stripe",
        "invoice": "in_1",
        "subscription": "sub_1",
        "customer": "cus_ada",
        "reference": "ada",
        "failedAt": T0,
        "amount": 900,
        "currency": "usd",
        "nextAttempt": T0 + 3600,
        "payUrl": "https://pay.example.com/1",
    });
    assert_eq!(told, [expected]);
    assert_eq!(told_after(&[invoice_failed(1, T0 - 1)]).await.len(), 1);
    assert_eq!(told_after(&[invoice_failed(1, T0 + 1)]).await.len(), 2);

    let paid = invoice_paid(1, T0 + 3);
    assert_eq!(
        told_after(&[invoice_failed(1, T0 + 2), paid.clone()])
            .await
            .len(),
        2
    );
    rig.void("stripe", &[paid["id"].as_str().unwrap()]).await;
    assert_eq!(told_after(&[]).await.len(), 2);
    assert_app_knows(&rig, &app, "ada").await;
    assert_eq!(rig.rebuild(Mode::Compare).await.count, 0);
}

#[tokio::test]
async fn a_deadline_of_a_destination_that_has_gone_is_dropped_and_never_fails() {
    let (rig, app) = rig_and_app("", Mood::Takes).await;
    grant_to(&rig, "ada", "pro", Some(rig.engine.now().as_second() + DAY)).await;
    assert_app_knows(&rig, &app, "ada").await;
    rig.configure(PLANS);
    rig.advance(DAY);
    pass_a_minute(&rig).await;
    for list in [
        List::NoticesScheduled,
        List::NoticesWaiting,
        List::NoticesFailed,
    ] {
        assert_eq!(rig.listed(list).await, []);
    }
}

#[tokio::test]
async fn a_notice_names_the_damaged_record_that_holds_it_up() {
    let (rig, _app) = rig_and_app("", Mood::Takes).await;
    rig.play("stripe", &[subscription(T0, "active", json!({}))])
        .await;
    rig.corrupt("F#subscription#sub_1", "stripe", "doc", S("?".into()))
        .await;
    rig.deliver_notices().await;
    let waiting = notices::list(&rig.engine, &notices::Filter::default(), 1).await;
    let reason = waiting.unwrap().notices.remove(0).reason.unwrap();
    assert!(reason.contains("hookbook rebuild --apply"), "{reason}");
}

#[tokio::test]
async fn the_app_hears_when_a_rebuild_restores_a_lost_lookup() {
    let (rig, app) = rig_and_app("", Mood::Takes).await;
    rig.play("stripe", &[subscription(T0, "active", json!({}))])
        .await;
    let delete = rig.dynamodb().delete_item().table_name(&rig.table_name);
    let delete = delete
        .key("pk", S("P#reference#ada".into()))
        .key("sk", S("stripe#subscription#sub_1".into()));
    delete.send().await.unwrap();
    assert_app_knows(&rig, &app, "ada").await;

    assert_eq!(rig.rebuild(Mode::Mend).await.count, 1);
    assert_app_knows(&rig, &app, "ada").await;
}
