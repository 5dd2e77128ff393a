//! Lookups: empty items whose keys lead from a reference or a parent to records.

use futures::StreamExt;
use hookbook_books::{EndpointName, Lookup, LookupKey, ObjectKey};
use serde::{Deserialize, Serialize};

use super::item::{Item, text};
use super::key::join;
use super::read::page_by_page;
use super::{ItemKey, Listing, RecordKey, Table};
use crate::Result;

/// A lookup in one endpoint's books.
pub struct StoredLookup {
    /// Whose books hold it.
    pub endpoint: EndpointName,
    /// What leads where.
    pub lookup: Lookup,
}

/// Some of one parent's children.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Children {
    /// Whose children they are.
    pub parent: ObjectKey,
    /// What leads to them.
    pub by: LookupKey,
    /// When set, only those that follow this one are meant.
    pub after: Option<ObjectKey>,
}

impl Children {
    /// Names all the children of a record.
    pub fn of(parent: &ObjectKey) -> impl Iterator<Item = Self> {
        LookupKey::of_children(parent).into_iter().map(|by| Self {
            parent: parent.clone(),
            by,
            after: None,
        })
    }
}

impl StoredLookup {
    fn from_item(item: Item) -> Result<Self> {
        let key = item.key();
        let [key_kind, value] = key.pk_parts_after("P")?;
        let by = LookupKey::from_parts(&key_kind, &value).ok_or_else(|| key.unexpected())?;
        let RecordKey { endpoint, object } = target_of(&item)?;
        Ok(Self {
            endpoint,
            lookup: Lookup { by, target: object },
        })
    }
}

impl Table {
    /// Returns up to `limit` of the records that `by` leads to in one endpoint's books, in order.
    /// They begin after `after`, if that is given.
    pub async fn look_up(
        &self,
        endpoint: &EndpointName,
        by: &LookupKey,
        after: Option<&ObjectKey>,
        limit: u16,
    ) -> Result<Vec<RecordKey>> {
        let start = after.map(|target| key_of(by, endpoint, target).to_attributes());
        let page = self
            .query(&partition(by), "pk = :pk AND begins_with(sk, :endpoint)")
            .expression_attribute_values(":endpoint", text(join(&[endpoint.as_str(), ""])))
            .set_exclusive_start_key(start)
            .limit(limit.into())
            .send()
            .await?;
        let items = page.items.into_iter().flatten();
        items
            .map(|item| target_of(&Item::of_known_format(item)?))
            .collect()
    }

    /// Tells whether the lookup is stored.
    pub async fn has_lookup(&self, endpoint: &EndpointName, lookup: &Lookup) -> Result<bool> {
        Ok(self.get(&lookup_key(endpoint, lookup)).await?.is_some())
    }

    /// Returns the records that `by` leads to in every endpoint's books, in order.
    pub async fn look_up_everywhere(&self, by: &LookupKey) -> Result<Vec<RecordKey>> {
        let items = self.partition(&partition(by)).await?;
        items.iter().map(target_of).collect()
    }

    /// Does as [`look_up_everywhere`](Self::look_up_everywhere) for the records that follow `after`,
    /// and reads only `page_size` of them at a time.
    pub fn look_up_after(
        &self,
        by: &LookupKey,
        after: Option<&RecordKey>,
        page_size: usize,
    ) -> Listing<'static, RecordKey> {
        let start = after.map(|record| key_of(by, &record.endpoint, &record.object));
        let query = self
            .query(&partition(by), "pk = :pk")
            .set_exclusive_start_key(start.as_ref().map(ItemKey::to_attributes))
            .set_limit(page_size.try_into().ok());
        page_by_page(query).map(|item| target_of(&item?)).boxed()
    }

    /// Reads the whole table for its lookups.
    pub fn scan_lookups(&self) -> Listing<'static, StoredLookup> {
        self.scan("P#", StoredLookup::from_item)
    }
}

pub(super) fn lookup_key(endpoint: &EndpointName, lookup: &Lookup) -> ItemKey {
    key_of(&lookup.by, endpoint, &lookup.target)
}

fn key_of(by: &LookupKey, endpoint: &EndpointName, target: &ObjectKey) -> ItemKey {
    let kind = target.kind.to_string();
    ItemKey {
        pk: partition(by),
        sk: join(&[endpoint.as_str(), &kind, target.id.as_str()]),
    }
}

fn partition(by: &LookupKey) -> String {
    join(&["P", by.kind(), by.value()])
}

fn target_of(item: &Item) -> Result<RecordKey> {
    let key = item.key();
    let [endpoint, kind, id] = key.sk_parts()?;
    let kind = kind.parse().map_err(|_| key.unexpected())?;
    Ok(RecordKey {
        endpoint: endpoint.into(),
        object: ObjectKey::new(kind, &id),
    })
}
