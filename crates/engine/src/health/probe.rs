//! An event with no effect, which proves the path from the receiver to the books.

use std::time::Duration;

use hookbook_config::Endpoint;
use hookbook_store::{Receipt, ReceiptKey, ReceiptState, StoreError};
use hookbook_verify::Signed;
use jiff::Timestamp;
use serde_json::json;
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
    /// Signs a probe for an endpoint that is served under `base_url`. Returns `None` if there is no
    /// secret, or if the scheme's events cannot take a probe's shape.
    pub fn new(
        settings: &Settings,
        endpoint: &Endpoint,
        base_url: &str,
        now: Timestamp,
    ) -> Option<Self> {
        let secrets = settings.secrets.signing(&endpoint.name);
        let id = format!("doctor_{}", now.as_millisecond());
        let kind = Receipt::PROBE;
        // Schemes differ in where they look for an event's id and type.
        let body =
            json!({"id": id, "event_id": id, "type": kind, "event_type": kind, "event": kind})
                .to_string();
        let url = match &endpoint.public_url {
            Some(url) => url.clone(),
            None => format!("{base_url}{}", endpoint.path),
        };
        let request = endpoint
            .scheme
            .sign(secrets.get(..1)?, &url, &id, body.as_bytes(), now)
            .ok()?;

        // It is opened as the receiver will open it, to be sure that it is taken for a probe.
        let mut contents = receive::admit(settings, endpoint, request.delivery(), now).ok()?;
        let event = contents.events.pop()?;
        if event.kind.as_deref() != Some(kind) {
            return None;
        }
        Some(Self {
            request,
            key: ReceiptKey::new(endpoint.name.clone(), event.id.into()),
        })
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
