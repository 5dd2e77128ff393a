//! How long mending a large table holds up the events that arrive meanwhile.

use std::sync::atomic::{AtomicI64, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use hookbook::embedded::Embedded;
use hookbook_engine::events::{self, Filter};
use hookbook_engine::query::EventSummary;
use hookbook_engine::rebuild::{Differences, Mode, Voiding, rebuild, void};
use hookbook_engine::{Engine, LogEvent, Progress, Stage, Workers};
use hookbook_local::Task;
use hookbook_store::ReceiptState;
use tokio::time::{interval, sleep};

use crate::events::{Renewal, T0};
use crate::growth::store_renewals;
use crate::handlers::Handlers;
use crate::print_table;

const STORED_EVENTS: u64 = 100_000;
const VOIDED_EVENTS: usize = 300;
/// A renewal is three events, so this makes 15 a second.
const RENEWAL_EVERY: Duration = Duration::from_millis(200);
/// The customers who renew during the mending are none of the stored ones.
const FIRST_LIVE_CUSTOMER: u64 = 1_000_000;

pub(crate) async fn measure() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let embedded = Embedded::start(Some(&folder.path().join("table.db"))).await?;
    let handlers = Handlers::new(&embedded.ports);
    store_renewals(&handlers, 0..STORED_EVENTS / Renewal::EVENTS as u64).await?;
    let engine = &handlers.engine;
    let latest = events::list(engine, &Filter::default(), VOIDED_EVENTS).await?;
    let keys: Vec<_> = latest.events.iter().map(EventSummary::key).collect();

    let traffic = Traffic::start(&embedded)?;
    let mut rows = Vec::new();
    let dry_run = async |watch: &Stopwatch| {
        rebuild(engine, None, Mode::Compare, Workers::Running, watch).await
    };
    rows.push(traffic.time("rebuild", dry_run).await?);

    let voiding = async |watch: &Stopwatch| {
        let voiding = Voiding {
            keys: &keys,
            operator: "the benchmark",
            reason: "to time it",
        };
        void(engine, voiding, Workers::Running, watch).await
    };
    rows.push(traffic.time("events void, of 300", voiding).await?);

    // This rule changes every subscription.
    let stricter = Handlers::logging(&embedded.ports, "entitled_statuses = []", |_| ());
    let adopting = async |watch: &Stopwatch| {
        rebuild(&stricter.engine, None, Mode::Mend, Workers::Running, watch).await
    };
    rows.push(
        traffic
            .time("rebuild --apply, of a new rule", adopting)
            .await?,
    );

    let header = [
        "at 100,000 events",
        "differences",
        "in all, s",
        "pauses",
        "paused in all, s",
        "longest wait of an event, s",
    ];
    print_table(&header, rows);
    Ok(())
}

/// Renewals that keep arriving, and the workers that apply them.
struct Traffic {
    engine: Engine,
    longest_wait_ms: Arc<AtomicI64>,
    _functions: [Task; 2],
    _provider: Task,
}

impl Traffic {
    fn start(embedded: &Embedded) -> Result<Self> {
        let longest_wait_ms = Arc::<AtomicI64>::default();
        let longest = longest_wait_ms.clone();
        let note_wait = move |event: &LogEvent| {
            if let LogEvent::Outcome { waited_ms, .. } = event {
                longest.fetch_max(*waited_ms, Relaxed);
            }
        };
        let handlers = Handlers::new(&embedded.ports);
        let engine = Engine {
            telemetry: Arc::new(note_wait),
            ..handlers.engine.clone()
        };
        Ok(Self {
            _functions: embedded.drain_queues(&engine)?,
            _provider: Task::spawn(keep_renewing(handlers)),
            engine,
            longest_wait_ms,
        })
    }

    /// Runs a command, and returns its row.
    async fn time(
        &self,
        name: &str,
        command: impl AsyncFn(&Stopwatch) -> hookbook_engine::Result<Differences>,
    ) -> Result<Vec<String>> {
        self.longest_wait_ms.store(0, Relaxed);
        let watch = Stopwatch::default();
        let began = Instant::now();
        let found = command(&watch).await?;
        let took = began.elapsed();
        ensure!(found.left.is_empty(), "{name}: {:?}", found.left);

        let is_from_before = Filter {
            state: Some(ReceiptState::Received),
            until: Some(self.engine.now()),
            ..Filter::default()
        };
        while !events::list(&self.engine, &is_from_before, 1)
            .await?
            .events
            .is_empty()
        {
            sleep(RENEWAL_EVERY).await;
        }
        let seconds = |milliseconds: f64| format!("{:.1}", milliseconds / 1000.0);
        Ok(vec![
            name.into(),
            found.count.to_string(),
            took.as_secs().to_string(),
            watch.pauses.load(Relaxed).to_string(),
            seconds(watch.paused_ms.load(Relaxed) as f64),
            seconds(self.longest_wait_ms.load(Relaxed) as f64),
        ])
    }
}

/// All the renewals are paid on one day, so that its total never stands still.
async fn keep_renewing(handlers: Handlers) {
    let mut ticks = interval(RENEWAL_EVERY);
    for customer in FIRST_LIVE_CUSTOMER.. {
        ticks.tick().await;
        for body in Renewal::new(customer, T0).into_bodies() {
            if let Err(error) = handlers.receive(&body).await {
                eprintln!("a delivery was refused: {error}");
            }
        }
    }
}

/// Times the pauses of one command.
#[derive(Default)]
struct Stopwatch {
    paused_since: Mutex<Option<Instant>>,
    pauses: AtomicU64,
    paused_ms: AtomicU64,
}

impl Progress for Stopwatch {
    fn begin(&self, stage: Stage) {
        let mut since = self.paused_since.lock().expect("nobody panics with it");
        match (stage, *since) {
            (Stage::Pausing, _) => {
                self.pauses.fetch_add(1, Relaxed);
                *since = Some(Instant::now());
            }
            (Stage::Resuming, Some(since)) => {
                let paused_ms = since.elapsed().as_millis() as u64;
                self.paused_ms.fetch_add(paused_ms, Relaxed);
            }
            _ => {}
        }
    }

    fn advance(&self, _: usize) {}
}
