//! What becomes of a notice after an attempt: it is deleted, tried again later, or given up.

use std::time::Duration;

use hookbook_store::{Notice, NoticeKey, StoreError};
use jiff::{SignedDuration, Timestamp};

use super::Courier;
use crate::{LogEvent, NoticeOutcome};

const GIVE_UP_AFTER: SignedDuration = SignedDuration::from_hours(3 * 24);
const FIRST_BACKOFF: SignedDuration = SignedDuration::from_secs(4);
const LONGEST_BACKOFF: SignedDuration = SignedDuration::from_hours(6);

/// Why an attempt did not get through.
#[derive(Default)]
pub(super) struct Miss {
    pub(super) status: Option<u16>,
    pub(super) reason: String,
    pub(super) not_before: Option<Timestamp>,
}

impl Miss {
    pub(super) fn because(reason: impl ToString) -> Self {
        Self {
            reason: reason.to_string(),
            ..Self::default()
        }
    }
}

impl Courier {
    pub(super) async fn settle(
        &self,
        notice: &Notice,
        result: Result<Option<u16>, Miss>,
    ) -> Result<(), StoreError> {
        let (context, attempts) = (&self.context, notice.attempts + 1);
        let report = |outcome, status| {
            let NoticeKey { destination, id } = notice.key.clone();
            context.log(LogEvent::Notice {
                destination,
                id,
                outcome,
                attempts,
                status,
            });
        };
        let miss = match result {
            Ok(status) => {
                return context
                    .table
                    .delete_notice(&notice.key)
                    .await
                    .map(|()| report(NoticeOutcome::Delivered, status));
            }
            Err(miss) => miss,
        };

        let (now, give_up) = (context.now(), notice.since + GIVE_UP_AFTER);
        let next = (now < give_up).then(|| {
            (now + backoff(attempts))
                .max(miss.not_before.unwrap_or(now))
                .min(give_up)
        });
        // The sweeper comes once a minute, so a shorter wait is left to the queue, with the sweeper behind it.
        let short_wait = next
            .map(|next| next.duration_since(now))
            .filter(|&wait| wait < hookbook_store::QUEUE_GRACE);
        let due = next.map(|next| {
            if short_wait.is_some() {
                next + hookbook_store::QUEUE_GRACE
            } else {
                next
            }
        });
        let notice = Notice {
            due,
            attempts,
            status: miss.status,
            reason: Some(miss.reason),
            ..notice.clone()
        };
        if context.table.update_notice(&notice).await? {
            report(
                if next.is_some() {
                    NoticeOutcome::Retrying
                } else {
                    NoticeOutcome::Failed
                },
                miss.status,
            );
            if let Some(wait) = short_wait {
                context
                    .enqueue(
                        &(&notice.key).into(),
                        wait.unsigned_abs() + Duration::from_secs(1),
                        Duration::from_secs(1),
                    )
                    .await;
            }
        }
        Ok(())
    }
}

/// Three times as long after each attempt, and jittered so that a backlog does not return all at once.
fn backoff(attempts: u32) -> SignedDuration {
    let full = (FIRST_BACKOFF * 3_i32.pow(attempts.clamp(1, 10) - 1)).min(LONGEST_BACKOFF);
    full * fastrand::i32(50..=100) / 100
}
