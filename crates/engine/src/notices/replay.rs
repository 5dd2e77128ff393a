//! Brings a destination up to date with the books as they are.

use std::collections::BTreeSet;

use futures::TryStreamExt;
use hookbook_books::DestinationName;
use hookbook_config::Destination;
use hookbook_store::{Notice, NoticeKey, StoreError, StoredRecord};

use crate::engine::EnqueueTimeout;
use crate::notify::{Change, access_changed, trial_ending};
use crate::{Engine, Progress, READS_AT_ONCE, Result, Stage};

/// Tells a destination the present state of every subscription, money object and user's access that
/// it wants, and schedules the warnings of trials. Returns how many notices are on their way.
pub async fn replay(
    engine: &Engine,
    destination: &DestinationName,
    progress: &dyn Progress,
) -> Result<usize> {
    progress.begin(Stage::Replaying);
    let settings = engine.settings().await?;
    let destination = settings.config.destination(destination)?;

    let mut users = BTreeSet::new();
    let replay_each = |stored: StoredRecord| {
        let user = stored
            .record
            .bears_on()
            .filter(|_| destination.hears_of(&stored.endpoint));
        let is_new_user = user.is_some_and(|user| users.insert(user));
        async move {
            schedule_trial_warning(engine, destination, &stored).await?;
            let mut sent = Vec::new();
            if is_new_user {
                sent.extend(send_access(engine, destination, stored.clone()).await?);
            }
            sent.extend(send_present_state(engine, destination, stored).await?);
            Ok(sent.len())
        }
    };
    let records = engine.table.scan_records();
    let mut sending = records
        .map_ok(replay_each)
        .try_buffer_unordered(READS_AT_ONCE);
    let mut count = 0;
    while let Some(sent) = sending.try_next().await? {
        count += sent;
        progress.advance(sent);
    }
    Ok(count)
}

/// Makes a notice of a record as it is now, and names it, if the destination wants such notices.
pub(crate) async fn send_present_state(
    engine: &Engine,
    destination: &Destination,
    stored: StoredRecord,
) -> Result<Option<NoticeKey>, StoreError> {
    send(engine, stored, |stored| {
        let now = engine.now();
        Change::none(stored)
            .state(None, now)?
            .notice_for(destination, now)
    })
    .await
}

async fn send_access(
    engine: &Engine,
    destination: &Destination,
    stored: StoredRecord,
) -> Result<Option<NoticeKey>, StoreError> {
    send(engine, stored, |stored| {
        let now = engine.now();
        access_changed(stored.key(), stored.record.bears_on()?, now).notice_for(destination, now)
    })
    .await
}

/// Leaves out a warning whose time has passed, since the app may have had it and sent its mail.
async fn schedule_trial_warning(
    engine: &Engine,
    destination: &Destination,
    stored: &StoredRecord,
) -> Result<(), StoreError> {
    let now = engine.now();
    if let Some(warning) = trial_ending(stored.key(), &stored.record, now)
        && !warning.has_passed(now)
        && let Some(notice) = warning.notice_for(destination, now)
    {
        engine.table.put_notice(&notice).await?;
    }
    Ok(())
}

/// Stores and enqueues the notice that a record gives. If the record is written meanwhile, as by an
/// erasure, the notice is made anew.
async fn send(
    engine: &Engine,
    mut stored: StoredRecord,
    notice_of: impl Fn(&StoredRecord) -> Option<Notice>,
) -> Result<Option<NoticeKey>, StoreError> {
    while let Some(notice) = notice_of(&stored) {
        if engine.table.add_notice(&notice, &stored).await? {
            engine.enqueue(&notice.key, EnqueueTimeout::OPERATOR).await;
            return Ok(Some(notice.key));
        }
        stored = engine.table.record(&stored.key()).await?;
    }
    Ok(None)
}
