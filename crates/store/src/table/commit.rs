//! Writes a record together with all that must move with it: totals, lookups and notices.

use aws_sdk_dynamodb::types::TransactWriteItem;
use hookbook_books::{Change, EndpointName, Record};

use super::item::Item;
use super::lookup::lookup_key;
use super::write::WriteOutcome;
use super::{Notice, StoredRecord, Table};
use crate::Result;

/// DynamoDB's limit is 400 KB an item.
const MAX_RECORD_BYTES: usize = 380 << 10;
/// This is DynamoDB's limit for one transaction.
const MAX_WRITES: usize = 100;
/// The record itself is one of a commit's writes.
const MAX_OTHER_WRITES: usize = MAX_WRITES - 1;

/// A record's next state.
pub struct Commit<'a> {
    /// The record as it was read. The commit happens only if it is still so.
    pub old: &'a StoredRecord,
    /// The record as it is to be.
    pub new: &'a Record,
    /// The version that the app will see.
    pub version: i64,
    /// The parent that `new` has just inherited from, which must not have changed either. A change
    /// to it would not have found this child, whose lookup is only now being written.
    pub parent: Option<&'a StoredRecord>,
    /// What the app is owed for the change.
    pub notices: &'a [Notice],
}

/// How a commit came out.
#[derive(Debug, PartialEq)]
pub enum CommitOutcome {
    /// Everything was written.
    Committed,
    /// Someone else wrote first. The caller may read again and try again.
    LostRace,
    /// The record or its transaction is past DynamoDB's limits, so no retry will help.
    TooLarge,
}

impl Table {
    /// Writes the record, its notices and the changes to what is derived from it, or nothing.
    pub async fn commit(&self, commit: Commit<'_>) -> Result<CommitOutcome> {
        let Commit {
            old,
            new,
            version,
            parent,
            notices,
        } = commit;
        let item = old.next_item(new, version);

        let mut others = self.transact_notices(notices)?;
        for change in old.record.derived().changes_to(&new.derived()) {
            others.push(self.transact_change(&old.endpoint, &change)?);
        }
        if let Some(parent) = parent {
            others.push(self.transact_check(&parent.item_key(), parent.is_unchanged())?);
        }
        if others.len() > MAX_OTHER_WRITES || item.doc_text().len() > MAX_RECORD_BYTES {
            return Ok(CommitOutcome::TooLarge);
        }

        match self.put_together(item, old.is_unchanged(), others).await? {
            WriteOutcome::Written => Ok(CommitOutcome::Committed),
            WriteOutcome::Refused(_) => Ok(CommitOutcome::LostRace),
            WriteOutcome::Collided => {
                self.move_to_another_totals_shard();
                Ok(CommitOutcome::LostRace)
            }
        }
    }

    /// Changes derived rows by themselves. Only a rebuild does that: everything else moves such a
    /// row together with the record that explains it.
    pub async fn correct(&self, endpoint: &EndpointName, changes: &[Change]) -> Result<()> {
        for some in changes.chunks(MAX_WRITES) {
            let mut transaction = self.client.transact_write_items();
            for change in some {
                transaction = transaction.transact_items(self.transact_change(endpoint, change)?);
            }
            transaction.send().await?;
        }
        Ok(())
    }

    /// Describes the change to a derived row, for a transaction.
    fn transact_change(
        &self,
        endpoint: &EndpointName,
        change: &Change,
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
            } => self.transact_add(endpoint, *day, currency, *after - *before),
        }
    }
}
