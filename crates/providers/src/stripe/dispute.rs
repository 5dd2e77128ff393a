//! Stripe's dispute object.

use hookbook_books::{Currency, Dispute, Fact, Movement};
use serde::Deserialize;

use super::event::Sighting;
use super::intent::links_through_intent;
use crate::document::Reader;
use crate::json::{Result, field};

#[derive(Deserialize)]
struct StripeDispute {
    #[serde(deserialize_with = "field::amount")]
    amount: i64,
    #[serde(deserialize_with = "field::currency")]
    currency: Currency,
}

/// One of the two ways in which a dispute moves money.
struct Direction {
    /// Picks the balance transactions that go this way.
    has_sign: fn(i64) -> bool,
    /// The last word in the type of the event that announces such a movement.
    verb: &'static str,
}

const WITHDRAWAL: Direction = Direction {
    has_sign: i64::is_negative,
    verb: "funds_withdrawn",
};
const REINSTATEMENT: Direction = Direction {
    has_sign: i64::is_positive,
    verb: "funds_reinstated",
};

impl Direction {
    /// Returns the movements of `amount` that the dispute shows in this direction, oldest first.
    fn movements(&self, sighting: &Sighting, amount: i64) -> Result<Vec<Movement>> {
        let mut times = Vec::new();
        // These are in the settlement currency, so they give only the direction and the day.
        for transaction in sighting.object.list("balance_transactions")? {
            if (self.has_sign)(transaction.field("amount", field::integer)?) {
                times.push(transaction.field("created", field::time)?);
            }
        }
        if times.is_empty() && sighting.verb == Some(self.verb) {
            times.push(sighting.stamp.at);
        }
        times.sort_unstable();
        Ok(times
            .into_iter()
            .map(|at| Movement { at, amount })
            .collect())
    }
}

pub(super) fn read(reader: &mut Reader, sighting: &Sighting) -> Result<()> {
    let StripeDispute { amount, currency } = sighting.object.parse()?;
    let withdrawals = WITHDRAWAL.movements(sighting, amount)?;
    let reinstatements = REINSTATEMENT.movements(sighting, amount)?;
    let links = links_through_intent(sighting.object)?;
    let mut dispute = Dispute::new(&sighting.stamp, currency, links);

    // Every event lists all movements so far, so "the second withdrawal" means the same in each.
    for (number, movement) in withdrawals.into_iter().enumerate() {
        dispute.add_withdrawal(number.to_string(), movement);
    }
    for (number, movement) in reinstatements.into_iter().enumerate() {
        dispute.add_reinstatement(number.to_string(), movement);
    }
    let id = sighting.object.id()?;
    reader.reading.add(Fact::dispute(&id, dispute));
    Ok(())
}
