//! What becomes of a notice that the app has not taken: it is tried again later, or given up.

use hookbook_store::{QUEUE_GRACE, StoreError, StoredNotice};
use jiff::{SignedDuration, Timestamp};

use super::attempt::{Attempt, Verdict};
use super::log;
use crate::{Engine, NoticeOutcome};

const GIVE_UP_AFTER: SignedDuration = SignedDuration::from_hours(3 * 24);
const FIRST_BACKOFF: SignedDuration = SignedDuration::from_secs(4);
const LONGEST_BACKOFF: SignedDuration = SignedDuration::from_hours(6);
/// The backoff is at its longest by now, and tripling it further could overflow.
const MAX_TRIPLINGS: u32 = 9;

/// Stores a failed attempt, and arranges the next one unless the notice's three days are over.
pub(super) async fn retry_or_give_up(
    engine: &Engine,
    stored: &StoredNotice,
    attempt: Attempt,
) -> Result<(), StoreError> {
    let notice = &stored.notice;
    let now = engine.now();
    let mut updated = notice.clone();
    // A deadline may have passed days ago, while nothing was running.
    if notice.is_scheduled {
        updated.is_scheduled = false;
        updated.since = now;
    }
    updated.add_try(attempt.tried);
    updated.reason = Some(attempt.reason);

    let next = match attempt.verdict {
        Verdict::Retry { not_before } => {
            next_attempt(updated.since, updated.attempts, not_before, now)
        }
        Verdict::Hopeless | Verdict::Taken => None,
    };
    let Some(next) = next else {
        updated.due = None;
        if engine.table.update_notice(stored, &updated).await? {
            log(engine, notice, NoticeOutcome::Failed, updated.status);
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
    log(engine, notice, NoticeOutcome::Retrying, updated.status);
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
