//! Weighs a transaction against DynamoDB's limits, before it is sent.

use aws_sdk_dynamodb::types::{AttributeValue, TransactWriteItem};

use super::item::Attributes;

/// DynamoDB's limit is 400 KB an item. The rest is room for what is added to one later.
pub(super) const MAX_ITEM_BYTES: usize = 384 << 10;
/// DynamoDB's limits are 100 writes and 4 MB. One write is kept free for a fence.
const MAX_WRITES: usize = 99;
const MAX_BYTES: usize = 4_000_000;
/// This is more than any total, lookup or key weighs.
const SMALL_WRITE_BYTES: usize = 2048;

/// How near a transaction comes to the limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    /// It is within half of each limit.
    Light,
    /// It fits, but may no longer once another writer has added to its record.
    Heavy,
    /// It can be sent only in parts.
    TooHeavy,
    /// One of its items is too large, so it cannot be sent at all.
    Oversized,
}

impl Weight {
    pub(super) fn of(writes: &[TransactWriteItem]) -> Self {
        let bytes: Vec<_> = writes.iter().map(bytes_of).collect();
        let total: usize = bytes.iter().sum();
        let largest = bytes.into_iter().max().unwrap_or(0);

        if largest > MAX_ITEM_BYTES {
            Self::Oversized
        } else if writes.len() > MAX_WRITES || total > MAX_BYTES {
            Self::TooHeavy
        } else if writes.len() > MAX_WRITES / 2
            || total > MAX_BYTES / 2
            || largest > MAX_ITEM_BYTES / 2
        {
            Self::Heavy
        } else {
            Self::Light
        }
    }
}

/// Divides the writes, in order, into as few transactions as can hold them.
pub(super) fn in_parts(writes: Vec<TransactWriteItem>) -> Vec<Vec<TransactWriteItem>> {
    let mut parts = Vec::new();
    let mut part = Vec::new();
    let mut part_bytes = 0;
    for write in writes {
        let bytes = bytes_of(&write);
        if part.len() == MAX_WRITES || part_bytes + bytes > MAX_BYTES {
            parts.push(std::mem::take(&mut part));
            part_bytes = 0;
        }
        part.push(write);
        part_bytes += bytes;
    }
    if !part.is_empty() {
        parts.push(part);
    }
    parts
}

fn bytes_of(write: &TransactWriteItem) -> usize {
    match write.put() {
        Some(put) => bytes_of_item(put.item()),
        None => SMALL_WRITE_BYTES,
    }
}

fn bytes_of_item(item: &Attributes) -> usize {
    let bytes_of_value = |value: &AttributeValue| match value {
        AttributeValue::S(text) | AttributeValue::N(text) => text.len(),
        _ => unreachable!("records, notices and lookups hold only text and numbers"),
    };
    item.iter()
        .map(|(name, value)| name.len() + bytes_of_value(value))
        .sum()
}

#[cfg(test)]
mod tests {
    use aws_sdk_dynamodb::types::Put;

    use super::*;

    fn puts(count: usize, bytes: usize) -> Vec<TransactWriteItem> {
        let doc = AttributeValue::S("x".repeat(bytes));
        let put = Put::builder().table_name("t").item("doc", doc).build();
        vec![TransactWriteItem::builder().put(put.unwrap()).build(); count]
    }

    #[test]
    fn both_the_number_of_writes_and_their_bytes_count() {
        assert_eq!(Weight::of(&puts(3, 1000)), Weight::Light);
        assert_eq!(Weight::of(&puts(99, 1)), Weight::Heavy);
        assert_eq!(Weight::of(&puts(100, 1)), Weight::TooHeavy);
        assert_eq!(Weight::of(&puts(21, 200_000)), Weight::TooHeavy);
        assert_eq!(Weight::of(&puts(1, 400_000)), Weight::Oversized);
    }

    #[test]
    fn each_part_fits_and_no_write_is_left_out() {
        let sizes = |writes| Vec::from_iter(in_parts(writes).iter().map(Vec::len));
        assert_eq!(sizes(puts(150, 1)), [99, 51]);
        assert_eq!(sizes(puts(21, 200_000)), [19, 2]);
        assert_eq!(sizes(Vec::new()), [0; 0]);
    }
}
