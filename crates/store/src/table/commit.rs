//! Writes a record together with all that must move with it: totals, lookups and notices.

use aws_sdk_dynamodb::types::TransactWriteItem;
use hookbook_books::{Change, EndpointName, EventId, Record};
use jiff::Timestamp;

use super::item::Item;
use super::lookup::lookup_key;
use super::weight::in_parts;
use super::write::WriteOutcome;
use super::{Fence, Notice, Shard, StoredRecord, Table, Weight};
use crate::Result;

/// A record's next state.
pub struct Commit {
    /// The record as it was read. The commit happens only if it is still so.
    pub old: StoredRecord,
    /// The record as it is to be.
    pub new: Record,
    /// When the change is made.
    pub at: Timestamp,
    /// The version that the app will see.
    pub version: i64,
    /// The parents that `new` has just inherited from, which must not have changed either.
    pub parents: Vec<StoredRecord>,
    /// What [`StoredRecord::handed_down_by`] is to be.
    pub handed_down_by: Option<EventId>,
    /// What the app is owed for the change.
    pub notices: Vec<Notice>,
    pub(super) revision: u64,
}

impl Commit {
    /// Starts the step from `old` to `new`, with no parents and no notices.
    pub fn new(old: StoredRecord, new: Record, version: i64, at: Timestamp) -> Self {
        Self {
            old,
            new,
            at,
            version,
            parents: Vec::new(),
            handed_down_by: None,
            notices: Vec::new(),
            revision: fastrand::u64(..),
        }
    }
}

/// How a commit came out.
#[derive(Debug, PartialEq)]
pub enum CommitOutcome {
    /// Everything was written.
    Committed,
    /// Someone else wrote first, or took a turn. The caller may read again and try again.
    LostRace,
    /// It is past DynamoDB's limits and was not sent, so no retry will help.
    TooLarge,
}

impl Table {
    /// Says how near a commit comes to DynamoDB's limits.
    pub fn weigh(&self, commit: &Commit) -> Result<Weight> {
        Ok(Weight::of(&self.writes_of(commit, Shard::default())?))
    }

    /// Writes the record, its notices and the changes to what is derived from it, or nothing.
    pub async fn commit(&self, commit: &Commit, fence: Option<&Fence>) -> Result<CommitOutcome> {
        let shard = self.shards.take();
        let mut writes = self.writes_of(commit, shard)?;
        if Weight::of(&writes) > Weight::Heavy {
            return Ok(CommitOutcome::TooLarge);
        }
        if let Some(fence) = fence {
            writes.push(self.transact_fence(fence)?);
        }
        // Of a commit's writes, only those to totals are updates.
        let totals: Vec<_> = (0..writes.len())
            .filter(|&place| writes[place].update.is_some())
            .collect();

        let outcome = self.write_together(writes).await?;
        match &outcome {
            WriteOutcome::Collided(held) if held.iter().any(|place| totals.contains(place)) => {
                self.shards.replace();
            }
            _ => self.shards.give_back(shard),
        }
        if outcome.is_written() {
            Ok(CommitOutcome::Committed)
        } else {
            Ok(CommitOutcome::LostRace)
        }
    }

    /// Does as [`commit`](Self::commit), in several transactions if one cannot hold it all. Only a
    /// rebuild may do that, since only another rebuild can finish what was cut off in between.
    pub async fn commit_in_parts(&self, commit: &Commit, fence: &Fence) -> Result<CommitOutcome> {
        let writes = self.writes_of(commit, Shard::default())?;
        if Weight::of(&writes) == Weight::Oversized {
            return Ok(CommitOutcome::TooLarge);
        }
        if self.write_in_parts(writes, fence).await? {
            Ok(CommitOutcome::Committed)
        } else {
            Ok(CommitOutcome::LostRace)
        }
    }

    /// Changes derived rows by themselves. Only a rebuild does that: everything else moves such a
    /// row together with the record that explains it. Returns false if the fence no longer holds,
    /// or if the record that the changes follow from has been written since it was read.
    pub async fn correct(
        &self,
        changes: &[Change],
        notices: &[Notice],
        follow_from: Option<&StoredRecord>,
        fence: &Fence,
    ) -> Result<bool> {
        let mut writes = self.transact_notices(notices)?;
        if let Some(record) = follow_from {
            writes.push(self.transact_unchanged(record)?);
        }
        for change in changes {
            writes.push(self.transact_change(&fence.endpoint, change, Shard::default())?);
        }
        self.write_in_parts(writes, fence).await
    }

    /// Lists a commit's writes. The notices come first: if the writes go in parts and are cut off,
    /// a later rebuild finds a record or a row that is missing, but never a missing notice.
    fn writes_of(&self, commit: &Commit, shard: Shard) -> Result<Vec<TransactWriteItem>> {
        let Commit { old, new, .. } = commit;
        let mut writes = self.transact_notices(&commit.notices)?;
        let item = old.next_item(commit);
        writes.push(self.transact_put_if(item, old.is_unchanged())?);
        for parent in &commit.parents {
            writes.push(self.transact_unchanged(parent)?);
        }
        for change in old.record.derived().changes_to(&new.derived()) {
            // What a damaged record added before it was damaged is still in the totals.
            let is_counted = old.is_damaged && matches!(change, Change::Total { .. });
            if !is_counted {
                writes.push(self.transact_change(&old.endpoint, &change, shard)?);
            }
        }
        Ok(writes)
    }

    /// Returns false as soon as a part is refused.
    async fn write_in_parts(&self, writes: Vec<TransactWriteItem>, fence: &Fence) -> Result<bool> {
        for mut part in in_parts(writes) {
            part.push(self.transact_fence(fence)?);
            if !self.transact_patiently(part).await? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Describes the change to a derived row, for a transaction.
    fn transact_change(
        &self,
        endpoint: &EndpointName,
        change: &Change,
        shard: Shard,
    ) -> Result<TransactWriteItem> {
        match change {
            Change::RemoveLookup(lookup) => self.transact_delete(&lookup_key(endpoint, lookup)),
            Change::AddLookup(lookup) => {
                self.transact_put(Item::new(&lookup_key(endpoint, lookup)))
            }
            Change::Total {
                day,
                currency,
                before,
                after,
            } => self.transact_add(shard, endpoint, *day, currency, *after - *before),
        }
    }
}
