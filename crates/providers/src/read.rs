//! One file for each provider's events. Only these know a provider's field names.

use jiff::Timestamp;
use serde_json::Value;

use crate::Unreadable;
use crate::field::{Field, Result};
use crate::{paddle, plain, stripe};
use hookbook_books::ledger::Links;
use hookbook_books::merge::{Latest, Least, Stamp};
use hookbook_books::record::Customer;
use hookbook_books::{Format, Key, Kind, ObjectKind, Reading, Record, Rules};

/// The JSON in a receipt.
pub struct Document<'a> {
    /// The receipt's id, which breaks ties.
    pub id: &'a str,
    pub json: &'a str,
    pub nature: Nature,
}

#[derive(Clone, Copy)]
pub enum Nature {
    Event,
    /// An object from the provider's API, as it was at about this time.
    Object(ObjectKind, Timestamp),
    /// An operator's `{"customer","reference"}`, given at this time.
    Link(Timestamp),
}

/// Unknown fields and event types have no effect. A needed field that is missing or ill-typed is an error.
pub fn read(rules: &Rules, document: &Document) -> Result<Reading> {
    if rules.format == Format::None {
        return Ok(Reading::default());
    }
    let value: Value = serde_json::from_str(document.json)
        .map_err(|error| Unreadable(format!("the body is not JSON that can be read: {error}")))?;
    let root = Field::root(&value);
    let mut reader = Reader {
        rules,
        id: document.id,
        reading: Reading::default(),
    };
    let outcome = match (rules.format, document.nature) {
        (_, Nature::Link(at)) => reader.link(&root, at),
        (Format::Plain, Nature::Event) => plain::event(&mut reader, &root),
        (Format::Stripe, Nature::Event) => stripe::event(&mut reader, &root),
        (Format::Paddle, Nature::Event) => paddle::event(&mut reader, &root),
        (Format::Stripe, Nature::Object(kind, at)) => stripe::fetched(&mut reader, kind, at, &root),
        (Format::Paddle, Nature::Object(kind, at)) => paddle::fetched(&mut reader, kind, at, &root),
        (Format::Plain | Format::None, _) => Ok(()),
    };
    match outcome {
        Err(error) if !reader.reading.is_of_other_mode(rules) => Err(error),
        _ => Ok(reader.reading),
    }
}

/// The event types to enable at the provider.
pub fn event_types(rules: &Rules) -> Vec<&'static str> {
    match rules.format {
        Format::Stripe => stripe::event_types(rules.revenue),
        Format::Paddle => paddle::EVENT_TYPES.into(),
        Format::Plain | Format::None => Vec::new(),
    }
}

pub(crate) fn links_to(subscription: &Field, customer: &Field) -> Result<Links> {
    let (subscription, customer) = (
        subscription.optional_id()?.map(Least),
        customer.optional_id()?.map(Least),
    );
    Ok(Links {
        subscription,
        customer,
        ..Links::default()
    })
}

/// A reading in the making.
pub(crate) struct Reader<'a> {
    pub(crate) rules: &'a Rules,
    id: &'a str,
    pub(crate) reading: Reading,
}

impl Reader<'_> {
    pub(crate) fn stamp(&self, at: Timestamp, fetched: bool) -> Stamp {
        Stamp {
            at,
            fetched,
            event: self.id.into(),
        }
    }

    pub(crate) fn mentions(&mut self, kind: Kind, id: &Field) {
        self.reading
            .mentions
            .extend(id.id().map(|id| Key { kind, id }));
    }

    pub(crate) fn reference_in(&self, metadata: &Field) -> Option<String> {
        metadata.key(&self.rules.reference_key).reference()
    }

    pub(crate) fn customer(&mut self, stamp: &Stamp, id: &Field, metadata: &Field) -> Result<()> {
        self.mentions(Kind::Customer, id);
        let reference = Some(Latest(stamp.clone(), self.reference_in(metadata)));
        self.reading.add(
            &id.id()?,
            Record::Customer(Customer {
                reference,
                linked: None,
            }),
        );
        Ok(())
    }

    fn link(&mut self, link: &Field, at: Timestamp) -> Result<()> {
        let reference = link.at("reference");
        let reference = reference
            .reference()
            .ok_or_else(|| reference.expected("a string of 1 to 500 bytes"))?;
        let linked = Some(Latest(self.stamp(at, false), reference));
        self.mentions(Kind::Customer, &link.at("customer"));
        self.reading.add(
            &link.at("customer").id()?,
            Record::Customer(Customer {
                reference: None,
                linked,
            }),
        );
        Ok(())
    }
}
