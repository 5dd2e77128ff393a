//! `hookbook events`

mod filters;
mod forward;
mod selection;
mod void;

use std::collections::BTreeMap;
use std::io::{IsTerminal, Write, stdout};

use anstream::eprintln;
use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use hookbook_books::{EndpointName, EventId, SubscriptionId};
use hookbook_console::text::{Field, counted, or_dash, time};
use hookbook_engine::events;
use hookbook_engine::inert::printable_lines;
use hookbook_engine::notices::{self, NoticeSummary};
use hookbook_engine::query::EventSummary;
use hookbook_engine::{Engine, endpoints};
use hookbook_store::{Receipt, ReceiptKey, ReceiptState};
use jiff::Timestamp;
use serde::Serialize;

use filters::Filters;
use forward::Forward;
use selection::{Choice, Selection, matching};
use void::Void;

use super::notices::notices_table;
use crate::cli::{Finding, Options};
use crate::deployment::{Deployment, Needs};
use crate::output::{field_list, print_line, say_there_are_more, table_or};

#[derive(Subcommand)]
pub(crate) enum Events {
    /// List events, the latest arrival first
    #[command(after_help = "Example:\n  hookbook events list --state failed --since 24h")]
    List(List),
    /// Show one event, and the notices that it caused
    #[command(after_help = "Example:\n  hookbook events show stripe evt_123 --raw > body.json")]
    Show(Show),
    /// Apply a failed or void event again
    #[command(
        after_help = "Examples:\n  hookbook events retry stripe evt_123\n  hookbook events retry --all"
    )]
    Retry(Retry),
    /// Take events out of the books; `retry` puts one back
    #[command(
        after_help = "Examples:\n  hookbook events void stripe evt_123 --reason 'a test sent to production'\n  hookbook events void --endpoint stripe --since 3h --reason 'the secret leaked'"
    )]
    Void(Void),
    /// Send recorded events to a destination, again or for the first time
    #[command(
        after_help = "Examples:\n  hookbook events forward --to old --since 3h --type push\n  hookbook events forward --to old stripe evt_123"
    )]
    Forward(Forward),
}

impl Events {
    pub(crate) async fn run(self, options: &Options) -> Result<Finding> {
        match self {
            Self::List(list) => list.run(options).await,
            Self::Show(show) => show.run(options).await,
            Self::Retry(retry) => retry.run(options).await,
            Self::Void(void) => void.run(options).await,
            Self::Forward(forward) => forward.run(options).await,
        }
    }
}

#[derive(Args)]
pub(crate) struct List {
    #[command(flatten)]
    filters: Filters,
    /// At most this many
    #[arg(long, default_value_t = 50, value_name = "N")]
    limit: usize,
}

impl List {
    async fn run(self, options: &Options) -> Result<Finding> {
        let deployment = Deployment::open(options, Needs::Settings).await?;
        let page = events::list(&deployment.engine, &self.filters.into(), self.limit).await?;
        let events = &page.events[..page.events.len().min(self.limit)];
        options.show(&events, || events_table(events, "No events match."))?;
        if page.next.is_some() {
            say_there_are_more(self.limit);
        }
        Ok(Finding::Fine)
    }
}

#[derive(Args)]
struct Which {
    /// The endpoint's name
    endpoint: EndpointName,
    /// The event's id
    id: EventId,
    /// Not the first receipt with this id, but one that reused it
    #[arg(long, value_name = "HASH")]
    variant: Option<String>,
}

impl Which {
    /// Finds the event, or says on standard error that there is none.
    async fn find(self, engine: &Engine) -> Result<Option<Receipt>> {
        endpoints::ensure_exists(engine, &self.endpoint).await?;
        let key = ReceiptKey {
            endpoint: self.endpoint,
            id: self.id,
            variant: self.variant,
        };
        let receipt = events::find(engine, &key).await?;
        if receipt.is_none() {
            eprintln!("No event {:?} has arrived at {}.", key.id, key.endpoint);
        }
        Ok(receipt)
    }
}

#[derive(Args)]
pub(crate) struct Show {
    #[command(flatten)]
    which: Which,
    /// Print the exact bytes, and nothing else
    #[arg(long)]
    raw: bool,
}

/// The JSON of `events show`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Shown<'a> {
    #[serde(flatten)]
    summary: EventSummary,
    /// Who voided it, when and why, for each time that it has been put back since.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    earlier_voids: &'a [String],
    subscription: &'a Option<SubscriptionId>,
    /// The fingerprint of the secret that matched.
    secret: &'a Option<String>,
    headers: &'a BTreeMap<String, String>,
    /// What it caused, as far as the destinations keep history.
    notices: Vec<NoticeSummary>,
    /// This is null once the body has been removed.
    body: Option<&'a str>,
}

