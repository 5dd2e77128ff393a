//! Reads and writes receipts.

use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use hookbook_books::{EndpointName, EventId};

use super::{Receipt, ReceiptState};
use crate::table::item::{Attributes, Item, number, text};
use crate::table::key::{join, split};
use crate::table::write::{Condition, WriteOutcome};
use crate::{Body, Fence, ItemKey, List, Listing, Notice, ReceiptKey, Result, StoreError, Table};

/// The attributes that the read API's role may see. template.yaml has the same list.
const SUMMARY: &str = "pk, sk, v, t, c, r, o, s, a, why";

const RECEIPTS_AT_ONCE: usize = 800;

/// How long to wait before each further try of a put that met another writer's transaction.
const COLLISION_BACKOFFS: [Duration; 3] = [
    Duration::from_millis(20),
    Duration::from_millis(50),
    Duration::from_millis(150),
];

/// The receipt that the table holds for an event.
pub struct Recorded {
    /// The new receipt, or the one that was there already.
    pub receipt: Receipt,
    /// Whether it was there already.
    pub is_duplicate: bool,
}

impl Table {
    /// Stores a receipt with these bytes, unless its key is taken. That is one conditional put,
    /// which follows the chunks of a large body.
    pub async fn record_once(&self, mut receipt: Receipt, bytes: &[u8]) -> Result<Recorded> {
        let body = self.store_body(&receipt.key, bytes).await?;
        receipt.body = Some(body.clone());

        let Some(known) = self.put_unless_known(&receipt).await? else {
            return Ok(Recorded {
                receipt,
                is_duplicate: false,
            });
        };
        if known.body != receipt.body {
            self.delete_chunks(&receipt.key, &body).await?;
        }
        Ok(Recorded {
            receipt: known,
            is_duplicate: true,
        })
    }

    /// Writes a receipt back. Returns false if someone else has written it since it was read.
    pub async fn update_receipt(&self, receipt: &mut Receipt) -> Result<bool> {
        self.settle_receipt(receipt, &[], None).await
    }

    /// Does as [`update_receipt`](Self::update_receipt), together with these notices. It also
    /// returns false if the fence no longer holds.
    pub async fn settle_receipt(
        &self,
        receipt: &mut Receipt,
        notices: &[Notice],
        fence: Option<&Fence>,
    ) -> Result<bool> {
        let (item, is_unchanged) = receipt.next_item()?;
        let mut writes = self.transact_notices(notices)?;
        writes.push(self.transact_put_if(item, is_unchanged)?);
        let Some(fence) = fence else {
            return Ok(self.write_together(writes).await?.is_written());
        };
        writes.push(self.transact_fence(fence)?);
        self.transact_patiently(writes).await
    }

    /// Reads a receipt, if the event has arrived.
    pub async fn receipt(&self, key: &ReceiptKey) -> Result<Option<Receipt>> {
        let item = self.get(&key.into()).await?;
        item.map(Receipt::from_item).transpose()
    }

