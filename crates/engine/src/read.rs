//! Reads a receipt into facts, by handing its body to its endpoint's provider.

use std::fmt::Display;

use hookbook_books::{Reading, Rules};
use hookbook_providers::{Document, Provenance, UnknownFormat, provider_of};
use hookbook_store::{Origin, Receipt, StoreError, Table};

/// Why a receipt gave no reading.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// Its body could not be loaded.
    #[error(transparent)]
    Store(StoreError),
    /// A later release keeps these books. That says nothing against the receipt.
    #[error(transparent)]
    UnknownFormat(#[from] UnknownFormat),
    /// Its body does not say what it must. Trying again would not help.
    #[error("{0}")]
    Unreadable(String),
    /// What it said is lost, whatever the rules.
    #[error("{0}")]
    Damaged(String),
}

impl From<StoreError> for ReadError {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Damaged { why, .. } => Self::Damaged(why),
            trouble => Self::Store(trouble),
        }
    }
}

/// Returns what the receipt says, from its bytes or from what was kept when they were removed.
pub async fn reading_of(
    table: &Table,
    receipt: &Receipt,
    rules: &Rules,
) -> Result<Reading, ReadError> {
    let provider = provider_of(&rules.format)?;
    if !provider.keeps_books() || receipt.is_probe() {
        return Ok(Reading::default());
    }
    let Some(bytes) = table.body(receipt).await? else {
        return kept_reading(table, receipt).await;
    };

    let provenance = provenance_of(receipt)?;
    let json = hookbook_verify::payload(&bytes, receipt.is_form).map_err(unreadable)?;
    let document = Document {
        id: &receipt.key.id,
        json: json.get(),
        provenance,
    };
    let mut reading = provider.read(rules, &document).map_err(unreadable)?;
    reading.livemode = reading.livemode.or(receipt.by_live_key);
    Ok(reading)
}

/// Does as [`reading_of`], but returns `None` for a receipt that cannot be read.
pub(crate) async fn reading_if_any(
    table: &Table,
    receipt: &Receipt,
    rules: &Rules,
) -> Result<Option<Reading>, ReadError> {
    match reading_of(table, receipt, rules).await {
        Ok(reading) => Ok(Some(reading)),
        Err(ReadError::Unreadable(_) | ReadError::Damaged(_)) => Ok(None),
        Err(not_its_fault) => Err(not_its_fault),
    }
}

/// Returns the exact bytes, unless they have been removed or are damaged.
pub(crate) async fn body_if_any(
    table: &Table,
    receipt: &Receipt,
) -> Result<Option<Vec<u8>>, StoreError> {
    match table.body(receipt).await {
        Err(StoreError::Damaged { .. }) => Ok(None),
        result => result,
    }
}

async fn kept_reading(table: &Table, receipt: &Receipt) -> Result<Reading, ReadError> {
    // The body may have been removed only after the receipt was read.
    let newer = if receipt.has_body() {
        table.receipt(&receipt.key).await?
    } else {
        None
    };
    let why = match newer.as_ref().unwrap_or(receipt).kept_reading() {
        Ok(Some(reading)) => return Ok(reading),
        Ok(None) => "its body was erased before it could be read",
        Err(_) => "what was kept in its body's place is damaged",
    };
    Err(ReadError::Damaged(why.into()))
}

fn provenance_of(receipt: &Receipt) -> Result<Provenance<'_>, ReadError> {
    Ok(match receipt.origin {
        Origin::Delivered | Origin::Reconciled => Provenance::Event,
        Origin::Granted => Provenance::Operator,
        Origin::Linked => Provenance::Link {
            given: receipt.happened(),
        },
        Origin::Fetched | Origin::Backfilled => {
            let kind = receipt.kind.as_deref().unwrap_or_default();
            Provenance::Object {
                kind: kind.parse().map_err(unreadable)?,
                seen: receipt.happened(),
                cause: receipt.cause.as_ref(),
            }
        }
    })
}

fn unreadable(why: impl Display) -> ReadError {
    ReadError::Unreadable(why.to_string())
}
