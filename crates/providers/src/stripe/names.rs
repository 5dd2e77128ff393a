//! The names that support may be handed: e-mail addresses, invoice numbers and the ids of charges.

use hookbook_books::{Details, ObjectKey, ObjectKind, RecordKind};
use jiff::Timestamp;

use crate::document::Reader;
use crate::json::{Json, Object, field};

pub(super) fn note(reader: &mut Reader, kind: ObjectKind, seen: Timestamp, object: Object) {
    note_contact(reader, kind, seen, object);
    note_aliases(reader, kind, object);
}

fn note_contact(reader: &mut Reader, kind: ObjectKind, seen: Timestamp, object: Object) {
    let customer = || key(RecordKind::Customer, object.at("customer"));
    let (owner, email, name) = match kind {
        ObjectKind::Customer => (key(RecordKind::Customer, object.at("id")), "email", "name"),
        ObjectKind::Invoice => (customer(), "customer_email", "customer_name"),
        ObjectKind::Checkout => (
            customer().or_else(|| key(RecordKind::Checkout, object.at("id"))),
            object.choose("customer_details.email", "customer_email"),
            "customer_details.name",
        ),
        // A card's holder need not be the customer.
        ObjectKind::Charge => (
            key(
                RecordKind::Intent,
                object.at(object.choose("payment_intent", "id")),
            ),
            object.choose("receipt_email", "billing_details.email"),
            "billing_details.name",
        ),
        _ => return,
    };
    // An invoice or a checkout keeps the address that it began with, however late it is fetched.
    let at = match field::time_in(object.at("created")) {
        Some(created) if kind != ObjectKind::Customer => created,
        _ => seen,
    };
    if let Some(owner) = owner {
        reader.note_contact(owner, at, object.at(email), object.at(name));
    }
}

fn note_aliases(reader: &mut Reader, kind: ObjectKind, object: Object) {
    let (record, id, charge) = match kind {
        ObjectKind::Invoice => (RecordKind::Payment, "id", "charge"),
        ObjectKind::Charge => (
            RecordKind::Intent,
            object.choose("payment_intent", "id"),
            "id",
        ),
        ObjectKind::Dispute => (RecordKind::Dispute, "id", "charge"),
        _ => return,
    };
    let details = Details {
        invoice_number: field::id_in(object.at("number")),
        aliases: field::id_in(object.at(charge)).into_iter().collect(),
        customer: field::id_in(object.at("customer")).map(Into::into),
        ..Details::default()
    };
    if let Some(key) = key(record, object.at(id)) {
        reader.reading.add_details(key, details);
    }
}

fn key(kind: RecordKind, id: Json) -> Option<ObjectKey> {
    Some(ObjectKey::new(kind, &field::id_in(id)?))
}
