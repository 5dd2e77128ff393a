//! Ties refunds and disputes to their payment, through the attempt to collect that they all name.

use hookbook_books::{Fact, IntentId, Links, Paid, Payment, PaymentId};
use serde::Deserialize;

use super::event::Sighting;
use crate::json::{Object, Result, field};

/// Returns the payment intent that an object names or, where there is none, its charge.
pub(super) fn intent_of(object: Object) -> Result<Option<IntentId>> {
    #[derive(Deserialize)]
    struct Named {
        #[serde(deserialize_with = "field::optional_id")]
        payment_intent: Option<IntentId>,
        #[serde(deserialize_with = "field::optional_id")]
        charge: Option<IntentId>,
    }
    let named: Named = object.parse()?;
    Ok(named.payment_intent.or(named.charge))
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
    links: Links,
    intent: Option<IntentId>,
) -> Result<Vec<Fact>> {
    let id: PaymentId = sighting.object.id()?;
    let mut facts = vec![Fact::payment(
        &id,
        Payment::new(&sighting.stamp, paid, links),
    )];
    if let Some(intent) = intent {
        facts.push(Fact::intent(&intent, id));
    }
    Ok(facts)
}
