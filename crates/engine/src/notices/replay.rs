//! Brings a destination up to date with the books as they are.

use std::collections::BTreeMap;

use futures::{StreamExt, TryStreamExt, stream};
use hookbook_books::{DestinationName, Reference};
use hookbook_config::{Destination, NoticeType};
use hookbook_store::{RecordKey, StoreError, StoredRecord};
use jiff::Timestamp;
use serde::Serialize;

use crate::engine::EnqueueTimeout;
use crate::notify::{Change, access_changed, next_version, send_notice_of, trial_ending};
use crate::query::access_among;
use crate::{Engine, Error, LeftUndone, Progress, READS_AT_ONCE, Result, Settings, Stage};

/// Says what is replayed. By default, that is all that the destination asks for.
#[derive(Default)]
pub struct ReplayFilter {
    /// Only what has changed since then.
    pub since: Option<Timestamp>,
    /// Only notices of these types, if there are any.
    pub types: Vec<NoticeType>,
    /// Only what belongs to this user.
    pub reference: Option<Reference>,
}

/// What a replay has done.
#[derive(Debug, Default, Serialize)]
pub struct Replayed {
    /// How many notices are on their way.
    pub replayed: usize,
    /// The records that could not be read.
    #[serde(skip_serializing_if = "LeftUndone::is_empty")]
    pub left: LeftUndone,
}

/// Tells a destination the present state of subscriptions, money objects and users' access, under
/// new ids and greater versions. It also schedules the warnings of trials.
pub async fn replay(
    engine: &Engine,
    destination: &DestinationName,
    filter: &ReplayFilter,
    progress: &dyn Progress,
) -> Result<Replayed> {
    let settings = engine.settings().await?;
    let replay = Replay {
        engine,
        settings: &settings,
        destination: narrowed(settings.config.destination(destination)?, &filter.types)?,
        filter,
        progress,
    };
    progress.begin(Stage::Replaying);

    let mut done = Replayed::default();
    let mut users = BTreeMap::<Reference, User>::new();
    let mut pages = engine.table.scan_records().chunks(READS_AT_ONCE);
    while let Some(page) = pages.next().await {
        let mut changed = Vec::new();
        for stored in page {
            let stored = done
                .left
                .unless_damaged(stored.and_then(StoredRecord::intact))?;
            let Some(stored) = stored.filter(|stored| replay.concerns(stored)) else {
                continue;
            };
            let has_changed = filter.since.is_none_or(|since| stored.changed >= since);
            if let Some(reference) = stored.record.bears_on() {
                let user = users.entry(reference).or_insert(User {
                    record: stored.key(),
                    has_changed,
                });
                user.has_changed |= has_changed;
            }
            if has_changed {
                changed.push(stored);
            }
        }
        let sending = changed.into_iter().map(|stored| replay.record(stored));
        done.replayed += replay.count_sent(sending).await?;
    }

    if replay.destination.lists(NoticeType::AccessChanged) {
        let sending = users
            .into_iter()
            .map(|(reference, user)| replay.access(reference, user));
        done.replayed += replay.count_sent(sending).await?;
    }
    Ok(done)
}

/// Returns the destination as if it listed only these types, which must be ones that it can be sent.
fn narrowed(destination: &Destination, types: &[NoticeType]) -> Result<Destination> {
    if destination.is_raw || types.contains(&NoticeType::EventReceived) {
        return Err(Error::EventsAreForwarded(destination.name.clone()));
    }
    if types.contains(&NoticeType::PaymentFailed) {
        return Err(Error::FailuresAreNotReplayed);
    }
    if let Some(&kind) = types.iter().find(|&&kind| !destination.lists(kind)) {
        return Err(Error::TypeNotListed(destination.name.clone(), kind));
    }
    Ok(match types {
        [] => destination.clone(),
        _ => destination.narrowed_to(types),
    })
}

struct Replay<'a> {
    engine: &'a Engine,
    settings: &'a Settings,
    destination: Destination,
    filter: &'a ReplayFilter,
    progress: &'a dyn Progress,
}

/// Someone whose access may be replayed.
struct User {
    /// One of the records that bear on it.
    record: RecordKey,
    /// Whether the filter takes any of those to have changed.
    has_changed: bool,
}

impl Replay<'_> {
    fn concerns(&self, stored: &StoredRecord) -> bool {
        let only = &self.filter.reference;
        let has_user = only.is_none() || *only == stored.record.reference();
        has_user && self.destination.hears_of(&stored.endpoint)
    }

    async fn count_sent(
        &self,
        sending: impl Iterator<Item = impl Future<Output = Result<bool, StoreError>>>,
    ) -> Result<usize, StoreError> {
        let mut results = stream::iter(sending).buffer_unordered(READS_AT_ONCE);
        let mut count = 0;
        while let Some(is_sent) = results.try_next().await? {
            count += usize::from(is_sent);
            self.progress.advance(usize::from(is_sent));
        }
        Ok(count)
    }

    /// Sends a record's state, if the destination wants such notices. If the record is written
    /// meanwhile, the notice is made anew.
    async fn record(&self, mut stored: StoredRecord) -> Result<bool, StoreError> {
        let engine = self.engine;
        self.schedule_trial_warning(&stored).await?;
        loop {
            let now = engine.now();
            let version = next_version(&stored, now);
            let draft = Change::none(&stored, version).state(None, now);
            let Some(notice) = draft.and_then(|draft| draft.replay_for(&self.destination, now))
            else {
                return Ok(false);
            };
            let table = &engine.table;
            if table
                .add_notice_with_version(&notice, &stored, version)
                .await?
            {
                engine.enqueue(&notice.key, EnqueueTimeout::OPERATOR).await;
                return Ok(true);
            }
            stored = table.record(&stored.key()).await?;
        }
    }

    /// Leaves out a warning whose time has passed, since the app may have had it and sent its mail.
    async fn schedule_trial_warning(&self, stored: &StoredRecord) -> Result<(), StoreError> {
        let now = self.engine.now();
        if let Some(warning) = trial_ending(stored.key(), &stored.record, now)
            && !warning.has_passed(now)
            && let Some(notice) = warning.notice_for(&self.destination, now)
        {
            self.engine.table.put_notice(&notice).await?;
        }
        Ok(())
    }

    async fn access(&self, reference: Reference, user: User) -> Result<bool, StoreError> {
        if !user.has_changed && !self.has_passed_a_deadline(reference).await? {
            return Ok(false);
        }
        let stored = self.engine.table.record(&user.record).await?;
        let sent = send_notice_of(self.engine, stored, |stored| {
            let now = self.engine.now();
            let draft = access_changed(stored.key(), stored.record.bears_on()?, now);
            draft.replay_for(&self.destination, now)
        });
        Ok(sent.await?.is_some())
    }

    /// Tells whether time alone has changed a user's access within the filter's period.
    async fn has_passed_a_deadline(&self, reference: Reference) -> Result<bool, StoreError> {
        let now = self.engine.now();
        let since = self.filter.since.unwrap_or(now);
        let policy = &self.settings.config.access;
        let counts = |endpoint: &_| self.destination.hears_of(endpoint);
        let then = access_among(self.engine, policy, reference, counts, since).await?;
        Ok(then.changes_at.is_some_and(|at| at <= now.as_second()))
    }
}
