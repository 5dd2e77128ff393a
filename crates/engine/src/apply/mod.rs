//! Applies a receipt to the books.
//!
//! Every step is safe to repeat, and the receipt is settled last, so dying anywhere loses nothing.

mod control;
mod fetch;
mod settle;
mod writer;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::{BoxFuture, try_join_all};
use hookbook_books::{EndpointName, ObjectKey, Reading};
use hookbook_providers::UnknownFormat;
use hookbook_store::{Origin, Receipt, ReceiptKey, ReceiptState, RecordKey, StoreError};

pub(crate) use control::ControlCache;
pub use control::Workers;
use fetch::Gap;
pub use settle::MAX_ATTEMPTS;
pub(crate) use settle::{Attempt, log_outcome};
#[cfg(feature = "sqlite")]
pub(crate) use writer::Race;
pub(crate) use writer::Writer;

use crate::notify::Audience;
use crate::read::reading_of;
use crate::{Engine, ReadError, Settings, SettingsError};

/// Why work on the books stopped.
#[derive(Debug, thiserror::Error)]
pub enum ApplyError {
    /// Our own table failed. That says nothing against the receipt.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The receipt must wait for the later release that keeps its books.
    #[error(transparent)]
    UnknownFormat(UnknownFormat),
    /// The receipt must wait until the pause ends.
    #[error("a rebuild has paused these books")]
    Paused,
    /// Other writers kept winning the race for a record.
    #[error("too many writers are changing one record at once")]
    Contended,
    /// The event or the provider is at fault, perhaps not for long. It counts as an attempt.
    #[error("{0}")]
    Retryable(String),
    /// The event or the provider is at fault, and another attempt would end the same way.
    #[error("{0}")]
    Permanent(String),
}

impl From<ReadError> for ApplyError {
    fn from(error: ReadError) -> Self {
        match error {
            ReadError::Store(error) => Self::Store(error),
            ReadError::UnknownFormat(error) => Self::UnknownFormat(error),
            ReadError::Unreadable(why) => Self::Permanent(why),
        }
    }
}

/// Applies receipts under one copy of the settings. It lasts for one batch or one command.
pub struct Applier<'a> {
    engine: &'a Engine,
    settings: Arc<Settings>,
    control: ControlCache<'a>,
}

impl<'a> Applier<'a> {
    /// Takes the settings that are in force now.
    pub async fn new(engine: &'a Engine) -> Result<Self, SettingsError> {
        Self::with_control(engine, ControlCache::new(engine)).await
    }

    pub(crate) async fn with_control(
        engine: &'a Engine,
        control: ControlCache<'a>,
    ) -> Result<Self, SettingsError> {
        Ok(Self {
            engine,
            settings: engine.settings().await?,
            control,
        })
    }

