//! Stripe's dispute object.

use hookbook_books::{Currency, Dispute, Fact, Movement};
use serde::Deserialize;

use super::intent::links_through_intent;
use super::sighting::Sighting;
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
    /// Returns the movements that the dispute shows in this direction, oldest first.
    fn movements(&self, sighting: &Sighting, dispute: &StripeDispute) -> Result<Vec<Movement>> {
        let mut movements = Vec::new();
        let mut has_bare_fee = false;
        for transaction in sighting.object.list("balance_transactions")? {
            let moved = transaction.field("amount", field::signed_amount)?;
            has_bare_fee |= moved == 0;
            if !(self.has_sign)(moved) {
                continue;
            }
            // One in another settlement currency gives only the direction and the day.
            let currency = transaction.field("currency", field::optional_currency)?;
            let is_in_its_currency = currency.as_ref() == Some(&dispute.currency);
            movements.push(Movement {
                at: transaction.field("created", field::time)?,
                amount: if is_in_its_currency {
                    moved.abs()
                } else {
                    dispute.amount
                },
            });
        }
        if movements.is_empty() && !has_bare_fee && sighting.verb == Some(self.verb) {
            movements.push(Movement {
                at: sighting.date()?,
                amount: dispute.amount,
            });
        }
        movements.sort_unstable();
        Ok(movements)
    }
}

pub(super) fn read(reader: &mut Reader, sighting: &Sighting) -> Result<()> {
    let stated: StripeDispute = sighting.object.parse()?;
    let withdrawals = WITHDRAWAL.movements(sighting, &stated)?;
    let reinstatements = REINSTATEMENT.movements(sighting, &stated)?;
    let links = links_through_intent(sighting.object)?;
    let mut dispute = Dispute::new(&sighting.stamp, stated.currency, links);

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