impl Show {
    async fn run(self, options: &Options) -> Result<Finding> {
        let deployment = Deployment::open(options, Needs::Settings).await?;
        let Some(receipt) = self.which.find(&deployment.engine).await? else {
            return Ok(Finding::Problem);
        };
        let body = events::body(&deployment.engine, &receipt).await?;
        if self.raw {
            let bytes = body.context("its body has been removed, by retention or erasure")?;
            print_raw(&bytes)?;
            return Ok(Finding::Fine);
        }

        let text = body.as_deref().map(String::from_utf8_lossy);
        let shown = Shown {
            summary: EventSummary::from(&receipt),
            earlier_voids: &receipt.earlier_voids,
            subscription: &receipt.subscription,
            secret: &receipt.secret,
            headers: &receipt.headers,
            notices: notices::caused_by(&deployment.engine, std::slice::from_ref(&receipt.key))
                .await?,
            body: text.as_deref(),
        };
        options.show(&shown, || {
            let body = shown.body.unwrap_or("The body has been removed.");
            format!(
                "{}\n\n{}\n\n{}",
                field_list(receipt_fields(&receipt)),
                notices_table(&shown.notices, "No notice of it is on record."),
                printable_lines(body)
            )
        })?;
        Ok(Finding::Fine)
    }
}

/// Describes a receipt, with the headers that it keeps.
fn receipt_fields(receipt: &Receipt) -> Vec<Field> {
    let arrived = time(receipt.received.as_second());
    let mut fields = vec![
        Field::new("id", &receipt.key.id),
        Field::new("endpoint", &receipt.key.endpoint),
        Field::new("type", or_dash(receipt.kind.as_ref())),
        Field::new("created", time(receipt.created.map(Timestamp::as_second))),
        Field::new("arrived", format!("{arrived} ({})", receipt.origin)),
        Field::new("state", receipt.state),
        Field::new("attempts", receipt.attempts),
        Field::new("reason", or_dash(receipt.reason.as_ref())),
        Field::new("secret", or_dash(receipt.secret.as_ref())),
    ];
    if let Some(retry) = receipt.retry {
        let earlier = counted(retry.earlier_attempts as usize, "attempt");
        fields.push(Field::new(
            "retried",
            format!("{}, after {earlier}", time(retry.at.as_second())),
        ));
    }
    for void in &receipt.earlier_voids {
        fields.push(Field::new("earlier", void));
    }
    for (name, value) in &receipt.headers {
        fields.push(Field::new(name, value));
    }
    fields
}

/// Writes the exact bytes to a file or a pipe. A terminal gets them escaped.
fn print_raw(bytes: &[u8]) -> Result<()> {
    if stdout().is_terminal() {
        return print_line(printable_lines(&String::from_utf8_lossy(bytes)));
    }
    Ok(stdout().write_all(bytes)?)
}

#[derive(Args)]
pub(crate) struct Retry {
    /// The endpoint's name
    #[arg(required_unless_present = "all")]
    endpoint: Option<EndpointName>,
    /// The event's id
    #[arg(required_unless_present = "all", conflicts_with = "all")]
    id: Option<EventId>,
    /// Where the id was reused, this receipt only; `-` is the first
    #[arg(long, value_name = "HASH", requires = "id")]
    variant: Option<String>,
    /// Every failed event, of the endpoint if one is named
    #[arg(long)]
    all: bool,
}

impl Retry {
    async fn run(self, options: &Options) -> Result<Finding> {
        let deployment = Deployment::open(options, Needs::Secrets).await?;
        let engine = &deployment.engine;
        let outcomes = match (self.endpoint, self.id) {
            (Some(endpoint), Some(id)) => {
                let key = ReceiptKey {
                    endpoint,
                    id,
                    variant: self.variant,
                };
                events::retry_with_id(engine, &key).await?
            }
            (only, _) => events::retry_failed(engine, only.as_ref()).await?,
        };
        options.show(&outcomes, || {
            events_table(&outcomes, "No events have failed.")
        })?;
        let any_failed = outcomes
            .iter()
            .any(|event| event.state == ReceiptState::Failed);
        Ok(Finding::problem_if(any_failed))
    }
}

fn events_table(events: &[EventSummary], when_empty: &str) -> String {
    let header = ["arrived (UTC)", "endpoint", "id", "type", "state", "reason"];
    table_or(header, events.iter().map(row), when_empty)
}

fn row(event: &EventSummary) -> [String; 6] {
    // The id is written as the other commands take it.
    let id = match &event.variant {
        Some(hash) => format!("{} --variant {hash}", event.id),
        None => event.id.to_string(),
    };
    [
        time(event.received_at),
        event.endpoint.to_string(),
        id,
        or_dash(event.r#type.as_ref()),
        event.state.to_string(),
        event.reason.clone().unwrap_or_default(),
    ]
}
