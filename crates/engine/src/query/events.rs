//! What became of an event. This never includes its body.

use hookbook_books::{EndpointName, EventId};
use hookbook_store::{Origin, Receipt, ReceiptKey, ReceiptState};
use jiff::Timestamp;
use serde::Serialize;
use utoipa::ToSchema;

use super::QueryError;
use crate::Engine;

/// An event's receipt. Times are Unix seconds.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct EventSummary {
    /// The event's id.
    #[schema(value_type = String)]
    pub id: EventId,
    /// The endpoint that it arrived at.
    #[schema(value_type = String)]
    pub endpoint: EndpointName,
    /// On a receipt that reused a known id, the hash of its body.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variant: Option<String>,
    /// The event's type, if it says.
    pub r#type: Option<String>,
    /// When it was created, if it says.
    pub created: Option<i64>,
    /// When it arrived.
    pub received_at: i64,
    /// How it came.
    pub origin: Origin,
    /// What has become of it.
    pub state: ReceiptState,
    /// How often a worker has tried it.
    pub attempts: u32,
    /// Why it failed, waits or is void, or what a processed event still lacks.
    pub reason: Option<String>,
}

impl EventSummary {
    /// Names the receipt.
    pub fn key(&self) -> ReceiptKey {
        ReceiptKey {
            endpoint: self.endpoint.clone(),
            id: self.id.clone(),
            variant: self.variant.clone(),
        }
    }
}

impl From<&Receipt> for EventSummary {
    fn from(receipt: &Receipt) -> Self {
        let ReceiptKey {
            endpoint,
            id,
            variant,
        } = receipt.key.clone();
        Self {
            id,
            endpoint,
            variant,
            r#type: receipt.kind.clone(),
            created: receipt.created.map(Timestamp::as_second),
            received_at: receipt.received.as_second(),
            origin: receipt.origin,
            state: receipt.state,
            attempts: receipt.attempts,
            reason: receipt.reason.clone(),
        }
    }
}

/// Says what became of one event.
pub async fn event(engine: &Engine, key: &ReceiptKey) -> Result<EventSummary, QueryError> {
    match engine.table.receipt_summary(key).await? {
        Some(receipt) => Ok(EventSummary::from(&receipt)),
        None => Err(QueryError::NoSuchEvent),
    }
}
