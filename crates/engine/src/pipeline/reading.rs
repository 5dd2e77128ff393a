//! Hands a receipt to its endpoint's format.

use hookbook_books::{Reading, Rules};
use hookbook_providers::{Document, Source};
use hookbook_store::{Body, Origin, Receipt, Table};

use super::ApplyError;

/// What the receipt says, from its bytes or from what was kept when they were removed.
pub async fn reading_of(
    table: &Table,
    receipt: &Receipt,
    rules: &Rules,
) -> Result<Reading, ApplyError> {
    let unreadable = |error: &dyn std::error::Error| ApplyError::Permanent(error.to_string());
    let provider =
        hookbook_providers::provider_of(&rules.format).map_err(|error| unreadable(&error))?;
    if !provider.keeps_books() || receipt.is_probe() {
        return Ok(Reading::default());
    }
    let Some(bytes) = table.body(receipt).await? else {
        return match &receipt.body {
            Some(Body::Removed {
                reading: Some(kept),
                ..
            }) => serde_json::from_str(kept).map_err(|error| unreadable(&error)),
            _ => Err(ApplyError::Permanent(
                "its body was erased before it could be read".into(),
            )),
        };
    };
    let at = receipt.happened();
    let source = match receipt.origin {
        Origin::Delivered | Origin::Reconciled => Source::Event,
        Origin::Linked => Source::Link { given: at },
        Origin::Fetched | Origin::Backfilled => Source::Object {
            kind: receipt
                .kind
                .as_deref()
                .unwrap_or_default()
                .parse()
                .map_err(|error| unreadable(&error))?,
            seen: at,
        },
    };
    let json =
        hookbook_verify::payload(&bytes, receipt.is_form).map_err(|error| unreadable(&error))?;
    provider
        .read(
            rules,
            &Document {
                id: &receipt.key.id,
                json: json.get(),
                source,
            },
        )
        .map_err(|error| unreadable(&error))
}
