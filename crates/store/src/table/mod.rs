//! The one DynamoDB table. docs/table.md lays out its items; this file has what all of them share.

mod body;
mod control;
mod erasure;
mod folio;
mod jobs;
mod key;
mod list;
mod notice;
mod receipt;
mod scan;
mod schema;
mod totals;
mod write;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU8;

use aws_sdk_dynamodb::operation::query::builders::QueryFluentBuilder;
use aws_sdk_dynamodb::types::AttributeValue;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use body::Body;
pub use control::{Control, Pause, Pinned};
pub use folio::{Change, Commit, StoredRecord, Target};
pub use jobs::Job;
pub use key::{ItemKey, NoticeKey, ReceiptKey};
pub use list::{ALL_TIME, List, Listed, Order};
pub use notice::{Notice, Payload};
pub use receipt::{Origin, Receipt, Recorded, State};
pub use scan::Scanned;

use crate::{Result, SdkConfig, StoreError};

/// Every item carries it as `v`, so that a later release can tell what it has found.
pub const FORMAT_VERSION: u32 = 1;

type Item = HashMap<String, AttributeValue>;

#[derive(Clone)]
pub struct Table {
    client: aws_sdk_dynamodb::Client,
    name: String,
    /// The shard that this process adds totals to.
    totals_shard: Arc<AtomicU8>,
}

impl Table {
    pub fn new(sdk: &SdkConfig, name: &str) -> Self {
        Self {
            client: aws_sdk_dynamodb::Client::new(sdk),
            name: name.into(),
            totals_shard: Arc::default(),
        }
    }

    async fn get(&self, key: &ItemKey, projection: Option<&str>) -> Result<Option<Item>> {
        let get = self
            .client
            .get_item()
            .table_name(&self.name)
            .set_key(Some(key.item()))
            .consistent_read(true);
        get.set_projection_expression(projection.map(Into::into))
            .send()
            .await?
            .item
            .map(of_known_format)
            .transpose()
    }

    /// A strongly consistent query of one partition. `range` continues its key condition.
    fn partition(&self, pk: &str, range: &str) -> QueryFluentBuilder {
        let query = self
            .client
            .query()
            .table_name(&self.name)
            .consistent_read(true);
        query
            .key_condition_expression(format!("pk = :pk{range}"))
            .expression_attribute_values(":pk", text(pk))
    }

    async fn delete(&self, key: &ItemKey) -> Result<()> {
        self.client
            .delete_item()
            .table_name(&self.name)
            .set_key(Some(key.item()))
            .send()
            .await?;
        Ok(())
    }
}

async fn all(query: QueryFluentBuilder) -> Result<Vec<Item>> {
    query
        .into_paginator()
        .items()
        .send()
        .try_collect()
        .await?
        .into_iter()
        .map(of_known_format)
        .collect()
}

/// Reading a newer release's item, and writing it back, could lose what this release does not know of.
fn of_known_format(item: Item) -> Result<Item> {
    match number_in::<u32>(&item, "v") {
        Some(version) if version > FORMAT_VERSION => Err(StoreError::Other(format!(
            "the table holds format version {version}; this release reads {FORMAT_VERSION}"
        ))),
        _ => Ok(item),
    }
}

/// A new item with its key and format version, and these attributes.
fn item<const N: usize>(key: &ItemKey, attributes: [(&str, AttributeValue); N]) -> Item {
    let mut item = key.item();
    item.insert("v".into(), number(FORMAT_VERSION));
    item.extend(attributes.map(|(name, value)| (name.into(), value)));
    item
}

fn text(text: impl Into<String>) -> AttributeValue {
    AttributeValue::S(text.into())
}

fn number(number: impl ToString) -> AttributeValue {
    AttributeValue::N(number.to_string())
}

/// The `doc` attribute: JSON that no expression looks into.
fn doc(value: &impl Serialize) -> (&'static str, AttributeValue) {
    (
        "doc",
        text(serde_json::to_string(value).expect("plain data with string keys")),
    )
}

fn doc_in<T: DeserializeOwned>(item: &Item) -> Result<T> {
    // The position only: serde's message can quote the text.
    serde_json::from_str(text_in(item, "doc").unwrap_or_default()).map_err(|error| {
        StoreError::damaged(
            ItemKey::of(item),
            format!("`doc` is wrong at column {}", error.column()),
        )
    })
}

fn text_in<'a>(item: &'a Item, name: &str) -> Option<&'a str> {
    item.get(name)?.as_s().ok().map(String::as_str)
}

fn number_in<T: std::str::FromStr>(item: &Item, name: &str) -> Option<T> {
    item.get(name)?.as_n().ok()?.parse().ok()
}
