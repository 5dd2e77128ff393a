//! Works out a record's next state, and the notices that go with it. Nothing here writes.

use std::collections::BTreeMap;

use hookbook_books::{EventId, Fact, LookupKey, Record};
use hookbook_store::{Commit, Origin, Receipt, RecordKey, StoreError, StoredRecord};
use tokio::sync::Mutex;

use crate::notify::{self, Audience, commit_of};
use crate::{Engine, Settings};

/// A fact, and the receipt that brings it.
#[derive(Clone, Copy)]
pub(crate) struct News<'a> {
    fact: &'a Fact,
    receipt: &'a Receipt,
}

impl<'a> News<'a> {
    pub(super) fn of(receipt: &'a Receipt, facts: &'a [Fact]) -> Vec<Self> {
        facts.iter().map(|fact| Self { fact, receipt }).collect()
    }

    /// Names the record that it is about.
    pub(super) fn key(&self) -> RecordKey {
        RecordKey::new(&self.receipt.key.endpoint, self.fact.key())
    }
}

/// What is done to a record.
#[derive(Clone, Copy)]
pub(crate) enum Edit<'a> {
    /// It takes in these facts, which are in the order of their events.
    Merge(&'a [News<'a>]),
    /// It takes what its parents hand down now, after this receipt has changed that.
    Inherit(&'a Receipt),
    Scrub,
}

impl<'a> Edit<'a> {
    /// Returns the edited record, and the receipt that the change follows from.
    fn applied_to(self, record: &Record) -> (Record, Option<&'a Receipt>) {
        match self {
            Self::Merge(news) => merged(record.clone(), news),
            Self::Inherit(receipt) => (record.clone(), Some(receipt)),
            Self::Scrub => (record.clone().scrubbed(), None),
        }
    }
}

/// Merges the facts in, and names the last receipt that made a difference. That one may have to
/// update the record's descendants, and another worker may already have settled one that made none.
fn merged<'a>(mut record: Record, news: &[News<'a>]) -> (Record, Option<&'a Receipt>) {
    let mut cause = news.first().map(|first| first.receipt);
    for News { fact, receipt } in news {
        let with_fact = record.clone().with_fact((*fact).clone());
        if with_fact != record {
            cause = Some(receipt);
        }
        record = with_fact;
    }
    (record, cause)
}

/// Plans commits, and reads each record only once for that. A copy that has gone stale does no
/// harm, since a commit checks all that it rests on.
pub(super) struct Planner<'a> {
    engine: &'a Engine,
    settings: &'a Settings,
    known: Mutex<BTreeMap<RecordKey, StoredRecord>>,
}

impl<'a> Planner<'a> {
    /// Reads the records that are to be edited, in one round trip.
    pub(super) async fn for_records(
        engine: &'a Engine,
        settings: &'a Settings,
        keys: &[RecordKey],
    ) -> Result<Self, StoreError> {
        let records = engine.table.records(keys).await?;
        Ok(Self {
            engine,
            settings,
            known: Mutex::new(keys.iter().cloned().zip(records).collect()),
        })
    }

    /// Returns the commit that makes the edit, if the record is still as it was read.
    pub(super) async fn plan(&self, key: &RecordKey, edit: Edit<'_>) -> Result<Commit, StoreError> {
        let old = self.record(key).await?;
        let (mut new, cause) = edit.applied_to(&old.record);

        // The commit checks that the parents have not changed. Such a change may not have found
        // this child, or may have found nothing to do to it.
        let mut parents = Vec::new();
        if matches!(edit, Edit::Inherit(_)) || new.parents() != old.record.parents() {
            while let Some(parent) = new.parents().into_iter().nth(parents.len()) {
                let parent = self.record(&RecordKey::new(&key.endpoint, parent)).await?;
                new = new.inheriting_from(&parent.record);
                parents.push(parent);
            }
        }

        let handed_down_by = match (edit, cause) {
            (Edit::Merge(_), Some(receipt)) => handed_down_by(&old, &new, receipt),
            _ => old.handed_down_by.clone(),
        };
        let audience = audience_of(cause);
        let mut commit = commit_of(self.settings, old, new, audience, self.engine.now());
        commit.parents = parents;
        commit.handed_down_by = handed_down_by;
        if let Some(receipt) = cause {
            let event = receipt.key_of_cause().unwrap_or(receipt.key.clone());
            notify::attribute(&mut commit.notices, &event, &self.settings.config);
        }
        Ok(commit)
    }

    /// Notes a commit that has gone through, so that the record's children need not read it.
    pub(super) async fn remember(&self, commit: &Commit) {
        let stored = StoredRecord::after(commit);
        self.known.lock().await.insert(stored.key(), stored);
    }

    /// Drops all that a refused commit rested on.
    pub(super) async fn forget(&self, commit: &Commit) {
        let mut known = self.known.lock().await;
        known.remove(&commit.old.key());
        for parent in &commit.parents {
            known.remove(&parent.key());
        }
    }

    async fn record(&self, key: &RecordKey) -> Result<StoredRecord, StoreError> {
        if let Some(known) = self.known.lock().await.get(key) {
            return known.clone().intact();
        }
        let stored = self.engine.table.record(key).await?;
        self.known.lock().await.insert(key.clone(), stored.clone());
        stored.intact()
    }
}

fn audience_of(cause: Option<&Receipt>) -> Audience {
    match cause {
        Some(receipt) if receipt.origin == Origin::Backfilled => Audience::OfBackfill,
        Some(receipt) => Audience::AsOf(receipt.happened()),
        // Only an erasure changes a record without a receipt.
        None => Audience::WithoutHistory,
    }
}

/// Names the receipt that must bring the record's descendants up to date after a merge.
fn handed_down_by(old: &StoredRecord, new: &Record, cause: &Receipt) -> Option<EventId> {
    if LookupKey::of_children(new.key()).is_empty() {
        return None;
    }
    // Whoever is handing down from a former parent will no longer come this way.
    let is_news = !new.hands_down_same_as(&old.record) || new.parents() != old.record.parents();
    match &old.handed_down_by {
        Some(earlier) if !is_news => Some(earlier.clone()),
        _ => Some(cause.key.id.clone()),
    }
}
