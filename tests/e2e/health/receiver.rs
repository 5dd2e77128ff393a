//! An endpoint that turns its provider away.

use std::sync::atomic::Ordering::SeqCst;

use hookbook_config::{DEFAULT_CONFIG, Slot};
use hookbook_verify::{Scheme, Secret, Signed};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::{alarms, assert_clears, assert_named, status_of};
use crate::support::{DAY, Dev, Reply, Rig, array, client, sign, wait_until};

const ROLLED: &str = "whsec_rolled_at_the_provider";

/// Signs an event for the endpoint `stripe` with a secret that Hookbook does not have.
fn with_rolled_secret(id: &str, at: Timestamp) -> Signed {
    let body = json!({"id": id}).to_string();
    let secrets = [Secret::new(ROLLED).unwrap()];
    let stripe = Scheme::named("stripe").unwrap();
    let signed = stripe.sign(&secrets, "/webhooks/stripe", "", body.as_bytes(), at);
    signed.unwrap()
}

#[tokio::test]
async fn a_wrong_secret_is_named_alike_by_status_doctor_and_the_console_until_it_is_mended() {
    let mut dev = Dev::idle();
    dev.variables
        .retain(|(name, _)| name != "HOOKBOOK_SECRET_STRIPE");
    dev.start(&[]).await;
    let began = Timestamp::now();
    assert_eq!(
        dev.post(with_rolled_secret("evt_1", began)).await.status,
        401
    );
    let cause = "the secret is probably wrong";
    let problem = assert_named(&dev, cause, "hookbook secret add signing stripe").await;
    assert!(problem["since"].as_i64().unwrap() >= began.as_second());

    // The probes of `doctor` get through, since it signs them with the wrong secret too.
    let doctor = dev.run_json("doctor").await;
    let faults = Vec::from_iter(
        array(&doctor.output)
            .iter()
            .filter(|check| check["ok"] == false),
    );
    assert_eq!((doctor.code, faults.len()), (1, 1));
    assert!(faults[0]["fault"].as_str().unwrap().contains(cause));
    let overview = client().get(dev.printed_after("Console: ").await);
    assert!(Reply::of(overview).await.unwrap().body.contains(cause));

    let add = ["secret", "add", "signing", "stripe", "--wait"];
    dev.run_with_input(&add, ROLLED).await;
    let unproven = dev.run("status").await;
    assert_eq!(unproven.code, 0);
    assert!(unproven.stdout.contains("and none has come since"));
    assert_eq!(
        dev.post(with_rolled_secret("evt_1", began)).await.status,
        200
    );
    assert!(dev.run("status").await.stdout.ends_with("No problems.\n"));
}

#[tokio::test]
async fn an_endpoint_without_a_secret_is_named_unless_a_variable_gives_dev_one() {
    let mut dev = Dev::idle();
    dev.variables
        .push(("HOOKBOOK_SECRET_LATER".into(), "a secret".into()));
    dev.start(&[]).await;
    dev.variables.clear();
    let github = |name| format!("[endpoints.{name}]\nscheme = \"github\"\n");
    let settings = format!("{DEFAULT_CONFIG}{}", github("later"));
    dev.write("hookbook.toml", &settings);
    wait_until("`dev` has seen it", async || {
        dev.instance().to_string().contains("_LATER")
    })
    .await;

    dev.kill();
    dev.write("hookbook.toml", settings + &github("code"));
    assert_named(
        &dev,
        "code has no secret",
        "hookbook secret add signing code",
    )
    .await;
    dev.run("secret add signing code --generate").await;
    assert_clears(&dev).await;
}

#[tokio::test]
async fn each_kind_of_refusal_has_its_likely_cause_and_an_accepted_delivery_clears_it() {
    let now = Timestamp::now();
    let of = |scheme, body: &str, at| sign(scheme, "/webhooks/stripe", body, at);
    let event = r#"{"id": "evt_1"}"#;
    let mut garbled = of("stripe", event, now);
    garbled
        .headers
        .insert("stripe-signature", "v1=?".parse().unwrap());
    for (request, cause) in [
        (
            of("stripe", event, now - SignedDuration::from_hours(1)),
            "a clock is wrong",
        ),
        (of("paddle", event, now), "signed as `paddle` signs"),
        (garbled, "the scheme is probably wrong"),
        (of("stripe", "{}", now), "The event has no id."),
        (of("stripe", &" ".repeat(5 << 20), now), "larger than 4 MiB"),
    ] {
        let rig = Rig::new("").await;
        rig.post(&request).await;
        assert!(rig.problems().await[0].contains(cause), "{cause}");
        rig.deliver("stripe", [&json!({"id": "evt_2"})]).await;
        assert_eq!(rig.problems().await, [""; 0], "{cause}");
        // A signature may have been forged, but a body that was refused is lost.
        let is_mentioned = !status_of(&rig).await.unchecked.is_empty();
        assert_eq!(
            is_mentioned,
            rig.post(&request).await.status != 401,
            "{cause}"
        );
    }
}

