//! Notices a destination that is not taking its notices.

use std::collections::BTreeMap;

use futures::{StreamExt, TryStreamExt};
use hookbook_books::DestinationName;
use hookbook_store::{IndexEntry, StoreError, Vitals};
use jiff::{SignedDuration, Timestamp};

use super::MAX_COUNTED;
use crate::notices::{self, NoticeState};
use crate::{Engine, Throttle, log_trouble};

/// A notice that has waited for this long is overdue.
const PATIENCE: SignedDuration = SignedDuration::from_mins(15);

/// The notices that one destination should have taken by now, as the index has them.
#[derive(Default)]
pub(super) struct Backlog {
    pub(super) notices: Vec<IndexEntry>,
}

impl Backlog {
    /// Returns since when the oldest has waited, if that is too long.
    pub(super) fn overdue_since(&self, now: Timestamp) -> Option<Timestamp> {
        let oldest = self.notices.iter().map(|entry| entry.received).min()?;
        (oldest + PATIENCE <= now).then_some(oldest)
    }
}

/// Reads the notices that wait for a try, and those whose deadline has passed.
pub(super) async fn backlogs(
    engine: &Engine,
) -> Result<BTreeMap<DestinationName, Backlog>, StoreError> {
    let mut backlogs = BTreeMap::<_, Backlog>::new();
    for state in [NoticeState::Waiting, NoticeState::Scheduled] {
        let mut entries = notices::entries(engine, state).take(MAX_COUNTED);
        while let Some(entry) = entries.try_next().await? {
            let destination = entry.notice_key()?.destination;
            backlogs.entry(destination).or_default().notices.push(entry);
        }
    }
    Ok(backlogs)
}

/// Names the destinations that have taken nothing for as long as a notice has been overdue.
pub(crate) async fn stalled_destinations(
    engine: &Engine,
    vitals: &Vitals,
) -> Result<Vec<DestinationName>, StoreError> {
    let now = engine.now();
    let mut backlogs = backlogs(engine).await?;
    backlogs.retain(|name, backlog| {
        let last_taken = vitals.taken.get(name);
        let is_idle = last_taken.is_none_or(|&at| at + Throttle::PERIOD + PATIENCE <= now);
        is_idle && backlog.overdue_since(now).is_some()
    });
    Ok(backlogs.into_keys().collect())
}

/// Notes that a destination has taken a notice, unless this process has within the last minute.
pub(crate) async fn note_taken(engine: &Engine, destination: &DestinationName) {
    let now = engine.now();
    if engine.throttle.allows(format!("taken {destination}"), now)
        && let Err(error) = engine.table.note_taken(destination, now).await
    {
        log_trouble("noting a delivery", error);
    }
}
