//! Testing an app with `trigger` and `send --wait`.

use hookbook_config::Slot;
use hookbook_model::{PLANS, Provider};
use serde_json::{Value, json};

use crate::support::{Dev, KEY, Revenue, SECRET, T0, array, paid};

/// Starts an instance whose one endpoint, `shop`, has these further lines in its table.
async fn shop(provider: Provider, more_config: &str) -> Dev {
    let mut dev = Dev::idle();
    let name = provider.name();
    let endpoint = format!("[endpoints.shop]\nscheme = \"{name}\"\nformat = \"{name}\"");
    dev.write(
        "hookbook.toml",
        format!("{endpoint}\n{more_config}\n{PLANS}"),
    );
    let variable = Slot::Signing("shop".into()).variable();
    dev.variables.push((variable, SECRET.into()));
    dev.start(&[]).await;
    dev
}

/// Plays a story for `user_1`, and at once asks the read API for their access.
async fn play(dev: &Dev, story: &str) -> Value {
    let ran = dev
        .run(&format!("trigger {story} --reference user_1"))
        .await;
    assert_eq!(ran.code, 0, "{story}: {}{}", ran.stdout, ran.stderr);
    dev.get("/api/access/user_1").await.json()
}

async fn stories_follow_on_from_each_other(provider: Provider) {
    let dev = shop(provider, "reference_key = \"account\"").await;
    let net = async || dev.get("/api/revenue").await.json()["totals"][0]["net"].as_i64();
    // With each story: the user's plan, whether they are past due, and the revenue so far.
    let script = [
        ("trial", "basic", false, 0),
        ("subscribe", "basic", false, 1000),
        ("renew", "basic", false, 2000),
        ("past-due", "basic", true, 2000),
        ("recover", "basic", false, 3000),
        ("upgrade", "pro", false, 5000),
        ("cancel", "free", false, 5000),
        ("purchase --plan pro", "pro", false, 7000),
        ("refund", "free", false, 5000),
        ("subscribe --plan pro", "pro", false, 7000),
    ];
    for (story, plan, is_past_due, revenue) in script {
        let access = play(&dev, story).await;
        assert_eq!(access["plan"], plan, "{story}: {access:#}");
        assert_eq!(
            access["pastDue"].is_object(),
            is_past_due,
            "{story}: {access:#}"
        );
        assert_eq!(net().await.unwrap_or(0), revenue, "{story}");
    }

    if provider == Provider::Polar {
        let refusal = dev.run("trigger dispute --reference user_1").await.stderr;
        assert!(refusal.contains("Polar sends no event for a dispute"));
    } else {
        assert_eq!(play(&dev, "dispute").await["plan"], "free");
        assert_eq!(net().await, Some(5000));
    }
    assert_eq!(dev.json("rebuild").await["count"], 0);
    assert_eq!(dev.json("status").await["problems"], json!([]));
}

#[tokio::test]
async fn every_story_plays_at_stripe() {
    stories_follow_on_from_each_other(Provider::Stripe).await;
}

#[tokio::test]
async fn every_story_plays_at_paddle() {
    stories_follow_on_from_each_other(Provider::Paddle).await;
}

#[tokio::test]
async fn every_story_but_a_dispute_plays_at_polar() {
    stories_follow_on_from_each_other(Provider::Polar).await;
}

#[tokio::test]
async fn a_story_that_cannot_be_played_says_why_and_sends_nothing() {
    let dev = shop(Provider::Stripe, "").await;
    let mistakes = [
        ("renew", "play `subscribe` or `trial` first"),
        ("refund", "no payment to take back"),
        ("cancel --plan pro", "takes no --plan"),
        ("subscribe --plan free", "nothing sells it"),
        ("subscribe --plan gold", "gold"),
        ("subscribe --endpoint other", "other"),
    ];
    for (story, cause) in mistakes {
        let ran = dev
            .run(&format!("trigger {story} --reference user_1"))
            .await;
        assert_eq!(ran.code, 2, "{story}");
        assert!(ran.stderr.contains(cause), "{story}: {}", ran.stderr);
    }
    assert_eq!(dev.json("events list").await, json!([]));
}

#[tokio::test]
async fn a_user_who_was_erased_starts_afresh() {
    let dev = shop(Provider::Stripe, "").await;
    let first = dev.json("trigger subscribe --reference user_1").await;
    let customer = first["customer"].as_str().unwrap();
    assert_eq!(
        dev.run(&format!("erase --customer {customer} --yes"))
            .await
            .code,
        0
    );
    assert_eq!(play(&dev, "subscribe --plan pro").await["plan"], "pro");
}

#[tokio::test]
async fn live_books_take_no_story_and_no_event_that_is_waited_for() {
    let by_setting = shop(Provider::Stripe, "livemode = true").await;
    let mut by_key = shop(Provider::Stripe, "api_url = \"http://127.0.0.1:9\"").await;
    let variable = Slot::ProviderKey("shop".into()).variable();
    by_key.variables.push((variable, KEY.into()));
    by_key.start(&[]).await;

    for (dev, cause) in [(by_setting, "`livemode`"), (by_key, "provider key")] {
        dev.write("event.json", r#"{"id": "evt_1"}"#);
        for line in [
            "trigger subscribe --reference user_1",
            "send shop event.json --wait",
        ] {
            let ran = dev.run(line).await;
            assert_eq!(ran.code, 2, "{line}");
            assert!(ran.stderr.contains(cause), "{line}: {}", ran.stderr);
        }
        assert_eq!(dev.json("events list").await, json!([]));
    }
}

#[tokio::test]
async fn send_waits_until_the_event_is_applied_and_exits_with_1_if_it_failed() {
    let dev = Dev::running().await;
    dev.write("paid.json", paid(1, "sub_ada", T0).to_string());
    let sent = dev.run_json("send payments paid.json --wait").await;
    assert_eq!(sent.code, 0);
    assert_eq!(array(&sent.output)[0]["events"][0]["state"], "processed");
    assert_eq!(dev.revenue().await, Revenue::net(900).with_payments(1));

    dev.write(
        "unreadable.json",
        r#"{"id": "evt_2", "type": "invoice.paid"}"#,
    );
    let sent = dev.run("send payments unreadable.json --wait").await;
    assert_eq!(sent.code, 1);
    assert!(
        sent.stdout.contains("failed evt_2 invoice.paid: "),
        "{}",
        sent.stdout
    );
}
