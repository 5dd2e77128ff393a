//! What an erasure leaves: a mark on each customer and on their objects, and a log of the receipts
//! that lost their bodies. Neither is ever taken away.

use hookbook_books::{ObjectKey, Reading};
use jiff::Timestamp;

use super::item::{Item, text};
use super::key::{ONLY, split};
use super::read::all_pages;
use super::write::Condition;
use super::{ItemKey, Listing, Receipt, ReceiptKey, RecordKey, Removal, Table};
use crate::Result;

/// The log's entries are numbered from 1 with no gap, so a reader needs no clock to miss none.
const LOG: &str = "K#erased";

impl Table {
    /// Marks an object, so that whatever arrives about it from now on is erased too.
    pub async fn mark_erased(&self, key: &RecordKey, now: Timestamp) -> Result<()> {
        self.put(Item::new(&mark_key(key)).with_doc(&now)).await
    }

    /// Tells whether an object has been marked.
    pub async fn is_erased(&self, key: &RecordKey) -> Result<bool> {
        Ok(self.get(&mark_key(key)).await?.is_some())
    }

    /// Tells whether any of these objects has been marked.
    pub async fn is_any_erased(&self, keys: &[RecordKey]) -> Result<bool> {
        let marks = self.get_many(keys.iter().map(mark_key)).await?;
        Ok(!marks.is_empty())
    }

    /// Reads the whole table for the objects that have been marked.
    pub fn scan_erased(&self) -> Listing<'static, RecordKey> {
        self.scan("E#", marked_by)
    }

    /// Puts a scrubbed reading in the place of a receipt's body, and logs that. Returns false, and
    /// writes nothing, if someone else has written the receipt or the log meanwhile.
    pub async fn erase_body(
        &self,
        receipt: &mut Receipt,
        scrubbed: Option<&Reading>,
    ) -> Result<bool> {
        let number = self.count_erased_bodies().await? + 1;
        let entry = Item::new(&log_key(number)).with_doc(&receipt.key);
        receipt.remove_body(scrubbed, Removal::Erased);
        let (item, is_unchanged) = receipt.next_item()?;
        let writes = vec![
            self.transact_put_if(item, is_unchanged)?,
            self.transact_put_if(entry, Condition::is_absent())?,
        ];
        self.transact_patiently(writes).await
    }

    /// Returns how many entries the log has.
    pub async fn count_erased_bodies(&self) -> Result<u64> {
        let newest_first = self.query(LOG, "pk = :pk").scan_index_forward(false);
        let page = newest_first.limit(1).send().await?;
        let Some(newest) = page.items.into_iter().flatten().next() else {
            return Ok(0);
        };
        let key = Item::of_known_format(newest)?.key();
        key.sk.parse().map_err(|_| key.unexpected())
    }

    /// Names the receipts in the log after its first `known` entries.
    pub async fn erased_bodies_after(&self, known: u64) -> Result<Vec<ReceiptKey>> {
        let query = self
            .query(LOG, "pk = :pk AND sk > :known")
            .expression_attribute_values(":known", text(log_key(known).sk));
        all_pages(query).await?.iter().map(Item::doc).collect()
    }
}

fn log_key(number: u64) -> ItemKey {
    ItemKey {
        pk: LOG.into(),
        sk: format!("{number:012}"),
    }
}

fn mark_key(RecordKey { endpoint, object }: &RecordKey) -> ItemKey {
    let kind = object.kind.to_string();
    ItemKey::new(
        &["E", endpoint.as_str(), &kind, object.id.as_str()],
        &[ONLY],
    )
}

fn marked_by(mark: Item) -> Result<RecordKey> {
    let key = mark.key();
    let [_, endpoint, kind, id] = split(&key.pk).ok_or_else(|| key.unexpected())?;
    let kind = kind.parse().map_err(|_| key.unexpected())?;
    Ok(RecordKey::new(&endpoint.into(), ObjectKey::new(kind, &id)))
}
