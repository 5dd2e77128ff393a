//! Ties refunds and disputes to their payment, through the attempt to collect that they all name.

use hookbook_books::{Fact, IntentId, Links, Paid, Payment, PaymentId};

use super::sighting::Sighting;
use crate::json::{Object, Result, field};

/// Returns the payment intent that an object names or, where there is none, its charge.
pub(super) fn intent_of(object: Object) -> Result<Option<IntentId>> {
    object.either("payment_intent", "charge", field::optional_id)
}

/// Returns the links of a refund or dispute, which names nothing but the attempt.
pub(super) fn links_through_intent(object: Object) -> Result<Links> {
    Ok(Links {
        intent: intent_of(object)?,
        ..Links::default()
    })
}

/// Returns the fact that the object was paid, and the fact that leads to it from its attempt.
pub(super) fn payment_facts(
    sighting: &Sighting,
    paid: Paid,
    mut links: Links,
    intent: Option<IntentId>,
) -> Result<Vec<Fact>> {
    // Only a one-off payment has anything to learn from its attempt.
    if links.subscription.is_none() {
        links.intent = intent.clone();
    }
    let id: PaymentId = sighting.object.id()?;
    let mut facts = vec![Fact::payment(
        &id,
        Payment::new(&sighting.stamp_of_movement(), paid, links),
    )];
    if let Some(intent) = intent {
        facts.push(Fact::intent(&intent, id));
    }
    Ok(facts)
}
