//! Changes a record: reads it, plans its next state, and writes that unless someone else has written
//! meanwhile.

use futures::{StreamExt, TryStreamExt, stream};
use hookbook_books::{EventId, Fact, LookupKey, Record};
use hookbook_store::{
    Commit, CommitOutcome, ReceiptKey, RecordKey, StoreError, StoredRecord, Weight,
    wait_after_losing,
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
    /// The event that the changes follow from, if they do from one.
    pub(super) cause: Option<ReceiptKey>,
    /// An erasure needs none, since scrubbing is right at any moment.
    pub(super) permit: Option<&'a Permit<'a>>,
}

/// What is done to a record.
#[derive(Clone, Copy)]
pub(crate) enum Edit<'a> {
    /// It takes in a fact of this receipt.
    Merge(&'a Fact, &'a EventId),
    /// It takes what its parents hand down now.
    Inherit,
    Scrub,
}

/// An edit, and the commit that makes it if the record is still as it was read.
pub(super) struct Plan<'a> {
    pub(super) edit: Edit<'a>,
    commit: Commit,
}

impl Plan<'_> {
    /// Tells whether the plan rests on a parent as it was before one of these commits.
    fn is_outdated_by(&self, commits: &[Commit]) -> bool {
        let mut changed = commits
            .iter()
            .filter(|commit| commit.new != commit.old.record);
        changed.any(|commit| {
            let mut parents = self.commit.parents.iter();
            parents.any(|parent| parent.record.key() == commit.new.key())
        })
    }
}

impl<'a> Writer<'a> {
    pub(crate) fn for_erasure(engine: &'a Engine, settings: &'a Settings) -> Self {
        Self {
            engine,
            settings,
            audience: Audience::WithoutHistory,
            cause: None,
            permit: None,
        }
    }

    /// Plans the merge of each fact, and fails if any would be too large. Nothing is written, so a
    /// receipt that fails here has no effect.
    pub(super) async fn plan_merges<'f>(
        &self,
        receipt: &'f ReceiptKey,
        facts: &'f [Fact],
    ) -> Result<Vec<Plan<'f>>, ApplyError> {
        let planning: Vec<_> = facts
            .iter()
            .map(|fact| {
                let key = RecordKey::new(&receipt.endpoint, fact.key());
                self.plan(key, Edit::Merge(fact, &receipt.id))
            })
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
        self.carry_out(self.plan(key, edit).await?, &[]).await?;
        Ok(())
    }

    /// Writes what was planned, and plans anew after a lost race. Returns the commit that went
    /// through. An edit that changes nothing costs no write. `since` holds our own commits since
    /// the plan was made.
    pub(super) async fn carry_out(
        &self,
        mut plan: Plan<'_>,
        since: &[Commit],
    ) -> Result<Commit, ApplyError> {
        if plan.is_outdated_by(since) {
            plan = self.plan(plan.commit.old.key(), plan.edit).await?;
        }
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
            Edit::Merge(fact, _) => old.record.clone().with_fact(fact.clone()),
            Edit::Inherit => old.record.clone(),
            Edit::Scrub => old.record.clone().scrubbed(),
        };

        // The commit checks that the parents have not changed. Such a change may not have found
        // this child, or may have found nothing to do to it.
        let mut parents = Vec::new();
        if matches!(edit, Edit::Inherit) || new.parents() != old.record.parents() {
            while let Some(parent) = new.parents().into_iter().nth(parents.len()) {
                let parent = RecordKey::new(&key.endpoint, parent);
                let parent = self.engine.table.record(&parent).await?.intact()?;
                new = new.inheriting_from(&parent.record);
                parents.push(parent);
            }
        }

        let mut commit = Commit {
            parents,
            handed_down_by: handed_down_by(&old, &new, edit),
            ..commit_of(self.settings, old, new, self.audience, self.engine.now())
        };
        if let Some(cause) = &self.cause {
            notify::attribute(&mut commit.notices, cause, &self.settings.config);
        }
        Ok(Plan { edit, commit })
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

/// Names the receipt that must bring the record's descendants up to date after this edit.
fn handed_down_by(old: &StoredRecord, new: &Record, edit: Edit) -> Option<EventId> {
    let Edit::Merge(_, receipt) = edit else {
        return old.handed_down_by.clone();
    };
    if LookupKey::of_children(new.key()).is_empty() {
        return None;
    }
    // Whoever is handing down from a former parent will no longer come this way.
    let is_news = !new.hands_down_same_as(&old.record) || new.parents() != old.record.parents();
    match &old.handed_down_by {
        Some(earlier) if !is_news => Some(earlier.clone()),
        _ => Some(receipt.clone()),
    }
}

fn too_large(record: &Record) -> ApplyError {
    let key = record.key();
    ApplyError::Permanent(format!(
        "{} {} would outgrow what one item and one transaction can hold",
        key.kind, key.id
    ))
}
