//! An erased user has no access, and their id is nowhere.

use hookbook_config::DEFAULT_CONFIG;
use hookbook_engine::erase::{Subjects, erase};
use hookbook_engine::rebuild::Mode;
use hookbook_engine::{Silent, Workers};
use serde_json::{Value, json};

use super::{
    PLANS, assert_app_knows, checkout, grant_to, invoice_failed, pass_a_minute, plain, plan,
    rig_and_app, subscription,
};
use crate::support::{App, Call, DAY, Dev, Fault, Mood, Rig, T0, array, at_call, wait_until};

const USER: &str = "user_lovelace";

/// Gives `cus_ada` one of everything, with notices that wait, have been tried, and are scheduled.
async fn rig_with_everything() -> (Rig, App) {
    rig_with_everything_and(Mood::Refuses(500, &[])).await
}

async fn rig_with_everything_and(mood: Mood) -> (Rig, App) {
    let (rig, app) = rig_and_app("", mood).await;
    let soon = rig.engine.now().as_second() + 9 * DAY;
    let events = [
        subscription(
            T0,
            "trialing",
            json!({"metadata": {"user_id": USER}, "trial_end": soon}),
        ),
        invoice_failed(2, T0),
        checkout(
            T0,
            json!({"client_reference_id": USER, "payment_link": "plink_pro"}),
        ),
    ];
    rig.play("stripe", &events).await;
    grant_to(&rig, USER, "starter", Some(soon)).await;
    rig.deliver_notices().await;
    (rig, app)
}

async fn assert_nothing_is_left(rig: &Rig) {
    let stored = rig.everything().await;
    for personal in [USER, "pay.example.com", "a friend of the house"] {
        assert!(!stored.contains(personal), "{personal} is stored");
    }
    assert_eq!(
        rig.json(&format!("/api/access/{USER}")).await["sources"],
        json!([])
    );
    assert_eq!(rig.rebuild(Mode::Compare).await.count, 0);
}

#[tokio::test]
async fn an_erasure_reaches_purchases_grants_debts_and_notices_and_says_who_was_not_told() {
    let (rig, app) = rig_with_everything().await;
    let erased = rig.erase("cus_ada").await;
    assert_eq!(json!(erased.untold), json!(["app"]));
    assert_nothing_is_left(&rig).await;

    let heard = app.attempts().len();
    rig.advance(10 * DAY);
    pass_a_minute(&rig).await;
    for attempt in &app.attempts()[heard..] {
        assert!(!attempt.body.contains(USER), "{}", attempt.body);
    }
}

#[tokio::test]
async fn an_erasure_that_is_killed_at_any_write_finds_the_grant_when_it_is_run_again() {
    let customers = ["cus_ada".into()];
    for write in 0.. {
        // Each step is tried with notices that wait, or with notices that are history.
        let mood = [Mood::Refuses(500, &[]), Mood::Echoes(200)][write % 2];
        let (rig, _app) = rig_with_everything_and(mood).await;
        // A void grant leaves no record that names the user, but its revocations still may.
        let data = json!({"grant": "g_1", "reference": USER, "plan": "pro"});
        let events = [
            plain("hookbook.grant", 1, data.clone()),
            plain("hookbook.revoke", 2, data.clone()),
            plain("hookbook.revoke", 3, data),
        ];
        rig.play("payments", &events).await;
        rig.void("payments", &["hookbook.grant_1"]).await;

        let is_of_books = |call: &Call| call.operation == "TransactWriteItems";
        let (engine, killed) =
            rig.faulty_with_signal(at_call(write / 2, Fault::HangAfter, is_of_books));
        let subjects = Subjects::customers(&customers);
        tokio::select! {
            _ = erase(&engine, None, subjects, Workers::Stopped, &Silent) => return assert!(write > 10),
            () = killed.reached() => {}
        }
        rig.erase("cus_ada").await;
        assert_nothing_is_left(&rig).await;
    }
}

