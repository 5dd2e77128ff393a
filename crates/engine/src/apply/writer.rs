//! Changes records: writes what was planned, and plans anew if someone else has written meanwhile.

use std::collections::BTreeMap;
use std::slice;

use futures::future::join_all;
use futures::{StreamExt, TryStreamExt, stream};
use hookbook_books::Record;
use hookbook_store::{Commit, CommitOutcome, RecordKey, Weight, wait_after_losing};

use super::permit::Permit;
use super::plan::{News, Planner};
use super::{ApplyError, Edit};
use crate::{Engine, READS_AT_ONCE, Settings, notify};

/// How often a commit is tried before its receipt is left for later.
pub const MAX_RACES: u64 = 12;
const WRITES_AT_ONCE: usize = 16;

/// Writes records, each together with the notices that its change owes the app.
pub(crate) struct Writer<'a> {
    pub(super) engine: &'a Engine,
    pub(super) settings: &'a Settings,
    /// An erasure needs none, since scrubbing is right at any moment.
    pub(super) permit: Option<&'a Permit<'a>>,
}

/// The commits that may be sent side by side. Stages follow each other in this order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    /// Another writer may yet push such a commit over the limit, so it goes while nothing is written.
    Heavy,
    /// Parents go before their children, so that a child is written once.
    Light { generation: u8 },
}

impl<'a> Writer<'a> {
    pub(crate) fn for_erasure(engine: &'a Engine, settings: &'a Settings) -> Self {
        Self {
            engine,
            settings,
            permit: None,
        }
    }

    /// Makes one edit.
    pub(crate) async fn edit(&self, key: &RecordKey, edit: Edit<'_>) -> Result<(), ApplyError> {
        let planner = self.planner_for(slice::from_ref(key)).await?;
        self.carry_out(&planner, key, edit).await?;
        Ok(())
    }

    /// Merges facts into their records, with one commit for all that meet on a record. Nothing is
    /// written if any commit would be too large. `had_effect` is set once a fact is in the books.
    pub(super) async fn merge(
        &self,
        news: Vec<News<'_>>,
        had_effect: &mut bool,
    ) -> Result<Vec<Commit>, ApplyError> {
        let mut by_record = BTreeMap::<_, Vec<_>>::new();
        for news in news {
            by_record.entry(news.key()).or_default().push(news);
        }
        let keys = Vec::from_iter(by_record.keys().cloned());
        let planner = self.planner_for(&keys).await?;

        let mut stages = BTreeMap::<_, Vec<_>>::new();
        let edits = Vec::from_iter(by_record.iter().map(|(key, news)| (key, Edit::Merge(news))));
        let stage_of_each = self.stages_of(&planner, &edits).await?;
        for (stage, edit) in stage_of_each.into_iter().zip(edits) {
            stages.entry(stage).or_default().push(edit);
        }

        let mut commits = Vec::new();
        for (stage, edits) in stages {
            for side_by_side in edits.chunks(self.writes_at_once(&stage)) {
                let mut writes = Vec::new();
                for &(key, edit) in side_by_side {
                    writes.push(self.carry_out(&planner, key, edit));
                }
                let results = join_all(writes).await;
                *had_effect |= results.iter().any(Result::is_ok);
                for result in results {
                    commits.push(result?);
                }
            }
        }
        Ok(commits)
    }

    async fn planner_for(&self, keys: &[RecordKey]) -> Result<Planner<'a>, ApplyError> {
        Ok(Planner::for_records(self.engine, self.settings, keys).await?)
    }

    /// Weighs each edit's commit, and fails if one is too large.
    async fn stages_of(
        &self,
        planner: &Planner<'_>,
        edits: &[(&RecordKey, Edit<'_>)],
    ) -> Result<Vec<Stage>, ApplyError> {
        let planning = Vec::from_iter(edits.iter().map(|&(key, edit)| planner.plan(key, edit)));
        let mut commits = stream::iter(planning).buffered(READS_AT_ONCE);

        let mut stages = Vec::new();
        while let Some(commit) = commits.try_next().await? {
            let generation = commit.new.key().kind.generation();
            stages.push(match self.engine.table.weigh(&commit)? {
                Weight::Light => Stage::Light { generation },
                Weight::Heavy => Stage::Heavy,
                Weight::TooHeavy | Weight::Oversized => return Err(too_large(&commit.new)),
            });
        }
        Ok(stages)
    }

    fn writes_at_once(&self, stage: &Stage) -> usize {
        // Fenced writes would collide on their fence.
        if *stage == Stage::Heavy || self.permit.is_some_and(Permit::is_fenced) {
            1
        } else {
            WRITES_AT_ONCE
        }
    }

    /// Plans an edit and writes it, until no other writer is first. Returns the commit that went
    /// through. An edit that changes nothing costs no write.
    async fn carry_out(
        &self,
        planner: &Planner<'_>,
        key: &RecordKey,
        edit: Edit<'_>,
    ) -> Result<Commit, ApplyError> {
        for race in 1..=MAX_RACES {
            let commit = planner.plan(key, edit).await?;
            if commit.new == commit.old.record {
                return Ok(commit);
            }
            if self.send(&commit).await? {
                planner.remember(&commit).await;
                return Ok(commit);
            }
            tokio::time::sleep(wait_after_losing(race)).await;
            planner.forget(&commit).await;
        }
        Err(ApplyError::Contended)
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
