//! Stripe's invoice payments. Each is one part of an invoice's money. From basil on, nothing else
//! says which invoice an attempt to collect belongs to.

use hookbook_books::{Basis, Fact, IntentId, Paid, Part, Payment, PaymentId};

use super::event::add_under;
use super::invoice::paid_at;
use super::sighting::Sighting;
use crate::document::Reader;
use crate::json::{Result, field};

pub(super) fn read(reader: &mut Reader, sighting: &Sighting) -> Result<()> {
    add_under(reader, Basis::Invoices, facts(sighting))
}

fn facts(sighting: &Sighting) -> Result<Vec<Fact>> {
    let object = sighting.object;
    let invoice: PaymentId = object.field("invoice", field::id)?;
    let intent: Option<IntentId> = object.either(
        "payment.payment_intent",
        "payment.charge",
        field::optional_id,
    )?;

    let mut facts = Vec::new();
    if let Some(intent) = &intent {
        facts.push(Fact::intent(intent, invoice.clone()));
    }
    // The amount is null until it is paid.
    if let Some(amount) = object.field("amount_paid", field::optional_amount)? {
        let paid = Paid {
            amount,
            tax: 0,
            currency: object.field("currency", field::currency)?,
            at: paid_at(sighting)?,
        };
        let is_made_for_invoice = object.field("is_default", field::is_true)?;
        let intent = intent.filter(|_| !is_made_for_invoice);
        let payment = Payment::in_part(&sighting.stamp, object.id()?, Part { paid, intent });
        facts.push(Fact::payment(&invoice, payment));
    }
    Ok(facts)
}
