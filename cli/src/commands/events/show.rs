//! `hookbook events show`

use std::collections::BTreeMap;
use std::io::{IsTerminal, Write, stdout};

use anyhow::{Context, Result};
use clap::Args;
use hookbook_books::SubscriptionId;
use hookbook_console::text::{Field, counted, or_dash, time};
use hookbook_engine::events;
use hookbook_engine::inert::printable_lines;
use hookbook_engine::notices::{self, NoticeSummary};
use hookbook_engine::query::EventSummary;
use hookbook_store::Receipt;
use jiff::Timestamp;
use serde::Serialize;

use super::Which;
use crate::cli::{Exit, Options};
use crate::commands::notices::notices_table;
use crate::deployment::{Deployment, Needs};
use crate::output::{field_list, print_line};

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
    pub(super) async fn run(self, options: &Options) -> Result<Exit> {
        let deployment = Deployment::open(options, Needs::Settings).await?;
        let Some(receipt) = self.which.find(&deployment.engine).await? else {
            return Ok(Exit::Problem);
        };
        let body = events::body(&deployment.engine, &receipt).await?;
        if self.raw {
            let bytes = body.context("its body has been removed, by retention or erasure")?;
            print_raw(&bytes)?;
            return Ok(Exit::Fine);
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
        Ok(Exit::Fine)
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
