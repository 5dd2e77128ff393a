//! Checks that the worst bodies are applied, or fail by name, within 128 MB.
//!
//! Peak memory never falls, so each body gets a new receiver and a new worker.

mod shapes;

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use hookbook::embedded::Embedded;
use hookbook_local::{Dynamo, gateway_event};
use hookbook_store::{ItemKey, ReceiptKey, ReceiptState, Table, sdk_for_loopback};
use hookbook_verify::{Scheme, Secret};
use jiff::Timestamp;
use serde_json::Value;

use self::shapes::{Endpoint, Shape};
use crate::account::Account;
use crate::binaries::{Release, peak_megabytes};
use crate::events::SECRET;
use crate::print_table;

/// This is the least memory that Lambda offers.
const LIMIT_MEGABYTES: f64 = 128.0;
/// Names a folder of binaries, such as `target/debug`, to measure in place of the zips.
const BINARIES_VARIABLE: &str = "HOOKBOOK_BENCH_BINARIES";
const PATH: &str = "/webhook";
/// Twilio's signature covers the URL. Nothing is ever sent to it.
const PUBLIC_URL: &str = "https://hookbook.example/webhook";

struct Binaries {
    receiver: PathBuf,
    worker: PathBuf,
}

impl Binaries {
    fn find(scratch: &Path) -> Result<Self> {
        let find = |function| match env::var_os(BINARIES_VARIABLE) {
            Some(folder) => Ok(Path::new(&folder).join(function)),
            None => Release::Present.unpack(function, scratch),
        };
        Ok(Self {
            receiver: find("receiver")?,
            worker: find("worker")?,
        })
    }
}

/// The peak memory of each function, in megabytes. One that did not answer has none.
#[derive(Default)]
struct Peaks {
    receiver: Option<f64>,
    worker: Option<f64>,
}

impl Peaks {
    fn greatest(&self) -> f64 {
        let receiver = self.receiver.unwrap_or_default();
        receiver.max(self.worker.unwrap_or_default())
    }
}

pub(crate) async fn measure() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let binaries = Binaries::find(scratch.path())?;

    let mut rows = Vec::new();
    let mut at_fault = Vec::new();
    for shape in shapes::all() {
        let mut peaks = Peaks::default();
        let outcome = try_shape(&binaries, &shape, &mut peaks).await;
        if outcome.is_err() || peaks.greatest() > LIMIT_MEGABYTES {
            at_fault.push(format!("{}: {}", shape.endpoint.name, shape.name));
        }
        rows.push(vec![
            shape.endpoint.name.into(),
            shape.name.into(),
            cell(peaks.receiver),
            cell(peaks.worker),
            outcome.unwrap_or_else(|error| format!("ERROR: {error:#}")),
        ]);
    }
    let header = [
        "endpoint",
        "body of 4 MiB",
        "receiver, MB",
        "worker, MB",
        "outcome",
    ];
    print_table(&header, rows);
    ensure!(
        at_fault.is_empty(),
        "these bodies were not settled within {LIMIT_MEGABYTES} MB: {at_fault:#?}"
    );
    Ok(())
}

fn cell(megabytes: Option<f64>) -> String {
    megabytes.map_or_else(String::new, |megabytes| format!("{megabytes:.0}"))
}

/// Returns what became of the event. It is an error if that is neither success nor a named failure.
async fn try_shape(binaries: &Binaries, shape: &Shape, peaks: &mut Peaks) -> Result<String> {
    let account = Account::start(&config_of(shape.endpoint), shape.endpoint.name).await?;

    let mut receiver = account.start_function(&binaries.receiver).await?;
    let reply = receiver.invoke(delivery(shape)?).await?;
    receiver.settle().await?;
    peaks.receiver = Some(peak_megabytes(receiver.process_id())?);
    match reply["statusCode"].as_u64() {
        Some(200 | 202) => {}
        Some(400) => return refusal(&reply),
        _ => bail!("the receiver answered {}", reply["body"]),
    }

    let Embedded { sqs, ports, .. } = &account.embedded;
    let batch = sqs.receive(&ports.receipts_queue).await?;
    let message = batch.records.first().context("nothing was enqueued")?;
    let key: ItemKey = serde_json::from_str(message.body.as_deref().unwrap_or_default())?;
    let mut worker = account.start_function(&binaries.worker).await?;
    worker.invoke(serde_json::to_string(&batch)?).await?;
    peaks.worker = Some(peak_megabytes(worker.process_id())?);
    outcome_of(&account, &ReceiptKey::try_from(&key)?).await
}

/// Returns the event in which API Gateway would hand over the signed body.
fn delivery(shape: &Shape) -> Result<String> {
    let scheme = Scheme::named(shape.endpoint.scheme).context("no such scheme")?;
    let secrets = [Secret::new(SECRET)?];
    let body = shape.body().into_bytes();
    let signed = scheme.sign(&secrets, PUBLIC_URL, "evt_1", &body, Timestamp::now())?;
    // The gateway passes JSON on as text, and a form as base64.
    let as_base64 = signed.headers["content-type"] != "application/json";
    let event = gateway_event("POST", PATH, &signed.headers, &signed.body, as_base64);
    Ok(event)
}

fn refusal(reply: &Value) -> Result<String> {
    let body: Value = serde_json::from_str(reply["body"].as_str().unwrap_or_default())?;
    let name = body["error"]["type"]
        .as_str()
        .context("a refusal has no name")?;
    Ok(format!("refused: {name}"))
}

async fn outcome_of(account: &Account, key: &ReceiptKey) -> Result<String> {
    let sdk = sdk_for_loopback(account.embedded.ports.table);
    let table = Table::new(&sdk, Dynamo::TABLE);
    let receipt = table.receipt_summary(key).await?.context("no receipt")?;
    let outcome = match receipt.reason {
        Some(reason) => format!("{}: {reason}", receipt.state),
        None => receipt.state.to_string(),
    };
    ensure!(receipt.state != ReceiptState::Received, "still {outcome}");
    Ok(outcome)
}

/// The destination makes the worker write notices. No courier runs, so it is never called.
fn config_of(endpoint: &Endpoint) -> String {
    let Endpoint {
        name,
        scheme,
        format,
    } = endpoint;
    format!(
        r#"
        [endpoints.{name}]
        scheme = "{scheme}"
        format = "{format}"
        path = "{PATH}"
        public_url = "{PUBLIC_URL}"

        [destinations.app]
        url = "http://127.0.0.1:9"
        "#
    )
}
