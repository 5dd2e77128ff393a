//! Applies a receipt to the books.
//!
//! Every step is safe to repeat, and the receipt is settled last, so dying anywhere loses nothing.

mod control;
mod fetch;
mod fold;
mod inherit;
mod permit;
mod plan;
mod settle;
mod together;
mod writer;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use hookbook_providers::UnknownFormat;
use hookbook_store::{QUEUE_GRACE, Receipt, ReceiptKey, ReceiptState, StoreError};
use jiff::Timestamp;

use control::ControlCache;
#[cfg(feature = "sqlite")]
pub(crate) use fetch::void_cause;
use permit::{Permit, Role};
pub(crate) use plan::Edit;
pub use settle::MAX_ATTEMPTS;
pub(crate) use settle::{Attempt, log_outcome};
pub use writer::MAX_RACES;
pub(crate) use writer::Writer;

use crate::engine::EnqueueTimeout;
use crate::{Engine, ReadError, Settings, SettingsError};

/// How often one call starts a receipt over after it has been overtaken.
const MAX_RESTARTS: usize = 10;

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
    Paused {
        /// When the pause lapses, unless it is ended sooner.
        until: Timestamp,
    },
    /// A rebuild or an erasure has taken a turn since the attempt began, so it must start over.
    #[error("a rebuild or an erasure came in between")]
    Overtaken,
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
            ReadError::Unreadable(why) | ReadError::Damaged(why) => Self::Permanent(why),
        }
    }
}

/// Applies receipts under one copy of the settings. It lasts for one batch or one command.
pub struct Applier<'a> {
    engine: &'a Engine,
    settings: Arc<Settings>,
    control: ControlCache<'a>,
    role: Role,
}

impl<'a> Applier<'a> {
    /// Makes an applier for the worker, which puts off into its queue whatever would hold it up.
    pub async fn for_worker(engine: &'a Engine) -> Result<Self, SettingsError> {
        Self::new(engine, Role::Worker).await
    }

    /// Makes an applier for anyone else. It sees each receipt through, and its writes are fenced.
    pub async fn for_command(engine: &'a Engine) -> Result<Self, SettingsError> {
        Self::new(engine, Role::Command).await
    }

    async fn new(engine: &'a Engine, role: Role) -> Result<Self, SettingsError> {
        Ok(Self {
            engine,
            settings: engine.settings().await?,
            control: ControlCache::new(engine),
            role,
        })
    }

    /// Makes one attempt at a receipt. Returns the receipt as that left it, or `None` if it was not
    /// waiting or has been put off. An error says nothing against the receipt, which goes on
    /// waiting.
    pub async fn apply(&self, key: &ReceiptKey) -> Result<Option<Receipt>, ApplyError> {
        for _ in 0..MAX_RESTARTS {
            match self.apply_once(key).await {
                Err(ApplyError::Overtaken) => {}
                // A command's own writes can collide on their fence.
                Err(ApplyError::Contended) if self.role == Role::Command => {}
                Err(ApplyError::Paused { until }) => {
                    self.put_off(key, until).await;
                    return Ok(None);
                }
                result => return result,
            }
        }
        Err(ApplyError::Contended)
    }

    /// Does as [`apply`](Self::apply) for a receipt that a worker held when it died. The attempt is
    /// stored beforehand, so that a receipt which kills every worker runs out of attempts.
    pub async fn apply_after_crash(&self, key: &ReceiptKey) -> Result<Option<Receipt>, ApplyError> {
        match self.apply_once_after_crash(key).await {
            Err(ApplyError::Overtaken | ApplyError::Paused { .. }) => self.apply(key).await,
            result => result,
        }
    }

    /// Records something that was not delivered, by the receiver's own conditional put, and applies
    /// it at once.
    pub async fn record_and_apply(
        &self,
        receipt: Receipt,
        body: &[u8],
    ) -> Result<Option<Receipt>, ApplyError> {
        let recorded = self.engine.table.record_once(receipt, body).await?;
        self.apply_or_enqueue(&recorded.receipt.key).await
    }

    /// Does as [`apply`](Self::apply), but leaves the receipt to the workers if its books are busy.
    ///
    /// Applying can fetch, and what is fetched is applied, so without a box the future would hold
    /// itself.
    pub(crate) fn apply_or_enqueue<'b>(
        &'b self,
        key: &'b ReceiptKey,
    ) -> BoxFuture<'b, Result<Option<Receipt>, ApplyError>> {
        Box::pin(async move {
            match self.apply(key).await {
                Err(ApplyError::Contended) => {
                    self.engine.enqueue(key, EnqueueTimeout::FUNCTION).await;
                    Ok(None)
                }
                result => result,
            }
        })
    }

    async fn apply_once(&self, key: &ReceiptKey) -> Result<Option<Receipt>, ApplyError> {
        let Some((mut receipt, permit)) = self.take_up(key).await? else {
            return Ok(None);
        };
        receipt.attempts += 1;
        self.attempt_and_settle(receipt, &permit).await
    }

    async fn apply_once_after_crash(
        &self,
        key: &ReceiptKey,
    ) -> Result<Option<Receipt>, ApplyError> {
        let Some((mut receipt, permit)) = self.take_up(key).await? else {
            return Ok(None);
        };
        if receipt.attempts >= MAX_ATTEMPTS {
            let why = "the worker died each time that it tried this receipt";
            let failure = Err(ApplyError::Permanent(why.into()));
            let attempt = Attempt::resuming(&receipt);
            return self.settle(receipt, attempt, failure, &permit).await;
        }

        receipt.attempts += 1;
        if !self.engine.table.update_receipt(&mut receipt).await? {
            return Ok(None);
        }
        self.attempt_and_settle(receipt, &permit).await
    }

    /// Returns the receipt, if it waits, with leave to write to its books. The leave comes first,
    /// so that it ends if the receipt is voided after it has been read.
    async fn take_up(&self, key: &ReceiptKey) -> Result<Option<(Receipt, Permit<'_>)>, ApplyError> {
        let permit = Permit::obtain(self.engine, &self.control, &key.endpoint, self.role).await?;
        let receipt = self.engine.table.receipt(key).await?;
        let Some(receipt) = receipt.filter(|receipt| receipt.state == ReceiptState::Received)
        else {
            return Ok(None);
        };
        self.control.note_secret_match(&receipt).await?;
        Ok(Some((receipt, permit)))
    }

    fn writer<'b>(&'b self, permit: &'b Permit<'b>) -> Writer<'b> {
        Writer {
            engine: self.engine,
            settings: &self.settings,
            permit: Some(permit),
        }
    }

    /// Sends a receipt round again for when a pause lapses, in case nobody lives to end it. One
    /// that must wait for longer than the sweeper does is left to that.
    async fn put_off(&self, key: &ReceiptKey, until: Timestamp) {
        let wait = until.duration_since(self.engine.now());
        if wait < QUEUE_GRACE {
            self.engine.enqueue_after(wait, key).await;
        }
    }

    /// Makes one attempt, and stores its result. A panic costs this receipt one attempt, and the
    /// rest of the batch nothing.
    async fn attempt_and_settle(
        &self,
        receipt: Receipt,
        permit: &Permit<'_>,
    ) -> Result<Option<Receipt>, ApplyError> {
        let mut attempt = Attempt::resuming(&receipt);
        let folding = AssertUnwindSafe(self.fold_into_books(&receipt, &mut attempt, permit));
        let result = match folding.catch_unwind().await {
            Ok(result) => result,
            Err(_panic) => Err(ApplyError::Retryable("the worker panicked".into())),
        };
        self.settle(receipt, attempt, result, permit).await
    }
}
