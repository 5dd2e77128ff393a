//! Lookups: empty items whose keys lead from a customer, a reference or an intent to records.

use hookbook_books::{EndpointName, Lookup, LookupKey, ObjectKey};
use serde::{Deserialize, Serialize};

use super::item::{Item, text};
use super::key::join;
use super::read::all_pages;
use super::{ItemKey, Listing, RecordKey, Table};
use crate::Result;

/// A lookup in one endpoint's books.
#[derive(Serialize, Deserialize)]
pub struct StoredLookup {
    /// Whose books hold it.
    pub endpoint: EndpointName,
    /// What leads where.
    pub lookup: Lookup,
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
    /// Returns the records that `by` leads to in one endpoint's books, in order.
    pub async fn look_up(&self, endpoint: &EndpointName, by: &LookupKey) -> Result<Vec<RecordKey>> {
        let query = self
            .query(&partition(by), "pk = :pk AND begins_with(sk, :endpoint)")
            .expression_attribute_values(":endpoint", text(join(&[endpoint.as_str(), ""])));
        all_pages(query).await?.iter().map(target_of).collect()
    }

    /// Returns the records that `by` leads to in every endpoint's books, in order.
    pub async fn look_up_everywhere(&self, by: &LookupKey) -> Result<Vec<RecordKey>> {
        let items = self.partition(&partition(by)).await?;
        items.iter().map(target_of).collect()
    }

    /// Reads the whole table for its lookups.
    pub fn scan_lookups(&self) -> Listing<'static, StoredLookup> {
        self.scan("P#", StoredLookup::from_item)
    }
}

pub(super) fn lookup_key(endpoint: &EndpointName, Lookup { by, target }: &Lookup) -> ItemKey {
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
