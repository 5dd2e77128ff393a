//! The books: one item for each folio, and the pointers that lead to it.

use hookbook_books::{LookupKey, ObjectKey, Record};

use super::key::{join, split};
use super::write::{Condition, Written};
use super::{Item, ItemKey, Notice, Table, all, doc, item, number, number_in, text};
use crate::{Result, StoreError};

/// DynamoDB's limits are 400 KB an item and 100 writes a transaction.
const MAX_FOLIO_BYTES: usize = 380 << 10;
const MAX_WRITES: usize = 100;

/// Which folio, in whose books.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target {
    pub endpoint: String,
    pub key: ObjectKey,
}

impl Target {
    pub fn new(endpoint: &str, key: ObjectKey) -> Self {
        Self {
            endpoint: endpoint.into(),
            key,
        }
    }

    /// The endpoint sorts last, so one query finds an id in every endpoint's books.
    fn item_key(&self) -> ItemKey {
        ItemKey::new(
            &["F", &self.key.kind.to_string(), &self.key.id],
            &[&self.endpoint],
        )
    }

    fn pointer_key(&self, pointer: &LookupKey) -> ItemKey {
        let sk = join(&[&self.endpoint, &self.key.kind.to_string(), &self.key.id]);
        ItemKey {
            pk: pointer_partition(pointer),
            sk,
        }
    }

    fn parse(endpoint: &str, kind: &str, id: &str) -> Option<Self> {
        Some(Self::new(endpoint, ObjectKey::new(kind.parse().ok()?, id)))
    }

    pub(super) fn of_folio(key: &ItemKey) -> Result<Self> {
        split(&key.pk)
            .and_then(|[_, kind, id]| Self::parse(&key.sk, &kind, &id))
            .ok_or_else(|| key.unexpected())
    }

    pub(super) fn of_pointer(key: &ItemKey) -> Result<Self> {
        split(&key.sk)
            .and_then(|[endpoint, kind, id]| Self::parse(&endpoint, &kind, &id))
            .ok_or_else(|| key.unexpected())
    }
}

fn pointer_partition(pointer: &LookupKey) -> String {
    join(&["P", pointer.kind(), pointer.value()])
}

/// A folio as it was read. One that has never been written is empty.
#[derive(Clone, Debug)]
pub struct StoredRecord {
    pub target: Target,
    pub folio: Record,
    /// Grows with each change that the app can see.
    pub version: i64,
    /// The item's text could not be read, and `folio` is empty in its place.
    pub damaged: bool,
    /// Drawn anew for each write.
    revision: Option<u64>,
}

impl StoredRecord {
    fn absent(target: Target) -> Self {
        Self {
            folio: Record::empty(target.key.clone()),
            target,
            version: 0,
            damaged: false,
            revision: None,
        }
    }

    pub(super) fn from_item(item: &Item) -> Result<Self> {
        let absent = Self::absent(Target::of_folio(&ItemKey::of(item))?);
        let folio = Record::from_json(
            absent.target.key.clone(),
            super::text_in(item, "doc").unwrap_or_default(),
        );
        Ok(Self {
            damaged: folio.is_none(),
            folio: folio.unwrap_or(absent.folio),
            version: number_in(item, "version").unwrap_or(0),
            revision: number_in(item, "rev"),
            target: absent.target,
        })
    }

    /// Only a rebuild may go on from a damaged folio.
    pub fn intact(self) -> Result<Self> {
        let why = "it is not a folio; run `hookbook rebuild --apply`";
        if self.damaged {
            Err(StoreError::damaged(self.target.item_key(), why))
        } else {
            Ok(self)
        }
    }

    fn unchanged(&self) -> Condition {
        match self.revision {
            Some(revision) => Condition::new("rev = :read", [(":read", number(revision))]),
            None => Condition::new("attribute_not_exists(rev)", []),
        }
    }
}

