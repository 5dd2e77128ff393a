//! `hookbook verify`

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use hookbook_books::EndpointName;
use hookbook_config::{Endpoint, Slot};
use hookbook_engine::inert::printable;
use hookbook_engine::receive::{self, Rejection};
use hookbook_engine::{Settings, secrets};
use hookbook_verify::{Delivery, Event};
use http::{HeaderMap, HeaderName, HeaderValue};
use jiff::Timestamp;
use serde::Serialize;

use crate::arguments;
use crate::cli::{Exit, Options};
use crate::deployment::{Needs, Place};
use crate::dev::DEFAULT_ADDRESS;

/// Say whether the door would take a request, and if not, why
#[derive(Args)]
#[command(after_help = "Example:
  hookbook verify stripe --body body.json --header 'Stripe-Signature: t=1767225600,v1=5257a8…' --now 1767225600")]
pub(crate) struct Verify {
    /// The endpoint's name
    endpoint: EndpointName,
    /// A file with the exact bytes of the body
    #[arg(long, value_name = "FILE")]
    body: PathBuf,
    /// A header of the request; give one for each
    #[arg(long = "header", value_name = "'NAME: VALUE'", value_parser = arguments::header)]
    headers: Vec<(HeaderName, HeaderValue)>,
    /// The URL that was called, for schemes that sign it [default: `public_url`]
    #[arg(long)]
    url: Option<String>,
    /// When the request arrived [default: now]
    #[arg(long, value_name = "UNIX", value_parser = arguments::moment)]
    now: Option<Timestamp>,
}

impl Verify {
    pub(crate) async fn run(self, options: &Options) -> Result<Exit> {
        let body = std::fs::read(&self.body)
            .with_context(|| format!("cannot read {}", self.body.display()))?;
        let place = Place::of(options).await?;
        let settings = place.settings(Needs::Secrets).load().await?;
        let endpoint = settings.config.endpoint(&self.endpoint)?;

        let local_url = format!("http://{DEFAULT_ADDRESS}{}", endpoint.path);
        let url = self
            .url
            .or(endpoint.public_url.clone())
            .unwrap_or(local_url);
        let delivery = Delivery {
            url: &url,
            headers: &HeaderMap::from_iter(self.headers),
            body: &body,
        };
        let now = self.now.unwrap_or_else(Timestamp::now);

        let verdict = match receive::admit(&settings, endpoint, delivery, now) {
            Ok(contents) => Verdict::accepting(&contents.events),
            Err(rejection) => Verdict {
                reason: Some(rejection.code()),
                hints: hints(rejection, &settings, endpoint, delivery, now),
                ..Verdict::default()
            },
        };
        options.show(&verdict, || verdict.describe())?;
        Ok(Exit::problem_if(!verdict.accepted))
    }
}

fn hints(
    rejection: Rejection,
    settings: &Settings,
    endpoint: &Endpoint,
    delivery: Delivery,
    now: Timestamp,
) -> Vec<String> {
    let hint = match rejection {
        Rejection::Signature(_) => return secrets::hints(settings, endpoint, delivery, now),
        Rejection::NotConfigured => {
            let slot = Slot::Signing(endpoint.name.clone());
            format!(
                "Run `hookbook secret add {slot}`, or set {}.",
                slot.variable()
            )
        }
        Rejection::TooLarge => "The body is larger than 4 MiB.".into(),
        Rejection::Unusable(unusable) => format!("The signature holds. {unusable}"),
    };
    vec![hint]
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Verdict {
    accepted: bool,
    /// The type of error that the receiver would answer with.
    reason: Option<&'static str>,
    /// The ids that the provider sent.
    event_ids: Vec<String>,
    /// The ids of the receipts, which are derived where the provider sends none.
    recorded_as: Vec<String>,
    hints: Vec<String>,
}

impl Verdict {
    fn accepting(events: &[Event]) -> Self {
        let with_own_id = events.iter().filter(|event| event.id_was_sent);
        Self {
            accepted: true,
            event_ids: with_own_id.map(|event| event.id.clone()).collect(),
            recorded_as: events.iter().map(|event| event.id.clone()).collect(),
            ..Self::default()
        }
    }

    fn describe(&self) -> String {
        let mut text = match self.reason {
            Some(reason) => format!("refused: {reason}"),
            None => format!("accepted {}", printable(&self.recorded_as.join(" "))),
        };
        for hint in &self.hints {
            text += &format!("\n  {}", printable(hint));
        }
        text
    }
}
