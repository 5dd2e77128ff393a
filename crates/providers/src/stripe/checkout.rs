//! Stripe's Checkout sessions: their state, the reference that they carry, and one-off payments.

use hookbook_books::{
    Basis, Checkout, CheckoutId, CheckoutState, Currency, CustomerId, Fact, Links, Paid, Payment,
    PaymentId, Purchase, Reference, SubscriptionId,
};
use serde::Deserialize;

use super::event::add_under;
use super::intent::intent_of;
use super::purchase;
use super::sighting::Sighting;
use crate::document::Reader;
use crate::json::{Result, field};

#[derive(Deserialize)]
struct Session {
    #[serde(deserialize_with = "field::optional_id")]
    subscription: Option<SubscriptionId>,
    #[serde(deserialize_with = "field::optional_id")]
    customer: Option<CustomerId>,
    #[serde(deserialize_with = "field::id")]
    id: CheckoutId,
    #[serde(deserialize_with = "field::word")]
    mode: String,
    #[serde(deserialize_with = "field::word")]
    status: String,
    #[serde(deserialize_with = "field::word")]
    payment_status: String,
    #[serde(rename = "invoice", deserialize_with = "field::is_present")]
    has_invoice: bool,
    #[serde(
        rename = "invoice_creation.enabled",
        deserialize_with = "field::is_true"
    )]
    will_have_invoice: bool,
}

impl Session {
    fn state(&self, verb: Option<&str>) -> CheckoutState {
        match verb {
            Some("async_payment_failed") => CheckoutState::Failed,
            Some("async_payment_succeeded") => CheckoutState::Complete,
            Some("expired") => CheckoutState::Expired,
            _ if self.status == "expired" => CheckoutState::Expired,
            _ if self.status == "open" || self.payment_status == "unpaid" => CheckoutState::Pending,
            _ => CheckoutState::Complete,
        }
    }

    /// Tells whether the session sells something that is paid for once.
    fn is_one_off_sale(&self) -> bool {
        let is_sale = self.mode == "payment" || self.payment_status == "paid";
        is_sale && self.mode != "subscription" && self.subscription.is_none()
    }

    fn is_paid(&self) -> bool {
        matches!(self.payment_status.as_str(), "paid" | "no_payment_required")
    }

    /// Tells whether the session brings in money for which it makes no invoice.
    fn is_a_payment_of_its_own(&self) -> bool {
        self.is_one_off_sale() && !self.has_invoice && !self.will_have_invoice
    }
}

pub(super) fn read(reader: &mut Reader, sighting: &Sighting) -> Result<()> {
    let session: Session = sighting.object.parse()?;
    let reference = field::reference_in(sighting.object.at("client_reference_id"))
        .or_else(|| reader.reference_in(sighting.object.at("metadata")));
    let state = session.state(sighting.verb);
    let is_abandoned = state == CheckoutState::Expired;
    let is_purchase = session.is_one_off_sale() && !is_abandoned;
    let checkout = Checkout {
        state,
        subscription: session.subscription.clone(),
        customer: session.customer.clone(),
        reference: reference.clone(),
        purchase: is_purchase.then(|| purchase(sighting, &session)),
    };
    reader.add_checkout(&session.id, &sighting.stamp, checkout);
    if session.subscription.is_some() || is_abandoned {
        return Ok(());
    }

    if session.is_a_payment_of_its_own() {
        add_under(reader, Basis::Invoices, payment(sighting, &session))?;
    }
    match reference {
        Some(buyer) => name_buyer(reader, sighting, buyer),
        None => Ok(()),
    }
}

fn purchase(sighting: &Sighting, session: &Session) -> Purchase {
    let mut purchase = purchase::of_session(sighting.object);
    // Whether a fault in the amount fails the event is for the payment to say.
    if session.is_paid()
        && let Ok(paid) = paid(sighting)
    {
        purchase.set_paid(&sighting.stamp_of_movement(), paid);
    }
    purchase
}

/// Names the buyer of a one-off purchase on the objects through which its money is counted.
fn name_buyer(reader: &mut Reader, sighting: &Sighting, buyer: Reference) -> Result<()> {
    let Sighting { object, stamp, .. } = sighting;
    if let Some(invoice) = object.field("invoice", field::optional_id)? {
        let fact = Fact::payment(&invoice, Payment::bought_by(stamp, buyer.clone()));
        reader.reading.add(fact);
    }
    if let Some(intent) = intent_of(*object)? {
        let fact = Fact::intent_of_buyer(&intent, stamp, buyer);
        reader.reading.add(fact);
    }
    Ok(())
}

#[derive(Deserialize)]
struct Cash {
    #[serde(deserialize_with = "field::amount")]
    amount_total: i64,
    #[serde(
        rename = "total_details.amount_tax",
        deserialize_with = "field::optional_amount"
    )]
    tax: Option<i64>,
    #[serde(deserialize_with = "field::currency")]
    currency: Currency,
}

fn payment(sighting: &Sighting, session: &Session) -> Result<Vec<Fact>> {
    let id: PaymentId = session.id.as_str().into();
    let intent = intent_of(sighting.object)?;
    let links = Links {
        customer: session.customer.clone(),
        intent: intent.clone(),
        ..Links::default()
    };
    let payment = if session.is_paid() {
        Payment::new(&sighting.stamp_of_movement(), paid(sighting)?, links)
    } else {
        Payment::awaited(links)
    };
    let mut facts = vec![Fact::payment(&id, payment)];
    facts.extend(intent.map(|intent| Fact::intent_of_checkout(&intent, id)));
    Ok(facts)
}

fn paid(sighting: &Sighting) -> Result<Paid> {
    let cash: Cash = sighting.object.parse()?;
    Ok(Paid {
        amount: cash.amount_total,
        tax: cash.tax.unwrap_or(0),
        currency: cash.currency,
        at: sighting.date()?,
    })
}
