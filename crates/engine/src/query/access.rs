//! What a user may do, across every endpoint's books.

use std::collections::BTreeMap;

use hookbook_books::{Access, EndpointName, LookupKey, Policy, Reference};
use hookbook_config::GRANTS_ENDPOINT;
use hookbook_store::{StoreError, StoredRecord};
use jiff::Timestamp;

use super::QueryError;
use crate::Engine;

/// Says what a user may do now. `only` leaves out the other endpoints' books, but never an
/// operator's grants.
pub async fn access(
    engine: &Engine,
    reference: Reference,
    only: Option<&EndpointName>,
) -> Result<Access, QueryError> {
    check_reference(&reference)?;
    let settings = engine.settings().await?;
    let counts =
        |name: &EndpointName| only.is_none_or(|only| only == name) || name == GRANTS_ENDPOINT;
    let policy = &settings.config.access;
    Ok(access_among(engine, policy, reference, counts, engine.now()).await?)
}

/// Does as [`access`], in the books of the endpoints that `counts` picks, and as of `at`.
pub(crate) async fn access_among(
    engine: &Engine,
    policy: &Policy,
    reference: Reference,
    counts: impl Fn(&EndpointName) -> bool,
    at: Timestamp,
) -> Result<Access, StoreError> {
    let mut records = BTreeMap::<_, Vec<_>>::new();
    for stored in records_of_user(engine, &reference).await? {
        if counts(&stored.endpoint) {
            records
                .entry(stored.endpoint)
                .or_default()
                .push(stored.record);
        }
    }
    Ok(Access::of(reference, &records, policy, at))
}

/// Reads all that bears on a user's access, in two round trips.
pub(crate) async fn records_of_user(
    engine: &Engine,
    reference: &Reference,
) -> Result<Vec<StoredRecord>, StoreError> {
    let by = LookupKey::Reference(reference.clone());
    let keys = engine.table.look_up_everywhere(&by).await?;
    let mut records = engine.table.intact_records(&keys).await?;
    // A record may have passed to someone else between the two reads.
    records.retain(|stored| stored.record.bears_on().as_ref() == Some(reference));
    Ok(records)
}

/// Fails for what cannot be anyone's id, since that is a fault in the caller and no stranger.
pub(crate) fn check_reference(reference: &Reference) -> Result<(), QueryError> {
    if !reference.is_valid() {
        return Err(QueryError::BadReference);
    }
    Ok(())
}
