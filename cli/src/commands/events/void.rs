//! `hookbook events void`

use anyhow::{Result, ensure};
use clap::Args;
use hookbook_books::{EndpointName, EventId};
use hookbook_engine::events::{self, Filter};
use hookbook_engine::inert::printable;
use hookbook_engine::query::EventSummary;
use hookbook_engine::rebuild::{self, Differences, Voiding};
use hookbook_store::{ReceiptKey, ReceiptState};
use serde::Serialize;

use super::{Filters, Which};
use crate::cli::{Finding, Options};
use crate::commands::rebuild::differences_table;
use crate::deployment::{Deployment, Needs};
use crate::output::report;
use crate::progress::Spinner;

/// The reason is stored with each receipt.
const MAX_REASON_BYTES: usize = 1000;

#[derive(Args)]
pub(crate) struct Void {
    /// The endpoint's name, to void one event
    #[arg(value_name = "ENDPOINT", requires = "id")]
    #[arg(required_unless_present = "Filters", conflicts_with_all = ["Filters", "limit"])]
    of_endpoint: Option<EndpointName>,
    /// The event's id
    id: Option<EventId>,
    /// Not the first receipt with this id, but one that reused it
    #[arg(long, value_name = "HASH", requires = "id")]
    variant: Option<String>,
    #[command(flatten)]
    filters: Filters,
    /// Only this many of the latest that match [default: all]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Why; it is kept with who you are
    #[arg(long, value_name = "TEXT", value_parser = reason)]
    reason: String,
}

fn reason(text: &str) -> Result<String> {
    ensure!(
        (1..=MAX_REASON_BYTES).contains(&text.len()),
        "a reason has 1 to {MAX_REASON_BYTES} bytes"
    );
    Ok(text.into())
}

/// The JSON of `events void`.
#[derive(Serialize)]
struct Voided {
    /// How many of the events named are void now.
    voided: usize,
    #[serde(flatten)]
    changed: Differences,
}

impl Void {
    pub(super) async fn run(self, options: &Options) -> Result<Finding> {
        let deployment = Deployment::open(options, Needs::Settings).await?;
        let keys = match self.of_endpoint.zip(self.id) {
            Some((endpoint, id)) => {
                let which = Which {
                    endpoint,
                    id,
                    variant: self.variant,
                };
                choose_one(&deployment, which).await?
            }
            None => choose_matching(&deployment, &self.filters.into(), self.limit).await?,
        };
        if keys.is_empty() {
            return Ok(Finding::Problem);
        }

        let voiding = Voiding {
            keys: &keys,
            operator: &deployment.operator().await?,
            reason: &self.reason,
        };
        let workers = deployment.workers();
        let voided = Voided {
            voided: keys.len(),
            changed: rebuild::void(&deployment.engine, voiding, workers, &Spinner::start()).await?,
        };
        options.show(&voided, || describe(&keys, &voided.changed))?;
        Ok(report(&voided.changed.left))
    }
}

/// Finds the event and asks, or says on standard error that there is none.
async fn choose_one(deployment: &Deployment, which: Which) -> Result<Vec<ReceiptKey>> {
    let Some(receipt) = which.find(&deployment.engine).await? else {
        return Ok(Vec::new());
    };
    deployment.confirm(&format!("take event {} out of the books", receipt.key))?;
    Ok(vec![receipt.key])
}

/// Counts the events and asks, or says on standard error that there are none. Those that are void
/// already are included, so that a run which was cut off is finished by the next.
async fn choose_matching(
    deployment: &Deployment,
    filter: &Filter,
    limit: Option<usize>,
) -> Result<Vec<ReceiptKey>> {
    let limit = limit.unwrap_or(usize::MAX);
    let mut events = events::list(&deployment.engine, filter, limit)
        .await?
        .events;
    events.truncate(limit);
    if events.is_empty() {
        eprintln!("No events match.");
        return Ok(Vec::new());
    }

    let is_void = |event: &&EventSummary| event.state == ReceiptState::Void;
    let already = events.iter().filter(is_void).count();
    let to_void = events.len() - already;
    eprintln!("Events to void: {to_void}. Void already: {already}.");
    deployment.confirm_anywhere(&format!("take {to_void} events out of the books"))?;
    Ok(events.iter().map(EventSummary::key).collect())
}

fn describe(keys: &[ReceiptKey], changed: &Differences) -> String {
    let what = match keys {
        [key] => format!("{} is void.", printable(key.id.as_str())),
        _ => format!("{} events are void.", keys.len()),
    };
    let effect = differences_table(changed, "That had no effect on the books.");
    format!("{what}\n{effect}")
}
