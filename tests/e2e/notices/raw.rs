//! A raw destination gets the provider's own request, signed anew.

use std::sync::{Arc, Mutex};

use hookbook_config::{DEFAULT_CONFIG, Slot};
use hookbook_engine::notices::{self, Filter};
use hookbook_engine::{events, schedule, secrets};
use hookbook_verify::{Delivery, Event, Scheme, Secret};
use jiff::Timestamp;
use serde_json::json;
use tokio::time::Instant;

use crate::support::{
    App, Attempt, DAY, Dev, Mood, Rig, SECRET, T0, array, canceled, paid, stripe_subscription,
    wait_until,
};

const HANDLERS_SECRET: &str = "the handler's own";

fn raw(app: &App, more: &str) -> String {
    format!("{}raw = true\n{more}\n", app.config("old"))
}

/// Starts a rig whose endpoint `in` has this scheme, and whose destination has a secret of its own.
async fn rig_in_front_of(app: &App, scheme: &str, more: &str) -> Rig {
    let destination = raw(app, &format!("endpoints = [\"in\"]\n{more}"));
    let rig = Rig::new(&format!(
        "[endpoints.in]\nscheme = \"{scheme}\"{destination}"
    ))
    .await;
    rig.parameters()
        .retain(|name, _| !name.starts_with("destination/"));
    rig.add_secret(&Slot::Destination("old".into()), HANDLERS_SECRET);
    rig
}

/// Reads a request as the handler would, and fails unless its signature holds.
fn opened(app: &App, attempt: &Attempt, scheme: &str, now: Timestamp) -> Event {
    let delivery = Delivery {
        url: &app.url.replace("/hook", &attempt.uri.to_string()),
        headers: &attempt.headers,
        body: attempt.body.as_bytes(),
    };
    let secrets = [Secret::new(HANDLERS_SECRET).unwrap()];
    let scheme = Scheme::named(scheme).unwrap();
    let verified = scheme.verify(delivery, &secrets, now).unwrap();
    let [event] = verified.open().unwrap().events.try_into().unwrap();
    event
}

