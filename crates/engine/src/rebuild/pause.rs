//! Keeps workers off some endpoints' books while they are rebuilt. The receiver goes on recording.

use std::time::Duration;

use hookbook_store::{Pause, StoreError};
use tokio::time::{Instant, sleep, timeout};

use crate::apply::Workers;
use crate::endpoints::Endpoints;
use crate::schedule::{self, Scope};
use crate::{Engine, Error, Progress, Result, Stage};

/// If the holder is killed, workers go on after this long.
const LEASE: Duration = Duration::from_secs(20);
const RENEW_EVERY: Duration = Duration::from_secs(4);
/// A renewal that takes longer than this may come too late.
const RENEWAL_TIMEOUT: Duration = Duration::from_secs(LEASE.as_secs() - 2 * RENEW_EVERY.as_secs());
const ASK_AGAIN_AFTER: Duration = Duration::from_secs(1);

/// Runs `work` once no worker can be writing. If it fails, the pause is left to expire, which
/// `status` reports.
pub(super) async fn holding<T>(
    engine: &Engine,
    endpoints: &Endpoints,
    workers: Workers,
    progress: &dyn Progress,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    progress.begin(Stage::Pausing);
    let lease = Lease {
        engine,
        endpoints,
        holder: fastrand::u64(..),
    };
    lease.acquire().await?;

    let working = async {
        workers.drain().await;
        work.await
    };
    let output = tokio::select! {
        error = lease.renew_until_lost() => return Err(error),
        result = working => result?,
    };
    lease.release().await?;

    // Workers dropped their messages during the pause, and may go on believing in it for a moment.
    sleep(workers.time_to_notice()).await;
    schedule::sweep(engine, Scope::AllReceipts).await?;
    Ok(output)
}

/// One command's hold on the pauses of some endpoints.
struct Lease<'a> {
    engine: &'a Engine,
    endpoints: &'a Endpoints,
    holder: u64,
}

impl Lease<'_> {
    /// Waits for as long as the pause of a holder that has died can last.
    async fn acquire(&self) -> Result<()> {
        let deadline = Instant::now() + LEASE + RENEW_EVERY;
        while !self.take_or_renew().await? {
            if Instant::now() >= deadline {
                return Err(Error::RebuildRunning);
            }
            sleep(ASK_AGAIN_AFTER).await;
        }
        Ok(())
    }

    /// Returns only when the pause can no longer be relied on.
    async fn renew_until_lost(&self) -> Error {
        loop {
            sleep(RENEW_EVERY).await;
            match timeout(RENEWAL_TIMEOUT, self.take_or_renew()).await {
                Ok(Ok(true)) => {}
                Ok(Ok(false)) | Err(_) => return Error::PauseLost,
                Ok(Err(error)) => return error.into(),
            }
        }
    }

    /// Returns false if someone else holds any of the pauses.
    async fn take_or_renew(&self) -> Result<bool, StoreError> {
        for endpoint in self.endpoints.keys() {
            let now = self.engine.now();
            let pause = Pause {
                holder: self.holder,
                until: now + LEASE,
            };
            if !self.engine.table.pause(endpoint, &pause, now).await? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    async fn release(&self) -> Result<(), StoreError> {
        for endpoint in self.endpoints.keys() {
            self.engine.table.resume(endpoint).await?;
        }
        Ok(())
    }
}
