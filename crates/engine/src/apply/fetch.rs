//! Asks the provider for what an event leaves open.
//!
//! The answer is stored as a receipt of its own, so that a rebuild needs no provider.

use std::time::Duration;

use hookbook_books::{EndpointName, MissingObject, ObjectId, ObjectKind, Rules};
use hookbook_providers::{Fetched, ProviderError};
use hookbook_store::{Origin, Receipt};
use jiff::Timestamp;

use super::{Applier, ApplyError};
use crate::endpoints;

/// This is less than the worker sets aside for one message.
const FETCH_TIMEOUT: Duration = Duration::from_secs(12);

/// Something that the events alone cannot tell.
pub(super) enum Gap {
    /// The event names an object, and does not hold all of it.
    Object(MissingObject),
    /// A subscription's events of this instant disagree.
    Tie {
        subscription: ObjectId,
        at: Timestamp,
    },
}

impl Gap {
    /// Names the object that would close the gap.
    fn object(&self) -> MissingObject {
        match self {
            Self::Object(object) => object.clone(),
            Self::Tie { subscription, .. } => MissingObject {
                kind: ObjectKind::Subscription,
                id: subscription.clone(),
            },
        }
    }

    fn reason(&self) -> &'static str {
        match self {
            Self::Object(_) => "the event does not hold all of it",
            Self::Tie { .. } => "it is ambiguous",
        }
    }
}

impl From<ProviderError> for ApplyError {
    fn from(error: ProviderError) -> Self {
        match error {
            ProviderError::Unavailable { .. } => Self::Retryable(error.to_string()),
            ProviderError::Refused(_) => Self::Permanent(error.to_string()),
        }
    }
}

impl Applier<'_> {
    /// Fetches the object that closes a gap in `receipt`, and applies it.
    pub(super) async fn fetch_missing(
        &self,
        gap: Gap,
        receipt: &Receipt,
        rules: &Rules,
    ) -> Result<(), ApplyError> {
        let endpoint = &receipt.key.endpoint;
        let MissingObject { kind, id } = gap.object();
        let account = endpoints::account(&self.settings, endpoint, rules).map_err(|lack| {
            let reason = gap.reason();
            ApplyError::Permanent(format!(
                "{kind} {id} must be fetched, since {reason}, but {lack}, then retry this event"
            ))
        })?;

        let object = match tokio::time::timeout(FETCH_TIMEOUT, account.fetch(kind, &id)).await {
            Ok(answer) => answer?,
            Err(_) => {
                return Err(ApplyError::Retryable(
                    "the provider did not answer in time".into(),
                ));
            }
        };
        if let Gap::Tie { at, .. } = gap
            && object.seen <= at
        {
            return Err(ApplyError::Retryable(format!(
                "{kind} {id} is ambiguous, and it is too soon for a fetch to settle that"
            )));
        }

        // What a backfill fetches is as silent as the rest of it.
        let origin = match receipt.origin {
            Origin::Backfilled => Origin::Backfilled,
            _ => Origin::Fetched,
        };
        self.record_and_apply_object(endpoint, origin, kind, &object)
            .await?;
        Ok(())
    }

    /// Does as [`record_and_apply`](Self::record_and_apply) for an object from the provider's API.
    pub(crate) async fn record_and_apply_object(
        &self,
        endpoint: &EndpointName,
        origin: Origin,
        kind: ObjectKind,
        object: &Fetched,
    ) -> Result<Option<Receipt>, ApplyError> {
        let mut receipt =
            Receipt::fetched(endpoint, kind, &object.id, object.seen, self.engine.now());
        receipt.origin = origin;
        self.record_and_apply(receipt, object.json.as_bytes()).await
    }
}
