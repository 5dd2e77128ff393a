//! The README and the guides, followed as they are written. `deployed::guide` has the one on AWS.

mod mentions;
mod page;
mod reader;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use hookbook_model::{Plan, Provider, World};
use jiff::Timestamp;
pub(crate) use page::all_pages;
pub(crate) use reader::Reader;
use serde_json::{Value, json};

use crate::support::{App, DAY, Dev, KEY, Mood, ProviderApi, SECRET, stripe, wait_until};

/// Begins a guide whose reader has an app on port 3000.
async fn reader_with_app(page: &str) -> (Reader, App) {
    let app = App::start(|| Mood::Takes).await;
    let mut reader = Reader::in_checkout(page);
    reader.replace("http://127.0.0.1:3000", &app.url);
    (reader, app)
}

async fn wait_until_app_has(app: &App, reference: &str, plan: Value) {
    wait_until("the app has heard of the plan", async || {
        let access = app.access_of(reference);
        access.is_some_and(|access| access["plan"] == plan)
    })
    .await;
}

/// Makes a Stripe account whose history is of the last six days, and ended two hours ago.
fn account_with(customers: usize, now: i64) -> World {
    World::new(Plan {
        start: now - 6 * DAY,
        end: now - 7200,
        period: 4 * DAY,
        ..Plan::new(5, Provider::Stripe, customers)
    })
}

/// Has the guide's settings call this API in place of Stripe's.
pub(crate) fn use_api(reader: &mut Reader, api: &ProviderApi) {
    let scheme = "scheme = \"stripe\"";
    reader.replace(scheme, &format!("{scheme}\napi_url = \"{}\"", api.url));
}

#[tokio::test]
#[ignore = "needs curl"]
async fn the_tour() {
    Reader::in_checkout("README.md").read_to_the_end().await;
}

#[tokio::test]
#[ignore = "needs curl"]
async fn gate_a_feature() {
    let (mut reader, app) = reader_with_app("docs/guides/gate-a-feature.md").await;
    reader.read_to_the_end().await;
    wait_until_app_has(&app, "user_1", json!("pro")).await;
}

#[tokio::test]
async fn test_your_app() {
    let (mut reader, app) = reader_with_app("docs/guides/test-your-app.md").await;
    reader.read_to_the_end().await;
    wait_until_app_has(&app, "user_1", Value::Null).await;
}

#[tokio::test]
async fn close_a_month() {
    let mut reader = Reader::in_checkout("docs/guides/close-a-month.md");
    reader.read_to_the_end().await;
}

#[tokio::test]
async fn answer_a_ticket() {
    let mut reader = Reader::in_checkout("docs/guides/answer-a-ticket.md");
    reader.read_to_the_end().await;
}

#[tokio::test]
async fn stand_in_front() {
    let (mut reader, handler) = reader_with_app("docs/guides/stand-in-front.md").await;
    reader.set("WEBHOOK_SECRET", SECRET);
    reader.read_to_the_end().await;
    let has_it_twice = async || handler.attempts().len() == 2;
    wait_until("the handler has been sent the event again", has_it_twice).await;
}

#[tokio::test]
async fn move_in() {
    let account = account_with(12, Timestamp::now().as_second());
    let api = ProviderApi::start(move |path, query| account.answer(path, query)).await;
    let (mut reader, _app) = reader_with_app("docs/guides/move-in.md").await;
    use_api(&mut reader, &api);
    reader.set("STRIPE_KEY", KEY);
    reader.read_to_the_end().await;
}

#[tokio::test]
async fn recover() {
    let now = Timestamp::now().as_second();
    let before = account_with(1, now);
    let after = account_with(2, now);
    let delivered = Vec::from_iter(before.events.iter().map(|event| event.body.clone()));
    let has_missed_some = Arc::<AtomicBool>::default();
    let api = ProviderApi::start({
        let has_missed_some = has_missed_some.clone();
        move |path, query| match has_missed_some.load(SeqCst) {
            true => after.answer(path, query),
            false => before.answer(path, query),
        }
    })
    .await;
    let app_is_down = Arc::<AtomicBool>::default();
    let app = App::start({
        let app_is_down = app_is_down.clone();
        move || match app_is_down.load(SeqCst) {
            true => Mood::Refuses(503, &[("retry-after", "3600")]),
            false => Mood::Takes,
        }
    })
    .await;

    let dev = instance_with_a_stored_secret(&api, &app).await;
    for event in delivered.iter().chain([&forged_subscription(now - 3600)]) {
        dev.stripe(event).await;
        dev.settled("stripe", event["id"].as_str().unwrap()).await;
    }
    let mut reader = Reader::with(dev, "docs/guides/recover.md");
    reader.set("NEW_SECRET", "whsec_the_new_one");
    reader.read_to("Your app was down").await;
    wait_until_app_has(&app, "user_666", Value::Null).await;

    app_is_down.store(true, SeqCst);
    let grant = "grant user_1 --plan pro --reason test";
    assert_eq!(reader.dev.run(grant).await.code, 0);
    reader.read_to("Once it is up again").await;

    app_is_down.store(false, SeqCst);
    reader.read_to("Hookbook missed deliveries").await;
    wait_until_app_has(&app, "user_1", json!("pro")).await;

    has_missed_some.store(true, SeqCst);
    reader.read_to_the_end().await;
}

/// A variable would override the secrets that the reader adds and removes.
async fn instance_with_a_stored_secret(api: &ProviderApi, app: &App) -> Dev {
    let settings = format!(
        r#"
        [endpoints.stripe]
        scheme = "stripe"
        api_url = "{}"
        event_types = ["*"]
        [plans.pro]
        sold_as = ["price_basic", "price_pro"]
        {}
        types = ["access.changed"]
        "#,
        api.url,
        app.config("app")
    );
    let mut dev = Dev::idle();
    dev.write("hookbook.toml", settings);
    dev.variables.retain(|(name, _)| name == "HOOKBOOK_API_KEY");
    for (kind, secret) in [("signing", SECRET), ("provider", KEY)] {
        let add = ["secret", "add", kind, "stripe"];
        assert_eq!(dev.run_with_input(&add, secret).await.code, 0);
    }
    dev.start(&[]).await;
    dev
}

fn forged_subscription(created: i64) -> Value {
    let subscription = json!({
        "id": "sub_forged",
        "object": "subscription",
        "customer": "cus_forged",
        "status": "active",
        "metadata": {"user_id": "user_666"},
        "items": {"data": [{"price": {"id": "price_pro"}}]},
    });
    let kind = "customer.subscription.created";
    stripe("evt_forged", kind, created, subscription)
}

#[test]
fn no_command_of_a_guide_is_in_a_block_that_is_not_run() {
    let pages = all_pages().into_iter();
    for (page, text) in pages.filter(|(page, _)| page.starts_with("docs/guides")) {
        for after in text.split("```sh\n").skip(1) {
            let (block, _) = after.split_once("```").unwrap();
            assert!(!block.contains("hookbook "), "{page}: {block}");
        }
    }
}
