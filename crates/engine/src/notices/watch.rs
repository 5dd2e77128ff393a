//! Retries one notice, and waits to see what comes of it.

use std::time::Duration;

use hookbook_store::NoticeKey;
use tokio::time::{Instant, sleep};

use super::retry;
use crate::deliver::ATTEMPT_TIMEOUT;
use crate::{Engine, Result, Workers};

const LOOK_EVERY: Duration = Duration::from_millis(200);
const PATIENCE: Duration = ATTEMPT_TIMEOUT.saturating_add(Duration::from_secs(5));

/// What came of an operator's retry.
#[derive(Debug, PartialEq)]
pub enum Retried {
    /// The notice had been delivered or dropped before.
    NothingToSend,
    /// The app has taken it.
    Taken,
    /// It has been deleted, as when it is taken and no history is kept.
    Gone,
    /// The attempt failed, for this reason.
    Refused(String),
    /// The courier has not tried it yet.
    StillWaiting,
}

/// Does as [`retry`], and then waits for the courier's attempt if there is a courier.
pub async fn retry_and_watch(
    engine: &Engine,
    key: &NoticeKey,
    workers: Workers,
) -> Result<Retried> {
    if !retry(engine, key).await? {
        return Ok(Retried::NothingToSend);
    }

    let deadline = Instant::now() + PATIENCE;
    while workers == Workers::Running && Instant::now() < deadline {
        sleep(LOOK_EVERY).await;
        let Some(stored) = engine.table.notice(key).await? else {
            return Ok(Retried::Gone);
        };
        let notice = stored.notice;
        if notice.delivered.is_some() {
            return Ok(Retried::Taken);
        }
        if notice.attempts > 0 {
            return Ok(Retried::Refused(notice.reason.unwrap_or_default()));
        }
    }
    Ok(Retried::StillWaiting)
}
