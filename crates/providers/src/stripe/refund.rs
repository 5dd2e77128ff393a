//! Stripe's refund object.

use hookbook_books::{Currency, Fact, ObjectId, RefundStatus, RefundTerms, Refunds, Stamp};
use jiff::Timestamp;
use serde::{Deserialize, Deserializer};

use super::intent::links_through_intent;
use super::sighting::Sighting;
use crate::document::Reader;
use crate::json::{Result, field};

/// A refund, whether it has an event of its own or is listed in its charge.
#[derive(Deserialize)]
pub(super) struct Refund {
    #[serde(deserialize_with = "field::id")]
    id: ObjectId,
    #[serde(deserialize_with = "status")]
    status: RefundStatus,
    #[serde(deserialize_with = "field::amount")]
    amount: i64,
    /// This dates the refund in the ledger, whenever its event was sent.
    #[serde(deserialize_with = "field::time")]
    created: Timestamp,
}

impl Refund {
    pub(super) fn add_to(self, refunds: &mut Refunds, stamp: &Stamp) {
        let terms = RefundTerms {
            amount: self.amount,
            created: self.created,
        };
        refunds.add(self.id, stamp, terms, self.status);
    }
}

fn status<'de, D: Deserializer<'de>>(field: D) -> Result<RefundStatus, D::Error> {
    let stated = field::optional_known_word(field, "refund status", |word| match word {
        "requires_action" => Some(RefundStatus::Waiting),
        "pending" | "succeeded" => Some(RefundStatus::Sent),
        "failed" => Some(RefundStatus::Returned),
        "canceled" => Some(RefundStatus::Canceled),
        _ => None,
    })?;
    // A refund that has no status to go through has simply been made.
    Ok(stated.unwrap_or(RefundStatus::Sent))
}

/// What a refund in a charge's list takes from that charge.
#[derive(Deserialize)]
struct Origin {
    #[serde(deserialize_with = "field::currency")]
    currency: Currency,
    #[serde(deserialize_with = "field::optional_id")]
    charge: Option<ObjectId>,
}

pub(super) fn read(reader: &mut Reader, sighting: &Sighting) -> Result<()> {
    let origin: Origin = sighting.object.parse()?;
    let links = links_through_intent(sighting.object)?;
    let mut refund: Refund = sighting.object.parse()?;
    // Neither a customer's cash balance nor a hold that has run out was ever revenue.
    let is_of_cash_balance = links.intent.is_none();
    if is_of_cash_balance || sighting.object.at("reason").word() == "expired_uncaptured_charge" {
        return Ok(());
    }
    // One that fails while it waits for the customer has never left.
    let never_left = sighting.object.has("balance_transaction")
        && sighting.object.at("balance_transaction").is_null();
    if never_left && refund.status == RefundStatus::Returned {
        refund.status = RefundStatus::Canceled;
    }
    let group = origin.charge.unwrap_or_else(|| refund.id.clone());

    let mut refunds = Refunds::new(&sighting.stamp, origin.currency, links);
    refund.add_to(&mut refunds, &sighting.stamp_of_movement());
    reader.reading.add(Fact::refunds(&group, refunds));
    Ok(())
}
