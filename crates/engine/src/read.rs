//! Reads a receipt into facts, by handing its body to its endpoint's provider.

use std::fmt::Display;

use hookbook_books::{Reading, Rules};
use hookbook_providers::{Document, Source, UnknownFormat, provider_of};
use hookbook_store::{Origin, Receipt, StoreError, Table};

/// Why a receipt gave no reading.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// Its body could not be loaded.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// A later release keeps these books. That says nothing against the receipt.
    #[error(transparent)]
    UnknownFormat(#[from] UnknownFormat),
    /// Its body does not say what it must. Trying again would not help.
    #[error("{0}")]
    Unreadable(String),
}

/// Returns what the receipt says, from its bytes or from what was kept when they were removed.
pub(crate) async fn reading_of(
    table: &Table,
    receipt: &Receipt,
    rules: &Rules,
) -> Result<Reading, ReadError> {
    let provider = provider_of(&rules.format)?;
    if !provider.keeps_books() || receipt.is_probe() {
        return Ok(Reading::default());
    }
    let Some(bytes) = table.body(receipt).await? else {
        let kept = receipt.kept_reading().map_err(unreadable)?;
        return kept.ok_or_else(|| unreadable("its body was erased before it could be read"));
    };

    let source = source_of(receipt)?;
    let json = hookbook_verify::payload(&bytes, receipt.is_form).map_err(unreadable)?;
    let document = Document {
        id: &receipt.key.id,
        json: json.get(),
        source,
    };
    provider.read(rules, &document).map_err(unreadable)
}

/// Does as [`reading_of`], but returns `None` for a receipt that cannot be read.
pub(crate) async fn reading_if_any(
    table: &Table,
    receipt: &Receipt,
    rules: &Rules,
) -> Result<Option<Reading>, ReadError> {
    match reading_of(table, receipt, rules).await {
        Ok(reading) => Ok(Some(reading)),
        Err(ReadError::Unreadable(_)) => Ok(None),
        Err(not_its_fault) => Err(not_its_fault),
    }
}

fn source_of(receipt: &Receipt) -> Result<Source, ReadError> {
    Ok(match receipt.origin {
        Origin::Delivered | Origin::Reconciled => Source::Event,
        Origin::Linked => Source::Link {
            given: receipt.happened(),
        },
        Origin::Fetched | Origin::Backfilled => {
            let kind = receipt.kind.as_deref().unwrap_or_default();
            Source::Object {
                kind: kind.parse().map_err(unreadable)?,
                seen: receipt.happened(),
            }
        }
    })
}

fn unreadable(why: impl Display) -> ReadError {
    ReadError::Unreadable(why.to_string())
}