    /// Reads those of these receipts that exist, in any order. One that is damaged fails alone.
    pub fn receipts(
        &self,
        keys: impl IntoIterator<Item = ReceiptKey>,
    ) -> Listing<'static, Receipt> {
        let keys = Vec::from_iter(keys.into_iter().map(|key| ItemKey::from(&key)));
        let table = self.clone();
        let read = move |keys: Vec<ItemKey>| {
            let table = table.clone();
            async move { table.get_many(keys).await }
        };
        stream::iter(keys)
            .chunks(RECEIPTS_AT_ONCE)
            .then(read)
            .map_ok(|items| stream::iter(items).map(Receipt::from_item))
            .try_flatten()
            .boxed()
    }

    /// Reads a receipt without its body, or anything else that a sender wrote at length.
    pub async fn receipt_summary(&self, key: &ReceiptKey) -> Result<Option<Receipt>> {
        let item = self.get_projected(&key.into(), Some(SUMMARY)).await?;
        item.map(Receipt::from_item).transpose()
    }

    /// Reads the receipt with this id, and then any that reused the id.
    pub async fn receipts_with_id(
        &self,
        endpoint: &EndpointName,
        id: &EventId,
    ) -> Result<Vec<Receipt>> {
        let first = ItemKey::from(&ReceiptKey::new(endpoint.clone(), id.clone()));
        let items = self.partition(&first.pk).await?;
        items.into_iter().map(Receipt::from_item).collect()
    }

    /// Reads the whole table for its receipts.
    pub fn scan_receipts(&self) -> Listing<'static, Receipt> {
        self.scan("R#", Receipt::from_item)
    }

    /// Puts the receipt, or returns the one that has its key already.
    async fn put_unless_known(&self, receipt: &Receipt) -> Result<Option<Receipt>> {
        let mut backoffs = COLLISION_BACKOFFS.into_iter();
        loop {
            // If the reply to our put is lost, the SDK's retry meets our own revision, and that is
            // no duplicate.
            let is_first = Condition::new("attribute_not_exists(pk) OR n = :ours")
                .with(":ours", number(receipt.revision));
            match self.put_if(receipt.to_item()?, is_first).await? {
                WriteOutcome::Written => return Ok(None),
                WriteOutcome::Refused(Some(known)) => return Receipt::from_item(known).map(Some),
                WriteOutcome::Refused(None) | WriteOutcome::Collided(_) => {}
            }
            let Some(backoff) = backoffs.next() else {
                return Err(StoreError::Call(
                    "the receipt is held by a transaction".into(),
                ));
            };
            tokio::time::sleep(backoff).await;
        }
    }
}

impl Receipt {
    /// Draws a new revision. Returns the item to write, and the condition that nobody else has
    /// written the receipt since it was read.
    pub(in crate::table) fn next_item(&mut self) -> Result<(Item, Condition)> {
        let read_revision = self.revision;
        self.revision = fastrand::u32(..);
        let is_unchanged = Condition::new("n IN (:read, :ours)")
            .with(":read", number(read_revision))
            .with(":ours", number(self.revision));
        Ok((self.to_item()?, is_unchanged))
    }

    fn to_item(&self) -> Result<Item> {
        let key = ItemKey::from(&self.key);
        let endpoint = &self.key.endpoint;
        let mut item = match self.state {
            ReceiptState::Received => Item::new(&key).on_list(&List::Waiting, self.due),
            ReceiptState::Processed if self.is_dated_ahead() => {
                Item::new(&key).on_list(&List::DatedAhead(endpoint.clone()), self.received)
            }
            settled => {
                Item::new(&key).on_list(&List::Settled(settled, endpoint.clone()), self.received)
            }
        };
        if let Some(subscription) = &self.subscription {
            let subject = join(&[endpoint.as_str(), subscription.as_str()]);
            item = item.with("sj", text(subject));
        }
        let fields: Attributes =
            serde_dynamo::to_item(self).map_err(|error| StoreError::damaged(key.clone(), error))?;
        item.0.extend(fields);
        Ok(item)
    }

    fn from_item(mut item: Item) -> Result<Self> {
        let key = item.key();
        let due = item.time("w").unwrap_or_default();
        let subject = item.text("sj").and_then(split);
        // A body that is damaged must not hide the rest of its receipt.
        let body = item
            .0
            .remove("b")
            .map(|body| serde_dynamo::from_attribute_value(body).unwrap_or(Body::Damaged));
        let fields = serde_dynamo::from_item(item.0)
            .map_err(|_| StoreError::damaged(key.clone(), "it is not a receipt"))?;
        Ok(Self {
            key: ReceiptKey::try_from(&key)?,
            due,
            body,
            subscription: subject.map(|[_endpoint, id]| id.into()),
            ..fields
        })
    }
}
