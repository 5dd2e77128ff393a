//! A seeded simulation through the real store adapter.
//!
//! The model provider's events are shuffled, repeated and raced. Calls fail before or after taking
//! effect, workers die between steps, and the app refuses and dies. Meanwhile operators run their
//! commands, which are killed and suspended. The seed fixes the history and the faults that are
//! drawn, but not how tasks interleave.

mod access;
mod audit;
mod faults;
mod operators;
mod raw;
mod reports;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::env;
use std::sync::Arc;
use std::time::Duration;

use aws_lambda_events::sqs::SqsBatchResponse;
use futures::{StreamExt, stream};
use hookbook_engine::Engine;
use hookbook_engine::schedule::{self, Scope};
use hookbook_functions::courier;
use hookbook_local::Task;
use hookbook_model::{DAY, Event, PLANS, Plan, Provider, World};
use jiff::Timestamp;
use tokio::time::sleep;

use crate::support::{App, Mood, ProviderApi, Reports, Rig, scaled, wait_until};
use faults::{Trouble, faults};

/// The deliveries are spread over about as long as the operators need.
const DELIVERY_TIME: Duration = Duration::from_secs(25);
const SENDERS: usize = 8;
/// Most of a seed's time is spent waiting, so several run side by side.
const SEEDS_AT_ONCE: usize = 4;

const NOTICE_TYPES: &str =
    r#"types = ["subscription.changed", "ledger.changed", "access.changed", "payment.failed"]"#;

/// An operator erases this customer, whose events may hold the texts that follow.
const ERASED: &str = "cus_00000";
const ERASED_TEXT: &str = "user_00000";
const ERASED_EMAIL: &str = "customer00000@example.com";
/// An operator links this customer to the user that follows.
const LINKED: &str = "cus_00001";
const LINKED_USER: &str = "linked_user";
/// An operator gives that user this many seats.
const GRANTED_SEATS: u32 = 7;

/// One seed's world, and the Hookbook that lives in it.
struct Simulation {
    seed: u64,
    endpoint: &'static str,
    world: Arc<World>,
    /// When that world began, in Unix seconds.
    start: i64,
    /// These are well signed, and tell another story of the same customers.
    forged: Vec<Event>,
    /// Without a key there is no backfill and no fetch, and each day's figures must be right.
    provider: Option<ProviderApi>,
    rig: Rig,
    app: App,
    /// This stands behind a raw destination.
    handler: App,
    reports: Reports,
    /// The ids of the events that have been answered with success.
    acknowledged: RefCell<BTreeSet<String>>,
}

impl Simulation {
    async fn new(seed: u64) -> Self {
        let provider = match (seed % 5, seed % 3) {
            (4, _) => Provider::Polar,
            (_, 0) => Provider::Paddle,
            _ => Provider::Stripe,
        };
        let endpoint = provider.name();
        let end = Timestamp::now().as_second() - DAY;
        let plan = Plan {
            start: end - 180 * DAY,
            end,
            has_oddities: true,
            ..Plan::new(seed, provider, customers())
        };
        let mut world = World::new(plan);
        let has_key = seed.is_multiple_of(2);
        if has_key {
            world.move_to_thin_events(seed);
        }
        world.truth.set_reference(ERASED, None);
        world.truth.set_reference(LINKED, Some(LINKED_USER));
        world.truth.grant_seats(LINKED_USER, GRANTED_SEATS.into());
        let world = Arc::new(world);

        let app = moody_app(seed).await;
        let handler = moody_app(!seed).await;
        // Only Paddle's strays need this to be left out.
        let mode = if provider == Provider::Paddle {
            "livemode = true"
        } else {
            ""
        };
        let settings = format!(
            "{mode}{PLANS}{}{NOTICE_TYPES}{}{}",
            app.config("app"),
            handler.config("handler"),
            raw::settings(endpoint),
        );
        let (provider, rig) = if has_key {
            let api = ProviderApi::flaky(&world).await;
            let rig = api.rig_for(provider, &settings).await;
            (Some(api), rig)
        } else {
            (None, Rig::of(provider, &settings).await)
        };
        Self {
            seed,
            endpoint,
            world,
            start: plan.start,
            forged: forge(plan),
            provider,
            rig,
            app,
            handler,
            reports: Reports::in_zone("America/Los_Angeles"),
            acknowledged: RefCell::default(),
        }
    }

    /// Returns the number of deliveries.
    async fn run(&self) -> usize {
        let _functions = self.start_functions();
        let engine = self.rig.faulty(faults(self.seed, Trouble::Failures));
        let deliveries = self.world.deliveries(self.seed);

        let business = async {
            let (heard_when_erased, ..) = tokio::join!(
                self.operate(&engine),
                self.deliver(&engine, &deliveries),
                self.deliver_grants(&engine),
            );
            heard_when_erased
        };
        let heard_when_erased = tokio::select! {
            heard = business => heard,
            never = keep_sweeping(&engine) => never,
            never = Box::pin(self.keep_reporting()) => never,
        };
        self.run_dry(&engine).await;
        self.audit(&engine, heard_when_erased).await;
        deliveries.len()
    }

