//! An app that is not hearing.

use std::sync::{Arc, Mutex};

use hookbook_engine::notices::{self, Filter, NoticeState};
use hookbook_store::List;
use serde_json::json;

use super::{alarms, assert_clears, assert_named, status_of};
use crate::support::{App, DAY, Dev, Mood, Rig, T0, canceled, paid};

#[tokio::test]
async fn failing_tries_are_named_with_the_last_answer_from_the_first_on() {
    let mood = Arc::new(Mutex::new(Mood::Refuses(503, &[("retry-after", "3600")])));
    let current = mood.clone();
    let app = App::start(move || *current.lock().unwrap()).await;
    let mut dev = Dev::idle();
    dev.start(&["--forward", &app.url]).await;
    dev.pay(&json!({"id": "evt_1", "type": "ping"})).await;

    let answer = "answered 503 Service Unavailable nono";
    let problem = assert_named(&dev, answer, "hookbook notices retry forward").await;
    assert_eq!(app.attempts().len(), 1);
    assert_eq!(
        problem["since"],
        dev.json("notices list").await[0]["created"]
    );
    *mood.lock().unwrap() = Mood::Takes;
    dev.run("notices retry forward").await;
    assert_clears(&dev).await;
    assert!(app.attempts()[1].taken);
}

#[tokio::test]
async fn the_alarm_is_for_a_destination_that_takes_nothing_for_15_minutes_whatever_others_do() {
    let down = App::start(|| Mood::Refuses(500, &[])).await;
    let mut moods = [Mood::Refuses(500, &[]), Mood::Takes].into_iter();
    let choosy = App::start(move || moods.next().unwrap_or(Mood::Refuses(500, &[]))).await;
    let rig = Rig::new(&(down.config("down") + &choosy.config("choosy"))).await;
    rig.play("payments", &[canceled(1, T0)]).await;
    rig.deliver_notices().await;
    rig.advance(14 * 60);
    rig.play("payments", &[paid(2, "sub_bo", T0)]).await;
    let newest = rig.waiting_notices().await.split_off(2);
    rig.deliver_these(&newest).await;
    assert_eq!(alarms(&rig).await, json!([[], []]));

    rig.advance(60);
    assert_eq!(alarms(&rig).await, json!([[], ["down"]]));
    assert_eq!(rig.problems().await.len(), 2);
    rig.advance(15 * 60);
    assert_eq!(alarms(&rig).await, json!([[], ["choosy", "down"]]));

    let all = notices::choose(&rig.engine, &Filter::default())
        .await
        .unwrap();
    notices::drop_all(&rig.engine, &all, &Filter::default())
        .await
        .unwrap();
    assert_eq!(alarms(&rig).await, json!([[], []]));
    assert_eq!(rig.problems().await, [""; 0]);
}

#[tokio::test]
async fn a_courier_that_does_not_run_is_noticed_by_a_deadline_too() {
    let app = App::start(|| Mood::Takes).await;
    let rig = Rig::new(&format!(
        "[plans.pro]{}types = [\"access.changed\"]",
        app.config("app")
    ))
    .await;
    let until = rig.engine.now().as_second() + DAY;
    let data = json!({"grant": "g", "reference": "ada", "plan": "pro", "until": until});
    let grant = json!({"id": "evt_1", "type": "hookbook.grant", "created": T0, "data": data});
    rig.play("payments", &[grant]).await;
    rig.deliver_notices().await;

    rig.advance(DAY - 60);
    assert_eq!(alarms(&rig).await, json!([[], []]));
    rig.advance(21 * 60);
    assert_eq!(alarms(&rig).await, json!([[], ["app"]]));
    assert_eq!(
        rig.problems().await,
        ["a notice for app has waited for 20 minutes"]
    );
    let listed = notices::list(&rig.engine, &Filter::default(), 9).await;
    assert_eq!(listed.unwrap().notices[0].state, NoticeState::Scheduled);
    rig.deliver_these(&rig.listed(List::NoticesScheduled).await)
        .await;
    assert_eq!(rig.problems().await, [""; 0]);
}

#[tokio::test]
async fn the_fix_suits_a_refused_signature_and_a_destination_that_has_gone() {
    let app = App::start(|| Mood::Refuses(401, &[])).await;
    let rig = Rig::new(&app.config("app")).await;
    rig.play("payments", &[canceled(1, T0)]).await;
    for fix in ["has the destination's secret", "hookbook notices drop app"] {
        rig.deliver_notices().await;
        assert!(status_of(&rig).await.problems[0].fix.contains(fix), "{fix}");
        rig.configure("");
    }
}
