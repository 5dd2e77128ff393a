//! Reads the whole table. Only an operator's commands do: no function's role allows it.

use futures::stream::{self, BoxStream, StreamExt};
use hookbook_books::LookupKey;

use super::key::split;
use super::{Item, ItemKey, Notice, Receipt, StoredRecord, Table, Target, of_known_format, text};
use crate::Result;

/// A kind of item that can be scanned for.
pub trait Scanned: Sized + Send + 'static {
    const PREFIX: &str;

    #[doc(hidden)]
    fn decode(item: Item) -> Result<Self>;
}

impl Scanned for Receipt {
    const PREFIX: &str = "R#";

    fn decode(item: Item) -> Result<Self> {
        Self::from_item(item)
    }
}

impl Scanned for StoredRecord {
    const PREFIX: &str = "F#";

    fn decode(item: Item) -> Result<Self> {
        Self::from_item(&item)
    }
}

impl Scanned for Notice {
    const PREFIX: &str = "N#";

    fn decode(item: Item) -> Result<Self> {
        Self::from_item(&item)
    }
}

impl Scanned for (LookupKey, Target) {
    const PREFIX: &str = "P#";

    fn decode(item: Item) -> Result<Self> {
        let key = ItemKey::of(&item);
        let pointer =
            split(&key.pk).and_then(|[_, kind, value]| LookupKey::from_parts(&kind, &value));
        Ok((
            pointer.ok_or_else(|| key.unexpected())?,
            Target::of_pointer(&key)?,
        ))
    }
}

impl Table {
    /// Strongly consistent, and a page at a time.
    pub fn scan<T: Scanned>(&self) -> BoxStream<'static, Result<T>> {
        let scan = (self
            .client
            .scan()
            .table_name(&self.name)
            .consistent_read(true))
        .filter_expression("begins_with(pk, :prefix)")
        .expression_attribute_values(":prefix", text(T::PREFIX));
        let mut items = scan.into_paginator().items().send();
        stream::poll_fn(move |context| items.poll_next(context))
            .map(|item| T::decode(of_known_format(item?)?))
            .boxed()
    }
}
