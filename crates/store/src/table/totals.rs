//! Daily totals, so that a report reads days and not entries.

use std::ops::RangeInclusive;
use std::sync::atomic::Ordering::Relaxed;

use aws_sdk_dynamodb::types::{TransactWriteItem, Update};
use futures::future::try_join_all;
use hookbook_books::{DayTotal, Figures, Totals};
use jiff::civil::Date;

use super::key::split;
use super::{FORMAT_VERSION, Item, ItemKey, Table, all, number, number_in, text};
use crate::Result;

const SHARDS: u8 = 16;

impl Table {
    /// A process keeps to one shard until it collides there. A quiet account so uses only the first, and its reports
    /// read one item a day; a busy one spreads over all.
    pub(super) fn move_to_another_totals_shard(&self) {
        self.totals_shard.store(fastrand::u8(..SHARDS), Relaxed);
    }

    pub(super) fn adding_to_total(
        &self,
        endpoint: &str,
        day: Date,
        currency: &str,
        figures: Figures,
    ) -> Result<TransactWriteItem> {
        let shard = self.totals_shard.load(Relaxed).to_string();
        let Figures {
            gross,
            tax,
            refunded,
            disputed,
            payments,
        } = figures;
        let values = [
            (":g", gross),
            (":t", tax),
            (":r", refunded),
            (":d", disputed),
            (":p", payments),
        ];
        let update = (Update::builder().table_name(&self.name))
            .set_key(Some(
                ItemKey::new(&["T", &shard], &[&day.to_string(), endpoint, currency]).item(),
            ))
            .update_expression(
                "SET v = :v ADD gross :g, tax :t, refunded :r, disputed :d, payments :p",
            )
            .set_expression_attribute_values(Some(
                values
                    .map(|(name, value)| (name.into(), number(value)))
                    .into(),
            ))
            .expression_attribute_values(":v", number(FORMAT_VERSION));
        Ok(TransactWriteItem::builder().update(update.build()?).build())
    }

    /// For a rebuild. Everything else moves totals only together with the folio that explains them.
    pub async fn correct_total(
        &self,
        endpoint: &str,
        day: Date,
        currency: &str,
        figures: Figures,
    ) -> Result<()> {
        let write = self.adding_to_total(endpoint, day, currency, figures)?;
        self.client
            .transact_write_items()
            .transact_items(write)
            .send()
            .await?;
        Ok(())
    }

    /// Of one endpoint, or of all together.
    pub async fn totals(
        &self,
        days: RangeInclusive<Date>,
        endpoint: Option<&str>,
    ) -> Result<Totals> {
        let shard = |shard: u8| {
            // `$` sorts just after the `#` that follows a day.
            all(
                (self.partition(&format!("T#{shard}"), " AND sk BETWEEN :from AND :to"))
                    .expression_attribute_values(":from", text(days.start().to_string()))
                    .expression_attribute_values(":to", text(format!("{}$", days.end()))),
            )
        };
        let items = try_join_all((0..SHARDS).map(shard)).await?;
        items
            .iter()
            .flatten()
            .filter_map(|item| row(item, endpoint).transpose())
            .collect()
    }
}

fn row(item: &Item, wanted: Option<&str>) -> Result<Option<DayTotal>> {
    let key = ItemKey::of(item);
    let [day, endpoint, currency] = split(&key.sk).ok_or_else(|| key.unexpected())?;
    let figure = |name| match item.contains_key(name) {
        true => number_in(item, name)
            .ok_or_else(|| crate::StoreError::damaged(&key, format!("`{name}` is out of range"))),
        false => Ok(0),
    };
    let figures = Figures {
        gross: figure("gross")?,
        tax: figure("tax")?,
        refunded: figure("refunded")?,
        disputed: figure("disputed")?,
        payments: figure("payments")?,
    };
    let day = day.parse().map_err(|_| key.unexpected())?;
    Ok(wanted
        .is_none_or(|wanted| wanted == endpoint)
        .then_some(DayTotal {
            day,
            currency,
            figures,
        }))
}