    fn start_functions(&self) -> Vec<Task> {
        let rig = &self.rig;
        let sqs = &rig.embedded.sqs;
        let ports = &rig.embedded.ports;
        let worker = |number| {
            let plan = faults(self.seed + number, Trouble::FailuresAndDeaths);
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
        let engine = rig.faulty(faults(self.seed + 5, Trouble::Failures));
        let courier = Arc::new(Rig::courier(&engine, ports.queues));
        let couriers = sqs.poll(&ports.notices_queue, 4, move |event| {
            let courier = courier.clone();
            async move { courier::deliver(&courier, event).await }
        });
        (1..=4).map(worker).chain([couriers]).collect()
    }

    async fn deliver(&self, engine: &Engine, events: &[&Event]) {
        let rounds = u32::try_from(events.len().div_ceil(SENDERS)).unwrap();
        for some in events.chunks(SENDERS) {
            let sending = stream::iter(some)
                .for_each_concurrent(None, |event| self.deliver_one(engine, event));
            tokio::join!(sending, sleep(DELIVERY_TIME / rounds));
        }
    }

    /// Sends each of the app's events about grants twice, in any order.
    async fn deliver_grants(&self, engine: &Engine) {
        let grants = self.world.grants.iter();
        let mut events: Vec<_> = grants.clone().chain(grants).collect();
        fastrand::Rng::with_seed(self.seed).shuffle(&mut events);
        for event in events {
            self.deliver_to("payments", engine, event).await;
        }
    }

    async fn deliver_one(&self, engine: &Engine, event: &Event) {
        self.deliver_to(self.endpoint, engine, event).await;
    }

    /// Sends an event until it is acknowledged, as a provider does.
    async fn deliver_to(&self, endpoint: &str, engine: &Engine, event: &Event) {
        loop {
            let body = event.text();
            let signed = self.rig.signed_with_id(endpoint, &event.id, body);
            // A jump of the clock can make a signature stale.
            if Rig::post_to(engine, &signed.await).await.status < 300 {
                self.acknowledged.borrow_mut().insert(event.id.clone());
                return;
            }
        }
    }

    /// Waits until no receipt waits, and no notice but for a deadline that is still to come.
    async fn run_dry(&self, engine: &Engine) {
        let rig = &self.rig;
        let mut waiting_before = usize::MAX;
        let what = format!("nothing waits, with seed {}", self.seed);
        wait_until(&what, async || {
            // Work moves down this sum, so none can slip through between its reads.
            let waiting = rig.waiting_receipts().await.len()
                + self.deadlines_passed().await
                + rig.waiting_notices().await.len();
            // Time moves on only when the queues have run dry.
            if waiting == waiting_before {
                rig.advance(900);
                let _may_fail = schedule::sweep(engine, Scope::Everything).await;
                sleep(Duration::from_millis(300)).await;
            }
            waiting_before = waiting;
            waiting == 0
        })
        .await;
    }
}

async fn moody_app(seed: u64) -> App {
    let mut random = fastrand::Rng::with_seed(seed);
    App::start(move || match random.usize(..5) {
        0..3 => Mood::Takes,
        3 => Mood::Refuses(500, &[]),
        _ => Mood::Dies,
    })
    .await
}

fn customers() -> usize {
    scaled(6, 60)
}

/// Returns a few events of another world that has the same customers, under ids of their own.
fn forge(plan: Plan) -> Vec<Event> {
    let other = World::new(Plan {
        seed: !plan.seed,
        customers: 3,
        ..plan
    });
    let rename = |(number, event): (usize, &Event)| {
        let id = format!("forged_{number}");
        let body = event.body.to_string().replace(&event.id, &id);
        Event {
            id,
            created: event.created,
            body: serde_json::from_str(&body).unwrap(),
        }
    };
    let some = other.deliveries(plan.seed).into_iter().take(12);
    some.enumerate().map(rename).collect()
}

async fn keep_sweeping<Never>(engine: &Engine) -> Never {
    loop {
        sleep(Duration::from_secs(3)).await;
        let _may_fail = schedule::sweep(engine, Scope::AllReceipts).await;
    }
}

/// `HOOKBOOK_TEST_SEED=n` starts from that seed, and `HOOKBOOK_TEST_SEEDS=n` runs that many.
#[tokio::test]
async fn the_books_and_the_app_end_at_the_truth() {
    let number_in = |variable| env::var(variable).ok().map(|text| text.parse().unwrap());
    let first: u64 = number_in("HOOKBOOK_TEST_SEED").unwrap_or(2);
    let count = number_in("HOOKBOOK_TEST_SEEDS").unwrap_or(scaled(3, 40));

    let simulate = async |seed| {
        let simulation = Simulation::new(seed).await;
        let deliveries = Box::pin(simulation.run()).await;
        println!("seed {seed} passed, with {deliveries} deliveries");
    };
    stream::iter(first..first + count)
        .for_each_concurrent(SEEDS_AT_ONCE, simulate)
        .await;
}
