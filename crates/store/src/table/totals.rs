//! Daily totals, so that a report reads days and not entries. They are spread over shards, and a
//! day's total is the sum over all of them.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::atomic::Ordering::Relaxed;

use aws_sdk_dynamodb::types::{TransactWriteItem, Update};
use futures::future::try_join_all;
use hookbook_books::{Currency, DayTotal, EndpointName, Figures, Totals};
use jiff::civil::{Date, date};

use super::item::{Item, number, text};
use super::read::all_pages;
use super::{FORMAT_VERSION, ItemKey, Table};
use crate::{Result, StoreError};

const SHARDS: u8 = 16;

/// Every day that a total can have. Earlier days have a sign, and so would not sort as text.
pub const ALL_DAYS: RangeInclusive<Date> = date(0, 1, 1)..=Date::MAX;

impl Table {
    /// Returns the totals of each endpoint that has any, or of the one that `only` names.
    pub async fn totals(
        &self,
        days: RangeInclusive<Date>,
        only: Option<&EndpointName>,
    ) -> Result<BTreeMap<EndpointName, Totals>> {
        let shards = try_join_all((0..SHARDS).map(|shard| self.read_shard(shard, &days))).await?;

        let mut totals = BTreeMap::<EndpointName, Totals>::new();
        for item in shards.iter().flatten() {
            let key = item.key();
            let [day, endpoint, currency] = key.sk_parts()?;
            if only.is_some_and(|only| only.as_str() != endpoint) {
                continue;
            }
            let total = DayTotal {
                day: day.parse().map_err(|_| key.unexpected())?,
                currency: currency.into(),
                figures: figures_in(item)?,
            };
            totals.entry(endpoint.into()).or_default().extend([total]);
        }
        Ok(totals)
    }

    /// Picks a shard at random, after a collision. A process keeps to one shard until it collides
    /// there. A quiet account therefore uses only the first, and its reports read one item a day,
    /// while a busy one spreads over all.
    pub(super) fn move_to_another_totals_shard(&self) {
        self.totals_shard.store(fastrand::u8(..SHARDS), Relaxed);
    }

    /// Describes an addition to one day's total, for a transaction.
    pub(super) fn transact_add(
        &self,
        endpoint: &EndpointName,
        day: Date,
        currency: &Currency,
        figures: Figures,
    ) -> Result<TransactWriteItem> {
        let shard = self.totals_shard.load(Relaxed).to_string();
        let day = day.to_string();
        let key = ItemKey::new(
            &["T", &shard],
            &[&day, endpoint.as_str(), currency.as_str()],
        );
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

    async fn read_shard(&self, shard: u8, days: &RangeInclusive<Date>) -> Result<Vec<Item>> {
        // `$` sorts just after the `#` that follows a day.
        let past_the_last_day = format!("{}$", days.end());
        let query = self
            .query(
                &format!("T#{shard}"),
                "pk = :pk AND sk BETWEEN :from AND :to",
            )
            .expression_attribute_values(":from", text(days.start().to_string()))
            .expression_attribute_values(":to", text(past_the_last_day));
        all_pages(query).await
    }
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
