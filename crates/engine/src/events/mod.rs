//! Lets an operator find events, see why they came out as they did, try them again and send them on.

mod explain;
mod forward;
mod list;
mod retry;

use hookbook_books::{LookupKey, ObjectKey, RecordKind};
use hookbook_store::{Receipt, ReceiptKey};

pub use explain::{Explained, Explanation, explain};
pub use forward::{Doubtful, Forwarding};
pub use list::{Filter, Page, list, waiting};
pub use retry::{can_retry, requeue, retry_failed, retry_with_id};

use crate::query::{self, EventSummary, Subscription};
use crate::{Engine, Result, endpoints};

/// Reads an event's receipt, if it has arrived. That works even if its body is damaged.
pub async fn find(engine: &Engine, key: &ReceiptKey) -> Result<Option<Receipt>> {
    Ok(engine.table.receipt(key).await?)
}

/// Reads an event's exact bytes, unless retention or an erasure has removed them.
pub async fn body(engine: &Engine, receipt: &Receipt) -> Result<Option<Vec<u8>>> {
    Ok(engine.table.body(receipt).await?)
}

/// Everything that has one id.
pub struct Found {
    /// The subscriptions that have the id, or whose customer or user has it.
    pub subscriptions: Vec<Subscription>,
    /// The events that have the id.
    pub events: Vec<EventSummary>,
}

/// Looks for an id of unknown kind in every endpoint's books.
pub async fn search(engine: &Engine, id: &str) -> Result<Found> {
    let table = &engine.table;
    let mut events = Vec::new();
    for endpoint in endpoints::select(engine, None).await?.keys() {
        let receipts = table.receipts_with_id(endpoint, &id.into()).await?;
        events.extend(receipts.iter().map(EventSummary::from));
    }

    let records = table
        .records_of(&ObjectKey::new(RecordKind::Subscription, id))
        .await?;
    let mut subscriptions: Vec<_> = records.iter().filter_map(Subscription::of).collect();
    for owner in [
        LookupKey::Customer(id.into()),
        LookupKey::Reference(id.into()),
    ] {
        let owned = query::subscriptions_by(engine, &owner, None).await?;
        subscriptions.extend(owned.subscriptions);
    }
    Ok(Found {
        subscriptions,
        events,
    })
}
