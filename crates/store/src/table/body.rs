//! A receipt's bytes: compressed, and in items of their own when they are many.

use std::io::Read;
use std::sync::LazyLock;

use aws_sdk_dynamodb::types::AttributeValue;
use futures::future::try_join_all;
use hookbook_books::Reading;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use sha2::{Digest, Sha256};
use zstd::dict::EncoderDictionary;

use super::key::ONLY;
use super::{ItemKey, Receipt, ReceiptKey, Table, item};
use crate::{Result, StoreError};

/// Stripe's field names, which are most of an event. Stored bodies cannot be read without it: never edit it.
const DICTIONARY: &[u8] = include_bytes!("dictionary.v1");
const LEVEL: i32 = 6;
/// A receipt is written at least twice, a chunk once.
const MAX_INLINE_BYTES: usize = 32 << 10;
const CHUNK_BYTES: usize = 350 << 10;

static PREPARED: LazyLock<EncoderDictionary> =
    LazyLock::new(|| EncoderDictionary::copy(DICTIONARY, LEVEL));

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Body {
    #[serde(rename = "z")]
    Inline(ByteBuf),
    Chunked(Chunks),
    /// Taken away by retention or erasure. What it said stays, as JSON, so that the books can still be rebuilt.
    Removed {
        reading: Option<String>,
        erased: bool,
        chunks: Option<Chunks>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Chunks {
    hash: String,
    count: usize,
}

impl Body {
    fn chunks(&self) -> Option<&Chunks> {
        match self {
            Self::Inline(_) => None,
            Self::Chunked(chunks) => Some(chunks),
            Self::Removed { chunks, .. } => chunks.as_ref(),
        }
    }

    /// A partition each, since one takes only 1 MB of writes a second.
    fn chunk_keys(&self, receipt: &ReceiptKey) -> Vec<ItemKey> {
        let variant = receipt.variant.as_deref().unwrap_or(ONLY);
        let key = |hash, n: usize| {
            ItemKey::new(
                &["B", &receipt.endpoint, &receipt.id, hash, &n.to_string()],
                &[variant],
            )
        };
        self.chunks()
            .map(|chunks| (0..chunks.count).map(|n| key(&chunks.hash, n)).collect())
            .unwrap_or_default()
    }
}

impl Receipt {
    /// Puts the reading in the body's place. After the receipt is written, [`Table::delete_removed_body`] ends the job.
    pub fn remove_body(&mut self, reading: Option<&Reading>, erased: bool) {
        let chunks = self.body.as_ref().and_then(Body::chunks).cloned();
        let reading = reading
            .map(|reading| serde_json::to_string(reading).expect("plain data with string keys"));
        self.body = Some(Body::Removed {
            reading,
            erased,
            chunks,
        });
        self.headers.clear();
    }

    pub fn has_body(&self) -> bool {
        matches!(self.body, Some(Body::Inline(_) | Body::Chunked(_)))
    }
}

impl Table {
    pub(super) async fn store_body(&self, receipt: &ReceiptKey, bytes: &[u8]) -> Result<Body> {
        let packed = zstd::bulk::Compressor::with_prepared_dictionary(&PREPARED)
            .and_then(|mut zstd| zstd.compress(bytes));
        let packed =
            packed.map_err(|error| StoreError::Other(format!("compression failed: {error}")))?;
        if packed.len() <= MAX_INLINE_BYTES {
            return Ok(Body::Inline(packed.into()));
        }
        // Keyed by content, so that two copies which race write the same chunks or different ones, never a mix.
        let hash = hex::encode(&Sha256::digest(&packed)[..16]);
        let body = Body::Chunked(Chunks {
            hash,
            count: packed.len().div_ceil(CHUNK_BYTES),
        });
        let chunks = body
            .chunk_keys(receipt)
            .into_iter()
            .zip(packed.chunks(CHUNK_BYTES));
        try_join_all(chunks.map(|(key, chunk)| {
            self.put(item(
                &key,
                [("b", AttributeValue::B(chunk.to_vec().into()))],
            ))
        }))
        .await?;
        Ok(body)
    }

    /// The exact bytes, unless they have been removed.
    pub async fn body(&self, receipt: &Receipt) -> Result<Option<Vec<u8>>> {
        let damaged = |why: &str| StoreError::damaged(ItemKey::from(&receipt.key), why);
        let packed = match &receipt.body {
            None | Some(Body::Removed { .. }) => return Ok(None),
            Some(Body::Inline(packed)) => packed.to_vec(),
            Some(chunked) => {
                let chunks = try_join_all(
                    chunked
                        .chunk_keys(&receipt.key)
                        .iter()
                        .map(|key| self.get(key, None)),
                )
                .await?;
                let parts = chunks
                    .iter()
                    .map(|chunk| Some(chunk.as_ref()?.get("b")?.as_b().ok()?.as_ref()));
                parts
                    .collect::<Option<Vec<&[u8]>>>()
                    .ok_or_else(|| damaged("a chunk of its body is gone"))?
                    .concat()
            }
        };
        let mut bytes = Vec::new();
        zstd::Decoder::with_dictionary(packed.as_slice(), DICTIONARY)
            .and_then(|mut zstd| zstd.read_to_end(&mut bytes))
            .map_err(|_| damaged("its body does not decompress"))?;
        Ok(Some(bytes))
    }

    pub async fn delete_removed_body(&self, receipt: &Receipt) -> Result<()> {
        match &receipt.body {
            Some(removed @ Body::Removed { .. }) => self.delete_chunks(&receipt.key, removed).await,
            _ => Ok(()),
        }
    }

    pub(super) async fn delete_chunks(&self, receipt: &ReceiptKey, body: &Body) -> Result<()> {
        try_join_all(body.chunk_keys(receipt).iter().map(|key| self.delete(key)))
            .await
            .map(drop)
    }
}
