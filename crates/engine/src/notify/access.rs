//! The notices about access, trials and failed payments. They only name their subject, and the
//! courier works out what they say.

use hookbook_books::{Access, Record, Reference, Status};
use hookbook_config::NoticeType;
use hookbook_store::{Payload, RecordKey};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::{Change, Deadline, Draft};

const TRIAL_WARNING: SignedDuration = SignedDuration::from_hours(3 * 24);

impl Change<'_> {
    /// Drafts `access.changed` for the user whom the record bears on, and for one that it has left.
    pub(super) fn access(&self, happened: Timestamp, now: Timestamp) -> Vec<Draft> {
        let present = self
            .new
            .bears_on()
            .map(|user| access_changed(self.old.key(), user, now));
        let drafts = present.into_iter().chain(self.access_of_former_user(now));
        drafts.map(|draft| Draft { happened, ..draft }).collect()
    }

    pub(super) fn access_of_former_user(&self, now: Timestamp) -> Option<Draft> {
        let user = self.old.record.bears_on()?;
        let has_left = self.new.bears_on().as_ref() != Some(&user);
        has_left.then(|| access_changed(self.old.key(), user, now))
    }

    /// Drafts `payment.failed`, if the change brings a later failure than was known.
    pub(super) fn failure(&self) -> Option<Draft> {
        let failed_at = self.new.failed_payment()?.failed_at;
        let known = self.old.record.failed_payment();
        if known.is_some_and(|known| known.failed_at >= failed_at) {
            return None;
        }
        let record = self.old.key();
        Some(Draft {
            kind: NoticeType::PaymentFailed,
            endpoint: record.endpoint.clone(),
            happened: failed_at,
            subject: json!([NoticeType::PaymentFailed, record, failed_at]),
            payload: Payload::FailedPayment(record),
        })
    }

    /// Drafts `subscription.trial_ending`, if the change begins a trial or moves its end.
    pub(super) fn new_trial(&self, now: Timestamp) -> Option<Deadline> {
        if end_of_trial(self.new, now) == end_of_trial(&self.old.record, now) {
            return None;
        }
        trial_ending(self.old.key(), self.new, now)
    }
}

/// Drafts `access.changed` for a user whom this record bears on, or did.
pub(crate) fn access_changed(record: RecordKey, reference: Reference, now: Timestamp) -> Draft {
    Draft {
        kind: NoticeType::AccessChanged,
        endpoint: record.endpoint.clone(),
        happened: now,
        subject: json!([NoticeType::AccessChanged, record, reference, now]),
        payload: Payload::Access { reference, record },
    }
}

/// Drafts `access.changed` for whoever has this record at that time.
pub(crate) fn access_at(record: RecordKey, at: Timestamp) -> Deadline {
    Deadline(Draft {
        kind: NoticeType::AccessChanged,
        endpoint: record.endpoint.clone(),
        happened: at,
        subject: json!([NoticeType::AccessChanged, record, at]),
        payload: Payload::AccessOfOwner(record),
    })
}

/// Drafts the `access.changed` that will follow this answer if no event comes first.
pub(crate) fn next_change_of(access: &Access) -> Option<Deadline> {
    let at = access.changes_at?;
    let mut sources = access.sources.iter();
    let ending = sources.find(|source| source.until == Some(at))?;
    let record = RecordKey::new(&ending.endpoint, ending.record());
    Some(access_at(record, Timestamp::from_second(at).ok()?))
}

/// Drafts `subscription.trial_ending`, if the record is of a subscription on trial.
pub(crate) fn trial_ending(key: RecordKey, record: &Record, now: Timestamp) -> Option<Deadline> {
    let trial_end = end_of_trial(record, now)?;
    let warn_at = Timestamp::from_second(trial_end - TRIAL_WARNING.as_secs()).ok()?;
    Some(Deadline(Draft {
        kind: NoticeType::TrialEnding,
        endpoint: key.endpoint.clone(),
        happened: warn_at,
        subject: json!([NoticeType::TrialEnding, key, trial_end]),
        payload: Payload::TrialEnding {
            record: key,
            trial_end,
        },
    }))
}

/// Returns the Unix second at which a subscription's trial ends, if it is on one.
pub(crate) fn end_of_trial(record: &Record, now: Timestamp) -> Option<i64> {
    let subscription = record.subscription()?;
    let end = subscription.trial_end?;
    (subscription.status == Status::Trialing && now.as_second() < end).then_some(end)
}