/// A folio's next state, and all that must move with it.
pub struct Change<'a> {
    pub old: &'a StoredRecord,
    pub new: &'a Record,
    pub version: i64,
    /// The parent that `new` has just inherited from. Had it changed meanwhile, it would not have found this heir.
    pub parent: Option<&'a StoredRecord>,
    pub notices: &'a [Notice],
}

#[derive(Debug, PartialEq)]
pub enum Commit {
    Done,
    /// Someone else wrote first. Read again and try again.
    Lost,
    /// No retry will help.
    TooLarge,
}

impl Table {
    pub async fn folio(&self, target: &Target) -> Result<StoredRecord> {
        let item = self.get(&target.item_key(), None).await?;
        item.as_ref().map_or_else(
            || Ok(StoredRecord::absent(target.clone())),
            StoredRecord::from_item,
        )
    }

    /// The folios with this key in every endpoint's books.
    pub async fn folios(&self, key: &ObjectKey) -> Result<Vec<StoredRecord>> {
        let items = all(self.partition(&Target::new("", key.clone()).item_key().pk, "")).await?;
        items
            .iter()
            .map(|item| StoredRecord::from_item(item)?.intact())
            .collect()
    }

    /// Where a pointer leads, in order.
    pub async fn follow(&self, pointer: &LookupKey, endpoint: Option<&str>) -> Result<Vec<Target>> {
        let partition = pointer_partition(pointer);
        let query = match endpoint {
            Some(endpoint) => (self.partition(&partition, " AND begins_with(sk, :endpoint)"))
                .expression_attribute_values(":endpoint", text(join(&[endpoint, ""]))),
            None => self.partition(&partition, ""),
        };
        all(query)
            .await?
            .iter()
            .map(|item| Target::of_pointer(&ItemKey::of(item)))
            .collect()
    }

    /// Writes the folio with its pointers, its notices and the difference it makes to the totals, or nothing.
    pub async fn commit(
        &self,
        Change {
            old,
            new,
            version,
            parent,
            notices,
        }: Change<'_>,
    ) -> Result<Commit> {
        let target = &old.target;
        let mut others = self.putting_notices(notices)?;
        for change in old.folio.derived().changes_to(&new.derived()) {
            others.push(match change {
                hookbook_books::Change::RemoveLookup(lookup) => {
                    self.deleting(&target.pointer_key(&lookup.by))?
                }
                hookbook_books::Change::AddLookup(lookup) => self.putting(
                    item(&target.pointer_key(&lookup.by), []),
                    Condition::default(),
                )?,
                hookbook_books::Change::Total {
                    day,
                    currency,
                    before,
                    after,
                } => self.adding_to_total(&target.endpoint, day, &currency, after - before)?,
            });
        }
        if let Some(parent) = parent {
            others.push(self.checking(&parent.target.item_key(), parent.unchanged())?);
        }

        let item = item(
            &target.item_key(),
            [
                doc(new),
                ("version", number(version)),
                ("rev", number(fastrand::u64(..))),
            ],
        );
        if others.len() >= MAX_WRITES
            || super::text_in(&item, "doc").is_some_and(|doc| doc.len() > MAX_FOLIO_BYTES)
        {
            return Ok(Commit::TooLarge);
        }
        Ok(match self.put_with(item, old.unchanged(), others).await? {
            Written::Yes => Commit::Done,
            Written::Refused(_) => Commit::Lost,
            Written::Collided => {
                self.move_to_another_totals_shard();
                Commit::Lost
            }
        })
    }

    /// For a rebuild, which may find a pointer that should not be there, or miss one that should.
    pub async fn set_pointer(
        &self,
        pointer: &LookupKey,
        target: &Target,
        present: bool,
    ) -> Result<()> {
        let key = target.pointer_key(pointer);
        if present {
            self.put(item(&key, [])).await
        } else {
            self.delete(&key).await
        }
    }
}
