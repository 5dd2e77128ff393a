//! Keeps workers off some endpoints' books while they are rebuilt. The door stays open.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use hookbook_functions::{Context, scheduler};
use hookbook_store::Pause;
use indicatif::ProgressBar;
use jiff::{SignedDuration, Timestamp};
use tokio::time::{Instant, sleep, timeout};

/// If the holder is killed, workers go on after this long.
const LEASE: Duration = Duration::from_secs(20);
const RENEW_EVERY: Duration = Duration::from_secs(4);

/// Runs `work` once no worker can be writing. If it fails, the pause is left to expire, which `status` reports.
pub(super) async fn holding<'a, T>(
    context: &Context,
    endpoints: impl Iterator<Item = &'a String> + Clone,
    drain: Duration,
    progress: &ProgressBar,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let holder = fastrand::u64(..);
    let take_all = async || {
        for endpoint in endpoints.clone() {
            let pause = Pause {
                holder,
                until: context.now() + SignedDuration::try_from(LEASE)?,
            };
            if !context.table.pause(endpoint, &pause, context.now()).await? {
                return Ok(false);
            }
        }
        anyhow::Ok(true)
    };

    progress.set_message("pausing the workers");
    let began = Instant::now();
    while !take_all().await? {
        ensure!(
            began.elapsed() < LEASE + RENEW_EVERY,
            "another rebuild is running"
        );
        sleep(Duration::from_secs(1)).await;
    }
    let keep = async {
        loop {
            sleep(RENEW_EVERY).await;
            if !timeout(LEASE - RENEW_EVERY * 2, take_all())
                .await
                .unwrap_or(Ok(false))?
            {
                bail!("the pause could not be renewed, so the work was stopped; run it again");
            }
        }
    };
    let result = tokio::select! {
        lost = keep => lost,
        result = async { sleep(drain).await; work.await } => result,
    }?;

    for endpoint in endpoints {
        context.table.resume(endpoint).await?;
    }
    // Workers dropped their messages during the pause, and for a moment they may go on believing in it.
    sleep(drain.min(hookbook_functions::pipeline::CONTROL_TRUSTED_FOR)).await;
    scheduler::sweep(context, Timestamp::MAX, context.now()).await?;
    Ok(result)
}