#[tokio::test]
async fn a_user_whom_another_customer_has_too_keeps_their_grant_and_the_app_is_told() {
    let (rig, app) = rig_and_app("", Mood::Takes).await;
    let other = json!({"id": "sub_2", "customer": "cus_other"});
    let events = [
        subscription(T0, "active", json!({})),
        subscription(T0, "canceled", other),
    ];
    rig.play("stripe", &events).await;
    grant_to(&rig, "ada", "starter", None).await;
    assert_app_knows(&rig, &app, "ada").await;

    assert!(rig.erase("cus_ada").await.untold.is_empty());
    assert_eq!(plan(&rig).await, "starter");
    assert_app_knows(&rig, &app, "ada").await;
}

#[tokio::test]
async fn two_erasures_at_once_of_a_users_two_customers_erase_the_grant() {
    let (rig, _app) = rig_and_app("", Mood::Takes).await;
    let other = json!({"id": "sub_2", "customer": "cus_other"});
    let events = [
        subscription(T0, "active", json!({})),
        subscription(T0, "active", other),
    ];
    rig.play("stripe", &events).await;
    grant_to(&rig, "ada", "starter", None).await;

    tokio::join!(rig.erase("cus_ada"), rig.erase("cus_other"));
    assert_eq!(plan(&rig).await, "free");
}

#[tokio::test]
async fn an_app_that_is_up_hears_that_an_erased_grant_has_ended() {
    let app = App::start(|| Mood::Takes).await;
    let mut dev = Dev::idle();
    dev.write("hookbook.toml", format!("{DEFAULT_CONFIG}{PLANS}"));
    dev.start(&["--forward", &app.url]).await;
    let granted = dev
        .json(&format!("grant {USER} --plan pro --reason friend"))
        .await;
    wait_until("the app has heard", async || app.access_of(USER).is_some()).await;

    let id = granted["sources"][0]["id"].as_str().unwrap();
    let erased = dev.json(&format!("erase --grant {id}")).await;
    assert_eq!(
        [&erased["records"], &erased["untold"]],
        [&json!(1), &Value::Null]
    );
    assert_eq!(app.access_of(USER).unwrap()["plan"], "free");
    assert!(!dev.run("export events").await.stdout.contains(USER));
}

#[tokio::test]
async fn grants_that_are_void_still_wait_or_have_passed_to_someone_else_are_erased_too() {
    let (rig, _app) = rig_with_everything().await;
    let granted = |created, id, user| {
        plain(
            "hookbook.grant",
            created,
            json!({"grant": id, "reference": user, "plan": "pro"}),
        )
    };
    let events = [
        granted(1, "void", USER),
        granted(2, "passed_on", USER),
        granted(3, "passed_on", "ada"),
    ];
    rig.play("payments", &events).await;
    rig.void("payments", &["hookbook.grant_1"]).await;
    rig.deliver("payments", [&granted(4, "waiting", USER)])
        .await;

    rig.erase("cus_ada").await;
    rig.apply_waiting().await;
    assert_nothing_is_left(&rig).await;
    assert_eq!(plan(&rig).await, "pro");
}

#[tokio::test]
async fn an_erased_grants_reason_is_in_no_other_notice_of_the_history() {
    let (rig, app) = rig_and_app("", Mood::Takes).await;
    grant_to(&rig, "ada", "pro", None).await;
    rig.play("stripe", &[subscription(T0, "active", json!({}))])
        .await;
    rig.deliver_notices().await;
    let told = app.access_of("ada").unwrap();
    assert!(told.to_string().contains("a friend of the house"));

    let grant = array(&told["sources"])
        .iter()
        .find(|source| source["kind"] == "grant");
    let subjects = Subjects {
        customers: &[],
        grants: &[grant.unwrap()["id"].as_str().unwrap().into()],
    };
    let erasing = erase(&rig.engine, None, subjects, Workers::Stopped, &Silent);
    assert_eq!(erasing.await.unwrap().delivered_notices, 1);
    assert!(!rig.everything().await.contains("a friend of the house"));
}
