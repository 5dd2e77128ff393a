//! Polar. Its events state no mode, and their ids are only in a header.

mod api;
mod customer;
mod deliveries;
mod order;
mod pricing;
mod refund;
mod subscription;

use hookbook_books::{
    Cancellation, Checkout, CheckoutId, CheckoutState, ObjectKind, RecordKind, Rules, Stamp, Step,
};

use crate::document::Reader;
use crate::json::{Object, Result, field};
use crate::{Api, Provider};

/// Each type of event that a user must enable, and the object that it holds.
const NEEDED_EVENT_TYPES: &[(&str, ObjectKind)] = &[
    ("subscription.created", ObjectKind::Subscription),
    ("subscription.updated", ObjectKind::Subscription),
    ("order.paid", ObjectKind::Invoice),
    ("refund.created", ObjectKind::Refund),
    ("refund.updated", ObjectKind::Refund),
    ("customer.created", ObjectKind::Customer),
    ("customer.updated", ObjectKind::Customer),
];
/// These are read if they come, and count nothing twice.
const OTHER_EVENT_TYPES: &[(&str, ObjectKind)] = &[
    ("subscription.active", ObjectKind::Subscription),
    ("subscription.canceled", ObjectKind::Subscription),
    ("subscription.uncanceled", ObjectKind::Subscription),
    ("subscription.cycled", ObjectKind::Subscription),
    ("subscription.past_due", ObjectKind::Subscription),
    ("subscription.paused", ObjectKind::Subscription),
    ("subscription.resumed", ObjectKind::Subscription),
    ("subscription.revoked", ObjectKind::Subscription),
    ("subscription.migrated", ObjectKind::Subscription),
    ("order.created", ObjectKind::Invoice),
    ("order.updated", ObjectKind::Invoice),
    ("order.refunded", ObjectKind::Invoice),
    ("customer.deleted", ObjectKind::Customer),
    ("checkout.updated", ObjectKind::Checkout),
    ("checkout.expired", ObjectKind::Checkout),
];

pub(crate) struct Polar;

/// Why an object is being shown.
#[derive(Clone, Copy, PartialEq)]
enum Occasion {
    /// It has just been made.
    Creation,
    /// It is an order that has just been paid.
    Payment,
    /// Something has happened to it, which for an order may be long after its payment.
    Change,
    Fetch,
}

impl Provider for Polar {
    fn read_event(&self, reader: &mut Reader, event: Object) -> Result<()> {
        let event_type = event.at("type").word();
        let object = event.wrapped_at("data");
        // Even an event that has no effect must be found by an erasure.
        mention_owner(reader, object);
        match event_type.split_once('.') {
            Some(("customer", _)) => reader.mention(RecordKind::Customer, object.at("id")),
            Some(("checkout", _)) => reader.mention(RecordKind::Checkout, object.at("id")),
            _ => {}
        }

        let mut known = NEEDED_EVENT_TYPES.iter().chain(OTHER_EVENT_TYPES);
        let Some((_, kind)) = known.find(|(name, _)| *name == event_type) else {
            return Ok(());
        };
        let occasion = match event_type.split_once('.') {
            Some((_, "created")) => Occasion::Creation,
            Some((_, "paid")) => Occasion::Payment,
            _ => Occasion::Change,
        };
        let stamp = reader.stamp(event.field("timestamp", field::time)?);
        read_object(reader, *kind, &stamp, occasion, object)
    }

    /// Polar's staff can reinstate a subscription.
    fn cancellation(&self) -> Cancellation {
        Cancellation::Reversible
    }

    fn needed_event_types(&self, _: &Rules) -> Vec<&'static str> {
        NEEDED_EVENT_TYPES.iter().map(|(name, _)| *name).collect()
    }

    fn is_silent_on_disputes(&self) -> bool {
        true
    }

    fn api(&self) -> Option<&'static dyn Api> {
        Some(&Self)
    }
}

/// A checkout holds its buyer's address before it has a customer, so what it led to names it.
fn mention_owner(reader: &mut Reader, object: Object) {
    reader.mention(RecordKind::Customer, object.at("customer_id"));
    reader.mention(RecordKind::Checkout, object.at("checkout_id"));
}

fn read_object(
    reader: &mut Reader,
    kind: ObjectKind,
    stamp: &Stamp,
    occasion: Occasion,
    object: Object,
) -> Result<()> {
    match kind {
        ObjectKind::Subscription => {
            let step = match occasion {
                Occasion::Creation => Step::Created,
                _ => Step::Unknown,
            };
            subscription::read(reader, stamp, step, object)
        }
        ObjectKind::Invoice => order::read(reader, stamp, occasion, object),
        ObjectKind::Refund => refund::read(reader, stamp, object),
        ObjectKind::Customer => {
            let id = object.id()?;
            customer::read(reader, stamp, &id, object.json);
            Ok(())
        }
        ObjectKind::Checkout => read_abandoned_checkout(reader, stamp, object),
        _ => Ok(()),
    }
}

/// Reads a checkout that has come to nothing. Its order tells of one that has succeeded.
fn read_abandoned_checkout(reader: &mut Reader, stamp: &Stamp, object: Object) -> Result<()> {
    let state = match object.at("status").word().as_str() {
        "expired" => CheckoutState::Expired,
        "failed" => CheckoutState::Failed,
        _ => return Ok(()),
    };
    let id: CheckoutId = object.id()?;
    let checkout = Checkout {
        state,
        customer: object.field("customer_id", field::optional_id)?,
        reference: reader
            .reference_in(object.at("metadata"))
            .or(field::reference_in(object.at("external_customer_id"))),
        ..Checkout::default()
    };
    reader.add_checkout(&id, stamp, checkout);
    Ok(())
}
