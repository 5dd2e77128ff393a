//! The two indexes. They lag the table, so what they show is only ever a reason to look at an item.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use aws_sdk_dynamodb::operation::update_item::UpdateItemError;
use aws_sdk_dynamodb::types::AttributeValue;
use futures::future::try_join_all;
use futures::stream::{self, BoxStream, StreamExt};
use jiff::Timestamp;

use super::key::join;
use super::schema::{LISTS, TIMELINE};
use super::{Item, ItemKey, Origin, State, Table, all, number, number_in, text, text_in};
use crate::Result;

pub const ALL_TIME: RangeInclusive<Timestamp> = Timestamp::UNIX_EPOCH..=Timestamp::MAX;

/// Every receipt and notice is on exactly one list.
#[derive(Clone, Debug, PartialEq)]
pub enum List {
    /// `received` receipts, by when they are due.
    Waiting,
    /// An endpoint's receipts in one of the other states, by arrival.
    Settled(State, String),
    /// By when they are due.
    NoticesWaiting,
    /// By creation.
    NoticesFailed,
}

impl List {
    /// A partition takes 1,000 writes a second. These numbers may grow in a later release, but never shrink.
    fn shards(&self) -> u8 {
        match self {
            Self::Waiting | Self::NoticesWaiting | Self::Settled(State::Processed, _) => 16,
            Self::Settled(..) | Self::NoticesFailed => 2,
        }
    }

    fn partition(&self, shard: u8) -> AttributeValue {
        text(match self {
            Self::Waiting => format!("due#{shard}"),
            Self::Settled(state, endpoint) => format!("{state}#{endpoint}#{shard}"),
            Self::NoticesWaiting => format!("notice-due#{shard}"),
            Self::NoticesFailed => format!("notice-failed#{shard}"),
        })
    }

    /// What puts an item on this list, at this place.
    pub(super) fn attributes(&self, place: Timestamp) -> [(&'static str, AttributeValue); 2] {
        [
            ("l", self.partition(fastrand::u8(..self.shards()))),
            ("w", number(place.as_microsecond())),
        ]
    }
}

/// What an index knows of an item.
#[derive(Clone, Debug)]
pub struct Listed {
    pub key: ItemKey,
    /// The time that the list is ordered by.
    pub place: Timestamp,
    pub received: Timestamp,
    pub created: Option<Timestamp>,
    pub kind: Option<String>,
    pub origin: Origin,
}

impl From<&Item> for Listed {
    fn from(item: &Item) -> Self {
        let time = |name| Timestamp::from_microsecond(number_in(item, name)?).ok();
        Self {
            key: ItemKey::of(item),
            place: time("w").unwrap_or_default(),
            received: time("r").unwrap_or_default(),
            created: time("c"),
            kind: text_in(item, "t").map(Into::into),
            origin: text_in(item, "o")
                .and_then(|origin| origin.parse().ok())
                .unwrap_or_default(),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    OldestFirst,
    NewestFirst,
}

/// One shard's place in a merged listing.
struct Cursor {
    partition: AttributeValue,
    read: VecDeque<Listed>,
    /// Where the next page starts; `None` after the last.
    next: Option<Option<Item>>,
    /// Starts small, since most readers want only the first few.
    page_size: i32,
}

impl Table {
    /// The items of these lists whose place is `within` the range, merged in order and read as they are needed.
    pub fn list(
        &self,
        lists: &[List],
        within: RangeInclusive<Timestamp>,
        order: Order,
    ) -> BoxStream<'_, Result<Listed>> {
        let partitions = lists
            .iter()
            .flat_map(|list| (0..list.shards()).map(|shard| list.partition(shard)));
        let cursor = |partition| Cursor {
            partition,
            read: VecDeque::new(),
            next: Some(None),
            page_size: 16,
        };
        let cursors: Vec<_> = partitions
            .filter(|_| !within.is_empty())
            .map(cursor)
            .collect();
        let next = move |mut cursors: Vec<Cursor>| {
            let within = within.clone();
            async move {
                try_join_all(
                    cursors
                        .iter_mut()
                        .map(|cursor| self.refill(cursor, &within, order)),
                )
                .await?;
                let sign = if order == Order::OldestFirst { 1 } else { -1 };
                let first = (cursors.iter_mut().filter(|cursor| !cursor.read.is_empty()))
                    .min_by_key(|cursor| sign * cursor.read[0].place.as_microsecond())
                    .and_then(|cursor| cursor.read.pop_front());
                Ok(first.map(|listed| (listed, cursors)))
            }
        };
        stream::try_unfold(cursors, next).boxed()
    }

    async fn refill(
        &self,
        cursor: &mut Cursor,
        within: &RangeInclusive<Timestamp>,
        order: Order,
    ) -> Result<()> {
        while cursor.read.is_empty()
            && let Some(start) = cursor.next.take()
        {
            let page = (self.client.query().table_name(&self.name).index_name(LISTS))
                .key_condition_expression("l = :list AND w BETWEEN :from AND :to")
                .expression_attribute_values(":list", cursor.partition.clone())
                .expression_attribute_values(":from", number(within.start().as_microsecond()))
                .expression_attribute_values(":to", number(within.end().as_microsecond()))
                .scan_index_forward(order == Order::OldestFirst)
                .set_exclusive_start_key(start)
                .limit(cursor.page_size);
            let page = Box::pin(page.send()).await?;
            cursor.read.extend(page.items().iter().map(Listed::from));
            cursor.next = page.last_evaluated_key.map(Some);
            cursor.page_size = (cursor.page_size * 4).min(1024);
        }
        Ok(())
    }

    /// Moves a waiting item's due time on. False if it has been settled or claimed since the index saw it.
    pub async fn postpone(&self, listed: &Listed, until: Timestamp) -> Result<bool> {
        let update = (self
            .client
            .update_item()
            .table_name(&self.name)
            .set_key(Some(listed.key.item())))
        .update_expression("SET w = :until")
        .condition_expression("w = :due AND contains(l, :waiting)")
        .expression_attribute_values(":until", number(until.as_microsecond()))
        .expression_attribute_values(":due", number(listed.place.as_microsecond()))
        .expression_attribute_values(":waiting", text("due#"));
        let Err(error) = update.send().await else {
            return Ok(true);
        };
        match error.as_service_error() {
            Some(
                UpdateItemError::ConditionalCheckFailedException(_)
                | UpdateItemError::TransactionConflictException(_),
            ) => Ok(false),
            _ => Err(error.into()),
        }
    }

    /// The receipts about a subscription, in order of creation.
    pub async fn timeline(&self, endpoint: &str, subscription: &str) -> Result<Vec<Listed>> {
        let query = (self
            .client
            .query()
            .table_name(&self.name)
            .index_name(TIMELINE))
        .key_condition_expression("sj = :subject")
        .expression_attribute_values(":subject", text(join(&[endpoint, subscription])));
        let mut listed: Vec<_> = all(query).await?.iter().map(Listed::from).collect();
        listed.sort_by_key(|listed| (listed.created.unwrap_or(listed.received), listed.received));
        Ok(listed)
    }
}
