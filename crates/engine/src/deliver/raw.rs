//! Reads what a raw destination receives: the provider's own request.

use hookbook_config::Config;
use hookbook_store::{Notice, Payload, Receipt, ReceiptState, StoreError, Table};

use super::{Content, Preparation};

pub(super) async fn request_for<'a>(
    table: &Table,
    config: &'a Config,
    notice: &Notice,
) -> Result<Preparation<'a>, StoreError> {
    let Payload::Receipt(key) = &notice.payload else {
        return Ok(Preparation::Hopeless(
            "the destination has become raw, and takes only events",
        ));
    };
    let Some(endpoint) = config.endpoints.get(&key.endpoint) else {
        return Ok(Preparation::Hopeless(
            "the event's endpoint is not in the settings, so its scheme is unknown",
        ));
    };
    // A void event may be forged, and a handler cannot tell, so only an operator may send one.
    let may_go = |receipt: &Receipt| {
        !receipt.is_erased() && (receipt.state != ReceiptState::Void || notice.is_replay)
    };
    let Some(receipt) = table.receipt(key).await?.filter(may_go) else {
        return Ok(Preparation::NothingToSay);
    };
    Ok(match table.body(&receipt).await? {
        Some(body) => {
            let original = receipt.into_original(body);
            Preparation::Ready(Content::Raw(&endpoint.scheme, Box::new(original)))
        }
        None => Preparation::Hopeless("the event's body has been removed"),
    })
}
