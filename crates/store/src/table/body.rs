//! A receipt's bytes. They are compressed, and lie in items of their own when they are many.

use std::cell::RefCell;
use std::io::{self, Read};
use std::sync::LazyLock;

use aws_sdk_dynamodb::types::AttributeValue;
use futures::future::try_join_all;
use hookbook_books::Reading;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use sha2::{Digest, Sha256};
use zstd::bulk::Compressor;
use zstd::dict::EncoderDictionary;

use super::item::Item;
use super::weight::MAX_ITEM_BYTES;
use super::{ItemKey, Receipt, ReceiptKey, Table};
use crate::{Result, StoreError};

/// Text that is common in billing events, for the compressor alone. Stored bodies cannot be read
/// without it, so it must never be edited.
const DICTIONARY: &[u8] = include_bytes!("dictionary.v1");
const COMPRESSION_LEVEL: i32 = 6;
/// A receipt is written at least twice and a chunk once, so larger bodies are cheaper in chunks.
const MAX_INLINE_BYTES: usize = 32 << 10;
const CHUNK_BYTES: usize = 350 << 10;

/// What a receipt holds of its bytes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Body {
    /// The compressed bytes are in the receipt itself.
    #[serde(rename = "z")]
    Inline(ByteBuf),
    /// The compressed bytes are in other items.
    Chunked(Chunks),
    /// Retention or erasure has taken the bytes away.
    Removed {
        /// What they said, as JSON, so that the books can still be rebuilt.
        reading: Option<String>,
        /// Whether it was an erasure.
        erased: bool,
        /// The chunks that they were in, so that a deletion which was cut off can be finished.
        chunks: Option<Chunks>,
    },
    /// What was stored is none of these.
    Damaged,
}

/// Names the items that hold a large body.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Chunks {
    hash: String,
    count: usize,
}

/// Why a body is removed.
#[derive(Clone, Copy, PartialEq)]
pub enum Removal {
    /// It is older than its endpoint keeps bodies.
    Expired,
    /// It is about a customer who has been erased.
    Erased,
}

impl Body {
    fn chunks(&self) -> Option<&Chunks> {
        match self {
            Self::Inline(_) | Self::Damaged => None,
            Self::Chunked(chunks) => Some(chunks),
            Self::Removed { chunks, .. } => chunks.as_ref(),
        }
    }
}

impl Chunks {
    /// Names and counts the chunks of a compressed body. They are named by their content, so two
    /// copies of an event that race write the same chunks or different ones, and never a mix.
    fn of(compressed: &[u8]) -> Self {
        Self {
            hash: hex::encode(&Sha256::digest(compressed)[..16]),
            count: compressed.len().div_ceil(CHUNK_BYTES),
        }
    }

    /// Returns each chunk's key. Each has a partition of its own, since one takes only 1 MB of
    /// writes a second.
    fn keys(&self, receipt: &ReceiptKey) -> Vec<ItemKey> {
        let endpoint = receipt.endpoint.as_str();
        let id = receipt.id.as_str();
        let key_of = |index: usize| {
            let pk = ["B", endpoint, id, &self.hash, &index.to_string()];
            ItemKey::new(&pk, &[receipt.sort_key()])
        };
        (0..self.count).map(key_of).collect()
    }
}

impl Receipt {
    /// Tells whether the bytes are still there, whole or damaged.
    pub fn has_body(&self) -> bool {
        !matches!(self.body, None | Some(Body::Removed { .. }))
    }

    /// Tells whether an erasure has taken the bytes away.
    pub fn is_erased(&self) -> bool {
        matches!(self.body, Some(Body::Removed { erased: true, .. }))
    }

    /// Tells whether a receipt has room for this reading in its body's place.
    pub fn can_keep(reading: &Reading) -> bool {
        json_if_it_fits(reading).is_some()
    }

    /// Puts the reading in the body's place, if there is room for it. Once the receipt has been
    /// written, [`Table::delete_removed_body`] finishes the job.
    pub fn remove_body(&mut self, reading: Option<&Reading>, why: Removal) {
        self.body = Some(Body::Removed {
            reading: reading.and_then(json_if_it_fits),
            erased: why == Removal::Erased,
            chunks: self.body.as_ref().and_then(Body::chunks).cloned(),
        });
        self.headers.clear();
        self.wrapping = None;
    }

    /// Returns the reading that was left in the body's place, if there is one.
    pub fn kept_reading(&self) -> serde_json::Result<Option<Reading>> {
        match &self.body {
            Some(Body::Removed {
                reading: Some(json),
                ..
            }) => serde_json::from_str(json).map(Some),
            _ => Ok(None),
        }
    }
}