#[tokio::test]
async fn strangers_cause_no_write_and_a_flood_of_forgeries_one_a_minute() {
    let rig = Rig::new("").await;
    let (receiver, calls) = rig.counting(|_| true);
    let mut unsigned = with_rolled_secret("evt_1", rig.engine.now());
    unsigned.headers.clear();
    assert_eq!(Rig::post_to(&receiver, &unsigned).await.status, 401);
    assert_eq!((calls.load(SeqCst), rig.problems().await.len()), (0, 0));

    for minutes in 1..=2 {
        for n in 0..200 {
            let forged = with_rolled_secret(&n.to_string(), rig.engine.now());
            Rig::post_to(&receiver, &forged).await;
        }
        assert_eq!(calls.load(SeqCst), minutes);
        rig.advance(60);
    }
}

#[tokio::test]
async fn forgeries_among_accepted_deliveries_are_no_problem_until_those_stop() {
    let rig = Rig::new("").await;
    let forge = async || rig.post(&with_rolled_secret("evt", rig.engine.now())).await;
    for n in 0..3 {
        forge().await;
        rig.play(
            "stripe",
            &[json!({"id": format!("evt_{n}"), "type": "ping"})],
        )
        .await;
        rig.advance(120);
    }
    forge().await;
    assert_eq!(alarms(&rig).await, json!([[], []]));
    assert_eq!(rig.problems().await, [""; 0]);

    rig.advance(200);
    assert_eq!(alarms(&rig).await, json!([["stripe"], []]));
    let last_accepted = rig.receipt("stripe", "evt_2").await.received;
    assert_eq!(
        status_of(&rig).await.problems[0].since,
        Some(last_accepted.as_second())
    );
    rig.advance(7 * DAY);
    assert_eq!(alarms(&rig).await, json!([[], []]));
}

#[tokio::test]
async fn a_new_secret_that_is_wrong_too_is_named_at_its_first_refusal() {
    let rig = Rig::new("").await;
    rig.engine.settings().await.unwrap();
    rig.advance(50);
    rig.post(&with_rolled_secret("evt_1", rig.engine.now()))
        .await;
    rig.add_secret(&Slot::Signing("stripe".into()), "whsec_mistyped");
    assert_eq!(rig.problems().await, [""; 0]);
    rig.advance(10);
    rig.post(&with_rolled_secret("evt_1", rig.engine.now()))
        .await;
    assert_eq!(rig.problems().await.len(), 1);
}

#[tokio::test]
async fn an_accepted_copy_clears_refusals_and_costs_a_write_only_after_one() {
    let rig = Rig::new("").await;
    let event = json!({"id": "evt_1"});
    rig.play("stripe", std::slice::from_ref(&event)).await;
    rig.post(&with_rolled_secret("evt_2", rig.engine.now()))
        .await;
    assert_eq!(rig.problems().await.len(), 1);

    let (receiver, notes) = rig.counting(|call| call.body.contains("refused#"));
    for _ in 0..3 {
        Rig::post_to(&receiver, &rig.signed("stripe", event.to_string()).await).await;
    }
    assert_eq!((rig.problems().await.len(), notes.load(SeqCst)), (0, 1));
}

#[tokio::test]
async fn a_changed_tolerance_or_recipe_counts_as_a_mend() {
    let custom =
        |header| format!("[endpoints.in]\nscheme = \"custom\"\ncustom = {{header = \"{header}\"}}");
    let rig = Rig::new(&custom("Stripe-Signature")).await;
    let long_ago = rig.engine.now() - SignedDuration::from_hours(1);
    for path in ["/webhooks/stripe", "/webhooks/in"] {
        rig.post(&sign("stripe", path, "{}", long_ago)).await;
    }
    assert_eq!(rig.problems().await.len(), 2);
    rig.configure(&format!("tolerance_seconds = 7200\n{}", custom("Other")));
    assert_eq!(rig.problems().await, [""; 0]);
}
