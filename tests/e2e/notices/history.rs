//! What was delivered can be seen for a while, and what cannot be delivered can be given up.

use std::sync::{Arc, Mutex};

use hookbook_engine::notices::{self, Filter, NoticeDetails, NoticeState};
use hookbook_store::ReceiptKey;
use serde_json::json;

use crate::support::{
    App, Call, DAY, Dev, Fault, Mood, Rig, T0, array, at_call, canceled, paid,
    stripe_subscription_of_ada, wait_until,
};

pub(super) async fn history(rig: &Rig) -> Vec<NoticeDetails> {
    let delivered = Filter {
        state: Some(NoticeState::Delivered),
        ..Filter::default()
    };
    let mut shown = Vec::new();
    for notice in notices::list(&rig.engine, &delivered, 50)
        .await
        .unwrap()
        .notices
    {
        shown.extend(notices::show(&rig.engine, &notice.id, None).await.unwrap());
    }
    shown
}

#[tokio::test]
async fn a_delivered_notice_keeps_each_try_for_its_days_and_is_never_sent_again() {
    let mut moods = [Mood::Refuses(500, &[]), Mood::Hangs, Mood::Echoes(201)].into_iter();
    let app = App::start(move || moods.next().unwrap()).await;
    let rig = Rig::new(&format!("{}keep_delivered_days = 2", app.config("app"))).await;
    rig.play("payments", &[canceled(1, T0)]).await;
    let keys = rig.waiting_notices().await;
    for _ in 0..4 {
        rig.deliver_these(&keys).await;
        rig.advance(100);
    }
    notices::retry(&rig.engine, &(&keys[0]).try_into().unwrap())
        .await
        .unwrap();
    assert_eq!(rig.waiting_notices().await, []);
    assert_eq!(app.attempts().len(), 3);

    let [notice] = &history(&rig).await[..] else {
        panic!("one notice")
    };
    let [refused, timed_out, taken] = &notice.tries[..] else {
        panic!("three tries")
    };
    assert_eq!(
        (refused.status, &refused.answer),
        (Some(500), &"no".repeat(100))
    );
    assert_eq!(timed_out.answer, "no answer within 2s");
    assert!(timed_out.duration_ms >= 2000 && timed_out.at >= refused.at + 100);
    assert_eq!(
        (taken.status, taken.answer.as_str()),
        (Some(201), "null {}")
    );
    assert_eq!(
        notice.data.as_ref(),
        Some(&app.attempts()[2].json()["data"])
    );

    let mut items = rig.items().await.into_iter();
    let item = items.find(|item| item["pk"].as_s().unwrap().starts_with("N#"));
    let expires = notice.summary.delivered_at.unwrap() + 2 * DAY;
    assert_eq!(item.unwrap()["expires"].as_n(), Ok(&expires.to_string()));
    rig.advance(2 * DAY);
    assert!(history(&rig).await.is_empty());
}

#[tokio::test]
async fn only_the_latest_tries_are_kept_and_the_others_are_counted() {
    let app = App::start(|| Mood::Refuses(500, &[])).await;
    let rig = Rig::new(&app.config("app")).await;
    rig.play("payments", &[canceled(1, T0)]).await;
    for _ in 0..33 {
        rig.deliver_notices().await;
    }
    let id = app.attempts()[0].json()["id"].as_str().unwrap().into();
    let shown = &notices::show(&rig.engine, &id, None).await.unwrap()[0];
    assert_eq!((shown.tries.len(), shown.tries_omitted), (30, 3));
}

#[tokio::test]
async fn an_event_shows_what_it_caused_and_no_days_leave_no_trace() {
    let app = App::start(|| Mood::Takes).await;
    let destinations = app.config("kept") + &app.config("none") + "keep_delivered_days = 0";
    let rig = Rig::new(&destinations).await;
    rig.play("payments", &[paid(1, "sub_ada", T0)]).await;
    rig.deliver_notices().await;
    rig.play("payments", &[canceled(2, T0 + 1)]).await;

    let caused_by = async |id: &str| {
        let event = ReceiptKey::new("payments".into(), id.into());
        let caused = notices::caused_by(&rig.engine, &[event]).await.unwrap();
        let describe =
            |n: &notices::NoticeSummary| format!("{} {} {}", n.destination, n.about, n.state);
        let mut caused = Vec::from_iter(caused.iter().map(describe));
        caused.sort();
        caused
    };
    assert_eq!(
        caused_by("evt_1").await,
        ["kept in_1 delivered", "kept sub_ada delivered"]
    );
    assert_eq!(caused_by("evt_2").await, ["kept sub_ada waiting"]);
    rig.deliver_notices().await;
    assert!(!rig.everything().await.contains("N#none"));
}

