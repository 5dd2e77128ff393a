//! Money that a bank took back, and perhaps returned.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Entry, Links, MoneyKind, MoneyView};
use crate::merge::{Earliest, Least, Stamp, merge_fields};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Dispute {
    pub currency: Option<Earliest<String>>,
    pub withdrawals: BTreeMap<String, Movement>,
    pub reinstatements: BTreeMap<String, Movement>,
    /// Withdrawals that were marked reversed. Paddle does that and also sends a reinstatement; either may be missed.
    pub reversals: BTreeMap<String, Movement>,
    pub links: Links,
}
merge_fields!(Dispute: currency, withdrawals, reinstatements, reversals, links);

/// When, and how much.
pub type Movement = Least<(Timestamp, i64)>;

impl Dispute {
    pub fn new(stamp: &Stamp, currency: String, links: Links) -> Self {
        Self {
            currency: Some(Earliest(stamp.clone(), currency)),
            links,
            ..Self::default()
        }
    }

    pub fn view(&self, id: &str) -> Option<MoneyView> {
        let Earliest(_, currency) = self.currency.as_ref()?;
        let mut reversals: Vec<_> = self.reversals.values().collect();
        reversals.sort_by_key(|Least(movement)| movement);
        let returned = self
            .reinstatements
            .values()
            .chain(reversals.into_iter().skip(self.reinstatements.len()));
        let entries = (self
            .withdrawals
            .values()
            .map(|&Least((at, amount))| Entry::new(id, at, -amount)))
        .chain(returned.map(|&Least((at, amount))| Entry::new(id, at, amount)));
        Some(MoneyView::new(
            MoneyKind::Dispute,
            id,
            currency,
            &self.links,
            entries.collect(),
        ))
    }
}
