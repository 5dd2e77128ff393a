//! What a million renewal events cost on AWS, from counted capacity units, messages and log bytes.

use anyhow::Result;
use axum::Router;
use hookbook::embedded::Embedded;
use hookbook_engine::Silent;
use hookbook_local::{Task, loopback};
use hookbook_model::PLANS;
use hookbook_reports::{ReportFile, Zone};

use crate::events::Renewal;
use crate::meter::{LINE_OVERHEAD_BYTES, Meter, Usage};
use crate::spread::{each_run, spread};
use crate::{CALL_TIME, print_table};

const CUSTOMERS: u64 = 30;
/// The gateway writes one line of about this length for each request.
const ACCESS_LOG_BYTES: f64 = 110.0;
const MEMORY_GB: f64 = 0.5;
const COLUMNS: usize = 9;

/// Prices in us-east-1, in dollars for a million.
///
/// Such a price, times what one event uses, gives the dollars for a million events.
mod price {
    pub(super) const WRITE_UNITS: f64 = 0.625;
    pub(super) const READ_UNITS: f64 = 0.125;
    pub(super) const SQS_REQUESTS: f64 = 0.40;
    pub(super) const GATEWAY_REQUESTS: f64 = 1.00;
    pub(super) const INVOCATIONS: f64 = 0.20;
    pub(super) const GB_SECONDS: f64 = 13.3334;
    pub(super) const LOG_KILOBYTES: f64 = 0.50;
}

struct Case<'a> {
    name: &'a str,
    batch_size: usize,
    more_config: &'a str,
}

pub(crate) async fn measure() -> Result<()> {
    let (listener, port) = loopback().await?;
    let accept_all = Router::new().fallback(async || ());
    let _app = Task::spawn(axum::serve(listener, accept_all).into_future());
    let destination = format!("[destinations.app]\nurl = \"http://127.0.0.1:{port}\"");
    let without_history = format!("{destination}\nkeep_delivered_days = 0");
    let raw = format!("{destination}\nraw = true");
    let raw_without_history = format!("{without_history}\nraw = true");
    let with_plans = format!("{PLANS}{destination}");
    let with_access = format!("{with_plans}\ntypes = [\"access.changed\"]");
    let cases = [
        Case {
            name: "batches of 10",
            batch_size: 10,
            more_config: "",
        },
        Case {
            name: "unbatched",
            batch_size: 1,
            more_config: "",
        },
        Case {
            name: "batches of 10, one destination",
            batch_size: 10,
            more_config: &destination,
        },
        Case {
            name: "batches of 10, one destination, no history",
            batch_size: 10,
            more_config: &without_history,
        },
        Case {
            name: "batches of 10, one raw destination",
            batch_size: 10,
            more_config: &raw,
        },
        Case {
            name: "batches of 10, one raw destination, no history",
            batch_size: 10,
            more_config: &raw_without_history,
        },
        Case {
            name: "batches of 10, plans",
            batch_size: 10,
            more_config: PLANS,
        },
        Case {
            name: "batches of 10, plans, one destination of access.changed",
            batch_size: 10,
            more_config: &with_access,
        },
        Case {
            name: "batches of 10, plans, one destination",
            batch_size: 10,
            more_config: &with_plans,
        },
        Case {
            name: "unbatched, plans, one destination",
            batch_size: 1,
            more_config: &with_plans,
        },
    ];
    print_bills(&cases).await?;
    print_report_reads(&with_plans).await
}

async fn print_bills(cases: &[Case<'_>]) -> Result<()> {
    let mut rows = Vec::new();
    for case in cases {
        let bills = each_run(|| bill_of(case)).await?;
        let mut row = vec![case.name.to_owned()];
        row.extend((0..COLUMNS).map(|column| spread(&bills, 2, |bill| bill[column])));
        rows.push(row);
    }
    let header = [
        "renewals",
        "write units",
        "read units",
        "log bytes",
        "DynamoDB $",
        "SQS $",
        "gateway $",
        "Lambda $",
        "logs $",
        "$ a million",
    ];
    print_table(&header, rows);
    Ok(())
}

async fn bill_of(case: &Case<'_>) -> Result<[f64; COLUMNS]> {
    let embedded = Embedded::start(None).await?;
    let meter = Meter::start(&embedded, case.more_config).await?;
    let usage = meter.renewal_event(0..CUSTOMERS, case.batch_size).await?;
    Ok(bill(&usage))
}

/// The read units that it takes to keep a report file up to date.
struct ReportReads {
    for_each_stored_event: f64,
    for_each_new_event: f64,
    with_nothing_new: f64,
}

async fn print_report_reads(more_config: &str) -> Result<()> {
    let all = each_run(|| report_reads(more_config)).await?;
    let row = vec![
        spread(&all, 2, |reads| reads.for_each_stored_event),
        spread(&all, 2, |reads| reads.for_each_new_event),
        spread(&all, 0, |reads| reads.with_nothing_new),
    ];
    let header = [
        "read units to make the report file, an event",
        "to update it, a new event",
        "with nothing new",
    ];
    print_table(&header, vec![row]);
    Ok(())
}

async fn report_reads(more_config: &str) -> Result<ReportReads> {
    let embedded = Embedded::start(None).await?;
    let meter = Meter::start(&embedded, more_config).await?;
    let folder = tempfile::tempdir()?;
    let file = ReportFile::in_folder(folder.path().into())?;
    let update = async || {
        let engine = &meter.handlers.engine;
        file.ask(engine, &Zone::UTC, &Silent, |_| Ok(())).await?;
        anyhow::Ok(meter.take().read_units)
    };
    // Each customer renews twice.
    let events = (2 * CUSTOMERS as usize * Renewal::EVENTS) as f64;

    meter.renewal_event(0..CUSTOMERS, 10).await?;
    let making = update().await?;
    let with_nothing_new = update().await?;
    meter.renewal_event(CUSTOMERS..2 * CUSTOMERS, 10).await?;
    let updating = update().await?;
    Ok(ReportReads {
        for_each_stored_event: making / events,
        for_each_new_event: (updating - with_nothing_new) / events,
        with_nothing_new,
    })
}

/// Prices a million events, of which each uses this much.
fn bill(usage: &Usage) -> [f64; COLUMNS] {
    // Each message is sent, and each batch is received and deleted.
    let sqs_requests = usage.messages + 2.0 * usage.batches;
    // The receiver runs once for each event, and the other functions once for each batch.
    let invocations = 1.0 + usage.batches;
    // Lambda's time is not measured here, but taken to be that of its calls.
    let gb_seconds = (usage.round_trips + usage.messages) * CALL_TIME.as_secs_f64() * MEMORY_GB;
    let log_bytes = usage.log_bytes + ACCESS_LOG_BYTES + LINE_OVERHEAD_BYTES;

    let dynamodb = usage.write_units * price::WRITE_UNITS + usage.read_units * price::READ_UNITS;
    let sqs = sqs_requests * price::SQS_REQUESTS;
    let gateway = price::GATEWAY_REQUESTS;
    let lambda = invocations * price::INVOCATIONS + gb_seconds * price::GB_SECONDS;
    let logs = log_bytes / 1000.0 * price::LOG_KILOBYTES;
    let total = dynamodb + sqs + gateway + lambda + logs;

    [
        usage.write_units,
        usage.read_units,
        log_bytes,
        dynamodb,
        sqs,
        gateway,
        lambda,
        logs,
        total,
    ]
}
