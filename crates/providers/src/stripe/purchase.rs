//! What a one-off purchase at Stripe was for. A checkout's events do not list its items, so those
//! are fetched, or come from its invoice.

use hookbook_books::{Checkout, CheckoutId, Fact, Item, Purchase};

use crate::document::Reader;
use crate::json::{Json, Object, Result, field};

/// Returns what a session itself says of its purchase.
pub(super) fn of_session(session: Object) -> Purchase {
    let mut purchase = Purchase::default();
    purchase.link = id_at(session.at("payment_link"));
    // Only the seller's own key can set a session's metadata.
    purchase.plan = id_at(session.at("metadata").member("plan"));
    purchase.invoice = id_at(session.at("invoice"));
    purchase.intent = id_at(session.at("payment_intent"));
    purchase
}

/// Reads the line items that were fetched for a session.
pub(super) fn read_line_items(reader: &mut Reader, list: Object) -> Result<()> {
    let id: CheckoutId = list.field("session", field::id)?;
    let mut purchase = Purchase::default();
    purchase.set_items(items_of(&list.list("data")?));
    let checkout = Checkout {
        purchase: Some(purchase),
        ..Checkout::default()
    };
    reader.reading.add(Fact::checkout(&id, checkout));
    Ok(())
}

/// Returns an item for each line of a session or an invoice that has a price.
pub(super) fn items_of(lines: &[Object]) -> Vec<Item> {
    lines
        .iter()
        .filter_map(|line| line.indexed(item_of))
        .collect()
}

fn item_of(line: Object) -> Option<Item> {
    // Since basil, an invoice's line holds only the ids.
    let price = line.at(line.choose("price", "pricing.price_details.price"));
    let product = line.at(line.choose("price.product", "pricing.price_details.product"));
    Some(Item {
        price: Some(id_at(price)?),
        lookup_key: id_at(price.member("lookup_key")),
        product: id_at(product),
        quantity: line.field("quantity", field::integer).ok(),
    })
}

fn id_at<T: From<String>>(json: Json) -> Option<T> {
    field::id_in(json).map(T::from)
}
