//! What a writer must know before it touches the books: the pauses, and the rules that are pinned.

use std::time::{Duration, Instant};

use hookbook_books::EndpointName;
use hookbook_books::Rules;
use hookbook_config::Config;
use hookbook_store::{CALL_TIMEOUT, Control, PinnedRules, Receipt, StoreError};
use jiff::Timestamp;
use tokio::sync::{MappedMutexGuard, Mutex, MutexGuard};

use super::ApplyError;
use crate::Engine;

/// How long a writer trusts what it has read of the control partition.
const TRUSTED_FOR: Duration = Duration::from_secs(1);
const MARGIN: Duration = Duration::from_secs(1);

/// Whether workers may be writing while an operator's command runs.
#[derive(Clone, Copy)]
pub enum Workers {
    /// They may, so the command must give them time to notice what it has stored.
    Running,
    /// The command is alone with the table.
    Stopped,
}

impl Workers {
    /// Returns how long a worker may go on believing what it last read of a pause.
    pub(crate) fn time_to_notice(self) -> Duration {
        match self {
            Self::Running => TRUSTED_FOR,
            Self::Stopped => Duration::ZERO,
        }
    }

    /// Waits until no write can still be under way from a worker that had not seen a pause or an
    /// erasure which has just been stored.
    pub(crate) async fn drain(self) {
        if let Self::Running = self {
            tokio::time::sleep(self.time_to_notice() + CALL_TIMEOUT + MARGIN).await;
        }
    }
}

/// A recent copy of the control partition, so that a batch reads it about once.
pub(crate) struct ControlCache<'a> {
    engine: &'a Engine,
    cached: Mutex<Option<Cached>>,
    obeys_pauses: bool,
}

struct Cached {
    control: Control,
    read_at: Instant,
}

impl<'a> ControlCache<'a> {
    pub(crate) fn new(engine: &'a Engine) -> Self {
        Self {
            engine,
            cached: Mutex::default(),
            obeys_pauses: true,
        }
    }

    /// Makes a cache for the command that holds the pause, which is not stopped by it.
    #[cfg(feature = "sqlite")]
    pub(crate) fn for_pause_holder(engine: &'a Engine) -> Self {
        Self {
            obeys_pauses: false,
            ..Self::new(engine)
        }
    }

    pub(crate) async fn ensure_not_paused(
        &self,
        endpoint: &EndpointName,
    ) -> Result<(), ApplyError> {
        let now = self.engine.now();
        if self.obeys_pauses && self.current().await?.is_paused(endpoint, now) {
            return Err(ApplyError::Paused);
        }
        Ok(())
    }

    /// Returns the rules of the receipt's books. An endpoint's first receipt pins those of the
    /// settings, so that a later edit cannot leave half of the books under each.
    pub(super) async fn pin_rules(
        &self,
        config: &Config,
        receipt: &Receipt,
    ) -> Result<Rules, ApplyError> {
        let name = &receipt.key.endpoint;
        loop {
            if let Some(pinned) = self.current().await?.pinned.get(name) {
                return Ok(pinned.rules.clone());
            }
            // The receiver may know of a new endpoint up to a minute before this process does.
            let endpoint = config
                .endpoint(name)
                .map_err(|unknown| ApplyError::Retryable(unknown.to_string()))?;
            let pinned = PinnedRules {
                rules: endpoint.rules.clone(),
                since: receipt.received,
            };
            self.engine.table.pin_rules(name, &pinned).await?;
            // Another worker may have been first, so the rules are read back.
            *self.cached.lock().await = None;
        }
    }

    /// Stores when the receipt's signing secret last matched. That is kept to the minute, so it
    /// costs at most one write a minute.
    pub(super) async fn note_secret_match(&self, receipt: &Receipt) -> Result<(), StoreError> {
        let Some(secret) = &receipt.secret else {
            return Ok(());
        };
        if receipt.is_probe() {
            return Ok(());
        }
        let endpoint = &receipt.key.endpoint;
        let minute = |at: Timestamp| at.as_second() / 60;

        let mut control = self.current().await?;
        let last_match = control.last_match(endpoint, secret);
        if last_match.is_some_and(|last| minute(last) >= minute(receipt.received)) {
            return Ok(());
        }
        let matches = control.matched.entry(endpoint.clone()).or_default();
        matches.insert(secret.clone(), receipt.received);
        drop(control);

        self.engine
            .table
            .note_match(endpoint, secret, receipt.received)
            .await
    }

    /// Locks the copy, and reads a new one first if it is too old to trust.
    async fn current(&self) -> Result<MappedMutexGuard<'_, Control>, StoreError> {
        let mut slot = self.cached.lock().await;
        let cached = match slot.take() {
            Some(cached) if cached.read_at.elapsed() < TRUSTED_FOR => cached,
            _ => {
                // Taken before the read, since a pause may be stored while that is under way.
                let read_at = Instant::now();
                Cached {
                    control: self.engine.table.control().await?,
                    read_at,
                }
            }
        };
        Ok(MutexGuard::map(slot, |slot| {
            &mut slot.insert(cached).control
        }))
    }
}
