//! What becomes of a notice after an attempt: it is deleted, tried again later, or given up.

use hookbook_store::{Notice, QUEUE_GRACE, StoreError, StoredNotice};
use jiff::{SignedDuration, Timestamp};

use crate::{Engine, LogEvent, NoticeOutcome};

const GIVE_UP_AFTER: SignedDuration = SignedDuration::from_hours(3 * 24);
const FIRST_BACKOFF: SignedDuration = SignedDuration::from_secs(4);
const LONGEST_BACKOFF: SignedDuration = SignedDuration::from_hours(6);
/// The backoff is at its longest by now, and tripling it further could overflow.
const MAX_TRIPLINGS: u32 = 9;

/// The destination has taken the notice.
pub(super) struct Taken {
    /// What the app answered. A bus has no status.
    pub(super) status: Option<u16>,
}

/// Why an attempt did not get through.
pub(super) struct Failure {
    pub(super) reason: String,
    /// What the app answered, if it did.
    pub(super) status: Option<u16>,
    /// The earliest time at which another attempt is welcome.
    pub(super) not_before: Option<Timestamp>,
}

impl Failure {
    pub(super) fn because(reason: impl ToString) -> Self {
        Self {
            reason: reason.to_string(),
            status: None,
            not_before: None,
        }
    }
}

/// Deletes a notice that has been taken.
pub(super) async fn finish(
    engine: &Engine,
    notice: &Notice,
    taken: Taken,
) -> Result<(), StoreError> {
    engine.table.delete_notice(&notice.key).await?;
    log(engine, notice, NoticeOutcome::Delivered, taken.status);
    Ok(())
}

/// Stores a failed attempt, and arranges the next one unless the notice's three days are over.
pub(super) async fn retry_or_give_up(
    engine: &Engine,
    stored: &StoredNotice,
    failure: Failure,
) -> Result<(), StoreError> {
    let notice = &stored.notice;
    let now = engine.now();
    let mut updated = notice.clone();
    // A deadline may have passed days ago, while nothing was running.
    if notice.is_scheduled {
        updated.is_scheduled = false;
        updated.since = now;
    }
    updated.attempts += 1;
    updated.status = failure.status;
    updated.reason = Some(failure.reason);

    let Some(next) = next_attempt(updated.since, updated.attempts, failure.not_before, now) else {
        updated.due = None;
        if engine.table.update_notice(stored, &updated).await? {
            log(engine, notice, NoticeOutcome::Failed, failure.status);
        }
        return Ok(());
    };

    // The sweeper comes once a minute. A shorter wait is left to the queue, with the sweeper behind
    // it.
    let wait = next.duration_since(now);
    let waits_in_queue = wait < QUEUE_GRACE;
    updated.due = Some(if waits_in_queue {
        next + QUEUE_GRACE
    } else {
        next
    });
    if !engine.table.update_notice(stored, &updated).await? {
        return Ok(());
    }
    log(engine, notice, NoticeOutcome::Retrying, failure.status);
    if waits_in_queue {
        engine.enqueue_after(wait, &notice.key).await;
    }
    Ok(())
}

/// Returns when to try again a notice whose attempts began at `since`, or `None` to give it up.
fn next_attempt(
    since: Timestamp,
    attempts: u32,
    not_before: Option<Timestamp>,
    now: Timestamp,
) -> Option<Timestamp> {
    let deadline = since + GIVE_UP_AFTER;
    if now >= deadline {
        return None;
    }
    let after_backoff = now + backoff(attempts);
    let earliest = not_before.unwrap_or(now);
    Some(after_backoff.max(earliest).min(deadline))
}

/// Returns the wait after this many attempts. It triples with each, and is jittered so that a
/// backlog does not return all at once.
fn backoff(attempts: u32) -> SignedDuration {
    let triplings = attempts.saturating_sub(1).min(MAX_TRIPLINGS);
    let full = LONGEST_BACKOFF.min(FIRST_BACKOFF * 3_i32.pow(triplings));
    let percent = fastrand::i32(50..=100);
    full * percent / 100
}

/// Logs the attempt that has just been made. `notice` is as it was before that.
fn log(engine: &Engine, notice: &Notice, outcome: NoticeOutcome, status: Option<u16>) {
    engine.log(LogEvent::Notice {
        destination: notice.key.destination.clone(),
        id: notice.key.id.clone(),
        outcome,
        attempts: notice.attempts + 1,
        status,
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: Timestamp = Timestamp::UNIX_EPOCH;

    #[test]
    fn the_wait_triples_up_to_six_hours() {
        for (attempts, full_seconds) in [(1, 4), (2, 12), (3, 36), (9, 21_600), (u32::MAX, 21_600)]
        {
            let seconds = backoff(attempts).as_secs();
            assert!(
                (full_seconds / 2..=full_seconds).contains(&seconds),
                "{seconds} s after attempt {attempts}"
            );
        }
    }

    #[test]
    fn the_app_can_put_an_attempt_off_but_not_past_the_third_day() {
        let in_an_hour = START + SignedDuration::from_hours(1);
        assert_eq!(
            next_attempt(START, 1, Some(in_an_hour), START),
            Some(in_an_hour)
        );
        assert_eq!(
            next_attempt(START, 1, Some(Timestamp::MAX), START),
            Some(START + GIVE_UP_AFTER)
        );
    }

    #[test]
    fn a_notice_is_given_up_after_three_days() {
        assert_eq!(next_attempt(START, 20, None, START + GIVE_UP_AFTER), None);
    }
}
