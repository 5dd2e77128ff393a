//! From a receipt to the books: the steps that the worker, the scheduler and the command line share.

mod amend;
mod apply;
mod fetch;
mod notify;
mod reading;
mod reconcile;
mod retention;

use std::sync::Arc;
use std::time::{Duration, Instant};

use hookbook_books::Rules;
use hookbook_store::{CALL_TIMEOUT, Control, PinnedRules, Receipt, StoreError};
use tokio::sync::Mutex;

pub use apply::{MAX_ATTEMPTS, Try};
pub use notify::{Audience, EventReceived, Money, SubscriptionChanged, notices_of_change};
pub use reading::reading_of;
pub use reconcile::{Drift, ReconcileError, Reconciler, Reconciliation, Run};
pub(crate) use retention::expire_bodies;
pub use retention::remove_body;

use crate::{Context, Settings, SettingsError};

/// A bookkeeper trusts what it has read of pauses for this long.
pub const CONTROL_TRUSTED_FOR: Duration = Duration::from_secs(1);

/// This long after a pause is stored, no write from a worker that had not seen it can still be under way.
pub const DRAIN_TIME: Duration =
    Duration::from_secs(CONTROL_TRUSTED_FOR.as_secs() + CALL_TIMEOUT.as_secs() + 1);

/// Why work on the books stopped.
#[derive(Debug, thiserror::Error)]
pub enum ApplyError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("a rebuild has paused these books")]
    Paused,
    #[error("too many writers are changing one record at once")]
    Contended,
    /// The event's fault, or the provider's. It counts an attempt.
    #[error("{0}")]
    Retryable(String),
    #[error("{0}")]
    Permanent(String),
}

/// Writes to the books, for the length of one batch or one command.
pub struct Bookkeeper<'a> {
    pub context: &'a Context,
    pub settings: Arc<Settings>,
    control: Mutex<Option<(Instant, Control)>>,
    /// A rebuild works under its own pause.
    holds_pause: bool,
}

impl<'a> Bookkeeper<'a> {
    pub async fn open(context: &'a Context) -> Result<Self, SettingsError> {
        Ok(Self {
            context,
            settings: context.settings().await?,
            control: Mutex::default(),
            holds_pause: false,
        })
    }

    #[must_use]
    pub fn holding_the_pause(self) -> Self {
        Self {
            holds_pause: true,
            ..self
        }
    }

    async fn with_control<T>(&self, look: impl FnOnce(&mut Control) -> T) -> Result<T, StoreError> {
        let mut cached = self.control.lock().await;
        let fresh = match cached.take() {
            Some(known) if known.0.elapsed() < CONTROL_TRUSTED_FOR => known,
            _ => (Instant::now(), self.context.table.control().await?),
        };
        Ok(look(&mut cached.insert(fresh).1))
    }

    async fn check_pause(&self, endpoint: &hookbook_books::EndpointName) -> Result<(), ApplyError> {
        let now = self.context.now();
        let paused = !self.holds_pause
            && self
                .with_control(|control| control.is_paused(endpoint, now))
                .await?;
        if paused {
            Err(ApplyError::Paused)
        } else {
            Ok(())
        }
    }

    /// The rules that the endpoint's books are kept by, or will be once it has any.
    pub async fn rules(
        &self,
        endpoint: &hookbook_books::EndpointName,
    ) -> Result<Option<Rules>, StoreError> {
        let pinned = self
            .with_control(|control| {
                control
                    .pinned
                    .get(endpoint)
                    .map(|pinned| pinned.rules.clone())
            })
            .await?;
        Ok(pinned.or_else(|| {
            self.settings
                .config
                .endpoints
                .get(endpoint)
                .map(|endpoint| endpoint.rules.clone())
        }))
    }

    /// An endpoint's first receipt pins its rules, so that an edit cannot leave half the books under each.
    async fn pinned_rules(&self, receipt: &Receipt) -> Result<Rules, ApplyError> {
        let endpoint = &receipt.key.endpoint;
        loop {
            if let Some(pinned) = self
                .with_control(|control| control.pinned.get(endpoint).cloned())
                .await?
            {
                return Ok(pinned.rules);
            }
            // The door may know of a new endpoint up to a minute before this process does.
            let configured = self
                .settings
                .config
                .endpoint(endpoint)
                .map_err(|unknown| ApplyError::Retryable(unknown.to_string()))?;
            self.context
                .table
                .pin_rules(
                    endpoint,
                    &PinnedRules {
                        rules: configured.rules.clone(),
                        since: receipt.received,
                    },
                )
                .await?;
            self.control.lock().await.take();
        }
    }

    /// Keeps, to the minute, when each secret last matched. That is at most one write a minute for an endpoint.
    async fn note_match(&self, receipt: &Receipt) -> Result<(), StoreError> {
        let (Some(secret), endpoint) = (
            receipt.secret.as_ref().filter(|_| !receipt.is_probe()),
            &receipt.key.endpoint,
        ) else {
            return Ok(());
        };
        let minute = |at: jiff::Timestamp| at.as_second() / 60;
        let is_news = self.with_control(|control| {
            let matched = control.matched.entry(endpoint.clone()).or_default();
            let is_news = matched
                .get(secret)
                .is_none_or(|&last| minute(last) < minute(receipt.received));
            matched.extend(is_news.then(|| (secret.clone(), receipt.received)));
            is_news
        });
        if is_news.await? {
            self.context
                .table
                .note_match(endpoint, secret, receipt.received)
                .await
        } else {
            Ok(())
        }
    }
}
