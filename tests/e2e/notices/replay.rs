//! A replay mends an app that drops the ids and the versions that it has seen.

use std::collections::{BTreeMap, BTreeSet};

use aws_sdk_dynamodb::types::AttributeValue;
use hookbook_config::NoticeType;
use hookbook_engine::Silent;
use hookbook_engine::notices::{ReplayFilter, replay};
use hookbook_engine::rebuild::Mode;
use serde_json::{Value, json};

use crate::support::{App, DAY, Fault, Mood, Rig, T0, at_call, canceled, paid};

const ALL_TYPES: &str = r#"types = ["subscription.changed", "ledger.changed", "access.changed"]"#;

/// Returns the notices that an app acts on if it follows the manual, in order of arrival.
fn acted_on(app: &App) -> Vec<Value> {
    let mut ids = BTreeSet::new();
    let mut versions = BTreeMap::new();
    let mut notices = Vec::from_iter(app.attempts().iter().map(|attempt| attempt.json()));
    notices.retain(|notice| {
        let data = &notice["data"];
        let version = data["version"].as_i64();
        let latest = versions.entry(subject(notice)).or_default();
        let is_news = ids.insert(notice["id"].to_string()) && version > *latest;
        *latest = version.max(*latest);
        is_news
    });
    notices
}

fn subject(notice: &Value) -> String {
    let data = &notice["data"];
    let id = data["id"].as_str().or(data["reference"].as_str());
    id.unwrap().to_owned()
}

fn plain(kind: &str, id: &str, data: Value) -> Value {
    json!({"id": id, "type": format!("hookbook.{kind}"), "created": T0, "data": data})
}

fn subscription_of(user: &str) -> Value {
    let data =
        json!({"subscription": format!("sub_{user}"), "status": "active", "reference": user});
    plain("subscription", user, data)
}

#[tokio::test]
async fn an_app_takes_each_replay_and_a_later_change_outranks_it_even_by_a_slow_clock() {
    let app = App::start(|| Mood::Takes).await;
    let rig = Rig::new(&app.config("app")).await;
    rig.play("payments", &[paid(1, "sub_ada", T0)]).await;
    rig.deliver_notices().await;
    rig.advance(DAY);
    for _ in 0..2 {
        assert_eq!(rig.replay().await, 2);
        rig.deliver_notices().await;
    }
    rig.advance(-DAY);
    rig.play("payments", &[canceled(2, T0 + 1)]).await;
    rig.deliver_notices().await;

    let acted = acted_on(&app);
    let marks = Value::from_iter(acted.iter().map(|notice| notice["replay"].clone()));
    assert_eq!(marks, json!([null, null, true, true, true, true, null]));
    assert_eq!(acted[6]["data"]["status"], "canceled");
    let found = rig.rebuild(Mode::Compare).await;
    assert_eq!([found.count, found.outdated], [0, 0]);
}

#[tokio::test]
async fn a_change_that_comes_during_a_replay_ends_as_the_apps_last_word() {
    let app = App::start(|| Mood::Takes).await;
    let rig = Rig::new(&app.config("app")).await;
    rig.play("payments", &[subscription_of("ada")]).await;
    let (engine, signal) = rig.suspendable(at_call(0, Fault::Suspend, |call| call.is_write()));
    let replaying =
        async { replay(&engine, &"app".into(), &ReplayFilter::default(), &Silent).await };
    let canceling = async { rig.play("payments", &[canceled(2, T0 + 1)]).await };
    let (replayed, was_suspended) = signal.interrupt(replaying, canceling).await;
    assert!(was_suspended && replayed.is_ok());

    rig.deliver_notices().await;
    let last = &app.latest("subscription.changed")["sub_ada"];
    assert_eq!(last["status"], "canceled");
    assert_eq!(
        last["version"],
        rig.json("/api/subscriptions/sub_ada").await["version"]
    );
}

#[tokio::test]
async fn a_replay_can_be_narrowed_by_time_type_and_user() {
    let app = App::start(|| Mood::Takes).await;
    let rig = Rig::new("").await;
    let until = rig.engine.now().as_second() + 2 * DAY;
    let grant = json!({"grant": "g", "reference": "cy", "plan": "pro", "until": until});
    let early = [
        subscription_of("ada"),
        paid(1, "sub_ada", T0),
        plain("grant", "g", grant),
    ];
    rig.play("payments", &early).await;
    rig.advance(DAY);
    let since = Some(rig.engine.now());
    rig.play("payments", &[subscription_of("bo")]).await;
    rig.configure(&format!("[plans.pro]{}{ALL_TYPES}", app.config("app")));

    let told = async |filter| {
        let heard_before = app.attempts().len();
        rig.replay_matching(filter).await;
        rig.deliver_notices().await;
        let attempts = app.attempts().split_off(heard_before);
        let subjects = attempts.iter().map(|attempt| subject(&attempt.json()));
        Vec::from_iter(BTreeSet::from_iter(subjects)).join(" ")
    };
    let all = ReplayFilter::default;
    assert_eq!(told(all()).await, "ada bo cy in_1 sub_ada sub_bo");
    // That replay was no change.
    assert_eq!(told(ReplayFilter { since, ..all() }).await, "bo sub_bo");
    let types = vec![NoticeType::LedgerChanged];
    assert_eq!(told(ReplayFilter { types, ..all() }).await, "in_1");
    let reference = Some("ada".into());
    assert_eq!(
        told(ReplayFilter { reference, ..all() }).await,
        "ada in_1 sub_ada"
    );
    // A grant that ends is a change, although no record shows it.
    rig.advance(2 * DAY);
    assert_eq!(told(ReplayFilter { since, ..all() }).await, "bo cy sub_bo");
}

#[tokio::test]
async fn a_replay_names_a_damaged_record_and_a_type_that_it_cannot_send() {
    let rig = Rig::new("[destinations.app]\nurl = \"http://127.0.0.1:9/\"").await;
    rig.play("payments", &[paid(1, "sub_ada", T0)]).await;
    let nonsense = AttributeValue::S("{".into());
    rig.corrupt("F#payment#in_1", "payments", "doc", nonsense)
        .await;
    let replay_of = async |types: &[NoticeType]| {
        let filter = ReplayFilter {
            types: types.to_vec(),
            ..ReplayFilter::default()
        };
        replay(&rig.engine, &"app".into(), &filter, &Silent).await
    };
    let done = replay_of(&[]).await.unwrap();
    assert_eq!((done.replayed, done.left.iter().count()), (1, 1));

    for (kind, why) in [
        (NoticeType::AccessChanged, "among its `types`"),
        (NoticeType::EventReceived, "events forward"),
        (NoticeType::PaymentFailed, "pass for a new failure"),
    ] {
        let error = replay_of(&[kind]).await.unwrap_err().to_string();
        assert!(error.contains(why), "{error}");
    }
}
