//! Real `kill -9`s of the real binary, at random, under load.

use std::cell::RefCell;
use std::time::Duration;

use futures::{StreamExt, stream};
use hookbook_model::{Plan, Precision, Provider, World};
use jiff::Timestamp;

use crate::support::{App, Dev, Mood, T0, eventually, paid, scaled, sign};

const KILLS: usize = 20;

#[tokio::test]
async fn twenty_kills_lose_no_acknowledged_event_count_none_twice_and_the_app_hears_every_change() {
    let (world, mut random) = (
        World::new(Plan::new(7, Provider::Stripe, scaled(8, 100))),
        fastrand::Rng::with_seed(7),
    );
    let mut moods = random.fork();
    let app = App::start(move || {
        *[Mood::Refuses(500, &[]), Mood::Hangs, Mood::Dies]
            .get(moods.usize(..14))
            .unwrap_or(&Mood::Takes)
    })
    .await;
    let mut dev = Dev::idle();

    // As a provider does, it sends each until it is acknowledged, and never after.
    let pending = RefCell::new(world.deliveries(7));
    for kill in 0..=KILLS {
        dev.start(&["--forward", &app.url]).await;
        let (url, unsent) = (dev.url.clone(), pending.take());
        let share = unsent.len().div_ceil(KILLS + 1 - kill);
        pending.borrow_mut().extend(&unsent[share..]);
        let load = stream::iter(&unsent[..share]).for_each_concurrent(4, async |event| {
            let signed = sign(
                "stripe",
                "/webhooks/stripe",
                "",
                event.body.to_string().as_bytes(),
                Timestamp::now(),
            );
            if !Dev::try_post(&url, signed)
                .await
                .is_ok_and(|reply| reply.status == 200)
            {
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

    eventually("nothing waits", async || {
        let status = dev.json("status").await.1;
        // A start takes up whatever waits, without its backoff.
        if status["waiting"] == 0 && status["noticesWaiting"] != 0 {
            dev.start(&["--forward", &app.url]).await;
            tokio::time::sleep(Duration::from_secs(2)).await;
        }
        (status["waiting"] == 0 && status["noticesWaiting"] == 0).then_some(())
    })
    .await;

    let (mut subscriptions, heard) = (
        std::collections::BTreeMap::new(),
        app.latest("subscription.changed"),
    );
    for id in world.truth.subscription_ids() {
        let subscription = dev.get(&format!("/api/subscriptions/{id}")).await.json();
        assert_eq!(heard[id]["version"], subscription["version"]);
        subscriptions.insert(id.to_owned(), subscription);
    }
    assert_eq!(
        world.truth.audit(
            &subscriptions,
            &dev.get("/api/revenue").await.json(),
            Precision::Events
        ),
        [""; 0]
    );
    assert_eq!(app.latest("event.received").len(), world.events.len());
    app.assert_ids_are_stable();
}

#[tokio::test]
async fn a_data_folder_in_use_is_refused_and_a_stopped_one_can_still_be_read() {
    let mut dev = Dev::running().await;
    dev.pay(&paid(1, "sub_ada", T0)).await;
    dev.settled("payments", "evt_1").await;
    let second = dev.run("dev --listen 127.0.0.1:0").await;
    assert!(
        second.code == 2 && second.stderr.contains("is in use by another hookbook"),
        "{}",
        second.stderr
    );
    dev.kill();
    assert_eq!(dev.json("subscription sub_ada").await.1["status"], "active");
}
