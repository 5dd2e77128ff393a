//! Stripe's events, read by shape: one account's history mixes API versions, before and after `2025-03-31.basil`.

mod payments;
mod reversals;
mod subscription;

use jiff::Timestamp;

use crate::field::{Field, Result};
use crate::read::Reader;
use hookbook_books::merge::Stamp;
use hookbook_books::{Basis, Kind, ObjectKind, Want};

/// Each type that has an effect, the object that it holds, and whether the books need it enabled.
const EVENTS: [(&str, ObjectKind, bool); 30] = [
    (
        "customer.subscription.created",
        ObjectKind::Subscription,
        true,
    ),
    (
        "customer.subscription.updated",
        ObjectKind::Subscription,
        true,
    ),
    (
        "customer.subscription.deleted",
        ObjectKind::Subscription,
        true,
    ),
    (
        "customer.subscription.paused",
        ObjectKind::Subscription,
        false,
    ),
    (
        "customer.subscription.resumed",
        ObjectKind::Subscription,
        false,
    ),
    (
        "customer.subscription.trial_will_end",
        ObjectKind::Subscription,
        false,
    ),
    (
        "customer.subscription.pending_update_applied",
        ObjectKind::Subscription,
        false,
    ),
    (
        "customer.subscription.pending_update_expired",
        ObjectKind::Subscription,
        false,
    ),
    ("invoice.paid", ObjectKind::Invoice, true),
    ("invoice.payment_succeeded", ObjectKind::Invoice, false),
    ("invoice_payment.paid", ObjectKind::InvoicePayment, false),
    ("checkout.session.completed", ObjectKind::Checkout, true),
    (
        "checkout.session.async_payment_succeeded",
        ObjectKind::Checkout,
        true,
    ),
    (
        "checkout.session.async_payment_failed",
        ObjectKind::Checkout,
        true,
    ),
    ("checkout.session.expired", ObjectKind::Checkout, false),
    ("customer.created", ObjectKind::Customer, false),
    ("customer.updated", ObjectKind::Customer, false),
    ("charge.succeeded", ObjectKind::Charge, false),
    ("charge.captured", ObjectKind::Charge, false),
    ("charge.updated", ObjectKind::Charge, false),
    ("charge.refunded", ObjectKind::Charge, true),
    ("charge.refund.updated", ObjectKind::Refund, false),
    ("refund.created", ObjectKind::Refund, true),
    ("refund.updated", ObjectKind::Refund, true),
    ("refund.failed", ObjectKind::Refund, true),
    ("charge.dispute.created", ObjectKind::Dispute, false),
    ("charge.dispute.updated", ObjectKind::Dispute, false),
    ("charge.dispute.closed", ObjectKind::Dispute, false),
    ("charge.dispute.funds_withdrawn", ObjectKind::Dispute, true),
    ("charge.dispute.funds_reinstated", ObjectKind::Dispute, true),
];

pub(crate) fn event_types(basis: Basis) -> Vec<&'static str> {
    let needed = EVENTS
        .iter()
        .filter(|(.., needed)| *needed)
        .map(|(name, ..)| *name);
    needed
        .chain(
            ["charge.succeeded", "charge.captured"]
                .into_iter()
                .filter(|_| basis == Basis::Charges),
        )
        .collect()
}

/// An object, and the occasion on which it was seen.
struct Seen<'a> {
    object: Field<'a>,
    stamp: Stamp,
    /// The last word of the event's type. Empty for an object that was fetched.
    verb: &'a str,
}

impl Seen<'_> {
    /// For money with no date of its own: the event's, or for a fetched object its creation.
    fn date(&self) -> Result<Timestamp> {
        if self.stamp.fetched {
            self.object.at("created").time()
        } else {
            Ok(self.stamp.at)
        }
    }
}

pub(crate) fn event(reader: &mut Reader, event: &Field) -> Result<()> {
    reader.reading.livemode = event.at("livemode").value.as_bool();
    let (name, object) = (event.at("type").word(), event.at("data.object"));
    note_mentions(reader, &object);
    let Some(&(_, kind, _)) = EVENTS
        .iter()
        .find(|(known, ..)| *known == name.trim_start_matches("v1."))
    else {
        return Ok(());
    };
    if event.at("object").is("v2.core.event") {
        // A thin event only names its object. The URL beside that id is never followed.
        reader.reading.want = Some(Want {
            kind,
            id: event.at("related_object.id").id()?,
        });
        return Ok(());
    }
    let stamp = reader.stamp(event.at("created").time()?, false);
    let seen = Seen {
        object,
        stamp,
        verb: name.rsplit('.').next().unwrap_or_default(),
    };
    read(
        reader,
        kind,
        &seen,
        Some(event.at("data.previous_attributes")),
    )
}

pub(crate) fn fetched(
    reader: &mut Reader,
    kind: ObjectKind,
    at: Timestamp,
    object: &Field,
) -> Result<()> {
    reader.reading.livemode = object.at("livemode").value.as_bool();
    note_mentions(reader, object);
    read(
        reader,
        kind,
        &Seen {
            object: object.clone(),
            stamp: reader.stamp(at, true),
            verb: "",
        },
        None,
    )
}

fn read(reader: &mut Reader, kind: ObjectKind, seen: &Seen, previous: Option<Field>) -> Result<()> {
    match kind {
        ObjectKind::Subscription => subscription::read(reader, seen, previous),
        ObjectKind::Customer => reader.customer(
            &seen.stamp,
            &seen.object.at("id"),
            &seen.object.at("metadata"),
        ),
        ObjectKind::Invoice => payments::invoice(reader, seen),
        ObjectKind::InvoicePayment => payments::invoice_payment(reader, seen),
        ObjectKind::Checkout => payments::checkout(reader, seen),
        ObjectKind::Charge => {
            payments::charge(reader, seen).and_then(|()| reversals::running_total(reader, seen))
        }
        ObjectKind::Refund => reversals::refund(reader, seen),
        ObjectKind::Dispute => reversals::dispute(reader, seen),
    }
}

fn note_mentions(reader: &mut Reader, object: &Field) {
    let kinds = [
        ("customer", Kind::Customer),
        ("invoice", Kind::Payment),
        ("payment_intent", Kind::Intent),
        ("charge", Kind::Intent),
    ];
    for (name, kind) in kinds {
        // It is such an object, or names one, or is the invoice payment that holds one.
        let id = if object.at("object").is(name) {
            object.at("id")
        } else {
            object.at(name)
        };
        reader.mentions(kind, &id.or(object.at("payment").at(name)));
    }
}

/// Invoices, refunds and disputes all name the payment intent; only where there is none do they share the charge.
fn intent(object: &Field, charge_field: &str) -> Result<Option<String>> {
    object
        .at("payment_intent")
        .or(object.at(charge_field))
        .optional_id()
}
