//! What becomes of a notice that the app has taken: it is deleted, or kept as history.

use hookbook_store::{Delivered, StoreError, StoredNotice, Try};
use jiff::SignedDuration;
use serde_json::Value;

use super::{Content, ReadyNotice};
use crate::Engine;

/// What was worked out at sending is kept only up to this length.
const MAX_KEPT_BYTES: usize = 32 << 10;

pub(super) async fn file_away(
    engine: &Engine,
    ready: &ReadyNotice<'_>,
    mut tried: Try,
) -> Result<(), StoreError> {
    let sent = &ready.stored.notice;
    let Some(kept_for) = ready.destination.keep_delivered else {
        return engine.table.delete_notice(&sent.key).await;
    };
    let data = worked_out_data(ready);
    if keep(engine, &ready.stored, &tried, data, kept_for).await? {
        return Ok(());
    }

    // Whoever wrote it meanwhile may have been an erasure, so nothing that was said is kept. If the
    // notice says something else by now, that is still to be sent.
    tried.answer.clear();
    while let Some(stored) = engine.table.notice(&sent.key).await?
        && stored.notice.delivered.is_none()
        && stored.notice.payload == sent.payload
    {
        if keep(engine, &stored, &tried, None, kept_for).await? {
            break;
        }
    }
    Ok(())
}

/// Returns false if the notice has been written since it was read.
async fn keep(
    engine: &Engine,
    stored: &StoredNotice,
    tried: &Try,
    data: Option<Value>,
    kept_for: SignedDuration,
) -> Result<bool, StoreError> {
    let now = engine.now();
    let mut notice = stored.notice.clone();
    notice.add_try(tried.clone());
    notice.due = None;
    notice.reason = None;
    notice.delivered = Some(Delivered {
        at: now,
        expires: now + kept_for,
        data,
    });
    engine.table.update_notice(stored, &notice).await
}

/// Returns the `data` that was sent, if it could not be worked out the same again.
fn worked_out_data(ready: &ReadyNotice) -> Option<Value> {
    let Content::Envelope(body) = &ready.content else {
        return None;
    };
    if ready.stored.notice.payload.record().is_none() || body.len() > MAX_KEPT_BYTES {
        return None;
    }
    let mut data = serde_json::from_str::<Value>(body).ok()?["data"].take();
    // An erasure finds this by its own record, and a link or a grant's reason may be another's.
    let sources = data.get_mut("sources").and_then(Value::as_array_mut);
    for source in sources.into_iter().flatten() {
        if source["kind"] == "grant" {
            source["why"] = Value::Null;
        }
    }
    for pointer in ["/payUrl", "/pastDue/payUrl"] {
        if let Some(link) = data.pointer_mut(pointer) {
            *link = Value::Null;
        }
    }
    Some(data)
}
