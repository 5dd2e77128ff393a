//! Notices an endpoint that turns its provider away.
//!
//! A forgery looks just like a delivery under a wrong secret. What tells them apart is whether
//! anything is accepted meanwhile.

use futures::future::ready;
use futures::{StreamExt, TryStreamExt};
use hookbook_books::EndpointName;
use hookbook_config::Endpoint;
use hookbook_store::{
    Control, IndexEntry, List, Order, Origin, Receipt, ReceiptState, RefusalCause, Refusals,
    StoreError,
};
use hookbook_verify::{Delivery, Refusal, Scheme, Secret};
use jiff::{SignedDuration, Timestamp};
use sha2::{Digest, Sha256};

use super::MAX_COUNTED;
use crate::receive::Rejection;
use crate::{Engine, Settings, events, log_trouble};

/// This is longer than providers go on retrying.
const REMEMBERED_FOR: SignedDuration = SignedDuration::from_hours(7 * 24);
/// Where refusals and accepted deliveries have been mixed, it takes this long without the latter.
const BENEFIT_OF_THE_DOUBT: SignedDuration = SignedDuration::from_mins(5);
const SETUP_HASH_BYTES: usize = 8;

/// The refusal of a request that claims to be signed, and so may be the provider's.
pub struct SignedRefusal {
    endpoint: EndpointName,
    setup: String,
    cause: RefusalCause,
    at: Timestamp,
}

impl SignedRefusal {
    /// Returns `None` for a stranger's request, which has no signature at all.
    pub fn of(
        settings: &Settings,
        endpoint: &Endpoint,
        delivery: Delivery,
        rejection: &Rejection,
        at: Timestamp,
    ) -> Option<Self> {
        let is_signed = || endpoint.scheme.is_claimed_by(delivery);
        let cause = match rejection {
            Rejection::NotConfigured => is_signed().then_some(RefusalCause::NoSecret)?,
            Rejection::TooLarge => {
                is_signed().then(|| RefusalCause::Body(rejection.to_string()))?
            }
            Rejection::Unusable(why) => RefusalCause::Body(why.to_string()),
            Rejection::Signature(Refusal::Missing) => {
                RefusalCause::OtherScheme(Scheme::suggested_by(delivery)?.into())
            }
            Rejection::Signature(Refusal::Malformed(why)) => RefusalCause::Malformed((*why).into()),
            Rejection::Signature(Refusal::Bad) => RefusalCause::WrongSecret,
            Rejection::Signature(late_or_early) => RefusalCause::Clock(late_or_early.to_string()),
        };
        Some(Self {
            endpoint: endpoint.name.clone(),
            setup: setup_of(endpoint, settings.secrets.signing(&endpoint.name)),
            cause,
            at,
        })
    }

    /// Stores it, unless this process has stored one like it within the last minute.
    pub async fn note(self, engine: &Engine) {
        let subject = match self.cause {
            RefusalCause::Body(_) => format!("unusable {}", self.endpoint),
            _ => format!("{}{}", refusals_at(&self.endpoint), self.setup),
        };
        if !engine.throttle.allows(subject, self.at) {
            return;
        }
        let refusals = Refusals {
            setup: self.setup,
            first: self.at,
            last: self.at,
            cause: self.cause,
            copy_accepted: None,
        };
        let expires = self.at + REMEMBERED_FOR;
        if let Err(error) = engine
            .table
            .note_refusals(&self.endpoint, &refusals, expires)
            .await
        {
            log_trouble("noting a refusal", error);
        }
    }
}

/// Notes that a copy of a recorded event was accepted, if this process has noted a refusal since it
/// last did. An operator often tries a new secret with an old event.
pub(crate) async fn note_copy(engine: &Engine, endpoint: &EndpointName) {
    for setup in engine.throttle.forget(&refusals_at(endpoint)) {
        if let Err(error) = engine
            .table
            .note_copy_accepted(endpoint, &setup, engine.now())
            .await
        {
            log_trouble("noting a copy", error);
        }
    }
}

/// Returns how the throttle's subjects for an endpoint's refusals begin. The setup follows.
fn refusals_at(endpoint: &EndpointName) -> String {
    format!("refused {endpoint} ")
}

/// Hashes what an operator would change to mend refusals, so that it shows when they have.
pub(super) fn setup_of(endpoint: &Endpoint, secrets: &[Secret]) -> String {
    let fingerprints: Vec<_> = secrets.iter().map(Secret::fingerprint).collect();
    let setup = serde_json::json!([
        endpoint.scheme.settings(),
        endpoint.public_url,
        fingerprints
    ]);
    hex::encode(&Sha256::digest(setup.to_string())[..SETUP_HASH_BYTES])
}

/// Returns since when the endpoint has refused signed deliveries and accepted none, if it has.
pub(crate) async fn refusing_since(
    engine: &Engine,
    control: &Control,
    endpoint: &EndpointName,
    refusals: &Refusals,
) -> Result<Option<Timestamp>, StoreError> {
    let now = engine.now();
    let is_forgotten = refusals.last + REMEMBERED_FOR < now;
    if is_forgotten || control.last_delivery(endpoint) > Some(refusals.last) {
        return Ok(None);
    }
    let recorded = last_recorded(engine, endpoint, refusals.first).await?;
    let Some(accepted) = recorded.max(refusals.copy_accepted) else {
        return Ok(Some(refusals.first));
    };
    let has_stopped = accepted < refusals.last && accepted + BENEFIT_OF_THE_DOUBT < now;
    Ok(has_stopped.then_some(accepted))
}

/// Returns when the endpoint last recorded a delivery, if it has since `from`.
async fn last_recorded(
    engine: &Engine,
    endpoint: &EndpointName,
    from: Timestamp,
) -> Result<Option<Timestamp>, StoreError> {
    // A probe is signed with our own secret, and so says nothing of the provider's.
    let counts = |entry: &IndexEntry| {
        entry.origin == Origin::Delivered
            && entry.kind.as_deref() != Some(Receipt::PROBE)
            && entry.endpoint().as_ref() == Some(endpoint)
            && entry.received > from
    };
    // Receipts go from waiting to settled, so in this order none is missed.
    let mut accepted = events::waiting(engine).await?;
    accepted.retain(counts);
    let lists = ReceiptState::SETTLED.map(|state| List::Settled(state, endpoint.clone()));
    let mut settled = engine
        .table
        .list(&lists, from..=Timestamp::MAX, Order::NewestFirst)
        .take(MAX_COUNTED)
        .try_filter(|entry| ready(counts(entry)));
    accepted.extend(settled.try_next().await?);
    Ok(accepted.iter().map(|entry| entry.received).max())
}