impl Table {
    /// Returns the exact bytes, unless they have been removed, even since the receipt was read.
    pub async fn body(&self, receipt: &Receipt) -> Result<Option<Vec<u8>>> {
        let key = &receipt.key;
        let bytes = match &receipt.body {
            None | Some(Body::Removed { .. }) => return Ok(None),
            Some(Body::Damaged) => return Err(damaged(key, "its body is not one")),
            Some(Body::Inline(compressed)) => decompress(compressed),
            Some(Body::Chunked(chunks)) => match self.read_chunks(key, chunks).await? {
                Some(compressed) => decompress(&compressed),
                None if self.has_lost_body(key).await? => return Ok(None),
                None => return Err(damaged(key, "a chunk of its body is gone")),
            },
        };
        match bytes {
            Ok(bytes) => Ok(Some(bytes)),
            Err(_) => Err(damaged(key, "its body does not decompress")),
        }
    }

    async fn has_lost_body(&self, key: &ReceiptKey) -> Result<bool> {
        let receipt = self.receipt(key).await?;
        Ok(receipt.is_some_and(|receipt| !receipt.has_body()))
    }

    /// Deletes whatever chunks are left of a body that has been removed.
    pub async fn delete_removed_body(&self, receipt: &Receipt) -> Result<()> {
        match &receipt.body {
            Some(removed @ Body::Removed { .. }) => self.delete_chunks(&receipt.key, removed).await,
            _ => Ok(()),
        }
    }

    /// Compresses the bytes, writes any chunks, and returns what the receipt is to hold.
    pub(super) async fn store_body(&self, receipt: &ReceiptKey, bytes: &[u8]) -> Result<Body> {
        let compressed = compress(bytes)
            .map_err(|error| StoreError::Other(format!("compression failed: {error}")))?;
        if compressed.len() <= MAX_INLINE_BYTES {
            return Ok(Body::Inline(compressed.into()));
        }

        let chunks = Chunks::of(&compressed);
        let mut puts = Vec::new();
        for (key, chunk) in chunks
            .keys(receipt)
            .iter()
            .zip(compressed.chunks(CHUNK_BYTES))
        {
            let item = Item::new(key).with("b", AttributeValue::B(chunk.to_vec().into()));
            puts.push(self.put(item));
        }
        try_join_all(puts).await?;
        Ok(Body::Chunked(chunks))
    }

    pub(super) async fn delete_chunks(&self, receipt: &ReceiptKey, body: &Body) -> Result<()> {
        if let Some(chunks) = body.chunks() {
            let keys = chunks.keys(receipt);
            try_join_all(keys.iter().map(|key| self.delete(key))).await?;
        }
        Ok(())
    }

    /// Returns `None` if any chunk is not there.
    async fn read_chunks(&self, receipt: &ReceiptKey, chunks: &Chunks) -> Result<Option<Vec<u8>>> {
        let keys = chunks.keys(receipt);
        let items = try_join_all(keys.iter().map(|key| self.get(key))).await?;

        let mut compressed = Vec::new();
        for item in items {
            let Some(chunk) = item.as_ref().and_then(|item| item.bytes("b")) else {
                return Ok(None);
            };
            compressed.extend_from_slice(chunk);
        }
        Ok(Some(compressed))
    }
}

fn json_if_it_fits(reading: &Reading) -> Option<String> {
    let json = serde_json::to_string(reading).expect("plain data has string keys");
    (json.len() <= MAX_ITEM_BYTES).then_some(json)
}

fn compress(bytes: &[u8]) -> io::Result<Vec<u8>> {
    static PREPARED: LazyLock<EncoderDictionary> =
        LazyLock::new(|| EncoderDictionary::copy(DICTIONARY, COMPRESSION_LEVEL));
    // A new compressor for each body would spend much of its time allocating its tables.
    thread_local!(static COMPRESSOR: RefCell<Compressor<'static>> = RefCell::default());
    COMPRESSOR.with_borrow_mut(|compressor| {
        compressor.set_prepared_dictionary(&PREPARED)?;
        compressor.compress(bytes)
    })
}

fn decompress(compressed: &[u8]) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    zstd::Decoder::with_dictionary(compressed, DICTIONARY)?.read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn damaged(receipt: &ReceiptKey, why: &str) -> StoreError {
    StoreError::damaged(ItemKey::from(receipt), why)
}
