//! A seeded simulation through the real store adapter. The model provider's events are shuffled, repeated and raced;
//! calls fail before or after taking effect; workers die between steps; the app refuses and dies.
//! The seed fixes the history and the faults' draws, but not how tasks interleave.

use std::sync::{Arc, Mutex};

use aws_lambda_events::sqs::SqsBatchResponse;
use futures::{StreamExt, stream};
use hookbook::operations::rebuild::Mode;
use hookbook_functions::scheduler;
use hookbook_model::{Plan, Precision, Provider, World};
use hookbook_store::{List, ReceiptState};

use crate::support::{App, Call, Fault, Mood, Rig, eventually, scaled};

fn faults(seed: u64, may_die: bool) -> impl Fn(&Call) -> Fault {
    let random = Mutex::new(fastrand::Rng::with_seed(seed));
    move |_| match random.lock().unwrap().u16(..1000) {
        0..60 => Fault::FailBefore,
        60..120 => Fault::FailAfter,
        120..124 if may_die => Fault::HangBefore,
        124..130 if may_die => Fault::HangAfter,
        _ => Fault::None,
    }
}

/// Returns the number of deliveries.
async fn simulate(seed: u64) -> usize {
    let (provider, endpoint) = if seed.is_multiple_of(3) {
        (Provider::Paddle, "paddle")
    } else {
        (Provider::Stripe, "stripe")
    };
    let (world, mut random) = (
        World::new(Plan::new(seed, provider, scaled(7, 60))),
        fastrand::Rng::with_seed(seed),
    );
    let app = App::start(move || {
        [
            Mood::Takes,
            Mood::Takes,
            Mood::Takes,
            Mood::Refuses(500, &[]),
            Mood::Dies,
        ][random.usize(..5)]
    })
    .await;
    let rig = Rig::new(&format!(
        "[endpoints.paddle]\nscheme = \"paddle\"\n{}",
        app.config("app")
    ))
    .await;
    let (sqs, ports) = (&rig.embedded.sqs, &rig.embedded.ports);

    let worker = |number| {
        let (context, died) = rig.faulty(faults(seed + number, true));
        sqs.poll(&ports.receipts_queue, 1, move |event| {
            let (context, died) = (context.clone(), died.clone());
            // Its messages are lost with it, which is worse than SQS would do.
            async move {
                tokio::select! { _ = Rig::work(&context, event) => {}, () = died.notified() => {} }
                SqsBatchResponse::default()
            }
        })
    };
    let courier = Arc::new(Rig::courier(
        &rig.faulty(faults(seed + 5, false)).0,
        ports.queues,
    ));
    let couriers = sqs.poll(&ports.notices_queue, 4, move |event| {
        let courier = courier.clone();
        async move { courier.deliver(event).await }
    });
    let functions = ([1, 2, 3, 4].map(worker), couriers);

    let ((door, _), deliveries) = (rig.faulty(faults(seed, false)), world.deliveries(seed));
    let deliver = async |event: &&hookbook_model::Event| {
        let signed = rig
            .signed(endpoint, &event.id, event.body.to_string().as_bytes())
            .await;
        while Rig::post_to(&door, &signed).await.status == 503 {}
    };
    stream::iter(&deliveries)
        .for_each_concurrent(8, deliver)
        .await;

    let mut last = usize::MAX;
    eventually(&format!("nothing waits, with seed {seed}"), async || {
        let waiting =
            rig.listed(List::Waiting).await.len() + rig.listed(List::NoticesWaiting).await.len();
        // Time moves on only when the queues have run dry.
        if std::mem::replace(&mut last, waiting) == waiting {
            rig.advance(900);
            let _may_fail = scheduler::sweep(&door, door.now(), jiff::Timestamp::MAX).await;
            tokio::time::sleep(std::time::Duration::from_millis(300)).await;
        }
        (waiting == 0).then_some(())
    })
    .await;
    drop(functions);

    assert_eq!(
        rig.audit(&world, Precision::Events).await,
        [""; 0],
        "seed {seed}"
    );
    assert_eq!(
        rig.listed(List::Settled(ReceiptState::Processed, endpoint.into()))
            .await
            .len(),
        world.events.len(),
        "seed {seed}"
    );
    let differences = rig.rebuild(Mode::Compare).await;
    assert_eq!(differences.count, 0, "seed {seed}: {differences:#?}");

    let heard = app.latest("subscription.changed");
    for (id, subscription) in rig.subscriptions(&world).await {
        assert_eq!(
            (&heard[&id]["version"], &heard[&id]["status"]),
            (&subscription["version"], &subscription["status"]),
            "seed {seed}: {id}"
        );
    }
    let ledger = app.latest("ledger.changed");
    for total in rig.json("/api/revenue").await["totals"].as_array().unwrap() {
        let entries = ledger
            .values()
            .filter(|money| money["currency"] == total["currency"])
            .flat_map(|money| money["entries"].as_array().unwrap());
        assert_eq!(
            entries
                .map(|entry| entry["amount"].as_i64().unwrap())
                .sum::<i64>(),
            total["net"],
            "seed {seed}"
        );
    }
    app.assert_ids_are_stable();
    deliveries.len()
}

/// `HOOKBOOK_TEST_SEED=n` starts from that seed.
#[tokio::test]
async fn the_books_and_the_app_end_at_the_truth() {
    let first = std::env::var("HOOKBOOK_TEST_SEED").map_or(2, |seed| seed.parse().unwrap());
    let (mut seed, mut delivered) = (first, 0);
    while seed < first + 2 || delivered < scaled(0, 50_000) {
        delivered += simulate(seed).await;
        seed += 1;
    }
    println!("{delivered} deliveries, with seeds {first} to {}", seed - 1);
}
