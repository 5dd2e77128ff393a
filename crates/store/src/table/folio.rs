//! The books: one item for each folio, and the pointers that lead to it.

use hookbook_books::{Folio, Key, Kind, Pointer};

use super::key::{join, split};
use super::write::{Condition, Written};
use super::{Item, ItemKey, Notice, Table, all, doc, doc_in, item, number, number_in, text};
use crate::{Result, StoreError};

/// DynamoDB's limits are 400 KB an item and 100 writes a transaction.
const MAX_FOLIO_BYTES: usize = 380 << 10;
const MAX_WRITES: usize = 100;

/// Which folio, in whose books.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target {
    pub endpoint: String,
    pub key: Key,
}

impl Target {
    pub fn new(endpoint: &str, key: Key) -> Self {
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

    fn pointer_key(&self, pointer: &Pointer) -> ItemKey {
        let sk = join(&[&self.endpoint, &self.key.kind.to_string(), &self.key.id]);
        ItemKey {
            pk: pointer_partition(pointer),
            sk,
        }
    }

    fn parse(endpoint: &str, kind: &str, id: &str) -> Option<Self> {
        Some(Self::new(endpoint, Key::new(kind.parse().ok()?, id)))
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

fn pointer_partition(pointer: &Pointer) -> String {
    join(&["P", &pointer.kind.to_string(), &pointer.value])
}

/// A folio as it was read. One that has never been written is empty.
#[derive(Clone, Debug)]
pub struct StoredFolio {
    pub target: Target,
    pub folio: Folio,
    /// Grows with each change that the app can see.
    pub version: i64,
    /// The item's text could not be read, and `folio` is empty in its place.
    pub damaged: bool,
    /// Drawn anew for each write.
    revision: Option<u64>,
}

impl StoredFolio {
    fn absent(target: Target) -> Self {
        Self {
            folio: Folio::empty(target.key.kind),
            target,
            version: 0,
            damaged: false,
            revision: None,
        }
    }

    pub(super) fn from_item(item: &Item) -> Result<Self> {
        let absent = Self::absent(Target::of_folio(&ItemKey::of(item))?);
        let folio = doc_in::<Folio>(item)
            .ok()
            .filter(|folio| Kind::from(&folio.record) == absent.target.key.kind);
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
    pub old: &'a StoredFolio,
    pub new: &'a Folio,
    pub version: i64,
    /// The parent that `new` has just inherited from. Had it changed meanwhile, it would not have found this heir.
    pub parent: Option<&'a StoredFolio>,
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
    pub async fn folio(&self, target: &Target) -> Result<StoredFolio> {
        let item = self.get(&target.item_key(), None).await?;
        item.as_ref().map_or_else(
            || Ok(StoredFolio::absent(target.clone())),
            StoredFolio::from_item,
        )
    }

    /// The folios with this key in every endpoint's books.
    pub async fn folios(&self, key: &Key) -> Result<Vec<StoredFolio>> {
        let items = all(self.partition(&Target::new("", key.clone()).item_key().pk, "")).await?;
        items
            .iter()
            .map(|item| StoredFolio::from_item(item)?.intact())
            .collect()
    }

    /// Where a pointer leads, in order.
    pub async fn follow(&self, pointer: &Pointer, endpoint: Option<&str>) -> Result<Vec<Target>> {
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
        others.extend(
            self.adding_to_totals(&target.endpoint, &(new.postings() - old.folio.postings()))?,
        );
        let (had, has) = (old.folio.pointers(), new.pointers());
        for gone in had.difference(&has) {
            others.push(self.deleting(&target.pointer_key(gone))?);
        }
        for added in has.difference(&had) {
            others.push(self.putting(item(&target.pointer_key(added), []), Condition::default())?);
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
        pointer: &Pointer,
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
