//! Moving to the format `polar`, Polar's list of deliveries, and the model against Polar's own SDK.

use std::process::Command;
use std::sync::Arc;

use hookbook_engine::rebuild::Mode;
use hookbook_engine::{reconcile, schedule};
use hookbook_model::{Plan, Precision, Provider, World};
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::time::{Duration, Instant};

use crate::reconcile::reconcile;
use crate::support::{DAY, Dev, KEY, ProviderApi, Revenue, Rig, SECRET, repository};

const ONLY_RECORDED: &str = "[endpoints.polar]\nscheme = \"polar\"\n";
const READ: &str = "[endpoints.polar]\nscheme = \"polar\"\nformat = \"polar\"\n";

fn world(customers: usize) -> World {
    World::new(Plan {
        has_oddities: true,
        ..Plan::new(1, Provider::Polar, customers)
    })
}

async fn rig_that_has_recorded(world: &World, more_config: &str) -> Rig {
    let rig = Rig::new(&format!("{ONLY_RECORDED}{more_config}")).await;
    rig.deliver_events("polar", &world.events).await;
    rig.apply_waiting().await;
    rig
}

#[tokio::test]
async fn the_scheme_alone_keeps_no_books_until_a_rebuild_adopts_the_format() {
    let mut world = world(5);
    let rig = rig_that_has_recorded(&world, "").await;
    assert_eq!(rig.revenue().await, Revenue::NONE);
    rig.configure(READ);
    assert!(rig.problems().await.concat().contains("polar"));
    assert_eq!(rig.revenue().await, Revenue::NONE);

    assert!(rig.rebuild(Mode::Mend).await.left.is_empty());
    assert_eq!(rig.audit(&world, Precision::Events).await, [""; 0]);

    rig.erase("cus_00000").await;
    world.truth.set_reference("cus_00000", None);
    assert_eq!(rig.audit(&world, Precision::Events).await, [""; 0]);
    assert!(!rig.everything().await.contains("user_00000"));
}

#[tokio::test]
async fn a_rebuild_that_adopts_the_format_counts_the_bodies_that_are_gone() {
    let world = world(1);
    let rig = rig_that_has_recorded(&world, "retain_bodies_days = 1").await;
    rig.advance(2 * DAY);
    let deadline = Instant::now() + Duration::from_secs(60);
    schedule::chores(&rig.engine, deadline).await.unwrap();

    rig.configure(READ);
    let left = rig.rebuild(Mode::Mend).await.left;
    let count = format!(
        "the bodies of {} of the events at polar",
        world.events.len()
    );
    assert!(left.iter().any(|what| what.starts_with(&count)), "{left:?}");
    assert!(rig.rebuild(Mode::Compare).await.left.is_empty());
}

#[tokio::test]
async fn the_commands_list_the_events_to_enable_and_say_that_disputes_are_missing() {
    let mut dev = Dev::idle();
    dev.write("hookbook.toml", READ);
    dev.start(&[]).await;
    let checked = dev.run("config check").await.stdout;
    assert!(checked.contains("\n  order.paid\n"), "{checked}");
    for told in [checked, dev.run("revenue").await.stderr] {
        assert!(told.contains("Disputes at polar are not counted"), "{told}");
    }
}

fn page(items: &[Value], pages: usize) -> (u16, Value) {
    (
        200,
        json!({"items": items, "pagination": {"max_page": pages}}),
    )
}

fn webhook(host: &str, enabled: bool) -> Value {
    let url = format!("https://{host}/webhooks/polar");
    json!({"id": host, "url": url, "format": "raw", "events": ["product.updated"], "enabled": enabled})
}

fn attempt(id: &str, days_ago: i64) -> Value {
    let created = Timestamp::from_second(Timestamp::now().as_second() - days_ago * DAY).unwrap();
    let kind = "product.updated";
    let payload = json!({"type": kind, "timestamp": created, "data": {}}).to_string();
    json!({"webhook_event": {"id": id, "type": kind, "created_at": created, "payload": payload}})
}

/// Reconciles with an account in which each webhook has been sent one event, named after it. The
/// latest attempt of each is an old event's, which someone has had sent again.
async fn missing_with(webhooks: Vec<Value>, more_config: &str) -> Result<Value, String> {
    let api = ProviderApi::start(move |path, query| {
        let parameter = |wanted| &*query.iter().find(|(name, _)| name == wanted).unwrap().1;
        match path {
            "/v1/webhooks/endpoints" => page(&webhooks, 1),
            "/v1/webhooks/deliveries" if parameter("page") == "1" => page(&[attempt("old", 60)], 2),
            "/v1/webhooks/deliveries" => page(&[attempt(parameter("endpoint_id"), 1)], 2),
            _ => page(&[], 0),
        }
    })
    .await;
    let rig = api.rig_for(Provider::Polar, more_config).await;
    let report = reconcile(&rig, "polar", reconcile::Mode::DryRun).await;
    report
        .map(|report| json!(report.missing))
        .map_err(|error| error.to_string())
}

#[tokio::test]
async fn only_the_endpoints_own_webhook_is_listed_and_an_old_event_does_not_end_the_listing() {
    let both = vec![webhook("old.example", true), webhook("new.example", true)];
    let public_url = "public_url = \"https://new.example/webhooks/polar\"";
    assert_eq!(
        missing_with(both.clone(), public_url).await,
        Ok(json!(["new.example"]))
    );

    for (webhooks, cause) in [
        (
            both,
            "webhooks on several hosts have the path /webhooks/polar",
        ),
        (
            vec![],
            "no webhook of the format Raw has the path /webhooks/polar",
        ),
        (vec![webhook("new.example", false)], "is disabled"),
    ] {
        let error = missing_with(webhooks, "").await.unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

#[tokio::test]
#[ignore = "needs Polar's SDK"]
async fn polars_sdk_accepts_each_of_the_models_events_and_reads_its_lists() {
    let world = Arc::new(world(40));
    let rig = Rig::of(Provider::Polar, "").await;
    let mut requests = Vec::new();
    for event in &world.events {
        let signed = rig.signed_with_id("polar", &event.id, event.text()).await;
        let headers = signed
            .headers
            .iter()
            .map(|(name, value)| (name.as_str(), value.to_str().unwrap()));
        requests.push(json!({"headers": Value::from_iter(headers), "body": event.text()}));
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    serde_json::to_writer(&file, &requests).unwrap();

    let served = world.clone();
    let api = ProviderApi::start(move |path, query| served.answer(path, query)).await;
    let mut python = Command::new(repository("target/tools/checks/bin/python"));
    python
        .arg(repository("tests/e2e/support/polar_sdk_check.py"))
        .arg(file.path());
    python
        .env("SECRET", SECRET)
        .env("API_URL", &api.url)
        .env("KEY", KEY);
    let output = tokio::task::spawn_blocking(move || python.output())
        .await
        .unwrap()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );

    let counts: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(counts["events"], world.events.len());
    assert_eq!(counts["listed events"], world.events.len());
    assert_eq!(
        counts["subscriptions"],
        world.truth.subscription_ids().count()
    );
    assert_eq!(counts["customers"], 40);
    assert!(counts["orders"] != 0 && counts["refunds"] != 0, "{counts}");
}
