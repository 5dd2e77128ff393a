//! `hookbook events`

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::{Context as _, Result, ensure};
use clap::builder::{NonEmptyStringValueParser, PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand};
use futures::TryStreamExt;
use hookbook_functions::Context;
use hookbook_functions::api::EventSummary;
use hookbook_functions::pipeline::{ApplyError, Bookkeeper, Try};
use hookbook_store::{ALL_TIME, ItemKey, List, Order, Receipt, ReceiptKey, ReceiptState};
use jiff::Timestamp;
use serde::Serialize;

use crate::cli::{Finding, Options};
use crate::deployment::{Deployment, Needs};
use crate::operations::{self, events};
use crate::output::{self, fields, or_dash, printable, progress, time};

#[derive(Subcommand)]
pub(crate) enum Events {
    /// List events, the latest arrival first
    #[command(after_help = "Example:\n  hookbook events list --state failed --since 24h")]
    List {
        /// Only in this state
        #[arg(long, value_parser = PossibleValuesParser::new(["received", "processed", "failed", "void"]).try_map(|state| state.parse::<ReceiptState>()))]
        state: Option<ReceiptState>,
        /// Only of this endpoint
        #[arg(long)]
        endpoint: Option<String>,
        /// Only of this type
        #[arg(long = "type", value_name = "TYPE")]
        kind: Option<String>,
        /// Only what arrived since then: 24h, 7d, a day or an RFC 3339 time
        #[arg(long, value_name = "WHEN", value_parser = super::moment)]
        since: Option<Timestamp>,
        /// At most this many
        #[arg(long, default_value_t = 50, value_name = "N")]
        limit: usize,
    },
    /// Show one event
    #[command(after_help = "Example:\n  hookbook events show stripe evt_123 --raw > body.json")]
    Show {
        #[command(flatten)]
        which: Which,
        /// Print the exact bytes, and nothing else
        #[arg(long)]
        raw: bool,
    },
    /// Apply a failed or void event again
    #[command(
        after_help = "Examples:\n  hookbook events retry stripe evt_123\n  hookbook events retry --all"
    )]
    Retry {
        /// The endpoint's name
        #[arg(required_unless_present = "all")]
        endpoint: Option<String>,
        /// The event's id
        #[arg(required_unless_present = "all", conflicts_with = "all")]
        id: Option<String>,
        /// Where the id was reused, this receipt only; `-` is the first
        #[arg(long, value_name = "HASH", requires = "id")]
        variant: Option<String>,
        /// Every failed event, of the endpoint if one is named
        #[arg(long)]
        all: bool,
    },
    /// Take an event out of the books; `retry` puts it back
    #[command(
        after_help = "Example:\n  hookbook events void stripe evt_123 --reason 'a test sent to production'"
    )]
    Void {
        #[command(flatten)]
        which: Which,
        /// Why; it is kept with who you are
        #[arg(long, value_name = "TEXT", value_parser = NonEmptyStringValueParser::new())]
        reason: String,
    },
}

#[derive(Args)]
pub(crate) struct Which {
    /// The endpoint's name
    endpoint: String,
    /// The event's id
    id: String,
    /// Not the first receipt with this id, but one that reused it
    #[arg(long, value_name = "HASH")]
    variant: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Shown<'a> {
    #[serde(flatten)]
    summary: EventSummary,
    subscription: &'a Option<String>,
    /// The fingerprint of the secret that matched.
    secret: &'a Option<String>,
    headers: &'a BTreeMap<String, String>,
    /// Null once it has been removed.
    body: Option<String>,
}

impl Events {
    pub(crate) async fn run(self, options: &Options) -> Result<Finding> {
        let reads_only = matches!(self, Self::List { .. } | Self::Show { .. });
        let deployment = Deployment::open(
            options,
            if reads_only {
                Needs::Settings
            } else {
                Needs::Secrets
            },
        )
        .await?;
        let context = &deployment.context;
        match self {
            Self::List {
                state,
                endpoint,
                kind,
                since,
                limit,
            } => {
                let mut page = events::list(
                    context,
                    &events::Filter {
                        state,
                        endpoint,
                        kind,
                        since,
                        until: None,
                    },
                    limit,
                )
                .await?;
                page.events.truncate(limit);
                options
                    .show(&page.events, || table(&page.events, "No events match."))
                    .map(|()| Finding::Fine)
            }
            Self::Show { which, raw } => match which.find(&deployment).await? {
                Some(receipt) => show(options, &deployment, &receipt, raw).await,
                None => Ok(Finding::Problem),
            },
            Self::Retry {
                endpoint: Some(endpoint),
                id: Some(id),
                variant,
                ..
            } => {
                retry(
                    options,
                    context,
                    &with_id(
                        context,
                        ReceiptKey {
                            endpoint,
                            id,
                            variant,
                        },
                    )
                    .await?,
                )
                .await
            }
            Self::Retry { endpoint, .. } => {
                retry(options, context, &failed(context, endpoint.as_ref()).await?).await
            }
            Self::Void { which, reason } => {
                let Some(Receipt { key, .. }) = which.find(&deployment).await? else {
                    return Ok(Finding::Problem);
                };
                deployment.confirm(&format!(
                    "take event {} out of the books, pausing `{}` meanwhile",
                    key.id, key.endpoint
                ))?;
                let changed = events::void(
                    context,
                    &key,
                    &deployment.operator().await?,
                    &reason,
                    deployment.drain_time(),
                    &progress(),
                )
                .await?;
                let text = || {
                    format!(
                        "{} is void.\n{}",
                        printable(&key.id),
                        super::mend::differences(&changed, "It had no effect on the books.")
                    )
                };
                options.show(&changed, text).map(|()| Finding::Fine)
            }
        }
    }
}

