//! `hookbook verify`

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use hookbook_config::Slot;
use hookbook_verify::{Delivery, MAX_BODY_BYTES};
use http::{HeaderMap, HeaderName, HeaderValue};
use jiff::Timestamp;
use serde::Serialize;

use crate::cli::{Finding, Options};
use crate::deployment::{Needs, Place};
use crate::operations::secrets;
use crate::output::printable;

/// Say whether the door would take a request, and if not, why
#[derive(Args)]
#[command(after_help = "Example:
  hookbook verify stripe --body body.json --header 'Stripe-Signature: t=1767225600,v1=5257a8…' --now 1767225600")]
pub(crate) struct Verify {
    /// The endpoint's name
    endpoint: String,
    /// A file with the exact bytes of the body
    #[arg(long, value_name = "FILE")]
    body: PathBuf,
    /// A header of the request; give one for each
    #[arg(long = "header", value_name = "'NAME: VALUE'", value_parser = super::header)]
    headers: Vec<(HeaderName, HeaderValue)>,
    /// The URL that was called, for schemes that sign it [default: `public_url`]
    #[arg(long)]
    url: Option<String>,
    /// When the request arrived [default: now]
    #[arg(long, value_name = "UNIX", value_parser = super::moment)]
    now: Option<Timestamp>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Verdict {
    accepted: bool,
    /// The error type that the door would answer with.
    reason: Option<&'static str>,
    /// As the provider sent them.
    event_ids: Vec<String>,
    /// The ids of the receipts, which are derived where the provider sends none.
    recorded_as: Vec<String>,
    hints: Vec<String>,
}

impl Verify {
    pub(crate) async fn run(self, options: &Options) -> Result<Finding> {
        let body = std::fs::read(&self.body)
            .with_context(|| format!("cannot read {}", self.body.display()))?;
        let settings = Place::of(options)
            .await?
            .settings(Needs::Secrets)
            .load()
            .await?;
        let (endpoint, slot) = (
            settings.config.endpoint(&self.endpoint)?,
            Slot::Signing(self.endpoint.clone()),
        );
        let url = self
            .url
            .or(endpoint.public_url.clone())
            .unwrap_or_else(|| format!("http://127.0.0.1:8787{}", endpoint.path));
        let (headers, now) = (
            HeaderMap::from_iter(self.headers),
            self.now.unwrap_or_else(Timestamp::now),
        );
        let (delivery, secrets) = (
            Delivery {
                url: &url,
                headers: &headers,
                body: &body,
            },
            settings.secrets.get(&slot),
        );

        let refused = |reason, hints| Verdict {
            reason: Some(reason),
            hints,
            ..Verdict::default()
        };
        let verdict = if secrets.is_empty() {
            refused(
                "not_configured",
                vec![format!(
                    "Run `hookbook secret add {slot}`, or set {}.",
                    slot.variable()
                )],
            )
        } else if body.len() > MAX_BODY_BYTES {
            refused(
                "body_too_large",
                vec!["The body is larger than 4 MiB.".into()],
            )
        } else {
            match endpoint
                .scheme
                .verify(delivery, secrets, now)
                .map(|verified| verified.open())
            {
                Err(refusal) => refused(
                    refusal.code(),
                    secrets::hints(&settings, endpoint, delivery, now),
                ),
                Ok(Err(unusable)) => refused(
                    unusable.code(),
                    vec![format!("The signature holds. {unusable}")],
                ),
                Ok(Ok(contents)) => Verdict {
                    accepted: true,
                    event_ids: contents
                        .events
                        .iter()
                        .filter(|event| event.id_was_sent)
                        .map(|event| event.id.clone())
                        .collect(),
                    recorded_as: contents.events.into_iter().map(|event| event.id).collect(),
                    ..Verdict::default()
                },
            }
        };
        options.show(&verdict, || {
            let head = verdict.reason.map_or_else(
                || format!("accepted {}", verdict.recorded_as.join(" ")),
                |reason| format!("refused: {reason}"),
            );
            [head]
                .iter()
                .chain(&verdict.hints)
                .map(|line| printable(line))
                .collect::<Vec<_>>()
                .join("\n  ")
        })?;
        Ok(Finding::problem_if(!verdict.accepted))
    }
}
