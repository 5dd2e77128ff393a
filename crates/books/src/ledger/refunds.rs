//! Money given back. Stripe tells of it twice: as refund objects, and as a running total on their charge.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Entry, Links, MoneyKind, MoneyView};
use crate::merge::{Earliest, Greatest, Least, Stamp, merge_fields};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Refunds {
    pub currency: Option<Earliest<String>>,
    pub refunds: BTreeMap<String, Refund>,
    /// The running total, by the time of the event that showed it.
    pub totals: BTreeMap<Timestamp, Greatest<i64>>,
    pub links: Links,
}
merge_fields!(Refunds: currency, refunds, totals, links);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Refund {
    /// Its amount, and when it was created.
    pub terms: Earliest<(i64, Timestamp)>,
    /// Whether the money ever left. It has not while a refund awaits approval or the customer.
    pub sent: bool,
    /// When it was first seen failed, canceled or reversed.
    pub dead: Option<Least<Timestamp>>,
}
merge_fields!(Refund: terms, sent, dead);

impl Refund {
    pub fn new(stamp: &Stamp, amount: i64, created: Timestamp, sent: bool, dead: bool) -> Self {
        Self {
            terms: Earliest(stamp.clone(), (amount, created)),
            sent,
            dead: dead.then_some(Least(stamp.at)),
        }
    }

    fn amount(&self) -> i64 {
        self.terms.1.0
    }

    fn created(&self) -> Timestamp {
        self.terms.1.1
    }
}

impl Refunds {
    pub fn new(stamp: &Stamp, currency: String, links: Links) -> Self {
        Self {
            currency: Some(Earliest(stamp.clone(), currency)),
            links,
            ..Self::default()
        }
    }

    pub fn view(&self, id: &str) -> Option<MoneyView> {
        let Earliest(_, currency) = self.currency.as_ref()?;
        let mut entries = Vec::new();
        for (id, refund) in self.refunds.iter().filter(|(_, refund)| refund.sent) {
            entries.push(Entry::new(id, refund.created(), -refund.amount()));
            entries.extend(
                refund
                    .dead
                    .map(|Least(at)| Entry::new(id, at, refund.amount())),
            );
        }
        let mut posted = 0;
        for (&at, &Greatest(total)) in &self.totals {
            let unexplained = (total - self.explained(at)).max(0);
            if unexplained != posted {
                entries.push(Entry::new(id, at, posted - unexplained));
            }
            posted = unexplained;
        }
        Some(MoneyView::new(
            MoneyKind::Refund,
            id,
            currency,
            &self.links,
            entries,
        ))
    }

    /// How much of the running total at `at` the refund objects account for.
    fn explained(&self, at: Timestamp) -> i64 {
        // The newest total is held against every live refund, so that the sum is the greater of the two, not both.
        let is_newest = self.totals.keys().next_back() == Some(&at);
        let explains = |refund: &&Refund| match refund.dead {
            Some(Least(dead)) => refund.created() <= at && at <= dead,
            None => refund.sent && (is_newest || refund.created() <= at),
        };
        self.refunds
            .values()
            .filter(explains)
            .map(Refund::amount)
            .sum()
    }
}
