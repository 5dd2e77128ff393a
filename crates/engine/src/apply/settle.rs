//! Decides what becomes of a receipt after an attempt, and stores that.

use hookbook_books::Reading;
use hookbook_store::{Children, QUEUE_GRACE, Receipt, ReceiptState, Removal};
use jiff::{SignedDuration, Timestamp};

use super::permit::Permit;
use super::{Applier, ApplyError};
use crate::engine::EnqueueTimeout;
use crate::{Engine, LogEvent, notify};

/// How often a receipt is tried before it fails.
pub const MAX_ATTEMPTS: u32 = 10;
/// This doubles with each attempt, so that all ten take about an hour and a half.
const FIRST_BACKOFF: SignedDuration = SignedDuration::from_secs(10);

/// How far an attempt got.
#[derive(Default)]
pub(crate) struct Attempt {
    /// What the receipt says, if it could be read.
    pub(super) reading: Option<Reading>,
    /// Whether it is about a customer who has been erased.
    pub(super) is_erased: bool,
    /// Whether any of its facts is in the books.
    pub(super) had_effect: bool,
    /// The children that still wait to inherit what it has changed.
    pub(super) waiting_children: Vec<Children>,
}

impl Attempt {
    /// Starts from where the receipt's last attempt stopped.
    pub(super) fn resuming(receipt: &Receipt) -> Self {
        Self {
            had_effect: !receipt.waiting_children.is_empty(),
            waiting_children: receipt.waiting_children.clone(),
            ..Self::default()
        }
    }
}

impl Applier<'_> {
    /// Stores the result of an attempt. Returns `None` if someone else wrote the receipt first.
    pub(super) async fn settle(
        &self,
        mut receipt: Receipt,
        attempt: Attempt,
        result: Result<(), ApplyError>,
        permit: &Permit<'_>,
    ) -> Result<Option<Receipt>, ApplyError> {
        let now = self.engine.now();
        let has_next_page = result.is_ok() && !attempt.waiting_children.is_empty();
        if has_next_page {
            // Nothing went wrong, so this was no attempt.
            receipt.attempts -= 1;
            receipt.due = now + QUEUE_GRACE;
        } else {
            judge(&mut receipt, &attempt, result)?;
            receipt.due = now + backoff(receipt.attempts);
        }
        receipt.waiting_children = attempt.waiting_children.clone();
        receipt.subscription = attempt.reading.as_ref().and_then(Reading::subscription);
        if let Some(removal) = self.reason_to_remove_body(&receipt, &attempt, now) {
            receipt.remove_body(attempt.reading.as_ref(), removal);
        }

        let table = &self.engine.table;
        let notices = notify::notices_of_event(&self.settings.config, &receipt, now);
        let fence = permit.check().await?;
        if !table.settle_receipt(&mut receipt, &notices, fence).await? {
            permit.check_after_refusal().await?;
            return Ok(None);
        }

        if has_next_page {
            let timeout = EnqueueTimeout::FUNCTION;
            self.engine.enqueue(&receipt.key, timeout).await;
        } else {
            log_outcome(self.engine, &receipt, &attempt, now);
        }
        notify::enqueue_all(self.engine, &notices).await;
        table.delete_removed_body(&receipt).await?;
        Ok(Some(receipt))
    }

    fn reason_to_remove_body(
        &self,
        receipt: &Receipt,
        attempt: &Attempt,
        now: Timestamp,
    ) -> Option<Removal> {
        if !receipt.has_body() {
            return None;
        }
        if attempt.is_erased {
            return Some(Removal::Erased);
        }
        // Retention passes each receipt once, and may have passed this one while it had failed.
        let endpoint = self.settings.config.endpoints.get(&receipt.key.endpoint)?;
        let has_expired = receipt.received + endpoint.retain_bodies? < now;
        let may_go = has_expired
            && receipt.state == ReceiptState::Processed
            && attempt.reading.as_ref().is_some_and(Receipt::can_keep);
        may_go.then_some(Removal::Expired)
    }
}

/// Gives the receipt the state and the reason that follow from the result. An error that is not the
/// receipt's fault is handed back.
fn judge(
    receipt: &mut Receipt,
    attempt: &Attempt,
    result: Result<(), ApplyError>,
) -> Result<(), ApplyError> {
    // A failed receipt has no effect. So one whose facts are in the books cannot fail, whatever
    // became of a fetch.
    let given_up = if attempt.had_effect {
        ReceiptState::Processed
    } else {
        ReceiptState::Failed
    };
    match result {
        Ok(()) => {
            receipt.state = ReceiptState::Processed;
            receipt.reason = None;
        }
        Err(ApplyError::Retryable(why)) if receipt.attempts < MAX_ATTEMPTS => {
            receipt.state = ReceiptState::Received;
            receipt.reason = Some(why);
        }
        Err(ApplyError::Retryable(why) | ApplyError::Permanent(why)) => {
            receipt.state = given_up;
            receipt.reason = Some(why);
        }
        Err(not_its_fault) => return Err(not_its_fault),
    }
    Ok(())
}

/// Returns how long a receipt waits after this many attempts.
fn backoff(attempts: u32) -> SignedDuration {
    let doublings = attempts.saturating_sub(1).min(MAX_ATTEMPTS);
    FIRST_BACKOFF * 2_i32.pow(doublings)
}

pub(crate) fn log_outcome(engine: &Engine, receipt: &Receipt, attempt: &Attempt, now: Timestamp) {
    engine.log(LogEvent::Outcome {
        endpoint: receipt.key.endpoint.clone(),
        id: receipt.key.id.clone(),
        state: receipt.state,
        attempts: receipt.attempts,
        reason: receipt.reason.clone(),
        had_effect: attempt.had_effect,
        waited_ms: now.as_millisecond() - receipt.received.as_millisecond(),
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    fn state_after(attempts: u32, attempt: &Attempt, error: ApplyError) -> Option<ReceiptState> {
        let mut receipt = Receipt::linked(&"shop".into(), &"cus_1".into(), Timestamp::UNIX_EPOCH);
        receipt.attempts = attempts;
        judge(&mut receipt, attempt, Err(error)).ok()?;
        Some(receipt.state)
    }

    #[test]
    fn a_retryable_error_fails_a_receipt_only_at_the_last_attempt() {
        let after = |attempts| {
            state_after(
                attempts,
                &Attempt::default(),
                ApplyError::Retryable("down".into()),
            )
        };
        assert_eq!(after(MAX_ATTEMPTS - 1), Some(ReceiptState::Received));
        assert_eq!(after(MAX_ATTEMPTS), Some(ReceiptState::Failed));
    }

    #[test]
    fn a_receipt_whose_facts_are_in_the_books_never_fails() {
        let attempt = Attempt {
            had_effect: true,
            ..Attempt::default()
        };
        let refused = ApplyError::Permanent("no key".into());
        assert_eq!(
            state_after(1, &attempt, refused),
            Some(ReceiptState::Processed)
        );
    }

    #[test]
    fn our_own_trouble_settles_nothing() {
        assert_eq!(
            state_after(MAX_ATTEMPTS, &Attempt::default(), ApplyError::Contended),
            None
        );
    }

    #[test]
    fn the_attempts_take_about_an_hour_and_a_half() {
        let waited: SignedDuration = (1..MAX_ATTEMPTS).map(backoff).sum();
        assert_eq!(waited.as_mins(), 85);
    }
}
