//! Stripe's charges: the money that they bring in, and what is taken back of it.

use hookbook_books::{
    Basis, Currency, CustomerId, Fact, IntentId, Links, Movement, ObjectId, Paid, Refunds,
};
use serde::Deserialize;

use super::event::add_under;
use super::intent::payment_facts;
use super::refund::Refund;
use super::sighting::Sighting;
use crate::document::Reader;
use crate::json::{Object, Result, field};

pub(super) fn read(reader: &mut Reader, sighting: &Sighting) -> Result<()> {
    if has_succeeded(sighting) && !is_hold(sighting.object) {
        add_under(reader, Basis::Charges, payment(sighting))?;
        add_under(reader, Basis::Invoices, capture(sighting))?;
    }
    if tells_of_refunds(sighting) {
        reader.reading.add(refunds(sighting)?);
    }
    let took_money_back = !sighting.object.at("failure_balance_transaction").is_null();
    if sighting.verb == Some("failed") && took_money_back {
        reader.reading.add(failure(sighting)?);
    }
    Ok(())
}

/// Tells whether the money has only been set aside, and has not moved.
fn is_hold(charge: Object) -> bool {
    charge.at("captured").scalar() == Some(false)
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
        // What is fetched for another event may show a refund whose own event is yet to date it.
        _ if running_total.is_null() || sighting.fetched_at.is_some() => false,
        // A total of 0 is news only as a correction.
        Some("updated") if !is_hold(sighting.object) => true,
        _ => running_total.scalar() != Some(0),
    }
}

/// Returns how much of a hold has not been captured, if the charge says.
fn uncaptured(charge: Object) -> Option<i64> {
    let amount = |name| charge.field(name, field::amount).ok();
    let captured = if is_hold(charge) {
        0
    } else {
        amount("amount_captured")?
    };
    Some(amount("amount")? - captured).filter(|rest| *rest > 0)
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

    fn no_refunds_yet(&self, sighting: &Sighting) -> Result<Refunds> {
        let links = Links {
            intent: Some(self.intent()),
            payment: sighting.object.field("invoice", field::optional_id)?,
            customer: self.customer.clone(),
            subscription: None,
        };
        Ok(Refunds::new(&sighting.stamp, self.currency.clone(), links))
    }
}

fn paid(sighting: &Sighting, charge: &Charge) -> Result<Paid> {
    Ok(Paid {
        // Older versions have only `amount`.
        amount: sighting
            .object
            .either("amount_captured", "amount", field::amount)?,
        tax: 0,
        currency: charge.currency.clone(),
        at: sighting.date()?,
    })
}

fn payment(sighting: &Sighting) -> Result<Vec<Fact>> {
    let charge: Charge = sighting.object.parse()?;
    let links = Links {
        customer: charge.customer.clone(),
        ..Links::default()
    };
    payment_facts(
        sighting,
        paid(sighting, &charge)?,
        links,
        Some(charge.intent()),
    )
}

/// Tells a checkout that only held its money what became of that.
fn capture(sighting: &Sighting) -> Result<Vec<Fact>> {
    if sighting.verb != Some("captured") && uncaptured(sighting.object).is_none() {
        return Ok(Vec::new());
    }
    let charge: Charge = sighting.object.parse()?;
    let paid = paid(sighting, &charge)?;
    Ok(vec![Fact::intent_captured(
        &charge.intent(),
        &sighting.stamp_of_movement(),
        paid,
    )])
}

#[derive(Deserialize)]
struct Refunded {
    #[serde(deserialize_with = "field::amount")]
    amount_refunded: i64,
    /// Only versions before 2022-11-15 list them here.
    #[serde(rename = "refunds.data")]
    refunds: Vec<Refund>,
}

fn refunds(sighting: &Sighting) -> Result<Fact> {
    let charge: Charge = sighting.object.parse()?;
    let refunded: Refunded = sighting.object.parse()?;
    let mut refunds = charge.no_refunds_yet(sighting)?;
    let announced = sighting.announced.unwrap_or(sighting.stamp.at);
    refunds.set_running_total(&sighting.stamp, announced, refunded.amount_refunded);
    if let Some(released) = released(sighting, refunded.amount_refunded) {
        refunds.set_released(released);
    }
    for refund in refunded.refunds {
        refund.add_to(&mut refunds, &sighting.stamp);
    }
    Ok(Fact::refunds(&charge.id, refunds))
}

/// Returns the uncaptured rest of a hold, if it lies within `amount_refunded`, as it does before
/// basil.
fn released(sighting: &Sighting, refunded: i64) -> Option<i64> {
    let charge = sighting.object;
    let rest = uncaptured(charge).filter(|rest| *rest <= refunded)?;
    let captured: i64 = charge.at("amount_captured").scalar().unwrap_or(0);
    // Basil removed this field, which until then was there even if null.
    let is_before_basil = charge.has("invoice");
    let is_too_soon_for_refunds = sighting.verb == Some("captured") && !sighting.stamp.fetched;
    (is_before_basil || is_too_soon_for_refunds || refunded > captured).then_some(rest)
}

fn failure(sighting: &Sighting) -> Result<Fact> {
    let charge: Charge = sighting.object.parse()?;
    let mut refunds = charge.no_refunds_yet(sighting)?;
    refunds.set_failure(Movement {
        at: sighting.date()?,
        amount: sighting.object.field("amount", field::amount)?,
    });
    Ok(Fact::refunds(&charge.id, refunds))
}
