//! What a writer must know before it touches the books: whose turn it is, and the rules that are
//! pinned.

use hookbook_books::{EDITION, EndpointName, Rules};
use hookbook_config::Config;
use hookbook_store::{Control, Fence, PinnedRules, Receipt, StoreError, Turn};
use jiff::Timestamp;
use tokio::sync::{MappedMutexGuard, Mutex, MutexGuard};

use super::ApplyError;
use crate::Engine;
use crate::workers::TRUSTED_FOR;

/// A recent copy of the control partition, so that a batch reads it about once.
pub(super) struct ControlCache<'a> {
    engine: &'a Engine,
    cached: Mutex<Option<Cached>>,
}

struct Cached {
    control: Control,
    /// This is by the wall clock, since a monotonic one stands still while a laptop sleeps.
    read_at: Timestamp,
}

impl<'a> ControlCache<'a> {
    pub(super) fn new(engine: &'a Engine) -> Self {
        Self {
            engine,
            cached: Mutex::default(),
        }
    }

    /// Returns the endpoint's present fence, unless its books are paused. A pause that has lapsed
    /// is ended first, which shuts out its holder.
    pub(super) async fn fence(&self, endpoint: &EndpointName) -> Result<Fence, ApplyError> {
        loop {
            let control = self.current().await?;
            let fence = control.fence(endpoint);
            match control.pause_lapses(endpoint) {
                None => return Ok(fence),
                Some(until) if self.engine.now() < until => {
                    return Err(ApplyError::Paused { until });
                }
                Some(_) => drop(control),
            }
            let table = &self.engine.table;
            table.take_turn(&fence, &Turn::mending(), None).await?;
            self.forget().await;
        }
    }

    /// Makes the next question read the partition anew.
    pub(super) async fn forget(&self) {
        *self.cached.lock().await = None;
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
            let rules = config
                .first_rules(name)
                .map_err(|unknown| ApplyError::Retryable(unknown.to_string()))?;
            let pinned = PinnedRules {
                rules,
                since: receipt.received,
                edition: EDITION,
            };
            self.engine.table.pin_rules(name, &pinned).await?;
            // Another worker may have been first, so the rules are read back.
            self.forget().await;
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

    /// Stores that the endpoint's books count an event of a connected account, unless that is known.
    pub(super) async fn note_connected(&self, endpoint: &EndpointName) -> Result<(), StoreError> {
        if !self.current().await?.with_connected.contains(endpoint) {
            self.engine.table.note_connected(endpoint).await?;
            self.forget().await;
        }
        Ok(())
    }

    /// Locks the copy, and reads a new one first if it is too old to trust.
    async fn current(&self) -> Result<MappedMutexGuard<'_, Control>, StoreError> {
        let mut slot = self.cached.lock().await;
        // Taken before the read, since a turn may be taken while that is under way.
        let now = self.engine.now();
        let cached = match slot.take() {
            Some(cached) if now.duration_since(cached.read_at).unsigned_abs() < TRUSTED_FOR => {
                cached
            }
            _ => Cached {
                control: self.engine.table.control().await?,
                read_at: now,
            },
        };
        Ok(MutexGuard::map(slot, |slot| {
            &mut slot.insert(cached).control
        }))
    }
}