impl Which {
    async fn find(self, deployment: &Deployment) -> Result<Option<Receipt>> {
        operations::endpoints(&deployment.context, Some(&self.endpoint)).await?;
        let key = ReceiptKey {
            endpoint: self.endpoint,
            id: self.id,
            variant: self.variant,
        };
        let receipt = deployment.context.table.receipt(&key).await?;
        if receipt.is_none() {
            eprintln!("No event {:?} has arrived at {}.", key.id, key.endpoint);
        }
        Ok(receipt)
    }
}

fn table(events: &[EventSummary], when_empty: &str) -> String {
    let row = |event: &EventSummary| {
        let id = format!(
            "{}{}",
            event.id,
            event
                .variant
                .as_ref()
                .map(|hash| format!(" --variant {hash}"))
                .unwrap_or_default()
        );
        let reason = event.reason.clone().unwrap_or_default();
        [
            time(event.received_at),
            event.endpoint.clone(),
            id,
            or_dash(event.r#type.as_ref()),
            event.state.to_string(),
            reason,
        ]
    };
    output::table(
        ["arrived (UTC)", "endpoint", "id", "type", "state", "reason"],
        events.iter().map(row),
        when_empty,
    )
}

async fn show(
    options: &Options,
    deployment: &Deployment,
    receipt: &Receipt,
    raw: bool,
) -> Result<Finding> {
    let body = deployment.context.table.body(receipt).await?;
    if raw {
        std::io::stdout()
            .write_all(&body.context("its body has been removed, by retention or erasure")?)?;
        return Ok(Finding::Fine);
    }
    let (summary, body) = (
        EventSummary::from(receipt),
        body.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()),
    );
    let shown = Shown {
        summary,
        subscription: &receipt.subscription,
        secret: &receipt.secret,
        headers: &receipt.headers,
        body,
    };
    options.show(&shown, || {
        let body = shown
            .body
            .as_deref()
            .unwrap_or("The body has been removed.")
            .lines()
            .map(printable)
            .collect::<Vec<_>>()
            .join("\n");
        format!("{}\n\n{body}", fields(describe(receipt)))
    })?;
    Ok(Finding::Fine)
}

/// For the console too.
pub(crate) fn describe(receipt: &Receipt) -> Vec<(&str, String)> {
    let known = [
        ("id", receipt.key.id.clone()),
        ("endpoint", receipt.key.endpoint.clone()),
        ("type", or_dash(receipt.kind.as_ref())),
        ("created", time(receipt.created.map(Timestamp::as_second))),
        (
            "arrived",
            format!(
                "{} ({})",
                time(receipt.received.as_second()),
                receipt.origin
            ),
        ),
        ("state", receipt.state.to_string()),
        ("attempts", receipt.attempts.to_string()),
        ("reason", or_dash(receipt.reason.as_ref())),
        ("secret", or_dash(receipt.secret.as_ref())),
    ];
    known
        .into_iter()
        .chain(
            receipt
                .headers
                .iter()
                .map(|(name, value)| (name.as_str(), value.clone())),
        )
        .collect()
}

/// Of several receipts with one id, a void one is a forgery, and comes back only if it is named.
async fn with_id(context: &Context, key: ReceiptKey) -> Result<Vec<ReceiptKey>> {
    operations::endpoints(context, Some(&key.endpoint)).await?;
    let mut receipts = context
        .table
        .receipts_with_id(&key.endpoint, &key.id)
        .await?;
    ensure!(
        !receipts.is_empty(),
        "no event {:?} has arrived at {}",
        key.id,
        key.endpoint
    );
    match key.variant {
        Some(_) => receipts.retain(|receipt| ItemKey::from(&receipt.key) == ItemKey::from(&key)),
        None if receipts.len() > 1 => {
            receipts.retain(|receipt| receipt.state != ReceiptState::Void)
        }
        None => {}
    }
    ensure!(
        !receipts.is_empty(),
        "name one of its receipts with --variant; `hookbook events list` shows them"
    );
    Ok(receipts.into_iter().map(|receipt| receipt.key).collect())
}

async fn failed(
    context: &Context,
    endpoint: Option<&hookbook_books::EndpointName>,
) -> Result<Vec<ReceiptKey>> {
    let endpoints = operations::endpoints(context, endpoint).await?;
    let lists: Vec<_> = endpoints
        .into_keys()
        .map(|name| List::Settled(ReceiptState::Failed, name))
        .collect();
    let listed: Vec<_> = context
        .table
        .list(&lists, ALL_TIME, Order::OldestFirst)
        .try_collect()
        .await?;
    Ok(listed
        .iter()
        .map(|listed| ReceiptKey::try_from(&listed.key))
        .collect::<Result<_, _>>()?)
}

/// Applies them here and now, so that the outcome can be shown.
async fn retry(options: &Options, context: &Context, keys: &[ReceiptKey]) -> Result<Finding> {
    let table = &context.table;
    let (keeper, mut outcomes) = (Bookkeeper::open(context).await?, Vec::new());
    for key in keys {
        if let Some(receipt) = table.receipt(key).await?.filter(events::can_retry) {
            events::requeue(context, receipt).await?;
            match keeper.apply(key, Try::Normal).await {
                Ok(_) | Err(ApplyError::Paused) => {}
                Err(error) => return Err(error.into()),
            }
        }
        outcomes.extend(
            table
                .receipt_summary(key)
                .await?
                .as_ref()
                .map(EventSummary::from),
        );
    }
    options.show(&outcomes, || {
        self::table(&outcomes, "No events have failed.")
    })?;
    Ok(Finding::problem_if(
        outcomes
            .iter()
            .any(|event| event.state == ReceiptState::Failed),
    ))
}
