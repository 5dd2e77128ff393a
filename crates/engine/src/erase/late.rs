//! Erases the events that come after the erasure itself.

use futures::future::try_join_all;
use hookbook_books::{EndpointName, ObjectKey, Reading, Rules};
use hookbook_store::{ReceiptKey, RecordKey, StoreError};

use super::receipts::remove_body;
use crate::read::reading_if_any;
use crate::{Engine, Result};

/// Tells whether the event is about someone who has been erased. If so, it marks the objects that
/// the event names, so that events which name only those are erased too.
pub(crate) async fn spread(
    engine: &Engine,
    endpoint: &EndpointName,
    reading: &Reading,
) -> Result<bool, StoreError> {
    let table = &engine.table;
    let key_of = |object: &ObjectKey| RecordKey::new(endpoint, object.clone());

    let owners: Vec<_> = reading.owners().into_iter().map(key_of).collect();
    if !table.is_any_erased(&owners).await? {
        return Ok(false);
    }

    let now = engine.now();
    let objects: Vec<_> = reading.objects().map(key_of).collect();
    try_join_all(objects.iter().map(|object| table.mark_erased(object, now))).await?;
    Ok(true)
}

/// Removes the body of a receipt that no worker will see, if it is about someone who has been
/// erased.
pub async fn remove_body_if_erased(engine: &Engine, key: &ReceiptKey, rules: &Rules) -> Result<()> {
    let table = &engine.table;
    if let Some(receipt) = table.receipt(key).await?
        && let Some(reading) = reading_if_any(table, &receipt, rules).await?
        && spread(engine, &key.endpoint, &reading).await?
    {
        remove_body(table, key, Some(&reading.scrubbed())).await?;
    }
    Ok(())
}
