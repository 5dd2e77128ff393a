//! Works out the notices that a change owes the app. [`deliver`](crate::deliver) sends them.

mod access;
mod data;
mod draft;
mod event;
mod state;

use futures::future::join_all;
use hookbook_books::Record;
use hookbook_config::{Config, Destination};
use hookbook_store::{Commit, Notice, NoticeKey, ReceiptKey, StoreError, StoredRecord};
use jiff::Timestamp;

pub(crate) use access::{access_at, access_changed, end_of_trial, next_change_of, trial_ending};
pub use data::{AccessChanged, EventReceived, LedgerChanged, PaymentFailed, SubscriptionChanged};
use draft::Deadline;
pub(crate) use draft::Draft;
pub use draft::is_id;
pub(crate) use event::{draft_of_event, notices_of_event};

use crate::engine::EnqueueTimeout;
use crate::query::Subscription;
use crate::{Engine, Settings};

/// Who hears of a change.
#[derive(Clone, Copy)]
pub(crate) enum Audience {
    /// A replay will tell the app, so it hears only of a user whom a replay could no longer find.
    OfBackfill,
    /// The destinations that want what an event of this time has brought.
    AsOf(Timestamp),
    /// Every destination. No event has come, so an old failed payment must not pass for a new one.
    #[cfg_attr(
        not(feature = "sqlite"),
        expect(dead_code, reason = "only a rebuild corrects")
    )]
    OfCorrection,
    /// The same, but without the earlier state, which has been erased.
    WithoutHistory,
}

/// Plans the step from `old` to `new`, with the notices that it owes.
pub(crate) fn commit_of(
    settings: &Settings,
    old: StoredRecord,
    new: Record,
    audience: Audience,
    now: Timestamp,
) -> Commit {
    let mut version = old.version;
    if new.view() != old.record.view() {
        version = next_version(&old, now);
    }
    let change = Change {
        old: &old,
        new: &new,
        version,
    };
    let destinations = settings.config.destinations.values();
    let notices = change.notices(destinations, audience, now);
    let mut commit = Commit::new(old, new, version, now);
    commit.notices = notices;
    commit
}

/// The time keeps versions growing even after the table is restored to an earlier state.
pub(crate) fn next_version(stored: &StoredRecord, now: Timestamp) -> i64 {
    now.as_millisecond().max(stored.version + 1)
}

/// A record's step from one state to the next.
pub(crate) struct Change<'a> {
    old: &'a StoredRecord,
    new: &'a Record,
    /// The version that the app sees `new` under.
    version: i64,
}

impl<'a> Change<'a> {
    /// Returns the step that leaves a record as it is, for telling the app of it again.
    pub(crate) fn none(stored: &'a StoredRecord, version: i64) -> Self {
        Self {
            old: stored,
            new: &stored.record,
            version,
        }
    }

    /// Returns the notices for each of these destinations that wants to hear of the change.
    fn notices<'d>(
        &self,
        destinations: impl Iterator<Item = &'d Destination>,
        audience: Audience,
        now: Timestamp,
    ) -> Vec<Notice> {
        let drafts = self.drafts(audience, now);
        let is_silent = matches!(audience, Audience::OfBackfill);
        let trial = self.new_trial(now).filter(|_| !is_silent);

        let mut notices = Vec::new();
        for destination in destinations {
            notices.extend(
                drafts
                    .iter()
                    .filter_map(|draft| draft.notice_for(destination, now)),
            );
            notices.extend(
                trial
                    .as_ref()
                    .and_then(|trial| trial.notice_for(destination, now)),
            );
        }
        notices
    }

    /// Drafts what is to be told at once.
    fn drafts(&self, audience: Audience, now: Timestamp) -> Vec<Draft> {
        let previous = || Subscription::of(self.old);
        match audience {
            Audience::OfBackfill => Vec::from_iter(self.access_of_former_user(now)),
            Audience::AsOf(happened) => {
                let mut drafts = self.new_states(previous(), happened, now);
                drafts.extend(self.failure());
                drafts
            }
            Audience::OfCorrection => self.new_states(previous(), now, now),
            Audience::WithoutHistory => self.new_states(None, now, now),
        }
    }

    /// Drafts the record's new state, and its users' access, as far as those may have changed.
    fn new_states(
        &self,
        previous: Option<Subscription>,
        happened: Timestamp,
        now: Timestamp,
    ) -> Vec<Draft> {
        let mut drafts = Vec::new();
        if self.version != self.old.version {
            drafts.extend(self.state(previous, happened));
        }
        if *self.new != self.old.record {
            drafts.extend(self.access(happened, now));
        }
        drafts
    }
}

/// Marks the notices with the event that they follow from. That costs a write to an index, so it is
/// left out for a destination that keeps no history.
pub(crate) fn attribute(notices: &mut [Notice], cause: &ReceiptKey, config: &Config) {
    for notice in notices {
        let destination = config.destinations.get(&notice.key.destination);
        if destination.is_some_and(|destination| destination.keep_delivered.is_some()) {
            notice.cause = Some(cause.clone());
        }
    }
}

/// Tells the courier of notices that have been stored, apart from those that wait for a deadline.
pub(crate) async fn enqueue_all(engine: &Engine, notices: &[Notice]) {
    let due = notices.iter().filter(|notice| !notice.is_scheduled);
    join_all(due.map(|notice| engine.enqueue(&notice.key, EnqueueTimeout::FUNCTION))).await;
}

/// Stores and enqueues the notice that a record gives. If the record is written meanwhile, as by an
/// erasure, the notice is made anew.
pub(crate) async fn send_notice_of(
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
