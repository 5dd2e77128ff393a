//! Plans that are given.

use hookbook_config::DEFAULT_CONFIG;
use hookbook_engine::grants::revoke;
use hookbook_engine::rebuild::Mode;
use serde_json::{Value, json};

use super::{PLANS, access, grant_to, grant_with, plain, plan, subscription};
use crate::support::{DAY, Dev, Fault, Rig, T0, array, at_call};

fn granted(created: i64, reference: &str, plan: &str) -> Value {
    plain(
        "hookbook.grant",
        created,
        json!({"grant": "g_1", "reference": reference, "plan": plan}),
    )
}

fn revoked(created: i64) -> Value {
    plain("hookbook.revoke", created, json!({"grant": "g_1"}))
}

#[tokio::test]
async fn the_newest_event_of_a_grant_holds_and_a_revocation_wins_a_tie() {
    for (newer, wanted) in [
        (granted(T0 + 1, "ada", "starter"), "starter"),
        (granted(T0 + 1, "bob", "pro"), "free"),
        (revoked(T0), "free"),
        (revoked(T0 - 1), "pro"),
    ] {
        let first = granted(T0, "ada", "pro");
        for events in [[first.clone(), newer.clone()], [newer, first]] {
            let rig = Rig::new(PLANS).await;
            rig.play("payments", &events).await;
            assert_eq!(plan(&rig).await, wanted);
            assert_eq!(rig.rebuild(Mode::Compare).await.count, 0);
        }
    }
}

#[tokio::test]
async fn a_grant_of_an_unknown_plan_gives_nothing_and_status_names_it() {
    let rig = Rig::new(PLANS).await;
    rig.play("payments", &[granted(T0, "ada", "gold")]).await;
    assert_eq!(access(&rig).await["entitled"], false);
    assert_eq!(
        rig.problems().await,
        ["grants name plans that are not in the settings: gold"]
    );
}

#[tokio::test]
async fn an_operator_can_revoke_an_apps_grant_even_if_that_is_dated_ahead() {
    let rig = Rig::new(PLANS).await;
    let tomorrow = rig.engine.now().as_second() + DAY;
    rig.play("payments", &[granted(tomorrow, "ada", "pro")])
        .await;
    let revoked = revoke(&rig.engine, &"ada".into(), &"pro".into(), "operator").await;
    assert_eq!(revoked.unwrap(), 1);
    assert_eq!(plan(&rig).await, "free");
}

async fn with_plans() -> Dev {
    let mut dev = Dev::idle();
    dev.write("hookbook.toml", format!("{DEFAULT_CONFIG}{PLANS}"));
    dev.start(&[]).await;
    dev
}

#[tokio::test]
async fn a_grant_is_in_force_at_once_replaces_the_last_and_outlasts_a_rebuild() {
    let dev = with_plans().await;
    let first = dev
        .json("grant ada --plan pro --reason beta --quantity 2 --until 2100-01-01")
        .await;
    assert_eq!(first["features"]["seats"], 2);
    assert_eq!(first["changesAt"], 4_102_444_800_i64);
    let second = dev.json("grant ada --plan pro --reason friend").await;
    assert_eq!(array(&second["sources"]).len(), 1);
    assert_eq!(second["changesAt"], Value::Null);

    assert_eq!(dev.json("rebuild --apply").await["count"], 0);
    assert_eq!(dev.json("access ada").await, second);
    let text = dev.run("access ada").await.stdout;
    assert!(text.contains("it was granted (friend)"), "{text}");
    assert_eq!(dev.json("revenue").await["totals"], json!([]));
    assert_eq!(dev.run("status").await.code, 0);

    assert_eq!(dev.json("revoke ada --plan pro").await["plan"], "free");
    assert_eq!(dev.run("revoke ada --plan pro").await.code, 1);
    assert_eq!(
        dev.json("grant ada --plan pro --reason again --until 30d")
            .await["plan"],
        "pro"
    );
}

#[tokio::test]
async fn a_grant_that_cannot_hold_is_refused_by_name_and_leaves_nothing() {
    let dev = with_plans().await;
    let essay = format!("grant ada --plan pro --reason {}", "x".repeat(501));
    for (command, wanted) in [
        (
            "grant ada --plan Pro --reason x",
            r#"there is no plan "Pro"; the settings have free, starter, pro"#,
        ),
        ("revoke ada --plan gold", r#"there is no plan "gold""#),
        (
            "grant ada --plan pro --reason x --until 2020-01-01",
            "which has passed",
        ),
        (
            "grant ada --plan pro --reason x --until 01/02/2100",
            "expected a time such as",
        ),
        (
            "grant  --plan pro --reason x",
            "A reference has 1 to 500 bytes",
        ),
        (
            &essay,
            "`data.reason` is invalid: expected a string of at most 500 bytes",
        ),
    ] {
        let ran = dev.run(command).await;
        assert_eq!(ran.code, 2);
        assert!(ran.stderr.contains(wanted), "{}", ran.stderr);
    }
    assert_eq!(dev.run("export events").await.stdout, "");
}

#[tokio::test]
async fn a_grant_that_is_cut_off_and_given_again_counts_once() {
    let rig = Rig::new(PLANS).await;
    let (engine, killed) =
        rig.faulty_with_signal(at_call(0, Fault::HangAfter, |call| call.is_write()));
    tokio::select! {
        () = grant_with(&engine, "ada", "pro", None) => panic!("it was not cut off"),
        () = killed.reached() => {}
    }
    grant_to(&rig, "ada", "pro", None).await;
    rig.apply_waiting().await;

    let answer = access(&rig).await;
    assert_eq!(array(&answer["sources"]).len(), 2);
    assert_eq!(answer["features"]["seats"], 1);
}

#[tokio::test]
async fn an_apps_grants_add_up_whatever_else_they_say() {
    let rig = Rig::new(PLANS).await;
    let seat = |n| {
        let data =
            json!({"grant": format!("g_{n}"), "reference": "ada", "plan": "pro", "operator": "x"});
        plain("hookbook.grant", T0 + n, data)
    };
    rig.play("payments", &[seat(1), seat(2)]).await;
    assert_eq!(access(&rig).await["features"]["seats"], 2);
}

#[tokio::test]
async fn a_negative_quantity_takes_no_seats_away() {
    let rig = Rig::new(PLANS).await;
    let items = json!({"data": [{"price": {"id": "price_pro"}, "quantity": -9}]});
    let event = subscription(T0, "active", json!({"items": items}));
    rig.play("stripe", &[event]).await;
    grant_to(&rig, "ada", "pro", None).await;
    assert_eq!(access(&rig).await["features"]["seats"], 1);
}
