//! The two indexes. They lag the table, so an entry is only ever a reason to look at its item.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use futures::stream::{self, StreamExt, TryStreamExt};
use hookbook_books::{EndpointName, SubscriptionId};
use jiff::{SignedDuration, Timestamp};

use super::item::{Attributes, Item, text, time};
use super::key::join;
use super::read::all_pages;
use super::schema::{LISTS, TIMELINE};
use super::write::Condition;
use super::{ItemKey, Listing, NoticeKey, Origin, ReceiptKey, ReceiptState, Table};
use crate::Result;

/// Every position that an entry can have.
pub const ALL_TIME: RangeInclusive<Timestamp> = Timestamp::UNIX_EPOCH..=Timestamp::MAX;

/// A receipt is stored and indexed within this long of its time of arrival, by any working clock.
pub const RECORDING_MARGIN: SignedDuration = SignedDuration::from_mins(5);

/// Pages start small, since most readers want only the first few entries.
const FIRST_PAGE_SIZE: i32 = 16;
const MAX_PAGE_SIZE: i32 = 1024;
/// Each takes a connection, and some systems let a process open only 256 files.
const QUERIES_AT_ONCE: usize = 24;

/// Every receipt and every notice is on exactly one list.
#[derive(Clone, Debug, PartialEq)]
pub enum List {
    /// The receipts that wait for a worker, by when they are due.
    Waiting,
    /// An endpoint's receipts in one of the other states, by arrival.
    Settled(ReceiptState, EndpointName),
    /// The processed receipts that are dated well after their arrival, by arrival. They are kept
    /// apart so that they are cheap to find, and are read with the other processed ones too.
    DatedAhead(EndpointName),
    /// The notices that wait for the courier, by when they are due.
    NoticesWaiting,
    /// The notices that wait for a deadline, by when they are due.
    NoticesScheduled,
    /// The notices that were given up, by creation.
    NoticesFailed,
    /// The notices that are kept as history, by when they were delivered.
    NoticesDelivered,
}

impl List {
    /// Returns how many partitions the list is spread over. A partition takes 1,000 writes a
    /// second, so the busy lists have room for 24,000 items a second. A later release may add shards,
    /// but never remove any.
    fn shards(&self) -> u8 {
        match self {
            // An item is written to these as it comes, and again as it goes.
            Self::Waiting | Self::NoticesWaiting => 48,
            Self::NoticesDelivered | Self::Settled(ReceiptState::Processed, _) => 24,
            Self::Settled(..) | Self::NoticesScheduled | Self::NoticesFailed => 2,
            Self::DatedAhead(_) => 1,
        }
    }

    /// Names every partition that a reader of the list must look in.
    fn partitions(&self) -> Vec<String> {
        let mut partitions: Vec<_> = (0..self.shards())
            .map(|shard| self.partition(shard))
            .collect();
        if let Self::Settled(ReceiptState::Processed, endpoint) = self {
            partitions.extend(Self::DatedAhead(endpoint.clone()).partitions());
        }
        partitions
    }

    fn partition(&self, shard: u8) -> String {
        match self {
            Self::Waiting => format!("due#{shard}"),
            Self::Settled(state, endpoint) => format!("{state}#{endpoint}#{shard}"),
            Self::DatedAhead(endpoint) => format!("ahead#{endpoint}#{shard}"),
            Self::NoticesWaiting => format!("notice-due#{shard}"),
            Self::NoticesScheduled => format!("deadline-due#{shard}"),
            Self::NoticesFailed => format!("notice-failed#{shard}"),
            Self::NoticesDelivered => format!("notice-delivered#{shard}"),
        }
    }
}

impl Item {
    /// Puts the item on a random shard of this list.
    pub(super) fn on_list(self, list: &List, position: Timestamp) -> Self {
        let shard = fastrand::u8(..list.shards());
        self.with("l", text(list.partition(shard)))
            .with("w", time(position))
    }
}

/// What an index knows of a receipt or a notice.
#[derive(Clone, Debug)]
pub struct IndexEntry {
    /// Names the item.
    pub key: ItemKey,
    /// The time that its list is ordered by.
    pub position: Timestamp,
    /// When a receipt arrived, or when a notice's present run of attempts began.
    pub received: Timestamp,
    /// When the event was created, if it says.
    pub created: Option<Timestamp>,
    /// The event's type.
    pub kind: Option<String>,
    /// How the receipt came.
    pub origin: Origin,
}

impl IndexEntry {
    /// Names the receipt. It is an error if the entry is a notice's.
    pub fn receipt_key(&self) -> Result<ReceiptKey> {
        ReceiptKey::try_from(&self.key)
    }

    /// Names the notice. It is an error if the entry is a receipt's.
    pub fn notice_key(&self) -> Result<NoticeKey> {
        NoticeKey::try_from(&self.key)
    }

    /// Returns when a waiting notice last had a try, which it keeps where a receipt has `created`.
    pub fn last_failed_try(&self) -> Option<Timestamp> {
        self.created
    }

    /// Returns the endpoint, if the entry is a receipt's.
    pub fn endpoint(&self) -> Option<EndpointName> {
        self.receipt_key().ok().map(|key| key.endpoint)
    }

    /// Returns when the event was created, as far as is known.
    pub fn happened(&self) -> Timestamp {
        self.created.unwrap_or(self.received)
    }

    fn from_item(item: Item) -> Self {
        let origin = item.text("o").and_then(|origin| origin.parse().ok());
        Self {
            key: item.key(),
            position: item.time("w").unwrap_or_default(),
            received: item.time("r").unwrap_or_default(),
            created: item.time("c"),
            kind: item.text("t").map(String::from),
            origin: origin.unwrap_or_default(),
        }
    }
}

