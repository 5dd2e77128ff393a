//! A Paddle transaction that could not be collected.
//!
//! It moves no money, so a field that cannot be read is left out and fails nothing.

use hookbook_books::{Debt, Fact, Links, Payment};
use jiff::Timestamp;

use super::PAYMENT_METHOD_CHANGE;
use crate::document::Reader;
use crate::json::{Object, field};

pub(super) fn read(reader: &mut Reader, occurred_at: Timestamp, transaction: Object) {
    let Ok(id) = transaction.id() else {
        return;
    };
    if !is_owed(transaction) {
        return;
    }
    let links = Links {
        subscription: transaction.field("subscription_id", field::id).ok(),
        customer: transaction.field("customer_id", field::id).ok(),
        ..Links::default()
    };
    let amount = transaction.either(
        "details.totals.balance",
        "details.totals.grand_total",
        field::amount_in_text,
    );
    let debt = Debt {
        amount: amount.ok(),
        currency: transaction.field("currency_code", field::currency).ok(),
        next_attempt: None,
        pay_url: field::page_url_in(transaction.at("checkout.url")),
    };
    // Two events tell of one failure, and only the attempt's own time is the same in both.
    let stamp = reader.stamp(latest_attempt(transaction).unwrap_or(occurred_at));
    reader
        .reading
        .add(Fact::payment(&id, Payment::failed(&stamp, debt, links)));
}

/// A card that is declined in an open checkout, or while it is being changed, leaves no debt.
fn is_owed(transaction: Object) -> bool {
    let is_billed = matches!(
        transaction.at("status").word().as_str(),
        "billed" | "past_due"
    );
    let is_of_subscription = !transaction.at("subscription_id").is_null();
    (is_billed || is_of_subscription) && transaction.at("origin").word() != PAYMENT_METHOD_CHANGE
}

fn latest_attempt(transaction: Object) -> Option<Timestamp> {
    let attempts = transaction.list("payments").ok()?;
    attempts
        .into_iter()
        .filter_map(|attempt| attempt.field("created_at", field::time).ok())
        .max()
}
