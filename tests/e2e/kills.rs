//! Real `kill -9`s of the real binary, at random, under load.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::Duration;

use futures::{StreamExt, stream};
use hookbook_model::{Plan, Precision, Provider, World};
use jiff::Timestamp;

use crate::support::{App, Dev, Mood, T0, paid, scaled, sign, wait_until};

const KILLS: usize = 20;

#[tokio::test]
async fn twenty_kills_lose_no_acknowledged_event_count_none_twice_and_the_app_hears_every_change() {
    let world = World::new(Plan::new(7, Provider::Stripe, scaled(8, 100)));
    let mut random = fastrand::Rng::with_seed(7);
    let mut moods = random.fork();
    let app = App::start(move || match moods.usize(..14) {
        0 => Mood::Refuses(500, &[]),
        1 => Mood::Hangs,
        2 => Mood::Dies,
        _ => Mood::Takes,
    })
    .await;
    let mut dev = Dev::idle();

    // As a provider does, the test sends each event until it is acknowledged, and never after.
    let pending = RefCell::new(world.deliveries(7));
    for kill in 0..=KILLS {
        dev.start(&["--forward", &app.url]).await;
        let url = dev.url.clone();
        let unsent = pending.take();
        let share = unsent.len().div_ceil(KILLS + 1 - kill);
        pending.borrow_mut().extend(&unsent[share..]);
        let load = stream::iter(&unsent[..share]).for_each_concurrent(4, async |event| {
            let body = event.body.to_string();
            let signed = sign("stripe", "/webhooks/stripe", body, Timestamp::now());
            let reply = Dev::try_post(&url, signed).await;
            let is_acknowledged = reply.is_ok_and(|reply| reply.status == 200);
            if !is_acknowledged {
                pending.borrow_mut().push(event);
            }
        });
        let killer = async {
            if kill < KILLS {
                tokio::time::sleep(Duration::from_millis(random.u64(..300))).await;
                dev.kill();
            }
        };
        tokio::join!(load, killer);
    }
    assert!(pending.take().is_empty());

    wait_until("nothing waits", async || {
        let status = dev.json("status").await;
        // A start takes up whatever waits, without its backoff.
        if status["waiting"] == 0 && status["noticesWaiting"] != 0 {
            dev.start(&["--forward", &app.url]).await;
            tokio::time::sleep(Duration::from_secs(2)).await;
        }
        status["waiting"] == 0 && status["noticesWaiting"] == 0
    })
    .await;

    let mut subscriptions = BTreeMap::new();
    let heard = app.latest("subscription.changed");
    for id in world.truth.subscription_ids() {
        let subscription = dev.subscription(id).await;
        assert_eq!(heard[id]["version"], subscription["version"]);
        subscriptions.insert(id.to_owned(), subscription);
    }
    let revenue = dev.get("/api/revenue").await.json();
    let differences = world
        .truth
        .audit(&subscriptions, &revenue, Precision::Events);
    assert!(differences.is_empty(), "{differences:#?}");
    assert_eq!(app.latest("event.received").len(), world.events.len());
    app.assert_ids_are_stable();
}

#[tokio::test]
async fn a_data_folder_in_use_is_refused_and_a_stopped_one_can_still_be_read() {
    let mut dev = Dev::running().await;
    dev.pay_and_settle(&paid(1, "sub_ada", T0)).await;
    let second = dev.run("dev --listen 127.0.0.1:0").await;
    assert_eq!(second.code, 2, "{}", second.stderr);
    assert!(
        second.stderr.contains("is in use by another hookbook"),
        "{}",
        second.stderr
    );
    dev.kill();
    assert_eq!(dev.json("subscription sub_ada").await["status"], "active");
}
