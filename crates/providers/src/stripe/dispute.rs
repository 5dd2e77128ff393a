//! Stripe's dispute object.

use hookbook_books::{Currency, Dispute, Fact, Movement};
use jiff::Timestamp;
use serde::Deserialize;

use super::event::Sighting;
use super::intent::links_through_intent;
use crate::document::Reader;
use crate::json::{Result, field};

#[derive(Deserialize)]
struct StripeDispute {
    balance_transactions: Vec<BalanceTransaction>,
    #[serde(deserialize_with = "field::amount")]
    amount: i64,
    #[serde(deserialize_with = "field::currency")]
    currency: Currency,
}

/// It is in the settlement currency, so it gives only the direction and the day.
#[derive(Deserialize)]
struct BalanceTransaction {
    #[serde(deserialize_with = "field::integer")]
    amount: i64,
    #[serde(deserialize_with = "field::time")]
    created: Timestamp,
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

impl StripeDispute {
    /// Returns the movements in one direction, oldest first.
    fn movements(&self, direction: &Direction, sighting: &Sighting) -> Vec<Movement> {
        let transactions = self.balance_transactions.iter();
        let in_direction =
            transactions.filter(|transaction| (direction.has_sign)(transaction.amount));
        let mut times: Vec<_> = in_direction
            .map(|transaction| transaction.created)
            .collect();
        if times.is_empty() && sighting.verb == Some(direction.verb) {
            times.push(sighting.stamp.at);
        }
        times.sort_unstable();
        times
            .into_iter()
            .map(|at| Movement {
                at,
                amount: self.amount,
            })
            .collect()
    }
}

pub(super) fn read(reader: &mut Reader, sighting: &Sighting) -> Result<()> {
    let shown: StripeDispute = sighting.object.parse()?;
    let links = links_through_intent(sighting.object)?;
    let mut dispute = Dispute::new(&sighting.stamp, shown.currency.clone(), links);

    // Every event lists all movements so far, so "the second withdrawal" means the same in each.
    for (number, movement) in shown
        .movements(&WITHDRAWAL, sighting)
        .into_iter()
        .enumerate()
    {
        dispute.add_withdrawal(number.to_string(), movement);
    }
    for (number, movement) in shown
        .movements(&REINSTATEMENT, sighting)
        .into_iter()
        .enumerate()
    {
        dispute.add_reinstatement(number.to_string(), movement);
    }
    reader
        .reading
        .add(Fact::dispute(&sighting.object.id()?, dispute));
    Ok(())
}
