//! How long an operator's command must wait for the workers.

use std::time::Duration;

use hookbook_store::{CALL_TIMEOUT, StoreError};
use jiff::SignedDuration;
use tokio::time::sleep;

use crate::Engine;
use crate::schedule::{self, Scope};

/// How long a writer trusts what it has read of the turns.
pub(crate) const TRUSTED_FOR: Duration = Duration::from_secs(1);
/// A pause is never renewed, and any worker ends one that has lasted this long.
pub(crate) const LONGEST_PAUSE: SignedDuration = SignedDuration::from_secs(20);
/// DynamoDB's indexes normally follow the table within a fraction of this.
const INDEX_LAG: Duration = Duration::from_secs(1);
/// How long after a turn a worker's write that was planned before it can still come to light.
pub(crate) const DRAIN_TIME: Duration = TRUSTED_FOR
    .saturating_add(CALL_TIMEOUT)
    .saturating_add(INDEX_LAG);

/// Whether workers may be writing while an operator's command runs.
#[derive(Clone, Copy, PartialEq)]
pub enum Workers {
    /// They may, so the command must give them time to notice what it has stored.
    Running,
    /// Only commands are using the table.
    Stopped,
}

impl Workers {
    /// Waits until no write can still be under way from a worker that had not seen the turn which
    /// has just been taken, and until the indexes show those writes.
    pub(crate) async fn drain(self) {
        self.wait(DRAIN_TIME).await;
    }

    /// Waits until the indexes show what has been written so far.
    #[cfg(feature = "sqlite")]
    pub(crate) async fn wait_for_indexes(self) {
        self.wait(INDEX_LAG).await;
    }

    /// Hands the workers whatever they put off during a pause that has just been ended.
    pub(crate) async fn wake(self, engine: &Engine) -> Result<(), StoreError> {
        self.wait(TRUSTED_FOR).await;
        schedule::sweep(engine, Scope::AllReceipts).await
    }

    async fn wait(self, duration: Duration) {
        if self == Self::Running {
            sleep(duration).await;
        }
    }
}
