//! Signs a request and posts it to the receiver, as a provider would.

use std::fmt;

use anstream::eprintln;
use anyhow::{Result, bail};
use hookbook_books::EventId;
use hookbook_config::{Endpoint, Slot};
use hookbook_engine::events::{find, wait_until_settled};
use hookbook_engine::inert::printable;
use hookbook_engine::{Settings, live_books, receive};
use hookbook_store::{ReceiptKey, ReceiptState};
use hookbook_verify::{Event, Secret, SignError, Signed};
use http::StatusCode;
use jiff::Timestamp;
use serde::Serialize;

use crate::deployment::{Deployment, Place};

/// What the receiver answered.
#[derive(Serialize)]
pub(crate) struct Answer {
    status: u16,
    body: String,
    /// What became of each event, if that was waited for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    events: Vec<Outcome>,
}

/// What became of one event.
#[derive(Serialize)]
pub(crate) struct Outcome {
    id: EventId,
    #[serde(rename = "type")]
    kind: Option<String>,
    state: ReceiptState,
    reason: Option<String>,
}

/// Stands in for one endpoint's provider.
pub(crate) struct Sender<'a> {
    deployment: &'a Deployment,
    settings: &'a Settings,
    endpoint: &'a Endpoint,
    url: String,
}

impl<'a> Sender<'a> {
    pub(crate) fn new(
        deployment: &'a Deployment,
        settings: &'a Settings,
        endpoint: &'a Endpoint,
    ) -> Result<Self> {
        let url = format!("{}{}", deployment.url()?, endpoint.path);
        Ok(Self {
            deployment,
            settings,
            endpoint,
            url,
        })
    }

    /// Fails if made-up events would go among real ones. The local instance holds none of those,
    /// whatever its events claim, unless it is set to.
    pub(crate) async fn ensure_books_are_for_tests(&self) -> Result<()> {
        let engine = &self.deployment.engine;
        match self.deployment.place {
            Place::Local(_) => live_books::ensure_not_set_to_live(engine, self.endpoint).await?,
            Place::Stack(_) => live_books::ensure_nothing_is_live(engine).await?,
        }
        Ok(())
    }

    /// Returns one of the endpoint's secrets that can sign.
    pub(crate) fn secret(&self) -> Result<Secret> {
        let scheme = &self.endpoint.scheme;
        let slot = Slot::Signing(self.endpoint.name.clone());
        let held = self.settings.secrets.get(&slot);
        if let Some(secret) = held.iter().find(|secret| scheme.can_sign_with(secret)) {
            return Ok(secret.clone());
        }
        match held.first() {
            None => bail!(
                "no signing secret is stored, and {} is not set",
                slot.variable()
            ),
            Some(key) if scheme.public_key_of(key).is_some() => bail!(
                "a public key cannot sign; to send events of your own, add a private key beside \
                 it with `hookbook secret add {slot} --generate`, and remove it afterwards, since \
                 whoever holds it can sign too"
            ),
            Some(_) => bail!(SignError::Key),
        }
    }

    pub(crate) fn sign(
        &self,
        secret: Secret,
        id: &str,
        body: &str,
        at: Timestamp,
    ) -> Result<Signed> {
        let url = self.endpoint.url_to_sign(self.deployment.url()?);
        let scheme = &self.endpoint.scheme;
        Ok(scheme.sign(&[secret], &url, id, body.as_bytes(), at)?)
    }

    pub(crate) async fn post(&self, signed: Signed) -> Result<Answer> {
        post(&self.url, signed).await
    }

    /// Posts a request and, if it is taken, waits until the worker has dealt with its events.
    pub(crate) async fn post_and_wait(&self, signed: Signed) -> Result<Answer> {
        let engine = &self.deployment.engine;
        let contents = receive::admit(
            self.settings,
            self.endpoint,
            signed.delivery(),
            engine.now(),
        );
        if let Ok(contents) = &contents {
            self.warn_of_copies(&contents.events).await?;
        }
        let mut answer = self.post(signed).await?;
        if !answer.is_success() {
            return Ok(answer);
        }
        for event in contents?.events {
            let receipt = wait_until_settled(engine, &self.endpoint.name, &event).await?;
            answer.events.push(Outcome {
                id: receipt.key.id,
                kind: receipt.kind,
                state: receipt.state,
                reason: receipt.reason,
            });
        }
        Ok(answer)
    }

    /// Someone who edits a file and keeps its id would take the first copy's outcome for this one's.
    async fn warn_of_copies(&self, events: &[Event]) -> Result<()> {
        // An event that has a hash counts anew if its content differs.
        for event in events.iter().filter(|event| event.content_hash.is_none()) {
            let key = ReceiptKey::new(self.endpoint.name.clone(), event.id.as_str().into());
            if find(&self.deployment.engine, &key).await?.is_some() {
                eprintln!(
                    "note: {:?} has arrived before, so this copy changes nothing",
                    key.id
                );
            }
        }
        Ok(())
    }
}

/// Posts a request to `url`, whichever URL it was signed for. It keeps the query that was signed.
pub(crate) async fn post(url: &str, signed: Signed) -> Result<Answer> {
    let url = match signed.url.split_once('?') {
        Some((_, query)) => format!("{url}?{query}"),
        None => url.into(),
    };
    let client = hookbook_providers::http_client()?;
    let response = client
        .post(url)
        .headers(signed.headers)
        .body(signed.body)
        .send()
        .await?;
    Ok(Answer {
        status: response.status().as_u16(),
        body: response.text().await?,
        events: Vec::new(),
    })
}

impl Answer {
    /// Tells whether the request was taken, and each event that was waited for counts.
    pub(crate) fn is_success(&self) -> bool {
        let is_processed = |event: &Outcome| event.state == ReceiptState::Processed;
        self.status < 300 && self.events.iter().all(is_processed)
    }

    pub(crate) fn into_outcomes(self) -> Vec<Outcome> {
        self.events
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let status = StatusCode::from_u16(self.status).ok();
        let reason = status
            .and_then(|status| status.canonical_reason())
            .unwrap_or_default();
        let line = format!("{} {reason} {}", self.status, printable(&self.body));
        formatter.write_str(line.trim_end())?;
        self.events
            .iter()
            .try_for_each(|event| write!(formatter, "\n{event}"))
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let kind = self.kind.as_deref().unwrap_or_default();
        let mut line = format!("{} {} {kind}", self.state, self.id);
        if let Some(reason) = &self.reason {
            line += &format!(": {reason}");
        }
        formatter.write_str(printable(line.trim_end()).as_str())
    }
}
