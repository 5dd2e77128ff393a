//! Each action asks first, and then says what happened.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use aws_sdk_dynamodb::primitives::Blob;
use aws_sdk_dynamodb::types::AttributeValue::{B, M, S};
use hookbook_local::Dynamo;
use serde_json::json;

use super::Console;
use super::looks::assert_reads_well;
use crate::support::{App, Dev, Mood, Revenue, T0, paid, read_text, wait_until};

const DOWN_FOR_AN_HOUR: Mood = Mood::Refuses(500, &[("retry-after", "3600")]);

#[tokio::test]
#[ignore = "needs Chromium"]
async fn an_event_is_voided_retried_and_forwarded_and_its_void_stays_on_record() {
    let app = App::start(|| Mood::Takes).await;
    let mut dev = Dev::idle();
    dev.start(&["--forward", &app.url]).await;
    dev.pay_and_settle(&paid(1, "sub_ada", T0)).await;
    dev.pay_and_settle(&json!({"id": "evt_bad", "type": "invoice.paid"}))
        .await;
    let console = Console::of(&dev).await;

    console.open("event?endpoint=payments&id=evt_1").await;
    console
        .sees(".timeline", "A payment of 9.00 USD came in.")
        .await;
    console.sees("pre", "\n    \"amount\": 900,").await;
    console.sees("tbody", "ledger.changed").await;
    console.ask_to("Void", "worked out again").await;
    assert_eq!(dev.revenue().await, Revenue::net(900).with_payments(1));
    console.fill("reason", "a test card").await;
    console.go_ahead("The event is void.").await;
    console.sees(".title", "void").await;
    assert_eq!(dev.revenue().await, Revenue::NONE);

    console.ask_to("Retry", "it will count again").await;
    console.sees(".banner", "a test card").await;
    console.go_ahead("it is in the books").await;
    console.sees("ol.timeline", "by tester").await;
    console.sees("ol.timeline", "a test card").await;
    assert_eq!(dev.revenue().await, Revenue::net(900).with_payments(1));

    let copies = || {
        app.taken("event.received")
            .iter()
            .filter(|event| event["id"] == "evt_1")
            .count()
    };
    let before = copies();
    console
        .ask_to("Forward", "even if it has had it before")
        .await;
    console.go_ahead("on its way to forward").await;
    wait_until("the app has the event again", async || copies() > before).await;

    console.open("event?endpoint=payments&id=evt_bad").await;
    console.ask_to("Retry", "applied to the books now").await;
    console.go_ahead("it failed again: ").await;
    console.sees("ol.timeline", "failed after 2 attempts").await;
    console
        .sees("ol.timeline", "retried by hand, after 1 attempt")
        .await;

    // Someone else voids it while the question is open.
    console.ask_to("Retry", "applied to the books now").await;
    dev.run("events void payments evt_bad --reason forged")
        .await;
    console.press("form.confirm button").await;
    console
        .sees("main", "void by now, so nothing was done")
        .await;
    console.close().await;
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_notice_is_retried_once_however_often_that_is_pressed_and_can_be_dropped() {
    let is_up = Arc::<AtomicBool>::default();
    let mood = {
        let is_up = is_up.clone();
        move || {
            if is_up.load(SeqCst) {
                Mood::Takes
            } else {
                DOWN_FOR_AN_HOUR
            }
        }
    };
    let app = App::start(mood).await;
    let mut dev = Dev::idle();
    dev.start(&["--forward", &app.url]).await;
    dev.pay_and_settle(&paid(1, "sub_ada", T0)).await;
    dev.pay_and_settle(&json!({"id": "evt_2", "type": "ping"}))
        .await;
    wait_until("each notice has had a try", async || {
        app.attempts().len() == 4
    })
    .await;
    let console = Console::of(&dev).await;

    console.open("notices?destination=forward").await;
    console.click("in_1").await;
    console.sees("h1", "in_1").await;
    console.sees("tbody", "9.00 USD").await;

    console.open("notices").await;
    console.click("ledger.changed").await;
    console.ask_to("Retry", "Retry this notice").await;
    console.go_ahead("that failed: answered 500").await;
    console.sees("tbody tr:nth-child(2)", "500").await;

    // The same form is sent twice at once, and then a new one.
    is_up.store(true, SeqCst);
    console.ask_to("Retry", "Retry this notice").await;
    let question = console.page.current_url().await.unwrap();
    let send_form = "void fetch('retry-notices', {method: 'POST', body: new URLSearchParams(new FormData(document.querySelector('.confirm')))})";
    console.evaluate(send_form).await;
    console.go_ahead("the app took it").await;
    console.sees(".title", "delivered").await;
    console.page.goto(question.as_str()).await.unwrap();
    console.go_ahead("nothing was sent").await;
    assert_eq!(app.taken("ledger.changed").len(), 1);

    console.open("notices").await;
    console.click("subscription.changed").await;
    console.ask_to("Drop", "deleted for good").await;
    console.go_ahead("Dropped 1 notice.").await;
    console
        .ask_to("Drop all that match", "Drop 2 notices for forward?")
        .await;
    console.go_ahead("Dropped 2 notices.").await;
    console.click("Delivered").await;
    console.sees("tbody tr:only-child", "ledger.changed").await;
    assert_eq!(
        app.attempts()
            .iter()
            .filter(|attempt| attempt.taken)
            .count(),
        1
    );
    console.close().await;
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_user_who_has_never_paid_is_granted_a_plan_and_loses_it_again() {
    let mut dev = Dev::idle();
    dev.write(
        "hookbook.toml",
        read_text("hookbook.toml") + "[plans.basic]\n[plans.pro]\n",
    );
    dev.start(&[]).await;
    let console = Console::of(&dev).await;

    console.open("search?id=ada").await;
    console.click("see their access").await;
    console.ask_to("Grant a plan", "Grant a plan to ada?").await;
    for (name, value) in [
        ("plan", "pro"),
        ("reason", "an outage"),
        ("until", "2100-01-01"),
    ] {
        console.fill(name, value).await;
    }
    console.go_ahead("The plan pro is granted").await;
    console
        .sees(
            ".timeline",
            "The plan pro was granted until 2100-01-01 (an outage).",
        )
        .await;
    assert_eq!(dev.json("access ada").await["plan"], "pro");
    assert_reads_well(&console, "revoke?reference=ada&plan=pro").await;

    console.click("Cancel").await;
    console.ask_to("Revoke", "Take pro back from ada?").await;
    assert_eq!(dev.json("access ada").await["entitled"], true);
    console.go_ahead("The grant of pro is revoked.").await;
    console.sees("tbody", "not in force").await;
    assert_eq!(dev.json("access ada").await["entitled"], false);
    console.close().await;
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn an_event_with_a_damaged_body_has_a_page_and_a_reused_id_is_forwarded_with_a_warning() {
    let app = App::start(|| Mood::Takes).await;
    let mut dev = Dev::idle();
    dev.start(&["--forward", &app.url]).await;
    for (file, event) in [
        ("first.json", paid(1, "sub_ada", T0)),
        ("second.json", json!({"type": "invoice.paid"})),
    ] {
        dev.write(file, event.to_string());
        dev.run(&format!("send inbound {file} --id ev_1")).await;
    }
    let console = Console::of(&dev).await;
    console.open("events?state=failed").await;
    console.click("ev_1").await;
    console
        .ask_to("Forward", "This event is failed, and may be forged.")
        .await;

    let not_compressed = M([("z".into(), B(Blob::new("not compressed")))].into());
    let damage = dev.dynamodb().update_item().table_name(Dynamo::TABLE);
    let damage = damage
        .key("pk", S("R#inbound#ev_1".into()))
        .key("sk", S("-".into()));
    damage
        .update_expression("SET b = :b")
        .expression_attribute_values(":b", not_compressed)
        .send()
        .await
        .unwrap();
    console.open("event?endpoint=inbound&id=ev_1").await;
    console
        .sees("main:has(.title .button)", "cannot be read")
        .await;
    console.close().await;
}
