//! Polar's customer object, which each subscription and each order holds too.

use hookbook_books::{CustomerId, Fact, Stamp};

use crate::document::Reader;
use crate::json::{Json, field};

/// Reads who the customer is. Anything but an object says nothing.
pub(super) fn read(reader: &mut Reader, stamp: &Stamp, id: &CustomerId, customer: Json) {
    if !customer.is_object() {
        return;
    }
    // Deleting a customer moves the id there. An erasure, which may well follow, still needs it.
    let reference = field::reference_in(customer.member("external_id"))
        .or(field::reference_in(customer.at("metadata.__external_id")))
        .or(reader.reference_in(customer.member("metadata")));
    reader
        .reading
        .add(Fact::customer_seen(id, stamp, reference));

    reader.note_contact(
        id.into(),
        stamp.at,
        customer.member("email"),
        customer.member("name"),
    );
}
