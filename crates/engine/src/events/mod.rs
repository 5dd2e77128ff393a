//! Lets an operator find events, see why they came out as they did, try them again and send them on.

mod explain;
mod forward;
mod list;
mod retry;
mod wait;

use std::collections::BTreeMap;

use futures::{StreamExt, TryStreamExt, stream};
use hookbook_store::{Receipt, ReceiptKey, StoreError};

pub use explain::{Explained, Explanation, explain};
pub use forward::{Doubtful, Forwarding, destinations_for, is_doubtful};
pub use list::{Filter, Page, list, waiting};
pub use retry::{can_retry, retry, retry_failed, retry_with_id};
pub use wait::{Stuck, wait_until_settled};

use crate::{Engine, READS_AT_ONCE, Result};

/// Reads an event's receipt, if it has arrived. That works even if its body is damaged.
pub async fn find(engine: &Engine, key: &ReceiptKey) -> Result<Option<Receipt>> {
    Ok(engine.table.receipt(key).await?)
}

/// Reads an event's exact bytes, unless retention or an erasure has removed them.
pub async fn body(engine: &Engine, receipt: &Receipt) -> Result<Option<Vec<u8>>> {
    Ok(engine.table.body(receipt).await?)
}

/// Reads why each of these events waits, has failed or is void. A damaged one gives its damage.
pub async fn reasons(
    engine: &Engine,
    keys: Vec<ReceiptKey>,
) -> Result<BTreeMap<ReceiptKey, String>> {
    let read = |key: ReceiptKey| async move {
        let reason = match engine.table.receipt_summary(&key).await {
            Err(damage @ StoreError::Damaged { .. }) => Some(damage.to_string()),
            receipt => receipt?.and_then(|receipt| receipt.reason),
        };
        Ok::<_, StoreError>(reason.map(|reason| (key, reason)))
    };
    let reads = stream::iter(keys).map(read).buffered(READS_AT_ONCE);
    let found: Vec<_> = reads.try_collect().await?;
    Ok(found.into_iter().flatten().collect())
}
