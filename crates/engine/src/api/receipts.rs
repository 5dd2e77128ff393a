//! What became of an event. Never its body.

use hookbook_store::{Origin, Receipt, ReceiptKey, ReceiptState, Table};
use jiff::Timestamp;
use serde::Serialize;
use utoipa::ToSchema;

use crate::answer::{ErrorBody, Problem};

/// Times are Unix seconds.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct EventSummary {
    pub id: String,
    pub endpoint: String,
    /// On a receipt that reused a known id, the hash of its body.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variant: Option<String>,
    pub r#type: Option<String>,
    pub created: Option<i64>,
    pub received_at: i64,
    pub origin: Origin,
    pub state: ReceiptState,
    pub attempts: u32,
    /// Why it failed, waits or is void; or what a processed event still lacks.
    pub reason: Option<String>,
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

/// The receipt of one event.
#[utoipa::path(get, path = "/api/events/{endpoint}/{id}", params(("endpoint" = String, Path), ("id" = String, Path)), responses(
    (status = 200, description = "The receipt", body = EventSummary),
    (status = 404, description = "It has not arrived", body = ErrorBody),
))]
pub async fn event(
    table: &Table,
    endpoint: &hookbook_books::EndpointName,
    id: &str,
) -> Result<EventSummary, Problem> {
    let receipt = table
        .receipt_summary(&ReceiptKey::new(endpoint.clone(), id.to_owned()))
        .await?;
    receipt
        .as_ref()
        .map(Into::into)
        .ok_or_else(|| Problem::not_found("No such event has arrived."))
}
