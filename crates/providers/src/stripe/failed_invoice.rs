//! A Stripe invoice that could not be collected.
//!
//! It moves no money, so a field that cannot be read is left out and fails nothing.

use hookbook_books::{Debt, Fact, Payment};

use super::invoice::links_of;
use super::sighting::Sighting;
use crate::document::Reader;
use crate::json::field;

pub(super) fn read(reader: &mut Reader, sighting: &Sighting) {
    let invoice = sighting.object;
    // What is fetched for a thin event may have been paid or voided since.
    if sighting.stamp.fetched && invoice.at("status").word() != "open" {
        return;
    }
    let (Ok(id), Ok(links)) = (invoice.id(), links_of(invoice)) else {
        return;
    };
    let next_attempt = invoice.field("next_payment_attempt", field::time).ok();
    let debt = Debt {
        amount: invoice
            .either("amount_remaining", "amount_due", field::amount)
            .ok(),
        currency: invoice.field("currency", field::currency).ok(),
        next_attempt: next_attempt.map(|at| at.as_second()),
        pay_url: field::page_url_in(invoice.at("hosted_invoice_url")),
    };
    let payment = Payment::failed(&sighting.stamp_of_movement(), debt, links);
    reader.reading.add(Fact::payment(&id, payment));
}
