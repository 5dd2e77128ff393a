//! `hookbook events void`

use anstream::eprintln;
use anyhow::{Result, ensure};
use clap::Args;
use hookbook_engine::events::Filter;
use hookbook_engine::inert::printable;
use hookbook_engine::query::EventSummary;
use hookbook_engine::rebuild::{self, Differences, MAX_REASON_BYTES, Voiding};
use hookbook_store::{Origin, ReceiptKey, ReceiptState};
use serde::Serialize;

use super::{Choice, Selection, Which, matching};
use crate::cli::{Exit, Options};
use crate::commands::rebuild::differences_table;
use crate::deployment::{Deployment, Needs};
use crate::output::name_left_undone;
use crate::progress::Spinner;

#[derive(Args)]
#[command(mut_arg("of_endpoint", |endpoint| endpoint.required_unless_present("Filters")))]
pub(crate) struct Void {
    #[command(flatten)]
    selection: Selection,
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
    pub(super) async fn run(self, options: &Options) -> Result<Exit> {
        let run = Run {
            deployment: Deployment::open(options, Needs::Settings).await?,
            options,
            reason: self.reason,
        };
        match self.selection.into() {
            Choice::One(which) => run.void_one(which).await,
            Choice::Matching { filter, limit } => run.void_matching(filter, limit).await,
        }
    }
}

struct Run<'a> {
    deployment: Deployment,
    options: &'a Options,
    reason: String,
}

impl Run<'_> {
    async fn void_one(&self, which: Which) -> Result<Exit> {
        let Some(receipt) = which.find(&self.deployment.engine).await? else {
            return Ok(Exit::Problem);
        };
        let action = format!("take event {} out of the books", receipt.key);
        self.deployment.confirm(&action)?;
        self.void(&[receipt.key]).await
    }

    async fn void_matching(&self, mut filter: Filter, limit: Option<usize>) -> Result<Exit> {
        let engine = &self.deployment.engine;
        let chosen_at = engine.now();
        let mut events = matching(engine, &filter, limit).await?;
        let spared = events.extract_if(.., |event| is_operators(event)).count();
        if spared > 0 {
            eprintln!("Your own links and grants, which stay: {spared}.");
        }
        if events.is_empty() {
            eprintln!("No events match.");
            return self.finish_earlier(&filter).await;
        }

        let to_void = count_not_void(&events);
        let already = events.len() - to_void;
        eprintln!("Events to void: {to_void}. Void already: {already}.");
        let action = format!("take {to_void} events out of the books");
        self.deployment.confirm_anywhere(&action)?;
        let keys: Vec<_> = events.iter().map(EventSummary::key).collect();
        let exit = self.void(&keys).await?;
        if limit.is_some() {
            return Ok(exit);
        }

        // The list comes from an index, which may have lagged.
        filter.until.get_or_insert(chosen_at);
        let mut events = matching(engine, &filter, None).await?;
        events.retain(|event| !is_operators(event));
        let missed = count_not_void(&events);
        if missed > 0 {
            eprintln!("not done: {missed} more events match by now; run it again");
            return Ok(Exit::Problem);
        }
        Ok(exit)
    }

    async fn void(&self, keys: &[ReceiptKey]) -> Result<Exit> {
        let deployment = &self.deployment;
        let voiding = Voiding {
            keys,
            operator: &deployment.place.operator().await?,
            reason: &self.reason,
        };
        let workers = deployment.workers();
        let changed =
            rebuild::void(&deployment.engine, voiding, workers, &Spinner::start()).await?;
        self.show(keys, changed)
    }

    /// Events that an earlier run has marked no longer match some filters, although that run may
    /// have been cut off before they left the books.
    async fn finish_earlier(&self, filter: &Filter) -> Result<Exit> {
        let deployment = &self.deployment;
        let only = filter.endpoint.as_ref();
        let workers = deployment.workers();
        let finished =
            rebuild::finish_voids(&deployment.engine, only, workers, &Spinner::start()).await?;
        match finished {
            Some(changed) => self.show(&[], changed),
            None => Ok(Exit::Problem),
        }
    }

    fn show(&self, keys: &[ReceiptKey], changed: Differences) -> Result<Exit> {
        let voided = Voided {
            voided: keys.len(),
            changed,
        };
        self.options
            .show(&voided, || describe(keys, &voided.changed))?;
        Ok(name_left_undone(&voided.changed.left))
    }
}

/// A link or a grant cannot have been forged, so it is voided only by its id.
fn is_operators(event: &EventSummary) -> bool {
    matches!(event.origin, Origin::Linked | Origin::Granted)
}

fn count_not_void(events: &[EventSummary]) -> usize {
    let is_not_void = |event: &&EventSummary| event.state != ReceiptState::Void;
    events.iter().filter(is_not_void).count()
}

fn describe(keys: &[ReceiptKey], changed: &Differences) -> String {
    let what = match keys {
        [] => "An earlier run is finished now.".into(),
        [key] => format!("{} is void.", printable(key.id.as_str())),
        _ => format!("{} events are void.", keys.len()),
    };
    let effect = differences_table(changed, "That had no effect on the books.");
    format!("{what}\n{effect}")
}
