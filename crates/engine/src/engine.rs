//! What every use case is given.

use std::sync::Arc;
use std::time::Duration;

use hookbook_store::{ItemKey, Queues, StoreError, Table};
use jiff::{SignedDuration, Timestamp};

use crate::{LogEvent, Settings, SettingsCache, SettingsError, Telemetry, Throttle};

/// Tells the time. Tests give the engine a clock that they can move.
pub type Clock = Arc<dyn Fn() -> Timestamp + Send + Sync>;

/// One deployment's table, queues and settings. A clone shares them.
#[derive(Clone)]
pub struct Engine {
    /// Holds the receipts, the books and the notices.
    pub table: Table,
    /// Wake the worker and the courier.
    pub queues: Queues,
    /// Holds the last good copy of the settings.
    pub settings_cache: Arc<SettingsCache>,
    /// The source of every time that is stored or compared.
    pub clock: Clock,
    /// Hears what happens to events and notices.
    pub telemetry: Telemetry,
    /// Bounds the writes by which this process notes its vitals.
    pub throttle: Arc<Throttle>,
}

/// How long to wait for a queue to take a message.
#[derive(Clone, Copy)]
pub(crate) struct EnqueueTimeout(pub(crate) Duration);

impl EnqueueTimeout {
    pub(crate) const FUNCTION: Self = Self(Duration::from_secs(1));
    /// An operator can be far from AWS.
    pub(crate) const OPERATOR: Self = Self(Duration::from_secs(5));
}

impl Engine {
    /// Makes an engine that runs on the system's clock.
    pub fn new(
        table: Table,
        queues: Queues,
        settings: SettingsCache,
        telemetry: Telemetry,
    ) -> Self {
        Self {
            table,
            queues,
            settings_cache: Arc::new(settings),
            clock: Arc::new(Timestamp::now),
            telemetry,
            throttle: Arc::default(),
        }
    }

    /// Reads the clock.
    pub fn now(&self) -> Timestamp {
        (self.clock)()
    }

    /// Reports what has happened.
    pub fn log(&self, event: LogEvent) {
        (self.telemetry)(&event);
    }

    /// Returns the settings in force. If they cannot be renewed, the last good copy stays in force.
    pub async fn settings(&self) -> Result<Arc<Settings>, SettingsError> {
        self.settings_cache.current(&self.clock).await
    }

    /// Renews the settings if they are about to expire. Call it at a moment when nobody waits.
    pub async fn renew_settings_early(&self) {
        self.settings_cache.renew_early(&self.clock).await;
    }

    /// Renews the settings, however young they are.
    pub async fn renew_settings(&self) {
        self.settings_cache.renew(&self.clock).await;
    }

    /// Tells a queue that an item waits.
    pub(crate) async fn enqueue(&self, key: impl Into<ItemKey>, timeout: EnqueueTimeout) {
        self.send_message(Duration::ZERO, key.into(), timeout).await;
    }

    /// Tells a queue that an item will be due after `wait`.
    pub(crate) async fn enqueue_after(&self, wait: SignedDuration, key: impl Into<ItemKey>) {
        // A queue counts delays in whole seconds, and must not be early.
        let delay = wait.unsigned_abs() + Duration::from_secs(1);
        self.send_message(delay, key.into(), EnqueueTimeout::FUNCTION)
            .await;
    }

    /// A failure is only logged, since the sweeper will find the item.
    async fn send_message(&self, delay: Duration, key: ItemKey, timeout: EnqueueTimeout) {
        let sending = self.queues.enqueue(&key, delay);
        let error = match tokio::time::timeout(timeout.0, sending).await {
            Ok(Ok(())) => return,
            Ok(Err(error)) => error,
            Err(_) => StoreError::Call("SQS did not answer in time".into()),
        };
        self.log(LogEvent::NotEnqueued {
            key: key.to_string(),
            error: error.to_string(),
        });
    }
}
