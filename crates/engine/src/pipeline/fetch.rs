//! Asks the provider for what an event leaves open. The answer is stored as a receipt, so a rebuild needs no provider.

use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use hookbook_books::{MissingObject, ObjectKind, Rules};
use hookbook_config::Slot;
use hookbook_providers::{Account, Fetched, ProviderError, provider_of};
use hookbook_store::{ALL_TIME, List, Order, Origin, Receipt, ReceiptState, Recorded};
use jiff::Timestamp;

use super::{ApplyError, Bookkeeper, Try, reading_of};

/// Less than a worker sets aside for one message.
const FETCH_TIMEOUT: Duration = Duration::from_secs(12);

/// How many of the latest receipts are looked through for a delivery that shows the mode.
const MODE_SAMPLE: usize = 20;

pub(super) enum Need {
    /// For a thin event, or an invoice whose lines were cut off.
    Object(MissingObject),
    /// For a subscription whose events of this instant disagree.
    Tiebreak { subscription: String, at: Timestamp },
}

impl From<ProviderError> for ApplyError {
    fn from(error: ProviderError) -> Self {
        match error {
            ProviderError::Unavailable { .. } => Self::Retryable(error.to_string()),
            ProviderError::Refused(_) => Self::Permanent(error.to_string()),
        }
    }
}

impl Bookkeeper<'_> {
    /// The error says what is missing.
    pub fn provider(
        &self,
        endpoint: &hookbook_books::EndpointName,
        rules: &Rules,
    ) -> Result<Account, String> {
        let slot = Slot::Provider(endpoint.into());
        let base = self
            .settings
            .config
            .endpoints
            .get(endpoint)
            .and_then(|endpoint| endpoint.api_url.as_ref());
        let Some(api) = provider_of(&rules.format)
            .ok()
            .and_then(|provider| provider.api())
        else {
            return Err(format!("format `{}` has no provider to ask", rules.format));
        };
        let key = self.settings.secrets.get(&slot).first();
        let key = key
            .ok_or_else(|| format!("there is no provider key; run `hookbook secret add {slot}`"))?;
        Ok(Account::new(api, key.clone(), base.cloned()))
    }

    /// For listing, where a key of the wrong mode would pour test money into live books.
    pub async fn provider_to_list(
        &self,
        endpoint: &hookbook_books::EndpointName,
        rules: &Rules,
    ) -> Result<Account, ApplyError> {
        let (table, provider) = (
            &self.context.table,
            self.provider(endpoint, rules)
                .map_err(ApplyError::Permanent)?,
        );
        let processed = [List::Settled(ReceiptState::Processed, endpoint.into())];
        let mut latest = table
            .list(&processed, ALL_TIME, Order::NewestFirst)
            .take(MODE_SAMPLE);
        let mut mode = rules.livemode;
        while let (None, Some(listed)) = (mode, latest.try_next().await?) {
            if listed.origin == Origin::Delivered
                && let Some(receipt) = table.receipt(&(&listed.key).try_into()?).await?
            {
                mode = reading_of(table, &receipt, rules)
                    .await
                    .ok()
                    .and_then(|reading| reading.livemode);
            }
        }
        if mode
            .zip(provider.is_live())
            .is_some_and(|(ours, keys)| ours != keys)
        {
            return Err(ApplyError::Permanent(
                "the provider key is for the other mode, live or test, than this endpoint's events"
                    .into(),
            ));
        }
        Ok(provider)
    }

    pub(super) async fn fetch_missing(
        &self,
        need: Need,
        receipt: &Receipt,
        rules: &Rules,
    ) -> Result<(), ApplyError> {
        let endpoint = &receipt.key.endpoint;
        let (MissingObject { kind, id }, why, later_than) = match need {
            Need::Object(want) => (want, "the event does not hold all of it", Timestamp::MIN),
            Need::Tiebreak {
                subscription: id,
                at,
            } => (
                MissingObject {
                    kind: ObjectKind::Subscription,
                    id,
                },
                "it is ambiguous",
                at,
            ),
        };
        let provider = self.provider(endpoint, rules).map_err(|lack| {
            ApplyError::Permanent(format!(
                "{kind} {id} must be fetched, since {why}, but {lack}, then retry this event"
            ))
        })?;
        let fetched = tokio::time::timeout(FETCH_TIMEOUT, provider.fetch(kind, &id)).await;
        let object = fetched
            .map_err(|_| ApplyError::Retryable("the provider did not answer in time".into()))??;
        if object.seen <= later_than {
            return Err(ApplyError::Retryable(format!(
                "{kind} {id} is ambiguous, and it is too soon for a fetch to settle that"
            )));
        }
        let origin = if receipt.origin == Origin::Backfilled {
            Origin::Backfilled
        } else {
            Origin::Fetched
        };
        self.take_object(endpoint, origin, kind, &object)
            .await
            .map(drop)
    }

    /// Records an object from the provider's API, and applies it.
    pub async fn take_object(
        &self,
        endpoint: &hookbook_books::EndpointName,
        origin: Origin,
        kind: ObjectKind,
        object: &Fetched,
    ) -> Result<Option<Receipt>, ApplyError> {
        let mut receipt =
            Receipt::fetched(endpoint, kind, &object.id, object.seen, self.context.now());
        receipt.origin = origin;
        self.take(receipt, object.json.as_bytes()).await
    }

    /// Records something that did not come through the door, by the same conditional put, and applies it at once.
    /// Under a pause it is left waiting.
    pub async fn take(
        &self,
        receipt: Receipt,
        bytes: &[u8],
    ) -> Result<Option<Receipt>, ApplyError> {
        let Recorded { receipt, .. } = self.context.table.record_once(receipt, bytes).await?;
        match self.apply_boxed(&receipt).await {
            Err(ApplyError::Paused | ApplyError::Contended) => Ok(None),
            other => other,
        }
    }

    /// Applying can fetch, and a fetch is applied. The named type is what lets the compiler close that circle.
    fn apply_boxed<'a>(
        &'a self,
        receipt: &'a Receipt,
    ) -> futures::future::BoxFuture<'a, Result<Option<Receipt>, ApplyError>> {
        Box::pin(self.apply(&receipt.key, Try::Normal))
    }
}
