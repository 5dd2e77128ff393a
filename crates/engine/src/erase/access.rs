//! Lets the app hear that an erased user's access has ended, and then withdraws those notices too.

use std::time::Duration;

use hookbook_books::LookupKey;
use hookbook_store::{Notice, NoticeKey, Payload};
use tokio::time::{Instant, sleep};

use super::Erasure;
use crate::engine::EnqueueTimeout;
use crate::notify::access_at;
use crate::{Result, Workers};

/// A notice must name its user, so it cannot be kept for an app that is slower than this.
const PATIENCE: Duration = Duration::from_secs(10);
const LOOK_EVERY: Duration = Duration::from_millis(200);

impl Erasure<'_> {
    pub(super) async fn withdraw_access_notices(&mut self, notices: &[Notice]) -> Result<()> {
        let deadline = match self.workers {
            Workers::Running => Instant::now() + PATIENCE,
            Workers::Stopped => Instant::now(),
        };
        for notice in notices {
            if !self.is_taken_by(&notice.key, deadline).await? {
                self.replace_access_notice(notice).await?;
            }
            self.engine.table.delete_notice(&notice.key).await?;
        }
        Ok(())
    }

    async fn is_taken_by(&self, key: &NoticeKey, deadline: Instant) -> Result<bool> {
        while let Some(stored) = self.engine.table.notice(key).await?
            && stored.notice.delivered.is_none()
        {
            if stored.notice.has_failed() || Instant::now() >= deadline {
                return Ok(false);
            }
            sleep(LOOK_EVERY).await;
        }
        Ok(true)
    }

    /// A user who is still in the books, as through another customer, can be told of later.
    async fn replace_access_notice(&mut self, notice: &Notice) -> Result<()> {
        let settings = self.engine.settings().await?;
        let destination = settings.config.destinations.get(&notice.key.destination);
        let (Some(destination), Payload::Access { reference, .. }) = (destination, &notice.payload)
        else {
            return Ok(());
        };
        let now = self.engine.now();
        let by = LookupKey::Reference(reference.clone());
        let records = self.engine.table.look_up_everywhere(&by).await?;
        let replacement = records
            .into_iter()
            .find_map(|record| access_at(record, now).notice_for(destination, now));
        match replacement {
            Some(notice) => {
                self.engine.table.put_notice(&notice).await?;
                self.engine
                    .enqueue(&notice.key, EnqueueTimeout::OPERATOR)
                    .await;
            }
            None => {
                self.untold.insert(destination.name.clone());
            }
        }
        Ok(())
    }
}
