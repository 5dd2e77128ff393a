//! Reads and writes the table directly, past the handlers.

use std::collections::HashMap;

use aws_sdk_dynamodb::types::AttributeValue;
use futures::{StreamExt, TryStreamExt};
use hookbook_store::{
    ALL_TIME, Fence, ItemKey, List, Order, Receipt, ReceiptKey, Turn, sdk_for_loopback,
};

use super::Rig;

pub(crate) type Item = HashMap<String, AttributeValue>;

impl Rig {
    /// Returns a plain client, for reaching past the store's adapter.
    pub(crate) fn dynamodb(&self) -> aws_sdk_dynamodb::Client {
        aws_sdk_dynamodb::Client::new(&sdk_for_loopback(self.table_port))
    }

    pub(crate) async fn put_item(&self, item: Item) {
        let put = self.dynamodb().put_item().table_name(&self.table_name);
        put.set_item(Some(item)).send().await.unwrap();
    }

    /// Overwrites one attribute of an item, behind the store's back.
    pub(crate) async fn corrupt(&self, pk: &str, sk: &str, attribute: &str, value: AttributeValue) {
        self.dynamodb()
            .update_item()
            .table_name(&self.table_name)
            .key("pk", AttributeValue::S(pk.into()))
            .key("sk", AttributeValue::S(sk.into()))
            .update_expression(format!("SET {attribute} = :value"))
            .expression_attribute_values(":value", value)
            .send()
            .await
            .unwrap();
    }

    /// Returns every item and every body that can be read, as one text to search.
    pub(crate) async fn everything(&self) -> String {
        let table = &self.engine.table;
        let mut text = format!("{:?}", self.items().await);
        let receipts: Vec<_> = table.scan_receipts().collect().await;
        for receipt in receipts.into_iter().flatten() {
            if let Ok(Some(body)) = table.body(&receipt).await {
                text += str::from_utf8(&body).unwrap();
            }
        }
        text
    }

    pub(crate) async fn items(&self) -> Vec<Item> {
        self.dynamodb()
            .scan()
            .table_name(&self.table_name)
            .into_paginator()
            .items()
            .send()
            .try_collect()
            .await
            .unwrap()
    }

    pub(crate) async fn listed(&self, list: List) -> Vec<ItemKey> {
        let listed = self
            .engine
            .table
            .list(&[list], ALL_TIME, Order::OldestFirst);
        listed
            .map_ok(|listed| listed.key)
            .try_collect()
            .await
            .unwrap()
    }

    pub(crate) async fn waiting_receipts(&self) -> Vec<ItemKey> {
        self.scan_list("due#").await
    }

    pub(crate) async fn waiting_notices(&self) -> Vec<ItemKey> {
        self.scan_list("notice-due#").await
    }

    /// Names a list's items, oldest first. The store would make a query for each shard, and a
    /// debug build is too slow to do that after every event.
    async fn scan_list(&self, prefix: &str) -> Vec<ItemKey> {
        let scan = self
            .dynamodb()
            .scan()
            .table_name(&self.table_name)
            .index_name("lists")
            .filter_expression("begins_with(l, :prefix)")
            .expression_attribute_values(":prefix", AttributeValue::S(prefix.into()));
        let entries = scan.into_paginator().items().send();
        let mut entries = entries.try_collect().await.unwrap();
        entries.sort_by_key(|entry| entry["w"].as_n().unwrap().parse::<i64>().unwrap());
        serde_dynamo::from_items(entries).unwrap()
    }

    pub(crate) async fn receipt(&self, endpoint: &str, id: &str) -> Receipt {
        let key = ReceiptKey::new(endpoint.into(), id.into());
        let receipt = self.engine.table.receipt(&key).await.unwrap();
        receipt.expect("a receipt")
    }

    /// Takes a turn at the endpoint, as another command would.
    pub(crate) async fn take_turn(&self, endpoint: &str, turn: Turn) -> Fence {
        let table = &self.engine.table;
        let fence = table.control().await.unwrap().fence(&endpoint.into());
        table.take_turn(&fence, &turn, None).await.unwrap().unwrap()
    }
}
