//! An event with no effect, which proves the path from the receiver to the books.

use std::time::Duration;

use hookbook_config::Endpoint;
use hookbook_store::{Receipt, ReceiptKey, ReceiptState, StoreError};
use hookbook_verify::{SignError, Signed};
use jiff::Timestamp;
use tokio::time::{Instant, sleep};

use crate::{Engine, Settings, receive};

const PROBE_TIMEOUT: Duration = Duration::from_secs(30);
const LOOK_EVERY: Duration = Duration::from_millis(200);

/// A signed event for one endpoint. The caller sends it, and then waits for its receipt.
pub struct Probe {
    /// The request to post to the receiver.
    pub request: Signed,
    key: ReceiptKey,
}

/// Why an endpoint cannot be sent a probe.
#[derive(Debug, thiserror::Error)]
pub enum NoProbe {
    /// None of its secrets can sign.
    #[error(transparent)]
    CannotSign(#[from] SignError),
    /// It would be taken for a real event.
    #[error("its scheme has no single field for an event's id or type, by which to know a probe")]
    NoPlaceForType,
}

/// Where a probe that the receiver had taken got stuck.
#[derive(Debug, thiserror::Error)]
pub enum ProbeError {
    /// The table could not be read.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The receiver writes to some other table.
    #[error("the door answered, but the receipt is not in this table")]
    NotRecorded,
    /// The worker tried it, and gave this reason.
    #[error("the worker could not apply it: {0}")]
    NotApplied(String),
    /// It is still waiting.
    #[error("it was recorded, but no worker took it within {PROBE_TIMEOUT:?}")]
    NotTaken,
}

impl Probe {
    /// Signs a probe for an endpoint that is served under `base_url`.
    pub fn new(
        settings: &Settings,
        endpoint: &Endpoint,
        base_url: &str,
        now: Timestamp,
    ) -> Result<Self, NoProbe> {
        let scheme = &endpoint.scheme;
        let secrets = settings.secrets.signing(&endpoint.name);
        let url = match &endpoint.public_url {
            Some(url) => url.clone(),
            None => format!("{base_url}{}", endpoint.path),
        };
        let id = format!("doctor_{}", now.as_millisecond());
        let event = scheme.empty_event(&id, Receipt::PROBE);
        let request = scheme.sign_anew(&event, secrets, 0, &url, now)?;

        // It is opened as the receiver will open it, to be sure that it is taken for a probe.
        let contents = receive::admit(settings, endpoint, request.delivery(), now);
        let event = contents.ok().and_then(|mut contents| contents.events.pop());
        match event {
            Some(event) if event.kind.as_deref() == Some(Receipt::PROBE) => Ok(Self {
                request,
                key: ReceiptKey::new(endpoint.name.clone(), event.id.into()),
            }),
            _ => Err(NoProbe::NoPlaceForType),
        }
    }

    /// Waits until a worker has processed the probe.
    pub async fn wait_until_processed(&self, engine: &Engine) -> Result<(), ProbeError> {
        let deadline = Instant::now() + PROBE_TIMEOUT;
        while Instant::now() < deadline {
            let receipt = engine.table.receipt_summary(&self.key).await?;
            let receipt = receipt.ok_or(ProbeError::NotRecorded)?;
            if receipt.state == ReceiptState::Processed {
                return Ok(());
            }
            if let Some(reason) = receipt.reason {
                return Err(ProbeError::NotApplied(reason));
            }
            sleep(LOOK_EVERY).await;
        }
        Err(ProbeError::NotTaken)
    }
}
