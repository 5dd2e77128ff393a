//! Unwraps a Stripe event or a fetched object, and hands it to the reader for its kind of object.

use hookbook_books::{
    Basis, Context, EventId, Fact, ObjectId, ObjectKind, RecordKind, Rules, Stamp, ThinEvent,
};
use jiff::Timestamp;
use serde::Deserialize;

use super::sighting::Sighting;
use super::{
    charge, checkout, dispute, event_types, failed_invoice, invoice, invoice_payment, names,
    purchase, refund, subscription,
};
use crate::document::Reader;
use crate::json::{Object, Result, field};

#[derive(Deserialize)]
struct Envelope {
    #[serde(deserialize_with = "field::word")]
    object: String,
    #[serde(rename = "type", deserialize_with = "field::word")]
    event_type: String,
    #[serde(deserialize_with = "field::lenient")]
    livemode: Option<bool>,
    #[serde(deserialize_with = "field::optional_id")]
    account: Option<String>,
    #[serde(deserialize_with = "field::word")]
    context: String,
}

impl Envelope {
    /// Tells whether the event only names its object, which must then be fetched.
    fn is_thin(&self) -> bool {
        self.object == "v2.core.event"
    }

    /// A context is a path of accounts, from the outermost. One of a single account may be a
    /// connected one too, but only Stripe's API can tell.
    fn context(&self) -> Option<Context> {
        let stated = Some(self.context.clone()).filter(|path| !path.is_empty());
        Some(Context {
            id: stated.or(self.account.clone())?,
            is_connected: self.account.is_some() || self.context.contains('/'),
        })
    }
}

/// What a thin event has in place of its object. The URL beside the id is never followed.
#[derive(Deserialize)]
struct Thin {
    #[serde(rename = "related_object.id", deserialize_with = "field::id")]
    object: ObjectId,
    #[serde(deserialize_with = "field::time")]
    created: Timestamp,
    #[serde(deserialize_with = "field::optional_id")]
    snapshot_event: Option<EventId>,
}

pub(super) fn read(reader: &mut Reader, event: Object) -> Result<()> {
    let object = event.wrapped_at("data.object");
    object.indexed(|object| read_with_object(reader, event, object))
}

fn read_with_object(reader: &mut Reader, event: Object, object: Object) -> Result<()> {
    let envelope: Envelope = event.parse()?;
    let previous = event.at("data.previous_attributes");
    reader.reading.livemode = envelope.livemode;
    reader.reading.context = envelope.context();
    note_mentions(reader, object);
    // An object that has been taken from its customer names them only in what changed.
    reader.mention(RecordKind::Customer, previous.member("customer"));

    if envelope.is_thin() {
        return read_thin(reader, event, &envelope.event_type);
    }
    let Some(kind) = event_types::object_kind(&envelope.event_type) else {
        // Support is asked about an invoice before it is paid.
        if envelope.event_type.starts_with("invoice.")
            && let Ok(created) = event.field("created", field::time)
        {
            names::note(reader, ObjectKind::Invoice, created, object);
        }
        return Ok(());
    };
    let stamp = reader.stamp(event.field("created", field::time)?);
    let sighting = Sighting {
        previous_attributes: previous.is_object().then_some(previous),
        ..Sighting::in_event(object, stamp, &envelope.event_type)
    };
    read_sighting(reader, kind, &sighting)
}

/// Reads a thin event of any type, since reconciliation matches even those that have no effect.
fn read_thin(reader: &mut Reader, event: Object, event_type: &str) -> Result<()> {
    let kind = event_types::object_kind(event_type);
    let thin: Thin = match event.parse() {
        Err(_) if kind.is_none() => return Ok(()),
        parsed => parsed?,
    };
    if let Some(kind) = kind {
        reader.reading.set_missing(kind, thin.object.clone());
    }
    reader.reading.thin = Some(ThinEvent {
        event_type: event_types::snapshot_type(event_type).into(),
        created: thin.created,
        object: thin.object,
        twin: thin.snapshot_event,
    });
    Ok(())
}

pub(super) fn read_fetched(
    reader: &mut Reader,
    kind: ObjectKind,
    stamp: Stamp,
    thin: Option<&ThinEvent>,
    object: Object,
) -> Result<()> {
    reader.reading.livemode = object.at("livemode").scalar();
    note_mentions(reader, object);
    // Stripe answers for a deleted customer with little but its id, which must not clear its reference.
    if object.field("deleted", field::is_true)? {
        return Ok(());
    }
    let sighting = match thin {
        Some(thin) => Sighting::for_thin_event(object, stamp, thin),
        None => Sighting::without_event(object, stamp),
    };
    read_sighting(reader, kind, &sighting)
}

/// Tells whether Stripe's list of events would hold this one. It leaves out thin events, those of
/// connected accounts, and test events when the books are live or the other way round.
pub(super) fn is_listed(event: Object, rules: &Rules) -> Result<bool> {
    let envelope: Envelope = event.parse()?;
    let is_left_out = envelope.is_thin()
        || envelope
            .context()
            .is_some_and(|context| context.is_connected)
        || rules.excludes_mode(envelope.livemode);
    Ok(!is_left_out)
}

fn read_sighting(reader: &mut Reader, kind: ObjectKind, sighting: &Sighting) -> Result<()> {
    names::note(reader, kind, sighting.stamp.at, sighting.object);
    match kind {
        ObjectKind::Subscription => subscription::read(reader, sighting),
        ObjectKind::Customer => reader.read_customer(
            &sighting.stamp,
            sighting.object,
            sighting.object.at("metadata"),
        ),
        ObjectKind::Invoice if sighting.verb == Some("payment_failed") => {
            failed_invoice::read(reader, sighting);
            Ok(())
        }
        ObjectKind::Invoice => invoice::read(reader, sighting),
        ObjectKind::InvoicePayment => invoice_payment::read(reader, sighting),
        ObjectKind::Checkout => checkout::read(reader, sighting),
        ObjectKind::LineItems => purchase::read_line_items(reader, sighting.object),
        ObjectKind::Charge => charge::read(reader, sighting),
        ObjectKind::Refund => refund::read(reader, sighting),
        ObjectKind::Dispute => dispute::read(reader, sighting),
    }
}

/// Notes the customer, invoice, payment intent and charge that the object is or names.
fn note_mentions(reader: &mut Reader, object: Object) {
    const MENTIONED: [(&str, RecordKind); 4] = [
        ("customer", RecordKind::Customer),
        ("invoice", RecordKind::Payment),
        ("payment_intent", RecordKind::Intent),
        ("charge", RecordKind::Intent),
    ];
    let own_type = object.at("object").word();
    // An invoice payment names its payment intent or charge one level down.
    let payment = object.at("payment");
    for (name, kind) in MENTIONED {
        let id = object.at(if name == own_type { "id" } else { name });
        reader.mention(kind, if id.is_null() { payment.at(name) } else { id });
    }
}

/// Adds facts that count under one basis only. Under the other, a fault in them is of no concern.
pub(super) fn add_under(reader: &mut Reader, basis: Basis, facts: Result<Vec<Fact>>) -> Result<()> {
    let facts = if reader.rules.revenue == basis {
        facts?
    } else {
        facts.unwrap_or_default()
    };
    for fact in facts {
        reader.reading.add_under(basis, fact);
    }
    Ok(())
}
