//! Changes a record: reads it, plans its next state, and writes that unless someone else has written
//! meanwhile.

use futures::{StreamExt, TryStreamExt, stream};
use hookbook_books::{EndpointName, Fact, Record};
use hookbook_store::{
    Commit, CommitOutcome, RecordKey, StoreError, StoredRecord, Weight, wait_after_losing,
};

use super::ApplyError;
use super::permit::Permit;
use crate::notify::{self, Audience, commit_of};
use crate::{Engine, READS_AT_ONCE, Settings};

const MAX_RACES: u64 = 12;

/// Writes records, each together with the notices that its change owes the app.
pub(crate) struct Writer<'a> {
    pub(super) engine: &'a Engine,
    pub(super) settings: &'a Settings,
    pub(super) audience: Audience,
    /// An erasure needs none, since scrubbing is right at any moment.
    pub(super) permit: Option<&'a Permit<'a>>,
}

/// What is done to a record.
#[derive(Clone, Copy)]
pub(crate) enum Edit<'a> {
    Merge(&'a Fact),
    /// It takes its parent's present state.
    Inherit,
    Scrub,
}

/// An edit, and the commit that makes it if the record is still as it was read.
pub(super) struct Plan<'a> {
    pub(super) edit: Edit<'a>,
    commit: Commit,
}

impl<'a> Writer<'a> {
    pub(crate) fn for_erasure(engine: &'a Engine, settings: &'a Settings) -> Self {
        Self {
            engine,
            settings,
            audience: Audience::WithoutHistory,
            permit: None,
        }
    }

    /// Plans the merge of each fact, and fails if any would be too large. Nothing is written, so a
    /// receipt that fails here has no effect.
    pub(super) async fn plan_merges<'f>(
        &self,
        endpoint: &EndpointName,
        facts: &'f [Fact],
    ) -> Result<Vec<Plan<'f>>, ApplyError> {
        let planning: Vec<_> = facts
            .iter()
            .map(|fact| self.plan(RecordKey::new(endpoint, fact.key()), Edit::Merge(fact)))
            .collect();
        let mut plans = stream::iter(planning).buffered(READS_AT_ONCE);

        let mut heavy = Vec::new();
        let mut light = Vec::new();
        while let Some(plan) = plans.try_next().await? {
            match self.engine.table.weigh(&plan.commit)? {
                Weight::Light => light.push(plan),
                Weight::Heavy => heavy.push(plan),
                Weight::TooHeavy | Weight::Oversized => return Err(too_large(&plan.commit.new)),
            }
        }
        // Another writer may yet push a heavy one over the limit, so those go first.
        heavy.extend(light);
        Ok(heavy)
    }

    /// Plans an edit, and carries it out.
    pub(crate) async fn edit(&self, key: RecordKey, edit: Edit<'_>) -> Result<(), ApplyError> {
        self.carry_out(self.plan(key, edit).await?).await?;
        Ok(())
    }

    /// Writes what was planned, and plans anew after a lost race. Returns the commit that went
    /// through. An edit that changes nothing costs no write.
    pub(super) async fn carry_out(&self, mut plan: Plan<'_>) -> Result<Commit, ApplyError> {
        for race in 1..=MAX_RACES {
            let commit = &plan.commit;
            if commit.new == commit.old.record || self.send(commit).await? {
                return Ok(plan.commit);
            }
            tokio::time::sleep(wait_after_losing(race)).await;
            plan = self.plan(commit.old.key(), plan.edit).await?;
        }
        Err(ApplyError::Contended)
    }

    async fn plan<'e>(&self, key: RecordKey, edit: Edit<'e>) -> Result<Plan<'e>, StoreError> {
        let old = self.engine.table.record(&key).await?.intact()?;
        let mut new = match edit {
            Edit::Merge(fact) => old.record.clone().with_fact(fact.clone()),
            Edit::Inherit => old.record.clone(),
            Edit::Scrub => old.record.clone().scrubbed(),
        };

        // The commit checks that the parent has not changed. Such a change may not have found this
        // child, or may have found nothing to do to it.
        let mut parent = None;
        if matches!(edit, Edit::Inherit) || new.parent() != old.record.parent() {
            parent = self.parent_of(&key.endpoint, &new).await?;
        }
        if let Some(parent) = &parent {
            new = new.inheriting_from(&parent.record);
        }

        let now = self.engine.now();
        let commit = Commit {
            parent,
            ..commit_of(self.settings, old, new, self.audience, now)
        };
        Ok(Plan { edit, commit })
    }

    async fn parent_of(
        &self,
        endpoint: &EndpointName,
        child: &Record,
    ) -> Result<Option<StoredRecord>, StoreError> {
        let Some(parent) = child.parent() else {
            return Ok(None);
        };
        let key = RecordKey::new(endpoint, parent);
        self.engine.table.record(&key).await?.intact().map(Some)
    }

    /// Returns false if another writer was first.
    async fn send(&self, commit: &Commit) -> Result<bool, ApplyError> {
        let fence = match self.permit {
            Some(permit) => permit.check().await?,
            None => None,
        };
        match self.engine.table.commit(commit, fence).await? {
            CommitOutcome::Committed => {
                notify::enqueue_all(self.engine, &commit.notices).await;
                Ok(true)
            }
            CommitOutcome::LostRace => {
                if let Some(permit) = self.permit {
                    permit.check_after_refusal().await?;
                }
                Ok(false)
            }
            CommitOutcome::TooLarge => Err(too_large(&commit.new)),
        }
    }
}

fn too_large(record: &Record) -> ApplyError {
    let key = record.key();
    ApplyError::Permanent(format!(
        "{} {} would outgrow what one item and one transaction can hold",
        key.kind, key.id
    ))
}