    /// Returns a writer that obeys the same settings and pauses.
    pub(crate) fn writer(&self) -> Writer<'_> {
        Writer::new(self.engine, &self.settings, &self.control)
    }

    /// Makes one attempt at a receipt. Returns the receipt as that left it, or `None` if it was not
    /// waiting. An error says nothing against the receipt, which goes on waiting.
    pub async fn apply(&self, key: &ReceiptKey) -> Result<Option<Receipt>, ApplyError> {
        let Some(mut receipt) = self.take_up(key).await? else {
            return Ok(None);
        };
        receipt.attempts += 1;
        self.attempt_and_settle(receipt).await
    }

    /// Does as [`apply`](Self::apply) for a receipt that a worker held when it died. The attempt is
    /// stored beforehand, so that a receipt which kills every worker runs out of attempts.
    pub async fn apply_after_crash(&self, key: &ReceiptKey) -> Result<Option<Receipt>, ApplyError> {
        let Some(mut receipt) = self.take_up(key).await? else {
            return Ok(None);
        };
        if receipt.attempts >= MAX_ATTEMPTS {
            let why = "the worker died each time that it tried this receipt";
            let failure = Err(ApplyError::Permanent(why.into()));
            return self.settle(receipt, Attempt::default(), failure).await;
        }

        receipt.attempts += 1;
        if !self.engine.table.update_receipt(&mut receipt, &[]).await? {
            return Ok(None);
        }
        self.attempt_and_settle(receipt).await
    }

    /// Records something that was not delivered, by the receiver's own conditional put, and applies
    /// it at once. If the books are paused or busy, it is left waiting.
    pub async fn record_and_apply(
        &self,
        receipt: Receipt,
        body: &[u8],
    ) -> Result<Option<Receipt>, ApplyError> {
        let recorded = self.engine.table.record_once(receipt, body).await?;
        match self.apply_boxed(&recorded.receipt.key).await {
            Err(ApplyError::Paused | ApplyError::Contended) => Ok(None),
            result => result,
        }
    }

    /// Does as [`apply`](Self::apply), in a box. Applying can fetch, and what is fetched is
    /// applied, so the future would otherwise hold itself.
    fn apply_boxed<'b>(
        &'b self,
        key: &'b ReceiptKey,
    ) -> BoxFuture<'b, Result<Option<Receipt>, ApplyError>> {
        Box::pin(self.apply(key))
    }

    /// Returns the receipt if it waits and its books are open.
    async fn take_up(&self, key: &ReceiptKey) -> Result<Option<Receipt>, ApplyError> {
        let receipt = self.engine.table.receipt(key).await?;
        let Some(receipt) = receipt.filter(|receipt| receipt.state == ReceiptState::Received)
        else {
            return Ok(None);
        };
        self.control.ensure_not_paused(&key.endpoint).await?;
        self.control.note_secret_match(&receipt).await?;
        Ok(Some(receipt))
    }

    /// Makes one attempt, and stores its result. A panic costs this receipt one attempt, and the
    /// rest of the batch nothing.
    async fn attempt_and_settle(&self, receipt: Receipt) -> Result<Option<Receipt>, ApplyError> {
        let mut attempt = Attempt::default();
        let folding = AssertUnwindSafe(self.fold_into_books(&receipt, &mut attempt));
        let result = match folding.catch_unwind().await {
            Ok(result) => result,
            Err(_panic) => Err(ApplyError::Retryable("the worker panicked".into())),
        };
        self.settle(receipt, attempt, result).await
    }

    /// Reads the receipt, merges its facts into their records, and fetches what it leaves open.
    /// `attempt` shows how far that got, even if it fails.
    async fn fold_into_books(
        &self,
        receipt: &Receipt,
        attempt: &mut Attempt,
    ) -> Result<(), ApplyError> {
        // `doctor` is run before the settings are final, so its probe must not pin them.
        if receipt.is_probe() {
            return Ok(());
        }
        let endpoint = &receipt.key.endpoint;
        let rules = self
            .control
            .pin_rules(&self.settings.config, receipt)
            .await?;
        let mut reading = reading_of(&self.engine.table, receipt, &rules).await?;
        attempt.is_erased = self.spread_erasure(endpoint, &reading).await?;
        if attempt.is_erased {
            reading = reading.scrubbed();
        }
        let facts = reading.facts(&rules);
        let mut gap = reading.missing(&rules).cloned().map(Gap::Object);
        attempt.reading = Some(reading);

        let audience = match receipt.origin {
            Origin::Backfilled => Audience::Nobody,
            _ => Audience::AsOf(receipt.happened()),
        };
        for fact in &facts {
            let record = self.writer().merge(endpoint, fact, audience).await?;
            if receipt.origin.is_event()
                && let Some(at) = record.unsettled_tie_with(fact)
            {
                gap = Some(Gap::Tie {
                    subscription: fact.key().id,
                    at,
                });
            }
        }
        attempt.had_effect = !facts.is_empty();

        match gap {
            Some(gap) => self.fetch_missing(gap, receipt, &rules).await,
            None => Ok(()),
        }
    }

    /// Tells whether the event is about someone who has been erased. If so, it marks the objects
    /// that the event names, so that events which name only those are erased too.
    async fn spread_erasure(
        &self,
        endpoint: &EndpointName,
        reading: &Reading,
    ) -> Result<bool, StoreError> {
        let table = &self.engine.table;
        let key_of = |object: &ObjectKey| RecordKey::new(endpoint, object.clone());

        let owners: Vec<_> = reading.owners().into_iter().map(key_of).collect();
        let marks = try_join_all(owners.iter().map(|owner| table.is_erased(owner))).await?;
        if !marks.contains(&true) {
            return Ok(false);
        }

        let now = self.engine.now();
        let objects: Vec<_> = reading.objects().map(key_of).collect();
        try_join_all(objects.iter().map(|object| table.mark_erased(object, now))).await?;
        Ok(true)
    }
}
