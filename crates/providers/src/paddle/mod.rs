//! Paddle Billing.

mod adjustment;
mod api;
mod failed_transaction;
mod pricing;
mod subscription;
mod transaction;

use hookbook_books::{Cancellation, ObjectKey, ObjectKind, RecordKind, Rules, Stamp, Step};
use jiff::Timestamp;
use serde::Deserialize;

use crate::document::Reader;
use crate::json::{Object, Result, field};
use crate::{Api, Provider};

/// The origin of a transaction that only tries out a new card.
const PAYMENT_METHOD_CHANGE: &str = "subscription_payment_method_change";

/// Each type of event that a user must enable, and the object that it holds.
const NEEDED_EVENT_TYPES: &[(&str, ObjectKind)] = &[
    ("subscription.created", ObjectKind::Subscription),
    ("subscription.updated", ObjectKind::Subscription),
    ("subscription.imported", ObjectKind::Subscription),
    ("subscription.activated", ObjectKind::Subscription),
    ("subscription.trialing", ObjectKind::Subscription),
    ("subscription.past_due", ObjectKind::Subscription),
    ("subscription.paused", ObjectKind::Subscription),
    ("subscription.resumed", ObjectKind::Subscription),
    ("subscription.canceled", ObjectKind::Subscription),
    ("transaction.paid", ObjectKind::Invoice),
    ("transaction.completed", ObjectKind::Invoice),
    ("transaction.canceled", ObjectKind::Invoice),
    ("adjustment.created", ObjectKind::Refund),
    ("adjustment.updated", ObjectKind::Refund),
    ("customer.created", ObjectKind::Customer),
    ("customer.updated", ObjectKind::Customer),
    ("customer.imported", ObjectKind::Customer),
];
/// These are read if they come, and count nothing twice.
const OTHER_EVENT_TYPES: &[(&str, ObjectKind)] = &[("transaction.updated", ObjectKind::Invoice)];
const FAILURE_EVENT_TYPES: &[&str] = &["transaction.payment_failed", "transaction.past_due"];

pub(crate) struct Paddle;

#[derive(Deserialize)]
struct Envelope {
    #[serde(deserialize_with = "field::time")]
    occurred_at: Timestamp,
}

impl Provider for Paddle {
    fn read_event(&self, reader: &mut Reader, event: Object) -> Result<()> {
        // Paddle has no mode, but what its simulator sends is as good as a test.
        if is_simulated(event) {
            reader.reading.is_simulated = true;
            reader.reading.livemode = Some(false);
        }
        let object = event.wrapped_at("data");
        reader.mention(RecordKind::Customer, object.at("customer_id"));

        let event_type = event.at("event_type").word();
        if event_type.starts_with("transaction.") {
            transaction::note_names(reader, object);
        }
        if FAILURE_EVENT_TYPES.contains(&event_type.as_str()) {
            if let Ok(Envelope { occurred_at }) = event.parse() {
                failed_transaction::read(reader, occurred_at, object);
            }
            return Ok(());
        }
        let Some(kind) = object_kind(&event_type) else {
            return Ok(());
        };
        let Envelope { occurred_at } = event.parse()?;
        let step = if event_type == "subscription.created" {
            Step::Created
        } else {
            Step::Unknown
        };
        read_object(reader, kind, &reader.stamp(occurred_at), step, object)
    }

    fn cancellation(&self) -> Cancellation {
        Cancellation::Final
    }

    fn needed_event_types(&self, _: &Rules) -> Vec<&'static str> {
        NEEDED_EVENT_TYPES.iter().map(|(name, _)| *name).collect()
    }

    fn failure_event_types(&self) -> &'static [&'static str] {
        FAILURE_EVENT_TYPES
    }

    fn has_simulator(&self) -> bool {
        true
    }

    fn api(&self) -> Option<&'static dyn Api> {
        Some(&Self)
    }
}

fn is_simulated(event: Object) -> bool {
    event.at("event_id").word().starts_with("ntfsimevt_")
}

/// Returns the kind of object that a type of event holds, if that type has an effect.
fn object_kind(event_type: &str) -> Option<ObjectKind> {
    let mut known = NEEDED_EVENT_TYPES.iter().chain(OTHER_EVENT_TYPES);
    let (_, kind) = known.find(|(name, _)| *name == event_type)?;
    Some(*kind)
}

/// Reads an object by its kind. `step` is the state that a subscription came from, and other kinds
/// have no use for it.
fn read_object(
    reader: &mut Reader,
    kind: ObjectKind,
    stamp: &Stamp,
    step: Step,
    object: Object,
) -> Result<()> {
    match kind {
        ObjectKind::Subscription => subscription::read(reader, stamp, step, object),
        ObjectKind::Invoice => transaction::read(reader, stamp, object),
        ObjectKind::Refund => adjustment::read(reader, stamp, object),
        ObjectKind::Customer => read_customer(reader, stamp, object),
        _ => Ok(()),
    }
}

fn read_customer(reader: &mut Reader, stamp: &Stamp, customer: Object) -> Result<()> {
    let key = ObjectKey::new(RecordKind::Customer, &customer.id::<String>()?);
    reader.note_contact(key, stamp.at, customer.at("email"), customer.at("name"));
    reader.read_customer(stamp, customer, customer.at("custom_data"))
}
