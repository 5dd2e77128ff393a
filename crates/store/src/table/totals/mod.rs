//! Daily totals, so that a report reads days and not entries. They are spread over shards, and a
//! day's total is the sum over all of them.

mod shards;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use aws_sdk_dynamodb::types::{TransactWriteItem, Update};
use futures::TryStreamExt;
use futures::stream::select_all;
use hookbook_books::{Currency, DayTotal, EndpointName, Figures, Totals};
use jiff::civil::{Date, date};

pub use shards::{Shard, Shards};

use super::item::{Item, number, text};
use super::key::split;
use super::read::page_by_page;
use super::{FORMAT_VERSION, ItemKey, Listing, Table};
use crate::{Result, StoreError};

/// Every day that a total can have. Earlier days have a sign, and so would not sort as text.
pub const ALL_DAYS: RangeInclusive<Date> = date(0, 1, 1)..=Date::MAX;

impl Table {
    /// Returns the totals of each endpoint that has any, or of the one that `only` names.
    pub async fn totals(
        &self,
        days: RangeInclusive<Date>,
        only: Option<&EndpointName>,
    ) -> Result<BTreeMap<EndpointName, Totals>> {
        let partitions = (0..Shard::PARTITIONS).map(|partition| self.totals_in(partition, &days));
        let mut items = select_all(partitions);

        let mut totals = BTreeMap::<EndpointName, Totals>::new();
        while let Some(item) = items.try_next().await? {
            let key = item.key();
            let [day, endpoint, currency] = match split(&key.sk) {
                Some([day, endpoint, currency, _slot]) => [day, endpoint, currency],
                None => key.sk_parts()?,
            };
            if only.is_some_and(|only| only.as_str() != endpoint) {
                continue;
            }
            let total = DayTotal {
                day: day.parse().map_err(|_| key.unexpected())?,
                currency: currency.into(),
                figures: figures_in(&item)?,
            };
            totals.entry(endpoint.into()).or_default().extend([total]);
        }
        Ok(totals)
    }

    /// Describes an addition to one day's total, for a transaction.
    pub(super) fn transact_add(
        &self,
        shard: Shard,
        endpoint: &EndpointName,
        day: Date,
        currency: &Currency,
        figures: Figures,
    ) -> Result<TransactWriteItem> {
        let key = key_of(shard, endpoint, day, currency);
        let update = Update::builder()
            .table_name(&self.name)
            .set_key(Some(key.to_attributes()))
            .update_expression(
                "SET v = :v ADD gross :g, tax :t, refunded :r, disputed :d, payments :p",
            )
            .expression_attribute_values(":v", number(FORMAT_VERSION))
            .expression_attribute_values(":g", number(figures.gross))
            .expression_attribute_values(":t", number(figures.tax))
            .expression_attribute_values(":r", number(figures.refunded))
            .expression_attribute_values(":d", number(figures.disputed))
            .expression_attribute_values(":p", number(figures.payments))
            .build()?;
        Ok(TransactWriteItem::builder().update(update).build())
    }

    fn totals_in(&self, partition: u16, days: &RangeInclusive<Date>) -> Listing<'static, Item> {
        // `$` sorts just after the `#` that follows a day.
        let past_the_last_day = format!("{}$", days.end());
        let query = self
            .query(
                &format!("T#{partition}"),
                "pk = :pk AND sk BETWEEN :from AND :to",
            )
            .expression_attribute_values(":from", text(days.start().to_string()))
            .expression_attribute_values(":to", text(past_the_last_day));
        page_by_page(query)
    }
}

/// A partition's first slot has no number, as in format version 1.
fn key_of(shard: Shard, endpoint: &EndpointName, day: Date, currency: &Currency) -> ItemKey {
    let day = day.to_string();
    let slot = shard.slot().to_string();
    let mut sk = vec![day.as_str(), endpoint.as_str(), currency.as_str()];
    if shard.slot() > 0 {
        sk.push(&slot);
    }
    ItemKey::new(&["T", &shard.partition().to_string()], &sk)
}

fn figures_in(item: &Item) -> Result<Figures> {
    let figure = |name| {
        if !item.has(name) {
            return Ok(0);
        }
        item.number(name)
            .ok_or_else(|| StoreError::damaged(item.key(), format!("`{name}` is out of range")))
    };
    Ok(Figures {
        gross: figure("gross")?,
        tax: figure("tax")?,
        refunded: figure("refunded")?,
        disputed: figure("disputed")?,
        payments: figure("payments")?,
    })
}
