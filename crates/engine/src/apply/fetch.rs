//! Asks the provider for what an event leaves open.
//!
//! The answer is stored as a receipt of its own, so that a rebuild needs no provider.

use std::time::Duration;

use hookbook_books::{Cause, EndpointName, MissingObject, ObjectId, ObjectKind, Reading, Rules};
use hookbook_providers::{Account, Fetched, ProviderError};
use hookbook_store::{Origin, Receipt, ReceiptKey, ReceiptState, StoreError, Table};
use jiff::Timestamp;
use tokio::time::timeout;

use super::{Applier, ApplyError};
use crate::{Error, accounts};

/// This is less than the worker sets aside for one message.
const FETCH_TIMEOUT: Duration = Duration::from_secs(12);

/// Something that the events alone cannot tell.
pub(super) enum Gap {
    /// The event names an object, and does not hold all of it.
    Object(MissingObject),
    /// The event tells of this checkout's one-off purchase, and not of what was bought.
    Items(ObjectId),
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
            Self::Items(checkout) => MissingObject {
                kind: ObjectKind::LineItems,
                id: checkout.clone(),
            },
            Self::Tie { subscription, .. } => MissingObject {
                kind: ObjectKind::Subscription,
                id: subscription.clone(),
            },
        }
    }

    fn reason(&self) -> &'static str {
        match self {
            Self::Object(_) => "the event does not hold all of it",
            Self::Items(_) => "the checkout does not say which plan was bought",
            Self::Tie { .. } => "it is ambiguous",
        }
    }
}

impl From<ProviderError> for ApplyError {
    fn from(error: ProviderError) -> Self {
        match error {
            ProviderError::Unavailable { .. } => Self::Retryable(error.to_string()),
            _ => Self::Permanent(error.to_string()),
        }
    }
}

/// Returns what must go with an object that is fetched for this receipt.
pub(super) fn cause_of_fetch(receipt: &Receipt, reading: &Reading) -> Cause {
    let first_cause = receipt.key_of_cause();
    Cause {
        event: first_cause.unwrap_or_else(|| receipt.key.clone()).id,
        context: reading.context.clone(),
        thin: reading.thin.clone(),
    }
}

impl Applier<'_> {
    /// Returns what an event leaves open, as far as that shows before it is applied.
    pub(super) fn gap_in(
        &self,
        reading: &Reading,
        endpoint: &EndpointName,
        rules: &Rules,
    ) -> Option<Gap> {
        if let Some(object) = reading.missing(rules) {
            return Some(Gap::Object(object.clone()));
        }
        let policy = &self.settings.config.access;
        let (checkout, purchase) = reading.purchase_without_items()?;
        let has_key = self.settings.secrets.provider_key(endpoint).is_some();
        // Without a key the fetch fails, which gives the receipt its reason.
        let is_worth_asking = has_key || purchase.is_paid_for_nothing_known(policy);
        (policy.has_plans() && reading.counts(rules) && is_worth_asking)
            .then_some(Gap::Items(checkout))
    }

    /// Fetches the object that closes a gap in `receipt`, and applies it.
    pub(super) async fn fetch_missing(
        &self,
        gap: Gap,
        mut cause: Cause,
        receipt: &Receipt,
        rules: &Rules,
    ) -> Result<(), ApplyError> {
        let endpoint = &receipt.key.endpoint;
        let MissingObject { kind, id } = gap.object();
        let cannot_fetch = |but: String| {
            let reason = gap.reason();
            ApplyError::Permanent(format!(
                "{kind} {id} must be fetched, since {reason}, but {but}, then retry this event"
            ))
        };
        let account = accounts::account(&self.settings, endpoint, rules)
            .map_err(|lack| cannot_fetch(lack.to_string()))?;
        if rules.excludes_mode(account.is_live()) {
            return Err(cannot_fetch(format!(
                "{}; replace it",
                Error::KeyOfOtherMode
            )));
        }

        let by_live_key = account.is_live();
        let fetching = fetch_in_context(account, gap.object(), &mut cause, rules);
        let late = |_| ApplyError::Retryable("the provider did not answer in time".into());
        let Some(object) = timeout(FETCH_TIMEOUT, fetching).await.map_err(late)?? else {
            return Ok(());
        };
        if let Gap::Tie { at, .. } = gap
            && object.seen <= at
        {
            return Err(ApplyError::Retryable(format!(
                "{kind} {id} is ambiguous, and it is too soon for a fetch to settle that"
            )));
        }

        let mut fetched =
            Receipt::fetched(endpoint, kind, &object.id, object.seen, self.engine.now());
        fetched.cause = Some(cause);
        fetched.by_live_key = by_live_key;
        // What a backfill fetches is as silent as the rest of it.
        if receipt.origin == Origin::Backfilled {
            fetched.origin = Origin::Backfilled;
        }
        self.record_and_apply(fetched, object.json.as_bytes())
            .await?;
        Ok(())
    }
}

/// Says why what was fetched for this event cannot count, if the event is void.
pub(crate) async fn void_cause(
    table: &Table,
    cause: &ReceiptKey,
) -> Result<Option<String>, StoreError> {
    let receipt = table.receipt_summary(cause).await?;
    let is_void = receipt.is_some_and(|receipt| receipt.state == ReceiptState::Void);
    Ok(is_void.then(|| format!("it was fetched for {}, which is void", cause.id)))
}

/// Fetches an object from the account that its event came from. Returns `None` if that turns out to
/// be a connected account, and those do not count.
async fn fetch_in_context(
    mut account: Account,
    MissingObject { kind, id }: MissingObject,
    cause: &mut Cause,
    rules: &Rules,
) -> Result<Option<Fetched>, ApplyError> {
    if let Some(context) = &mut cause.context {
        // Only a thin event leaves this open.
        if cause.thin.is_some() && !context.is_connected {
            context.is_connected = account.is_connected(context).await?;
        }
        if context.is_connected && !rules.connected_accounts {
            return Ok(None);
        }
        account = account.in_context(context);
    }
    Ok(Some(account.fetch(kind, &id).await?))
}
