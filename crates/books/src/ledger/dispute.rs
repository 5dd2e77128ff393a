//! Money that a bank took back, and perhaps returned.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Entry, Links, MoneyKind, MoneyView};
use crate::merge::{Earliest, merge_fields};
use crate::{Currency, Merge, ObjectId, Stamp};

/// What is known of one dispute.
///
/// Each movement has a name of the provider's choosing, which must be the same in every event that
/// shows that movement.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Dispute {
    currency: Option<Earliest<Currency>>,
    withdrawals: BTreeMap<String, Movement>,
    reinstatements: BTreeMap<String, Movement>,
    reversals: BTreeMap<String, Movement>,
    pub(crate) links: Links,
}
merge_fields!(Dispute: currency, withdrawals, reinstatements, reversals, links);

/// Money that a bank moved, in either direction.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde_tuple::Serialize_tuple, Deserialize,
)]
pub struct Movement {
    /// When it moved, which dates it in the ledger.
    pub at: Timestamp,
    /// Minor units, never negative.
    pub amount: i64,
}

/// Of two accounts of one movement, the earlier holds.
impl Merge for Movement {
    fn merge(self, other: Self) -> Self {
        self.min(other)
    }
}

impl Dispute {
    /// Starts what one event says, with no movement yet.
    pub fn new(stamp: &Stamp, currency: Currency, links: Links) -> Self {
        Self {
            currency: Some(Earliest::new(stamp, currency)),
            links,
            ..Self::default()
        }
    }

    /// Adds money that the bank took.
    pub fn add_withdrawal(&mut self, name: String, movement: Movement) {
        self.withdrawals.insert(name, movement);
    }

    /// Adds money that the bank returned.
    pub fn add_reinstatement(&mut self, name: String, movement: Movement) {
        self.reinstatements.insert(name, movement);
    }

    /// Adds that a withdrawal was marked as reversed. A provider may do that and also tell of a
    /// reinstatement. Either event may be missed, and the two together return the money once.
    pub fn add_reversal(&mut self, withdrawal: String, movement: Movement) {
        self.reversals.insert(withdrawal, movement);
    }

    pub(crate) fn view(&self, id: &ObjectId) -> Option<MoneyView> {
        let currency = &self.currency.as_ref()?.value;
        let mut entries = Vec::new();
        for taken in self.withdrawals.values() {
            entries.push(Entry::untaxed(id, taken.at, -taken.amount));
        }
        for returned in self
            .reinstatements
            .values()
            .chain(self.unmatched_reversals())
        {
            entries.push(Entry::untaxed(id, returned.at, returned.amount));
        }
        Some(MoneyView::new(
            MoneyKind::Dispute,
            id,
            currency,
            &self.links,
            entries,
        ))
    }

    /// Returns the reversals that no reinstatement accounts for. Each accounts for one, oldest
    /// first.
    fn unmatched_reversals(&self) -> impl Iterator<Item = &Movement> {
        let mut reversals: Vec<_> = self.reversals.values().collect();
        reversals.sort();
        reversals.into_iter().skip(self.reinstatements.len())
    }
}
