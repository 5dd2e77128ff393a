//! A local instance is safe to live with.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Stdio};

use serde_json::json;

use crate::support::{
    App, Dev, Mood, Reply, SECRET, T0, client, stripe, stripe_subscription, wait_until,
};

const STRIPE: &str = "[endpoints.stripe]\nscheme = \"stripe\"\n";

/// Starts an export, and returns once it has begun to write more than its pipe can hold.
fn export_that_waits_for_its_reader(dev: &Dev) -> Child {
    let mut command = dev.command(&["export", "events"]);
    let pipes = command.stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut export = pipes.spawn().unwrap();
    let stdout = export.stdout.as_mut().unwrap();
    stdout.read_exact(&mut [0]).unwrap();
    export
}

#[tokio::test]
async fn a_command_that_serves_the_table_stays_for_another_that_is_using_it() {
    let mut dev = Dev::running().await;
    for n in 0..40 {
        let event = json!({"id": n.to_string(), "text": "x".repeat(50_000)});
        dev.pay_and_settle(&event).await;
    }
    dev.kill();

    let mut host = export_that_waits_for_its_reader(&dev);
    let guest = export_that_waits_for_its_reader(&dev);
    let hosts_lines = BufReader::new(host.stdout.take().unwrap()).lines();
    assert_eq!(hosts_lines.take(40).count(), 40);
    let mut hosts_messages = BufReader::new(host.stderr.take().unwrap()).lines();
    assert!(hosts_messages.any(|line| line.unwrap().starts_with("Waiting for the other")));

    let output = guest.wait_with_output().unwrap();
    assert!(output.status.success());
    assert_eq!(output.stdout.lines().count(), 40);
    assert!(host.wait().unwrap().success());
}

#[tokio::test]
async fn a_named_settings_file_holds_for_its_own_command_only() {
    let mut dev = Dev::running().await;
    let invoice = json!({"id": "in_1", "amount_paid": 900, "currency": "usd"});
    dev.stripe(&stripe("evt_1", "invoice.paid", T0, invoice))
        .await;
    dev.settled("stripe", "evt_1").await;
    dev.kill();

    dev.write("what-if.toml", format!("{STRIPE}revenue = \"charges\""));
    assert_eq!(dev.run("rebuild --config what-if.toml").await.code, 1);
    assert_eq!(dev.json("rebuild --apply").await["count"], 0);
}

#[tokio::test]
async fn a_settings_file_that_is_away_leaves_the_last_good_settings_in_force() {
    let app = App::start(|| Mood::Takes).await;
    let mut dev = Dev::idle();
    let secret = ("HOOKBOOK_DESTINATION_SECRET_APP".into(), SECRET.into());
    dev.variables.push(secret);
    let settings = format!("{STRIPE}revenue = \"charges\"{}", app.config("app"));
    dev.write("hookbook.toml", settings);
    dev.start(&[]).await;

    fs::remove_file(dev.home.path().join("hookbook.toml")).unwrap();
    dev.printed_after("keeping the last good settings").await;
    dev.stripe(&stripe_subscription("evt_1", T0, "active"))
        .await;
    wait_until("the app has heard", async || app.attempts().len() == 1).await;

    dev.kill();
    let rebuild = dev.run("rebuild").await;
    assert_eq!(rebuild.code, 0, "{}", rebuild.stdout);
    assert!(rebuild.stderr.contains("hookbook.toml is gone"));
}

#[tokio::test]
async fn a_web_page_cannot_reach_the_table_or_the_queues() {
    let dev = Dev::running().await;
    for (service, target) in [
        ("table", "DynamoDB_20120810.ListTables"),
        ("queues", "AmazonSQS.ListQueues"),
    ] {
        let url = format!("http://127.0.0.1:{}/", dev.instance()["ports"][service]);
        let call = || {
            client()
                .post(&url)
                .header("x-amz-target", target)
                .body("{}")
        };
        assert_eq!(Reply::of(call()).await.unwrap().status, 200);

        let preflight = client().request(http::Method::OPTIONS, &url);
        for request in [call(), preflight] {
            let from_page = request.header("origin", "https://example.com");
            let reply = Reply::of(from_page).await.unwrap();
            assert_eq!(reply.status, 403);
            assert!(!reply.headers.contains_key("access-control-allow-origin"));
        }
    }
}
