//! Changes one record: reads it, works out its next state, and writes that unless someone else has
//! written meanwhile.

use std::time::Duration;

use hookbook_books::{EndpointName, Fact, LookupKey, Record};
use hookbook_store::{Commit, CommitOutcome, RecordKey, StoreError, StoredRecord};

use super::{ApplyError, ControlCache};
use crate::notify::{self, Audience, Change};
use crate::{Engine, Settings};

const MAX_RACES: u64 = 12;

/// Writes records, each together with the notices that its change owes the app.
pub(crate) struct Writer<'a> {
    engine: &'a Engine,
    settings: &'a Settings,
    control: &'a ControlCache<'a>,
}

/// How a write of a record came out.
#[derive(PartialEq)]
pub(crate) enum Race {
    Won,
    /// Another writer was first, and nothing was written.
    Lost,
}

impl<'a> Writer<'a> {
    pub(crate) fn new(
        engine: &'a Engine,
        settings: &'a Settings,
        control: &'a ControlCache<'a>,
    ) -> Self {
        Self {
            engine,
            settings,
            control,
        }
    }

    /// Merges a fact into its record, and passes the result on to the record's children.
    pub(crate) async fn merge(
        &self,
        endpoint: &EndpointName,
        fact: &Fact,
        audience: Audience,
    ) -> Result<Record, ApplyError> {
        let key = RecordKey::new(endpoint, fact.key());
        let record = self
            .edit(&key, audience, |record| record.with_fact(fact.clone()))
            .await?;
        // Even if the fact was no news: the attempt that wrote it may have died before this point.
        for child in self.children_of(&key).await? {
            self.edit(&child, audience, |child| child.inheriting_from(&record))
                .await?;
        }
        Ok(record)
    }

    /// Names the records that inherit from this one.
    pub(crate) async fn children_of(
        &self,
        parent: &RecordKey,
    ) -> Result<Vec<RecordKey>, StoreError> {
        match LookupKey::of_children(&parent.object) {
            Some(children) => self.engine.table.look_up(&parent.endpoint, &children).await,
            None => Ok(Vec::new()),
        }
    }

    /// Passes the stored record through `edit`, and stores and returns the result. After a lost
    /// race, `edit` is called again on the newer record. An edit that changes nothing costs no
    /// write.
    pub(crate) async fn edit(
        &self,
        key: &RecordKey,
        audience: Audience,
        edit: impl Fn(Record) -> Record,
    ) -> Result<Record, ApplyError> {
        for race in 1..=MAX_RACES {
            let old = self.engine.table.record(key).await?.intact()?;
            let mut new = edit(old.record.clone());
            let parent = self.new_parent(&old, &new).await?;
            if let Some(parent) = &parent {
                new = new.inheriting_from(&parent.record);
            }

            if new == old.record {
                return Ok(new);
            }
            if self.replace(&old, &new, parent.as_ref(), audience).await? == Race::Won {
                return Ok(new);
            }
            let longest_wait_ms = 4 * race * race;
            tokio::time::sleep(Duration::from_millis(fastrand::u64(..longest_wait_ms))).await;
        }
        Err(ApplyError::Contended)
    }

    /// Reads the parent of `new`, if that is not the one that `old` has inherited from already.
    async fn new_parent(
        &self,
        old: &StoredRecord,
        new: &Record,
    ) -> Result<Option<StoredRecord>, StoreError> {
        let Some(parent) = new.parent() else {
            return Ok(None);
        };
        if old.record.parent().as_ref() == Some(&parent) {
            return Ok(None);
        }
        let stored = self
            .engine
            .table
            .record(&RecordKey::new(&old.endpoint, parent))
            .await?;
        stored.intact().map(Some)
    }

    /// Writes `new` over `old`, with notices if the app can see the difference. `parent` is a
    /// record that must not have changed either.
    pub(crate) async fn replace(
        &self,
        old: &StoredRecord,
        new: &Record,
        parent: Option<&StoredRecord>,
        audience: Audience,
    ) -> Result<Race, ApplyError> {
        self.control.ensure_not_paused(&old.endpoint).await?;

        let mut version = old.version;
        let mut notices = Vec::new();
        if new.view() != old.record.view() {
            let now = self.engine.now();
            // The time keeps versions growing even after the table is restored to an earlier state.
            version = now.as_millisecond().max(old.version + 1);
            let destinations = self.settings.config.destinations.values();
            notices = Change { old, new, version }.notices(destinations, audience, now);
        }

        let commit = Commit {
            old,
            new,
            version,
            parent,
            notices: &notices,
        };
        match self.engine.table.commit(commit).await? {
            CommitOutcome::Committed => {
                notify::enqueue_all(self.engine, &notices).await;
                Ok(Race::Won)
            }
            CommitOutcome::LostRace => Ok(Race::Lost),
            CommitOutcome::TooLarge => {
                let key = new.key();
                Err(ApplyError::Permanent(format!(
                    "{} {} would outgrow what one item and one transaction can hold",
                    key.kind, key.id
                )))
            }
        }
    }
}