/// The direction in which a list is read.
#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    /// From the earliest position.
    OldestFirst,
    /// From the latest position.
    NewestFirst,
}

impl Table {
    /// Names the receipts on these lists whose position is within the range, oldest first.
    pub async fn receipt_keys(
        &self,
        lists: &[List],
        within: RangeInclusive<Timestamp>,
    ) -> Result<Vec<ReceiptKey>> {
        let entries = self.list(lists, within, Order::OldestFirst);
        let keys = entries.map(|entry| entry?.receipt_key());
        keys.try_collect().await
    }

    /// Returns all the entries of one list, from the earliest position.
    pub fn whole_list(&self, list: List) -> Listing<'_, IndexEntry> {
        self.list(&[list], ALL_TIME, Order::OldestFirst)
    }

    /// Returns the entries of these lists whose position is within the range, merged in order.
    pub fn list(
        &self,
        lists: &[List],
        within: RangeInclusive<Timestamp>,
        order: Order,
    ) -> Listing<'_, IndexEntry> {
        if within.is_empty() {
            return stream::empty().boxed();
        }
        let mut shards = Vec::new();
        for list in lists {
            for partition in list.partitions() {
                shards.push(ShardReader {
                    table: self,
                    partition,
                    within: within.clone(),
                    order,
                    buffer: VecDeque::new(),
                    resume_after: None,
                    is_exhausted: false,
                    page_size: FIRST_PAGE_SIZE,
                });
            }
        }
        let merged = stream::try_unfold(shards, |mut shards| async move {
            let next = take_next(&mut shards).await?;
            Ok(next.map(|entry| (entry, shards)))
        });
        merged.boxed()
    }

    /// Moves the due time of a waiting item on. Returns false if the item has been settled or
    /// postponed since the index saw it.
    pub async fn postpone(&self, entry: &IndexEntry, until: Timestamp) -> Result<bool> {
        let is_still_due = Condition::new("w = :due AND contains(l, :waiting)")
            .with(":due", time(entry.position))
            .with(":waiting", text("due#"))
            .with(":until", time(until));
        self.update_if(&entry.key, "SET w = :until", is_still_due)
            .await
    }

    /// Returns the receipts about a subscription, in order of creation.
    pub async fn timeline(
        &self,
        endpoint: &EndpointName,
        subscription: &SubscriptionId,
    ) -> Result<Vec<IndexEntry>> {
        let subject = join(&[endpoint.as_str(), subscription.as_str()]);
        let mut entries = self.entries_about(subject).await?;
        entries.sort_by_key(|entry| (entry.happened(), entry.received));
        Ok(entries)
    }

    /// Returns the entries that the timeline index has under one subject.
    pub(super) async fn entries_about(&self, subject: String) -> Result<Vec<IndexEntry>> {
        let query = self
            .client
            .query()
            .table_name(&self.name)
            .index_name(TIMELINE)
            .key_condition_expression("sj = :subject")
            .expression_attribute_values(":subject", text(subject));
        let items = all_pages(query).await?;
        Ok(items.into_iter().map(IndexEntry::from_item).collect())
    }
}

/// Takes the entry that comes first among all the shards.
async fn take_next(shards: &mut [ShardReader<'_>]) -> Result<Option<IndexEntry>> {
    let drained = shards.iter_mut().filter(|shard| shard.needs_page());
    let refills = Vec::from_iter(drained.map(ShardReader::refill));
    stream::iter(refills)
        .buffer_unordered(QUERIES_AT_ONCE)
        .try_collect::<()>()
        .await?;
    let first = shards
        .iter_mut()
        .filter(|shard| !shard.buffer.is_empty())
        .min_by_key(|shard| shard.rank_of_next());
    Ok(first.and_then(|shard| shard.buffer.pop_front()))
}

/// Reads one shard of a list, a page at a time.
struct ShardReader<'a> {
    table: &'a Table,
    partition: String,
    within: RangeInclusive<Timestamp>,
    order: Order,
    /// What has been read and not yet taken.
    buffer: VecDeque<IndexEntry>,
    resume_after: Option<Attributes>,
    is_exhausted: bool,
    page_size: i32,
}

impl ShardReader<'_> {
    /// Returns a number that is least for the shard whose next entry comes first.
    fn rank_of_next(&self) -> Option<i64> {
        let position = self.buffer.front()?.position.as_microsecond();
        match self.order {
            Order::OldestFirst => Some(position),
            Order::NewestFirst => Some(-position),
        }
    }

    fn needs_page(&self) -> bool {
        self.buffer.is_empty() && !self.is_exhausted
    }

    async fn refill(&mut self) -> Result<()> {
        while self.needs_page() {
            // Boxed, since the SDK's future is large.
            Box::pin(self.read_page()).await?;
        }
        Ok(())
    }

    async fn read_page(&mut self) -> Result<()> {
        let page = self
            .table
            .client
            .query()
            .table_name(&self.table.name)
            .index_name(LISTS)
            .key_condition_expression("l = :list AND w BETWEEN :from AND :to")
            .expression_attribute_values(":list", text(&self.partition))
            .expression_attribute_values(":from", time(*self.within.start()))
            .expression_attribute_values(":to", time(*self.within.end()))
            .scan_index_forward(self.order == Order::OldestFirst)
            .set_exclusive_start_key(self.resume_after.take())
            .limit(self.page_size)
            .send()
            .await?;

        let items = page.items.into_iter().flatten().map(Item);
        self.buffer.extend(items.map(IndexEntry::from_item));
        self.is_exhausted = page.last_evaluated_key.is_none();
        self.resume_after = page.last_evaluated_key;
        self.page_size = (self.page_size * 4).min(MAX_PAGE_SIZE);
        Ok(())
    }
}
