//! Unwraps a Stripe event or a fetched object, and hands it to the reader for its kind of object.

use hookbook_books::{Basis, Fact, ObjectId, ObjectKind, RecordKind, Rules, Stamp};
use jiff::Timestamp;
use serde::Deserialize;

use super::{
    charge, checkout, dispute, event_types, invoice, invoice_payment, refund, subscription,
};
use crate::document::Reader;
use crate::json::{Json, Object, Result, field};

/// An object, and the occasion on which it was seen.
pub(super) struct Sighting<'a> {
    pub(super) object: Object<'a>,
    pub(super) stamp: Stamp,
    /// The last word of the event's type, such as `created`. A fetched object has none.
    pub(super) verb: Option<&'a str>,
    /// The old values of whatever an update changed.
    pub(super) previous_attributes: Option<Json<'a>>,
}

impl Sighting<'_> {
    /// Dates money that has no date of its own: by the event, or by a fetched object's creation.
    pub(super) fn date(&self) -> Result<Timestamp> {
        if self.stamp.fetched {
            created(self.object)
        } else {
            Ok(self.stamp.at)
        }
    }
}

#[derive(Deserialize)]
struct Envelope {
    #[serde(deserialize_with = "field::word")]
    object: String,
    #[serde(rename = "type", deserialize_with = "field::word")]
    event_type: String,
    #[serde(deserialize_with = "field::lenient")]
    livemode: Option<bool>,
    #[serde(rename = "account", deserialize_with = "field::is_present")]
    is_of_connected_account: bool,
}

impl Envelope {
    /// Tells whether the event only names its object, which must then be fetched.
    fn is_thin(&self) -> bool {
        self.object == "v2.core.event"
    }
}

/// The URL beside this id is never followed.
#[derive(Deserialize)]
struct ThinEvent {
    #[serde(rename = "related_object.id", deserialize_with = "field::id")]
    object_id: ObjectId,
}

pub(super) fn read(reader: &mut Reader, event: Object) -> Result<()> {
    let envelope: Envelope = event.parse()?;
    let object = event.wrapped_at("data.object");
    reader.reading.livemode = envelope.livemode;
    note_mentions(reader, object);
    // An object that has been taken from its customer names them only in what changed.
    let former_customer = event.at("data.previous_attributes.customer");
    reader.mention(RecordKind::Customer, former_customer);

    let Some(kind) = event_types::object_kind(&envelope.event_type) else {
        return Ok(());
    };
    if envelope.is_thin() {
        let ThinEvent { object_id } = event.parse()?;
        reader.reading.set_missing(kind, object_id);
        return Ok(());
    }
    let previous = event.at("data.previous_attributes");
    let sighting = Sighting {
        object,
        stamp: reader.stamp(created(event)?),
        verb: envelope.event_type.rsplit('.').next(),
        previous_attributes: previous.is_object().then_some(previous),
    };
    read_sighting(reader, kind, &sighting)
}

pub(super) fn read_fetched(
    reader: &mut Reader,
    kind: ObjectKind,
    stamp: Stamp,
    object: Object,
) -> Result<()> {
    reader.reading.livemode = object.at("livemode").scalar();
    note_mentions(reader, object);
    let sighting = Sighting {
        object,
        stamp,
        verb: None,
        previous_attributes: None,
    };
    read_sighting(reader, kind, &sighting)
}

/// Tells whether Stripe's list of events would hold this one. It leaves out thin events, those of
/// connected accounts, and test events when the books are live or the other way round.
pub(super) fn is_listed(event: Object, rules: &Rules) -> Result<bool> {
    let envelope: Envelope = event.parse()?;
    let is_left_out = envelope.is_thin()
        || envelope.is_of_connected_account
        || rules.excludes_mode(envelope.livemode);
    Ok(!is_left_out)
}

fn read_sighting(reader: &mut Reader, kind: ObjectKind, sighting: &Sighting) -> Result<()> {
    match kind {
        ObjectKind::Subscription => subscription::read(reader, sighting),
        ObjectKind::Customer => reader.read_customer(
            &sighting.stamp,
            sighting.object,
            sighting.object.at("metadata"),
        ),
        ObjectKind::Invoice => invoice::read(reader, sighting),
        ObjectKind::InvoicePayment => invoice_payment::read(reader, sighting),
        ObjectKind::Checkout => checkout::read(reader, sighting),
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

fn created(object: Object) -> Result<Timestamp> {
    #[derive(Deserialize)]
    struct Dated {
        #[serde(deserialize_with = "field::time")]
        created: Timestamp,
    }
    object.parse().map(|Dated { created }| created)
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