async fn pass_on(rig: &Rig, id: &str, body: &str, headers: &[(&'static str, &str)]) {
    let mut signed = rig.signed_with_id("in", id, body).await;
    for (name, value) in headers {
        signed.headers.insert(*name, value.parse().unwrap());
    }
    assert!(rig.post(&signed).await.status < 300);
    rig.apply_waiting().await;
    rig.deliver_notices().await;
}

#[tokio::test]
async fn a_handler_that_was_down_for_two_days_gets_the_exact_bytes_under_a_fresh_signature() {
    let mood = Arc::new(Mutex::new(Mood::Refuses(503, &[])));
    let current = mood.clone();
    let app = App::start(move || *current.lock().unwrap()).await;
    let rig = rig_in_front_of(&app, "stripe", "").await;
    let body = "{\n  \"id\": \"evt_1\",\t\"type\": \"ping\", \"n\": 1.50, \"s\": \"\\u00e9é\"\n}\n";
    pass_on(&rig, "", body, &[]).await;

    rig.advance(2 * DAY);
    *mood.lock().unwrap() = Mood::Takes;
    rig.deliver_notices().await;
    let [_, second] = &app.attempts()[..] else {
        panic!("two tries")
    };
    assert_eq!(
        opened(&app, second, "stripe", rig.engine.now()).body,
        body.as_bytes()
    );
    assert!(!second.headers.contains_key("webhook-signature"));
    assert_eq!(rig.waiting_notices().await, []);
}

#[tokio::test]
async fn a_form_goes_as_a_form_with_the_providers_headers_if_its_type_is_listed() {
    let app = App::start(|| Mood::Takes).await;
    let rig = rig_in_front_of(&app, "github", r#"event_types = ["push", "pull_*"]"#).await;
    let form = "payload=%7B%22ref%22%3A%22main%22%7D";
    for kind in ["push", "pushed", "pull_request", "ping"] {
        let headers = [("x-github-event", kind), ("x-github-hook-id", "7")];
        pass_on(&rig, &format!("id of {kind}"), form, &headers).await;
    }
    pass_on(&rig, "of no type", form, &[]).await;

    let [push, pull] = &app.attempts()[..] else {
        panic!("two requests")
    };
    assert_eq!(pull.headers["x-github-event"], "pull_request");
    let event = opened(&app, push, "github", rig.engine.now());
    assert_eq!((event.id.as_str(), event.is_form), ("id of push", true));
    assert_eq!(push.body, form);
    assert_eq!(push.headers["x-github-hook-id"], "7");
}

#[tokio::test]
async fn each_event_of_a_batch_goes_once_as_a_batch_of_one() {
    let app = App::start(|| Mood::Takes).await;
    let rig = rig_in_front_of(&app, "gocardless", "").await;
    let batch = |events: &str| format!(r#"{{"events":[{events}],"meta":{{"webhook_id":"W"}}}}"#);
    pass_on(&rig, "", &batch(r#"{"id":"a"},{"id":"b"}"#), &[]).await;
    pass_on(&rig, "", &batch(r#"{"id":"b"},{"id":"c"}"#), &[]).await;

    let mut attempts = app.attempts();
    attempts.sort_by_key(|attempt| attempt.body.clone());
    assert_eq!(attempts.len(), 3);
    for (attempt, id) in attempts.iter().zip(["a", "b", "c"]) {
        assert_eq!(attempt.body, batch(&json!({"id": id}).to_string()));
        assert_eq!(opened(&app, attempt, "gocardless", rig.engine.now()).id, id);
    }
}

#[tokio::test]
async fn a_scheme_that_signs_the_url_signs_the_handlers_without_its_password() {
    for (scheme, body) in [
        ("square", r#"{"event_id":"a"}"#),
        ("twilio", "Body=hi"),
        ("twilio", "{}"),
    ] {
        let mut app = App::start(|| Mood::Takes).await;
        let plain_url = app.url.clone();
        app.url = plain_url.replace("//", "//user:password@") + "?tenant=1#part";
        let rig = rig_in_front_of(&app, scheme, "").await;
        pass_on(&rig, "a", body, &[]).await;

        app.url = plain_url;
        let attempt = &app.attempts()[0];
        assert_eq!(opened(&app, attempt, scheme, rig.engine.now()).id, "a");
        assert!(attempt.uri.query().unwrap().starts_with("tenant=1"));
        assert!(attempt.headers.contains_key("authorization"));
    }
}

#[tokio::test]
async fn an_event_whose_body_has_expired_fails_by_name_and_an_erased_one_is_not_sent() {
    let app = App::start(|| Mood::Takes).await;
    let rig = Rig::new(&format!("retain_bodies_days = 1{}", raw(&app, ""))).await;
    rig.erase("cus_ada").await;
    rig.play("payments", &[paid(1, "sub_ada", T0)]).await;
    rig.play("stripe", &[json!({"id": "old", "type": "ping"})])
        .await;
    rig.advance(2 * DAY);
    let soon = Instant::now() + std::time::Duration::from_secs(60);
    schedule::chores(&rig.engine, soon).await.unwrap();
    rig.deliver_notices().await;

    assert!(app.attempts().is_empty());
    let listed = notices::list(&rig.engine, &Filter::default(), 9).await;
    let [failed] = &listed.unwrap().notices[..] else {
        panic!("one notice")
    };
    assert_eq!(failed.state, notices::NoticeState::Failed);
    assert_eq!(
        failed.reason.as_deref(),
        Some("the event's body has been removed")
    );
}

#[tokio::test]
async fn an_event_that_is_voided_while_it_waits_is_not_sent_unless_it_is_put_back() {
    let app = App::start(|| Mood::Takes).await;
    let rig = Rig::new(&raw(&app, "")).await;
    rig.play("payments", &[paid(1, "sub_ada", T0)]).await;
    rig.void("payments", &["evt_1"]).await;
    rig.deliver_notices().await;
    assert!(app.attempts().is_empty());

    let key = rig.receipt("payments", "evt_1").await.key;
    events::retry_with_id(&rig.engine, &key).await.unwrap();
    rig.deliver_notices().await;
    assert_eq!(app.attempts().len(), 1);
}

#[test]
fn a_generated_secret_suits_every_scheme_of_its_destination() {
    let endpoints: String = Scheme::all()
        .filter(|scheme| scheme.shares_secrets_with(&Scheme::standard_webhooks()))
        .map(|scheme| format!("[endpoints.{0}]\nscheme = \"{0}\"\n", scheme.name()))
        .collect();
    let text = format!("{endpoints}[destinations.old]\nurl = \"http://a\"\nraw = true");
    let config = text.parse().unwrap();
    let slot = Slot::Destination("old".into());
    let secret = secrets::generate(&config, &slot).unwrap();
    secrets::check(&config, &slot, &secret).unwrap();
    assert!(secrets::check(&config, &slot, &Secret::new(SECRET).unwrap()).is_err());
}

#[tokio::test]
async fn an_operator_forwards_what_matches_and_is_told_what_is_left_out() {
    let app = App::start(|| Mood::Takes).await;
    let mut dev = Dev::running().await;
    for event in [
        paid(1, "sub_ada", T0),
        paid(2, "sub_bo", T0),
        canceled(3, T0),
    ] {
        dev.pay_and_settle(&event).await;
    }
    dev.stripe(&stripe_subscription("evt_4", T0, "active"))
        .await;
    dev.settled("stripe", "evt_4").await;
    dev.kill();
    dev.run("events void payments evt_2 --reason forged").await;
    let destinations = raw(
        &app,
        "endpoints = [\"payments\"]\nnotify_from = 2100-01-01T00:00:00Z",
    );
    let destinations = destinations + &app.config("app");
    dev.write("hookbook.toml", format!("{DEFAULT_CONFIG}{destinations}"));
    dev.start(&[]).await;

    let all = dev.run("events forward --to old --dry-run").await;
    assert!(
        all.stderr.contains("Events to forward: 2."),
        "{}",
        all.stderr
    );
    assert_eq!(
        dev.json("events forward --to old --dry-run").await,
        json!({"chosen": 2, "forwarded": 0, "notTaken": 1, "doubtful": 1, "left": []})
    );
    let sent = async |arguments: &str, count: usize| {
        let ran = dev
            .run_json(&format!("events forward --to old {arguments}"))
            .await;
        assert_eq!((ran.code, &ran.output["forwarded"]), (0, &json!(1)));
        wait_until("it has come", async || app.attempts().len() == count).await;
        app.attempts()[count - 1].json()["id"].clone()
    };
    assert_eq!(sent("--type invoice.paid", 1).await, "evt_1");
    assert_eq!(sent("--type invoice.*", 2).await, "evt_1");
    assert_eq!(sent("payments evt_2", 3).await, "evt_2");
    let shown = dev.json("events show payments evt_1").await;
    assert_eq!(array(&shown["notices"]).len(), 2);

    assert_eq!(
        dev.run("events forward --to old stripe evt_4").await.code,
        1
    );
    let unlisted = dev.run("events forward --to app").await;
    assert_eq!(unlisted.code, 2);
    assert!(unlisted.stderr.contains("does not have \"event.received\""));
    let replayed = dev.run("notices replay old").await;
    assert!(replayed.stderr.contains("events forward --to old"));

    dev.kill();
    dev.run("erase --customer cus_ada").await;
    let erased = dev.run("events forward --to old --type invoice.paid").await;
    assert_eq!(erased.code, 1);
    assert!(
        erased
            .stderr
            .contains("the body of event payments evt_1 has been removed")
    );
}

#[tokio::test]
async fn the_commands_point_out_a_destination_that_would_hear_nothing_and_a_secret_too_many() {
    let mut dev = Dev::idle();
    let settings = r#"
        [endpoints.code]
        scheme = "github"
        [destinations.old]
        url = "http://127.0.0.1:9/"
    "#;
    dev.write("hookbook.toml", settings);
    assert!(
        dev.run("config check")
            .await
            .stdout
            .contains("old will hear of no event")
    );
    dev.write(
        "hookbook.toml",
        format!("{settings}raw = true\nevent_types = [\"push\"]"),
    );
    assert!(
        dev.run("config check")
            .await
            .stdout
            .contains("only events of the types push")
    );

    dev.start(&[]).await;
    let generated = dev.printed_after("generated destination old ").await;
    let add = ["secret", "add", "destination", "old", "--read"];
    let advice = dev.run_with_input(&add, HANDLERS_SECRET).await.stderr;
    assert!(
        advice.contains(&format!("hookbook secret remove {generated}")),
        "{advice}"
    );
}
