//! The three ways to read items: by key, by partition, and by scanning the whole table.

use aws_sdk_dynamodb::operation::query::builders::QueryFluentBuilder;
use futures::stream::{self, BoxStream, StreamExt, TryStreamExt};

use super::item::{Item, text};
use super::{ItemKey, Table};
use crate::Result;

/// Small pages let the worker's calls in between. Without a limit, the local table would also load
/// all of its remaining items for each page.
const SCAN_PAGE_SIZE: i32 = 250;

/// Items that are read a page at a time, as they are needed.
pub type Listing<'a, T> = BoxStream<'a, Result<T>>;

impl Table {
    pub(super) async fn get(&self, key: &ItemKey) -> Result<Option<Item>> {
        self.get_projected(key, None).await
    }

    /// Reads only the attributes that `projection` lists, if it is given.
    pub(super) async fn get_projected(
        &self,
        key: &ItemKey,
        projection: Option<&str>,
    ) -> Result<Option<Item>> {
        let output = self
            .client
            .get_item()
            .table_name(&self.name)
            .set_key(Some(key.to_attributes()))
            .set_projection_expression(projection.map(String::from))
            .consistent_read(true)
            .send()
            .await?;
        output.item.map(Item::of_known_format).transpose()
    }

    /// Returns every item of a partition, in order of sort key.
    pub(super) async fn partition(&self, pk: &str) -> Result<Vec<Item>> {
        all_pages(self.query(pk, "pk = :pk")).await
    }

    /// Starts a strongly consistent query, whose condition calls the partition `:pk`.
    pub(super) fn query(&self, pk: &str, condition: &str) -> QueryFluentBuilder {
        self.client
            .query()
            .table_name(&self.name)
            .consistent_read(true)
            .key_condition_expression(condition)
            .expression_attribute_values(":pk", text(pk))
    }

    /// Reads the whole table, for the items whose partition key starts with `prefix`. Only an
    /// operator's commands do this: no function's role allows it.
    pub(super) fn scan<T: 'static>(
        &self,
        prefix: &str,
        decode: fn(Item) -> Result<T>,
    ) -> Listing<'static, T> {
        let scan = self
            .client
            .scan()
            .table_name(&self.name)
            .consistent_read(true)
            .limit(SCAN_PAGE_SIZE)
            .filter_expression("begins_with(pk, :prefix)")
            .expression_attribute_values(":prefix", text(prefix));
        let mut items = scan.into_paginator().items().send();
        stream::poll_fn(move |context| items.poll_next(context))
            .map(move |attributes| decode(Item::of_known_format(attributes?)?))
            .boxed()
    }
}

pub(super) async fn all_pages(query: QueryFluentBuilder) -> Result<Vec<Item>> {
    page_by_page(query).try_collect().await
}

pub(super) fn page_by_page(query: QueryFluentBuilder) -> Listing<'static, Item> {
    let mut items = query.into_paginator().items().send();
    stream::poll_fn(move |context| items.poll_next(context))
        .map(|attributes| Item::of_known_format(attributes?))
        .boxed()
}
