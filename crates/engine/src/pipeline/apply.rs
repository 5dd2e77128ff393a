//! Applies one receipt. Every step is safe to repeat, and the receipt is marked last, so dying anywhere loses nothing.

use std::panic::AssertUnwindSafe;

use futures::FutureExt;
use futures::future::try_join_all;
use hookbook_books::Reading;
use hookbook_store::{Origin, Receipt, ReceiptKey, ReceiptState, StoreError};
use jiff::SignedDuration;

use super::fetch::Need;
use super::notify::notices_of_event;
use super::{ApplyError, Audience, Bookkeeper, reading_of};
use crate::LogEvent;

pub const MAX_ATTEMPTS: u32 = 10;
/// Doubled with each attempt, so that all ten take about an hour and a half.
const FIRST_BACKOFF: SignedDuration = SignedDuration::from_secs(10);

#[derive(Clone, Copy, PartialEq)]
pub enum Try {
    Normal,
    /// A worker died holding this receipt. The attempt is counted beforehand, in case it dies again.
    AfterADeath,
}

/// How far an attempt got.
#[derive(Default)]
struct Progress {
    reading: Option<Reading>,
    erased: bool,
    /// Its facts are in the books, so it must not end as `failed`, whatever happens to a fetch.
    counted: bool,
}

impl Bookkeeper<'_> {
    /// Returns the receipt as it was left, or `None` if there was nothing to do.
    /// The errors are those that say nothing against the receipt, which goes on waiting.
    pub async fn apply(
        &self,
        key: &ReceiptKey,
        manner: Try,
    ) -> Result<Option<Receipt>, ApplyError> {
        let table = &self.context.table;
        let Some(mut receipt) = table
            .receipt(key)
            .await?
            .filter(|receipt| receipt.state == ReceiptState::Received)
        else {
            return Ok(None);
        };
        self.check_pause(&key.endpoint).await?;
        self.note_match(&receipt).await?;

        let mut progress = Progress::default();
        let outcome = if manner == Try::AfterADeath && receipt.attempts >= MAX_ATTEMPTS {
            Err(ApplyError::Permanent(
                "the worker died each time that it tried this receipt".into(),
            ))
        } else {
            receipt.attempts += 1;
            if manner == Try::AfterADeath && !table.update_receipt(&mut receipt, &[]).await? {
                return Ok(None);
            }
            let attempt = AssertUnwindSafe(self.attempt(&receipt, &mut progress))
                .catch_unwind()
                .await;
            attempt.unwrap_or_else(|_| Err(ApplyError::Retryable("the worker panicked".into())))
        };

        (receipt.state, receipt.reason) = match outcome {
            Ok(()) => (ReceiptState::Processed, None),
            Err(ApplyError::Retryable(why)) if receipt.attempts < MAX_ATTEMPTS => {
                (ReceiptState::Received, Some(why))
            }
            Err(ApplyError::Retryable(why) | ApplyError::Permanent(why)) if progress.counted => {
                (ReceiptState::Processed, Some(why))
            }
            Err(ApplyError::Retryable(why) | ApplyError::Permanent(why)) => {
                (ReceiptState::Failed, Some(why))
            }
            Err(not_its_fault) => return Err(not_its_fault),
        };
        // A rebuild that began during a fetch has taken the facts of this receipt out again.
        self.check_pause(&key.endpoint).await?;
        self.mark(receipt, progress).await
    }

    async fn attempt(&self, receipt: &Receipt, progress: &mut Progress) -> Result<(), ApplyError> {
        // `doctor` is run before the settings are final, so it must not pin them.
        if receipt.is_probe() {
            return Ok(());
        }
        let (table, endpoint) = (&self.context.table, &receipt.key.endpoint);
        let rules = self.pinned_rules(receipt).await?;
        let reading = reading_of(table, receipt, &rules).await?;
        progress.erased = self.falls_under_erasure(endpoint, &reading).await?;
        let reading = progress.reading.insert(if progress.erased {
            reading.scrubbed()
        } else {
            reading
        });

        let audience = match receipt.origin {
            Origin::Backfilled => Audience::Nobody,
            _ => Audience::AsOf(receipt.happened()),
        };
        let (facts, mut need) = (
            reading.facts(&rules),
            reading.missing(&rules).cloned().map(Need::Object),
        );
        for fact in &facts {
            let folio = self.learn(endpoint, fact, audience).await?;
            if let Some(at) = folio
                .unsettled_tie_with(fact)
                .filter(|_| receipt.origin.is_event())
            {
                need = Some(Need::Tiebreak {
                    subscription: fact.key().id,
                    at,
                });
            }
        }
        progress.counted = !facts.is_empty();
        match need {
            Some(need) => self.fetch_missing(need, receipt, &rules).await,
            None => Ok(()),
        }
    }

    async fn falls_under_erasure(
        &self,
        endpoint: &hookbook_books::EndpointName,
        reading: &Reading,
    ) -> Result<bool, StoreError> {
        let table = &self.context.table;
        let owners: Vec<_> = reading
            .owners()
            .into_iter()
            .map(|owner| hookbook_store::RecordKey::new(endpoint, owner.clone()))
            .collect();
        let erased = try_join_all(owners.iter().map(|owner| table.is_erased(owner)))
            .await?
            .contains(&true);
        if erased {
            try_join_all(reading.objects().map(async |object| {
                table
                    .mark_erased(
                        &hookbook_store::RecordKey::new(endpoint, object.clone()),
                        self.context.now(),
                    )
                    .await
            }))
            .await?;
        }
        Ok(erased)
    }

    async fn mark(
        &self,
        mut receipt: Receipt,
        progress: Progress,
    ) -> Result<Option<Receipt>, ApplyError> {
        let (table, config, now) = (
            &self.context.table,
            &self.settings.config,
            self.context.now(),
        );
        let Progress {
            reading,
            erased,
            counted,
        } = progress;
        receipt.subscription = reading.as_ref().and_then(Reading::subscription);
        receipt.due =
            now + FIRST_BACKOFF * (1 << receipt.attempts.saturating_sub(1).min(MAX_ATTEMPTS));

        // Retention walks each endpoint's receipts once, and may have passed this one while it had failed.
        let retain = config
            .endpoints
            .get(&receipt.key.endpoint)
            .and_then(|endpoint| endpoint.retain_bodies);
        let expired = receipt.state == ReceiptState::Processed
            && retain.is_some_and(|retain| receipt.received + retain < now);
        if (erased || expired) && receipt.has_body() {
            receipt.remove_body(
                reading.as_ref(),
                if erased {
                    hookbook_store::Removal::Erased
                } else {
                    hookbook_store::Removal::Expired
                },
            );
        }

        let settled = receipt.state != ReceiptState::Received;
        let notices = if settled {
            notices_of_event(config.destinations.values(), &receipt, now)
        } else {
            Vec::new()
        };
        if !table.update_receipt(&mut receipt, &notices).await? {
            return Ok(None);
        }
        self.context.log(LogEvent::outcome(
            &receipt,
            counted,
            now.as_millisecond() - receipt.received.as_millisecond(),
        ));
        self.send_off(&notices).await;
        table.delete_removed_body(&receipt).await?;
        Ok(Some(receipt))
    }
}
