//! The subscriptions of a customer or a user, a page at a time.

use std::future::ready;

use futures::{StreamExt, TryStreamExt, stream};
use hookbook_books::{EndpointName, LookupKey, ObjectKey, RecordKind};
use hookbook_store::{Listing, RecordKey, StoreError, Table};
use serde::Serialize;
use utoipa::ToSchema;

use super::{QueryError, Subscription};
use crate::Engine;

const PAGE: usize = 100;
/// The one that follows a page shows whether there is another page.
const AT_ONCE: usize = PAGE + 1;
/// Any endpoint's name and any id fit in this, and DynamoDB could refuse the key of more.
const MAX_PLACE_BYTES: usize = 330;

/// The subscriptions of a customer or a user.
#[derive(Serialize, ToSchema)]
pub struct Subscriptions {
    /// Whether any of them is, on this page or another. A later page takes the first page's word
    /// for those that it does not list.
    pub entitled: bool,
    /// The subscriptions on this page.
    pub subscriptions: Vec<Subscription>,
    /// Pass it as `after` for the next page.
    pub next: Option<String>,
}

/// Where a page has ended.
#[derive(Debug, PartialEq)]
struct Cursor {
    last: RecordKey,
    /// What that page said, so that the next need not read all the others. Version 0.1 left it out.
    entitled: Option<bool>,
}

impl Cursor {
    /// Writes it as text that is safe in a URL.
    fn to_text(&self) -> String {
        let place = hex::encode(format!("{}/{}", self.last.endpoint, self.last.object.id));
        match self.entitled {
            Some(entitled) => format!("{place}-{entitled}"),
            None => place,
        }
    }

    fn from_text(text: &str) -> Option<Self> {
        let (place, entitled) = match text.split_once('-') {
            Some((place, entitled)) => (place, Some(entitled.parse().ok()?)),
            None => (text, None),
        };
        let place = String::from_utf8(hex::decode(place).ok()?).ok()?;
        if place.len() > MAX_PLACE_BYTES {
            return None;
        }
        let (endpoint, id) = place.split_once('/')?;
        let subscription = ObjectKey::new(RecordKind::Subscription, id);
        Some(Self {
            last: RecordKey::new(&endpoint.into(), subscription),
            entitled,
        })
    }
}

/// Returns the page of an owner's subscriptions that follows `after`. A stranger has none.
pub async fn subscriptions_by(
    engine: &Engine,
    owner: &LookupKey,
    only: Option<&EndpointName>,
    after: Option<&str>,
) -> Result<Subscriptions, QueryError> {
    let cursor = after
        .map(|text| Cursor::from_text(text).ok_or(QueryError::BadCursor))
        .transpose()?;
    let owned = Owned {
        table: &engine.table,
        owner,
        only,
    };
    let start = cursor.as_ref().map(|cursor| &cursor.last);
    let mut following = owned.after(start);
    let mut subscriptions: Vec<_> = following.by_ref().take(AT_ONCE).try_collect().await?;

    let is_entitled_here = subscriptions.iter().any(|found| found.view.entitled);
    let entitled = is_entitled_here
        || match cursor.map(|cursor| cursor.entitled) {
            None => is_any_entitled(following).await?,
            Some(None) => is_any_entitled(owned.after(None)).await?,
            Some(Some(as_before)) => as_before,
        };

    let mut next = None;
    if subscriptions.len() > PAGE {
        subscriptions.pop();
        next = subscriptions.last().map(|last| Cursor {
            last: last.key(),
            entitled: Some(entitled),
        });
    }
    Ok(Subscriptions {
        entitled,
        subscriptions,
        next: next.as_ref().map(Cursor::to_text),
    })
}

async fn is_any_entitled(subscriptions: Listing<'_, Subscription>) -> Result<bool, StoreError> {
    subscriptions
        .try_any(|subscription| ready(subscription.view.entitled))
        .await
}

/// One owner's subscriptions, in every endpoint's books or in those that `only` names.
#[derive(Clone, Copy)]
struct Owned<'a> {
    table: &'a Table,
    owner: &'a LookupKey,
    only: Option<&'a EndpointName>,
}

impl<'a> Owned<'a> {
    /// Lists them in the order of their keys, and reads no further ahead than a page.
    fn after(self, start: Option<&RecordKey>) -> Listing<'a, Subscription> {
        let is_wanted = move |key: &RecordKey| {
            let is_in_scope = self.only.is_none_or(|only| *only == key.endpoint);
            ready(is_in_scope && key.object.kind == RecordKind::Subscription)
        };
        self.table
            .look_up_after(self.owner, start, AT_ONCE)
            .try_filter(is_wanted)
            .try_chunks(AT_ONCE)
            .map_err(|chunk| chunk.1)
            .and_then(move |keys| self.read(keys))
            .map_ok(|subscriptions| stream::iter(subscriptions).map(Ok))
            .try_flatten()
            .boxed()
    }

    async fn read(self, keys: Vec<RecordKey>) -> Result<Vec<Subscription>, StoreError> {
        let mut subscriptions = Vec::new();
        for stored in self.table.records(&keys).await? {
            let stored = stored.intact()?;
            // A subscription may have passed to someone else since its lookup was read.
            let lookups = stored.record.derived().lookups;
            if lookups.iter().any(|lookup| lookup.by == *self.owner) {
                subscriptions.extend(Subscription::of(&stored));
            }
        }
        Ok(subscriptions)
    }
}
