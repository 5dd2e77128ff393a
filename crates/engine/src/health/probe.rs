//! An event with no effect, which proves the path from the receiver to the books.

use hookbook_config::Endpoint;
use hookbook_store::Receipt;
use hookbook_verify::{Event, SignError, Signed};
use jiff::Timestamp;

use crate::{Settings, receive};

/// A signed event for one endpoint. The caller sends it, and then waits for its receipt.
pub struct Probe {
    /// The request to post to the receiver.
    pub request: Signed,
    /// What the receiver will make of it.
    pub event: Event,
}

/// Why an endpoint cannot be sent a probe.
#[derive(Debug, thiserror::Error)]
pub enum NoProbe {
    /// Nothing could be verified.
    #[error("it has no signing secret")]
    NoSecret,
    /// None of its secrets can sign.
    #[error(transparent)]
    CannotSign(#[from] SignError),
    /// It would be taken for a real event.
    #[error("its scheme has no single field for an event's id or type, by which to know a probe")]
    NoPlaceForType,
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
        if secrets.is_empty() {
            return Err(NoProbe::NoSecret);
        }
        let url = endpoint.url_to_sign(base_url);
        let id = format!("doctor_{}", now.as_millisecond());
        let event = scheme.empty_event(&id, Receipt::PROBE);
        let request = scheme.sign_anew(&event, secrets, 0, &url, now)?;

        // It is opened as the receiver will open it, to be sure that it is taken for a probe.
        let contents = receive::admit(settings, endpoint, request.delivery(), now);
        let event = contents.ok().and_then(|mut contents| contents.events.pop());
        match event {
            Some(event) if event.kind.as_deref() == Some(Receipt::PROBE) => {
                Ok(Self { request, event })
            }
            _ => Err(NoProbe::NoPlaceForType),
        }
    }
}
