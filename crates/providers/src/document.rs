//! Hands the JSON of a receipt to a provider, and collects what the provider makes of it.

use hookbook_books::{
    Cancellation, Cause, Checkout, CheckoutId, CheckoutState, Contact, CustomerId, Details,
    EventId, Fact, ObjectKey, ObjectKind, Reading, RecordKind, Reference, Rules, Snapshot, Stamp,
    Step, SubscriptionId,
};
use hookbook_verify::well_formed;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::json::{Json, Object, Result, field};
use crate::{Provider, Unreadable};

/// The JSON in a receipt.
pub struct Document<'a> {
    /// The receipt's id, which breaks ties.
    pub id: &'a EventId,
    /// The text to read.
    pub json: &'a str,
    /// What the text is.
    pub provenance: Provenance<'a>,
}

/// Where a document came from.
#[derive(Clone, Copy)]
pub enum Provenance<'a> {
    /// It is one of the provider's events.
    Event,
    /// It is an event in the plain format that `hookbook grant` or `hookbook revoke` wrote.
    Operator,
    /// It is an object from the provider's API.
    Object {
        /// The collection that it came from.
        kind: ObjectKind,
        /// About when the object was in this state.
        seen: Timestamp,
        /// The event that it was fetched for, unless it was listed.
        cause: Option<&'a Cause>,
    },
    /// It is a [`Link`].
    Link {
        /// When the operator gave it.
        given: Timestamp,
    },
}

/// An operator's word on who a customer is. It reads the same in every format.
#[derive(Serialize, Deserialize)]
pub struct Link {
    /// The provider's id for the customer.
    #[serde(deserialize_with = "field::id")]
    pub customer: CustomerId,
    /// The app's own id for that user.
    #[serde(deserialize_with = "field::reference")]
    pub reference: Reference,
}

impl dyn Provider {
    /// Reads a document into facts.
    pub fn read(&self, rules: &Rules, document: &Document) -> Result<Reading, Unreadable> {
        if !self.keeps_books() {
            return Ok(Reading::default());
        }
        let json = well_formed(document.json);
        let root = Object::root(&json)?;
        let mut reader = Reader {
            rules,
            reading: Reading::default(),
            is_from_operator: matches!(document.provenance, Provenance::Operator),
            receipt: document.id,
            cancellation: self.cancellation(),
        };
        let outcome = match document.provenance {
            Provenance::Event | Provenance::Operator => {
                root.indexed(|event| self.read_event(&mut reader, event))
            }
            Provenance::Object { kind, seen, cause } => {
                reader.reading.context = cause.and_then(|cause| cause.context.clone());
                let stamp = Stamp::of_fetch(document.id.clone(), seen);
                let thin = cause.and_then(|cause| cause.thin.as_ref());
                match self.api() {
                    Some(api) => root
                        .indexed(|object| api.read_object(&mut reader, kind, stamp, thin, object)),
                    None => Ok(()),
                }
            }
            Provenance::Link { given } => reader.read_link(root, given),
        };
        // A fault in an event that has no effect is of no concern.
        if reader.reading.counts(rules) {
            outcome?;
        }
        Ok(reader.reading)
    }
}

/// A reading in the making, with the steps that every provider takes in the same way.
pub struct Reader<'a> {
    pub(crate) rules: &'a Rules,
    pub(crate) reading: Reading,
    pub(crate) is_from_operator: bool,
    receipt: &'a EventId,
    cancellation: Cancellation,
}

impl Reader<'_> {
    /// Returns the stamp for what an event says that was created at this time.
    pub(crate) fn stamp(&self, created: Timestamp) -> Stamp {
        Stamp::of_event(self.receipt.clone(), created)
    }

    /// Notes that the event names this object. Whatever is not an id names nothing.
    pub(crate) fn mention(&mut self, kind: RecordKind, id: Json) {
        if let Some(id) = field::id_in(id) {
            self.reading.mention(ObjectKey::new(kind, &id));
        }
    }

    /// Finds the app's user id in an object's metadata.
    pub(crate) fn reference_in(&self, metadata: Json) -> Option<Reference> {
        field::reference_in(metadata.member(&self.rules.reference_key))
    }

    /// Adds a subscription object, ranked by this provider's rule on cancellations.
    pub(crate) fn add_subscription(
        &mut self,
        id: &SubscriptionId,
        stamp: &Stamp,
        snapshot: Snapshot,
        step: Step,
    ) {
        self.reading.add(Fact::subscription_seen(
            id,
            stamp,
            snapshot,
            step,
            self.cancellation,
        ));
    }

    /// Adds what the reports need of a subscription.
    pub(crate) fn describe_subscription(&mut self, id: &SubscriptionId, details: Details) {
        self.reading.add_details(id.into(), details);
    }

    /// Notes who an object's owner was at some time, if either field says.
    pub(crate) fn note_contact(
        &mut self,
        object: ObjectKey,
        at: Timestamp,
        email: Json,
        name: Json,
    ) {
        let text = |json| field::text_in(json).filter(|text| !text.trim().is_empty());
        let email = text(email);
        let name = text(name);
        if email.is_some() || name.is_some() {
            self.reading
                .set_contact(object, Contact { at, email, name });
        }
    }

    /// Adds a checkout, and what it says of whose its subscription and its customer are.
    pub(crate) fn add_checkout(&mut self, id: &CheckoutId, stamp: &Stamp, checkout: Checkout) {
        if let Some(subscription) = &checkout.subscription {
            let customer = checkout.customer.clone();
            let reference = checkout.reference.clone();
            let fact = Fact::subscription_checked_out(subscription, stamp, customer, reference);
            self.reading.add(fact);
        }
        // Anyone can begin a checkout in a customer's name.
        if checkout.state == CheckoutState::Complete
            && let Some(customer) = &checkout.customer
            && let Some(reference) = checkout.reference.clone()
        {
            let fact = Fact::customer_checked_out(customer, stamp, reference);
            self.reading.add(fact);
        }
        self.reading.add(Fact::checkout(id, checkout));
    }

    /// Adds a customer object, of which only the id and the reference in its metadata count.
    pub(crate) fn read_customer(
        &mut self,
        stamp: &Stamp,
        customer: Object,
        metadata: Json,
    ) -> Result<()> {
        let id: CustomerId = customer.id()?;
        self.reading.mention(ObjectKey::from(&id));
        self.reading
            .add(Fact::customer_seen(&id, stamp, self.reference_in(metadata)));
        Ok(())
    }

    fn read_link(&mut self, root: Object, given: Timestamp) -> Result<()> {
        let Link {
            customer,
            reference,
        } = root.parse()?;
        self.reading.mention(ObjectKey::from(&customer));
        self.reading.add(Fact::customer_linked(
            &customer,
            &self.stamp(given),
            reference,
        ));
        Ok(())
    }
}