#[tokio::test]
async fn an_erasure_takes_the_customers_notices_out_of_the_history_and_leaves_the_others() {
    let app = App::start(|| Mood::Echoes(200)).await;
    let types = r#"types = ["subscription.changed", "event.received", "access.changed"]"#;
    let rig = Rig::new(&(app.config("app") + types)).await;
    let of_ada = stripe_subscription_of_ada(1, T0, json!({"user_id": "PRIVATE"}));
    let of_bo = stripe_subscription_of_ada(2, T0, json!({"user_id": "bo"}));
    let of_bo = serde_json::from_str(&of_bo.to_string().replace("cus_ada", "cus_bo")).unwrap();
    rig.play("stripe", &[of_ada, of_bo]).await;
    rig.replay().await;
    rig.deliver_notices().await;
    assert_eq!(history(&rig).await.len(), 10);

    assert_eq!(rig.erase("cus_ada").await.delivered_notices, 5);
    assert!(!rig.everything().await.contains("PRIVATE"));
    let left = history(&rig).await;
    assert_eq!(left.len(), 5);
    let access = left
        .iter()
        .find(|notice| notice.summary.r#type == "access.changed");
    assert_eq!(access.unwrap().data.as_ref().unwrap()["reference"], "bo");
}

#[tokio::test]
async fn an_operator_reads_the_history_and_drops_what_the_app_will_never_take() {
    let mood = Arc::new(Mutex::new(Mood::Echoes(200)));
    let current = mood.clone();
    let app = App::start(move || *current.lock().unwrap()).await;
    let mut dev = Dev::idle();
    dev.start(&["--forward", &app.url]).await;
    let count = async |list: &str| array(&dev.json(list).await).len();
    dev.pay(&canceled(1, T0)).await;
    wait_until("both are kept", async || {
        count("notices list --delivered").await == 2
    })
    .await;
    let first = dev.run("notices list --delivered --limit 1").await;
    assert!(first.stdout.contains("delivered after 1 attempt"));
    assert!(first.stderr.contains("There are more than these 1"));

    let id = app.attempts()[0].json()["id"].as_str().unwrap().to_owned();
    let shown = dev.json(&format!("notices show {id}")).await;
    assert_eq!(shown[0]["tries"][0]["status"], 200);
    assert_eq!(
        shown[0]["event"],
        json!({"endpoint": "payments", "id": "evt_1"})
    );
    assert!(
        dev.run("events show payments evt_1")
            .await
            .stdout
            .contains(&id)
    );
    assert_eq!(dev.run("notices show msg_0").await.code, 1);
    assert_eq!(dev.run(&format!("notices drop {id}")).await.code, 2);

    *mood.lock().unwrap() = Mood::Refuses(422, &[("retry-after", "3600")]);
    dev.pay(&paid(2, "sub_bo", T0)).await;
    wait_until("three are refused", async || app.attempts().len() == 5).await;
    let id = app.attempts()[4].json()["id"].as_str().unwrap().to_owned();
    for (which, dropped) in [("forward --failed", 0), (id.as_str(), 1), ("--all", 2)] {
        let ran = dev.json(&format!("notices drop {which}")).await;
        assert_eq!(ran["dropped"], dropped, "{which}");
        assert_eq!(array(&ran["notices"]).len(), dropped, "{which}");
    }
    assert_eq!(count("notices list").await, 0);
    assert_eq!(count("notices list --delivered").await, 2);
}

#[tokio::test]
async fn an_erasure_clears_the_answers_to_a_waiting_notice_that_names_nobody() {
    let app = App::start(|| Mood::Refuses(500, &[])).await;
    let rig = Rig::new(&format!(
        "{}types = [\"ledger.changed\"]",
        app.config("app")
    ))
    .await;
    rig.play("payments", &[paid(1, "sub_ada", T0)]).await;
    rig.deliver_notices().await;
    assert!(rig.everything().await.contains("nonono"));
    rig.erase("cus_ada").await;
    assert!(!rig.everything().await.contains("nonono"));
    assert_eq!(rig.waiting_notices().await.len(), 1);
}

#[tokio::test]
async fn a_notice_that_is_delivered_while_it_is_being_dropped_stays_in_the_history() {
    let app = App::start(|| Mood::Takes).await;
    let rig = Rig::new(&app.config("app")).await;
    rig.play("payments", &[canceled(1, T0)]).await;
    let all = Filter::default();
    let keys = notices::choose(&rig.engine, &all).await.unwrap();

    let is_delete = |call: &Call| call.operation == "DeleteItem";
    let (engine, signal) = rig.suspendable(at_call(0, Fault::Suspend, is_delete));
    let dropping = notices::drop_all(&engine, &keys, &all);
    let (dropped, was_suspended) = signal.interrupt(dropping, rig.deliver_notices()).await;
    assert!(was_suspended && dropped.unwrap().is_empty());
    assert_eq!(history(&rig).await.len(), 1);
}
