//! Writes the JSON that the app receives.

use std::borrow::Cow;

use hookbook_books::NoticeId;
use hookbook_store::{Notice, Payload, Receipt, StoreError, Table};
use serde::Serialize;

use crate::notify::EventReceived;
use crate::read::body_if_any;

#[derive(Serialize)]
struct Envelope<'a, T> {
    r#type: &'a str,
    timestamp: String,
    /// This repeats `webhook-id` for EventBridge, which has no such header.
    id: &'a NoticeId,
    data: T,
}

/// Returns the notice's body, or `None` if it is about a receipt that is not there. An event's own
/// JSON is left out if it is longer than `max_payload_bytes`.
pub(super) async fn body_of(
    table: &Table,
    notice: &Notice,
    max_payload_bytes: usize,
) -> Result<Option<String>, StoreError> {
    match &notice.payload {
        Payload::Data(data) => Ok(Some(wrap(notice, data))),
        Payload::Receipt(key) => {
            let Some(receipt) = table.receipt(key).await? else {
                return Ok(None);
            };
            let data = event_received(table, receipt, max_payload_bytes).await?;
            Ok(Some(wrap(notice, data)))
        }
    }
}

async fn event_received(
    table: &Table,
    receipt: Receipt,
    max_payload_bytes: usize,
) -> Result<EventReceived, StoreError> {
    let body = body_if_any(table, &receipt).await?;
    let payload = body
        .as_ref()
        .and_then(|bytes| hookbook_verify::payload(bytes, receipt.is_form).ok())
        .filter(|json| json.get().len() <= max_payload_bytes)
        .map(Cow::into_owned);
    Ok(EventReceived {
        endpoint: receipt.key.endpoint,
        id: receipt.key.id,
        r#type: receipt.kind,
        headers: receipt.headers,
        payload_omitted: payload.is_none(),
        payload,
    })
}

fn wrap(notice: &Notice, data: impl Serialize) -> String {
    let envelope = Envelope {
        r#type: &notice.kind,
        timestamp: format!("{:.3}", notice.created),
        id: &notice.key.id,
        data,
    };
    serde_json::to_string(&envelope).expect("a notice is plain data with string keys")
}
