//! How fast one worker drains its queue, beside the last release's.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use aws_lambda_events::sqs::SqsEvent;
use hookbook_config::DEFAULT_CONFIG;
use hookbook_local::{Dynamo, Function};
use hookbook_store::{ALL_DAYS, ALL_TIME, List, Table, sdk_for_loopback};

use crate::account::{Account, in_batches, new_messages};
use crate::binaries::Release;
use crate::events::{Delivery, MONTH, Renewal, T0};
use crate::print_table;
use crate::proxy::TableProxy;
use crate::spread::{each_run, spread};

const CUSTOMERS: u64 = 40;
const EVENTS: usize = CUSTOMERS as usize * Renewal::EVENTS;
const BATCH_SIZE: usize = 10;

/// How the events of one renewal lie in the queue.
#[derive(Clone, Copy, PartialEq)]
enum Order {
    Adjacent,
    /// Few events of a batch meet on a record.
    Shuffled,
}

struct Figures {
    round_trips: f64,
    events_a_second: f64,
}

struct Run {
    present: Figures,
    last: Figures,
}

pub(crate) async fn measure() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let mut rows = Vec::new();
    for (name, order) in [("adjacent", Order::Adjacent), ("shuffled", Order::Shuffled)] {
        let all = each_run(|| run(order, scratch.path())).await?;
        rows.push(vec![
            name.into(),
            spread(&all, 1, |run| run.present.round_trips),
            spread(&all, 1, |run| run.last.round_trips),
            spread(&all, 0, |run| run.present.events_a_second),
            spread(&all, 0, |run| run.last.events_a_second),
            spread(&all, 2, |run| {
                run.present.events_a_second / run.last.events_a_second
            }),
        ]);
    }
    let header = [
        "a renewal's events",
        "round trips a batch",
        "version 0.1's",
        "events a second",
        "version 0.1's",
        "times that",
    ];
    print_table(&header, rows);
    Ok(())
}

async fn run(order: Order, scratch: &Path) -> Result<Run> {
    Ok(Run {
        present: figures_of(Release::Present, order, scratch).await?,
        last: figures_of(Release::Last, order, scratch).await?,
    })
}

async fn figures_of(release: Release, order: Order, scratch: &Path) -> Result<Figures> {
    let account = Account::start(DEFAULT_CONFIG, "stripe").await?;
    let proxy = TableProxy::start(account.embedded.ports.table).await?;
    let binary_of = |function| release.unpack(function, scratch);
    let mut receiver = account.start_function(&binary_of("receiver")?).await?;
    let mut worker = account
        .start_function_on(proxy.port, &binary_of("worker")?)
        .await?;

    // The first month makes the subscriptions, so only the second is counted.
    let batches = renew(&account, &mut receiver, T0, Order::Adjacent).await?;
    drain(&mut worker, &batches).await?;
    let batches = renew(&account, &mut receiver, T0 + MONTH, order).await?;
    proxy.take();
    let took = drain(&mut worker, &batches).await?;

    check_books(&account).await?;
    Ok(Figures {
        round_trips: proxy.take().round_trips / batches.len() as f64,
        events_a_second: EVENTS as f64 / took.as_secs_f64(),
    })
}

/// Delivers each customer's renewal, and returns the batches that the worker would get.
async fn renew(
    account: &Account,
    receiver: &mut Function,
    start: i64,
    order: Order,
) -> Result<Vec<SqsEvent>> {
    for customer in 0..CUSTOMERS {
        for body in Renewal::new(customer, start).into_bodies() {
            Delivery::genuine(&body)?.hand_to(receiver).await?;
        }
    }
    let embedded = &account.embedded;
    let mut messages = new_messages(embedded, &embedded.ports.receipts_queue, EVENTS).await?;
    if order == Order::Shuffled {
        fastrand::shuffle(&mut messages);
    }
    Ok(in_batches(&messages, BATCH_SIZE))
}

async fn drain(worker: &mut Function, batches: &[SqsEvent]) -> Result<Duration> {
    let began = Instant::now();
    for batch in batches {
        worker.invoke(serde_json::to_string(batch)?).await?;
    }
    Ok(began.elapsed())
}

/// Fails unless the worker has done all of its job.
async fn check_books(account: &Account) -> Result<()> {
    let sdk = sdk_for_loopback(account.embedded.ports.table);
    let table = Table::new(&sdk, Dynamo::TABLE);
    let waiting = table.receipt_keys(&[List::Waiting], ALL_TIME).await?;
    ensure!(waiting.is_empty(), "these still wait: {waiting:?}");

    let totals = table.totals(ALL_DAYS, None).await?;
    let days = totals.values().flat_map(|totals| totals.days());
    let payments: i64 = days.map(|day| day.figures.payments).sum();
    ensure!(
        payments == 2 * CUSTOMERS.cast_signed(),
        "{payments} payments were counted"
    );
    Ok(())
}
