//! Stripe's charges: the money that they bring in, and their running total of refunds.

use hookbook_books::{
    Basis, Currency, CustomerId, Fact, IntentId, Links, ObjectId, Paid, PaymentId, Refunds,
};
use serde::Deserialize;

use super::event::{Sighting, add_under};
use super::intent::payment_facts;
use super::refund::Refund;
use crate::document::Reader;
use crate::json::{Result, field};

pub(super) fn read(reader: &mut Reader, sighting: &Sighting) -> Result<()> {
    // A hold has moved no money, although Stripe shows its release as a refund.
    if sighting.object.at("captured").scalar() == Some(false) {
        return Ok(());
    }
    if has_succeeded(sighting) {
        add_under(reader, Basis::Charges, payment(sighting))?;
    }
    if tells_of_refunds(sighting) {
        reader.reading.add(refunds(sighting)?);
    }
    Ok(())
}

fn has_succeeded(sighting: &Sighting) -> bool {
    match sighting.verb {
        Some(verb) => matches!(verb, "succeeded" | "captured"),
        None => sighting.object.at("status").word() == "succeeded",
    }
}

fn tells_of_refunds(sighting: &Sighting) -> bool {
    let running_total = sighting.object.at("amount_refunded");
    match sighting.verb {
        Some("refunded") => true,
        _ if running_total.is_null() => false,
        // A total of 0 is news only as a correction.
        Some("updated") => true,
        _ => running_total.scalar() != Some(0),
    }
}

/// What both a charge's payment and its refunds need.
#[derive(Deserialize)]
struct Charge {
    #[serde(deserialize_with = "field::currency")]
    currency: Currency,
    #[serde(deserialize_with = "field::optional_id")]
    customer: Option<CustomerId>,
    #[serde(deserialize_with = "field::optional_id")]
    payment_intent: Option<IntentId>,
    #[serde(deserialize_with = "field::id")]
    id: ObjectId,
}

impl Charge {
    /// Names the attempt to collect. A charge that has no payment intent is its own.
    fn intent(&self) -> IntentId {
        self.payment_intent
            .clone()
            .unwrap_or_else(|| self.id.as_str().into())
    }
}

fn payment(sighting: &Sighting) -> Result<Vec<Fact>> {
    let object = sighting.object;
    // Older versions have only `amount`.
    let amount = object.either("amount_captured", "amount", field::amount)?;
    let charge: Charge = object.parse()?;
    let intent = charge.intent();
    let paid = Paid {
        amount,
        tax: 0,
        currency: charge.currency,
        at: sighting.date()?,
    };
    let links = Links {
        subscription: object.field("subscription", field::optional_id)?,
        customer: charge.customer,
        ..Links::default()
    };
    payment_facts(sighting, paid, links, Some(intent))
}

#[derive(Deserialize)]
struct Refunded {
    #[serde(deserialize_with = "field::optional_id")]
    invoice: Option<PaymentId>,
    #[serde(deserialize_with = "field::amount")]
    amount_refunded: i64,
    /// Only versions before 2022-11-15 list them here.
    #[serde(rename = "refunds.data")]
    refunds: Vec<Refund>,
}

fn refunds(sighting: &Sighting) -> Result<Fact> {
    let charge: Charge = sighting.object.parse()?;
    let refunded: Refunded = sighting.object.parse()?;
    let links = Links {
        intent: Some(charge.intent()),
        payment: refunded.invoice,
        customer: charge.customer,
        subscription: None,
    };
    let mut refunds = Refunds::new(&sighting.stamp, charge.currency, links);
    refunds.set_running_total(&sighting.stamp, refunded.amount_refunded);
    for refund in refunded.refunds {
        refund.add_to(&mut refunds, &sighting.stamp);
    }
    Ok(Fact::refunds(&charge.id, refunds))
}
