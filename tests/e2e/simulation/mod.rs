//! A seeded simulation through the real store adapter.
//!
//! The model provider's events are shuffled, repeated and raced. Calls fail before or after taking
//! effect, workers die between steps, and the app refuses and dies. The seed fixes the history and
//! the faults that are drawn, but not how tasks interleave.

use std::sync::{Arc, Mutex};

use aws_lambda_events::sqs::SqsBatchResponse;
use futures::{StreamExt, stream};
use hookbook_engine::rebuild::Mode;
use hookbook_engine::schedule::{self, Scope};
use hookbook_functions::courier;
use hookbook_model::{Plan, Precision, Provider, World};
use hookbook_store::{List, ReceiptState};

use crate::support::{App, Call, Fault, Mood, Rig, array, scaled, wait_until};

#[derive(PartialEq)]
enum Trouble {
    Failures,
    FailuresAndDeaths,
}

fn faults(seed: u64, trouble: Trouble) -> impl Fn(&Call) -> Fault {
    let may_die = trouble == Trouble::FailuresAndDeaths;
    let random = Mutex::new(fastrand::Rng::with_seed(seed));
    move |_| match random.lock().unwrap().u16(..1000) {
        0..60 => Fault::FailBefore,
        60..120 => Fault::FailAfter,
        120..124 if may_die => Fault::HangBefore,
        124..130 if may_die => Fault::HangAfter,
        _ => Fault::None,
    }
}

/// Runs one seed, and returns the number of deliveries.
async fn simulate(seed: u64) -> usize {
    let (provider, endpoint) = if seed.is_multiple_of(3) {
        (Provider::Paddle, "paddle")
    } else {
        (Provider::Stripe, "stripe")
    };
    let world = World::new(Plan::new(seed, provider, scaled(7, 60)));
    let mut random = fastrand::Rng::with_seed(seed);
    let app = App::start(move || match random.usize(..5) {
        0..3 => Mood::Takes,
        3 => Mood::Refuses(500, &[]),
        _ => Mood::Dies,
    })
    .await;
    let rig = Rig::new(&format!(
        "[endpoints.paddle]\nscheme = \"paddle\"\n{}",
        app.config("app")
    ))
    .await;
    let sqs = &rig.embedded.sqs;
    let ports = &rig.embedded.ports;

    let worker = |number| {
        let plan = faults(seed + number, Trouble::FailuresAndDeaths);
        let (engine, died) = rig.faulty_with_signal(plan);
        sqs.poll(&ports.receipts_queue, 1, move |event| {
            let engine = engine.clone();
            let died = died.clone();
            // A dead worker's messages are lost with it, which is worse than SQS would do.
            async move {
                Rig::work_or_die(&engine, event, &died).await;
                SqsBatchResponse::default()
            }
        })
    };
    let engine = rig.faulty(faults(seed + 5, Trouble::Failures));
    let courier = Arc::new(Rig::courier(&engine, ports.queues));
    let couriers = sqs.poll(&ports.notices_queue, 4, move |event| {
        let courier = courier.clone();
        async move { courier::deliver(&courier, event).await }
    });
    let workers = [1, 2, 3, 4].map(worker);

    let engine = rig.faulty(faults(seed, Trouble::Failures));
    let deliveries = world.deliveries(seed);
    let deliver = async |event: &&hookbook_model::Event| {
        let signed = rig
            .signed_with_id(endpoint, &event.id, event.body.to_string())
            .await;
        while Rig::post_to(&engine, &signed).await.status == 503 {}
    };
    stream::iter(&deliveries)
        .for_each_concurrent(8, deliver)
        .await;

    let mut waiting_before = usize::MAX;
    wait_until(&format!("nothing waits, with seed {seed}"), async || {
        let waiting =
            rig.listed(List::Waiting).await.len() + rig.listed(List::NoticesWaiting).await.len();
        // Time moves on only when the queues have run dry.
        if waiting == waiting_before {
            rig.advance(900);
            let _may_fail = schedule::sweep(&engine, Scope::Everything).await;
            tokio::time::sleep(std::time::Duration::from_millis(300)).await;
        }
        waiting_before = waiting;
        waiting == 0
    })
    .await;
    drop(workers);
    drop(couriers);

    assert_eq!(
        rig.audit(&world, Precision::Events).await,
        [""; 0],
        "seed {seed}"
    );
    let processed = List::Settled(ReceiptState::Processed, endpoint.into());
    assert_eq!(
        rig.listed(processed).await.len(),
        world.events.len(),
        "seed {seed}"
    );
    let differences = rig.rebuild(Mode::Compare).await;
    assert_eq!(differences.count, 0, "seed {seed}: {differences:#?}");

    assert_app_agrees(&app, &rig, &world, seed).await;
    deliveries.len()
}

/// Asserts that the notices alone have brought the app to the state of the books.
async fn assert_app_agrees(app: &App, rig: &Rig, world: &World, seed: u64) {
    let heard = app.latest("subscription.changed");
    for (id, subscription) in rig.subscriptions(world).await {
        assert_eq!(
            heard[&id]["version"], subscription["version"],
            "seed {seed}: {id}"
        );
        assert_eq!(
            heard[&id]["status"], subscription["status"],
            "seed {seed}: {id}"
        );
    }
    let ledger = app.latest("ledger.changed");
    let revenue = rig.json("/api/revenue").await;
    for total in array(&revenue["totals"]) {
        let sum: i64 = ledger
            .values()
            .filter(|money| money["currency"] == total["currency"])
            .flat_map(|money| array(&money["entries"]))
            .map(|entry| entry["amount"].as_i64().unwrap())
            .sum();
        assert_eq!(sum, total["net"], "seed {seed}");
    }
    app.assert_ids_are_stable();
}

/// `HOOKBOOK_TEST_SEED=n` starts from that seed.
#[tokio::test]
async fn the_books_and_the_app_end_at_the_truth() {
    let first = std::env::var("HOOKBOOK_TEST_SEED").map_or(2, |seed| seed.parse().unwrap());
    let mut seed = first;
    let mut delivered = 0;
    while seed < first + 2 || delivered < scaled(0, 50_000) {
        delivered += simulate(seed).await;
        seed += 1;
    }
    println!("{delivered} deliveries, with seeds {first} to {}", seed - 1);
}
