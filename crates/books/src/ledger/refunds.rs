//! Money given back, and the day on which it counts.
//!
//! A refund is dated by its creation. If it fails later, it is given back on the day when it was
//! first seen failed. A provider may also show a running total on the refunds' charge. Whatever
//! part of that no refund explains is dated by the event that showed the total.
//!
//! What was never counted is never taken back. So the release of a hold is no refund, although a
//! provider may show it as one, and a charge's failure counts only if its money had come in.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Entry, Links, MoneyKind, MoneyView, Movement};
use crate::merge::{Earliest, Greatest, Least, merge_fields};
use crate::{Currency, ObjectId, Stamp};

/// What is known of the refunds of one charge, or of a single refund.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Refunds {
    currency: Option<Earliest<Currency>>,
    refunds: BTreeMap<ObjectId, Refund>,
    /// The running total, by the time of the event that showed it.
    #[serde(rename = "totals")]
    running_totals: BTreeMap<Timestamp, Greatest<i64>>,
    /// For a running total that had to be fetched, the time of the event that it was fetched for.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    announced: BTreeMap<Timestamp, Least<Timestamp>>,
    /// The part of a hold that was never captured, and that the provider shows as refunded.
    #[serde(skip_serializing_if = "Option::is_none")]
    released: Option<Greatest<i64>>,
    /// The whole charge, taken back by the payer's bank.
    #[serde(skip_serializing_if = "Option::is_none")]
    failure: Option<Movement>,
    pub(crate) links: Links,
}
merge_fields!(Refunds: currency, refunds, running_totals, announced, released, failure, links);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Refund {
    terms: Earliest<RefundTerms>,
    /// Whether any event showed that the money had left.
    sent: bool,
    /// When it was first seen failed, canceled or reversed.
    #[serde(rename = "dead")]
    undone_at: Option<Least<Timestamp>>,
}
merge_fields!(Refund: terms, sent, undone_at);

/// What does not change during a refund's life.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde_tuple::Serialize_tuple, Deserialize,
)]
pub struct RefundTerms {
    /// Minor units.
    pub amount: i64,
    /// When the refund was made, which dates it in the ledger.
    pub created: Timestamp,
}

/// Where a refund's money is, as one event shows it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RefundStatus {
    /// It has not left, since the refund awaits approval or the customer.
    Waiting,
    /// It has left.
    Sent,
    /// It left, and has come back.
    Returned,
    /// The refund was called off. Whether the money had left shows in an earlier event, if at all.
    Canceled,
}

impl Refunds {
    /// Starts what one event says, with no refund yet.
    pub fn new(stamp: &Stamp, currency: Currency, links: Links) -> Self {
        Self {
            currency: Some(Earliest::new(stamp, currency)),
            links,
            ..Self::default()
        }
    }

    /// Adds one refund, as the event shows it.
    pub fn add(&mut self, id: ObjectId, stamp: &Stamp, terms: RefundTerms, status: RefundStatus) {
        let is_undone = matches!(status, RefundStatus::Returned | RefundStatus::Canceled);
        let refund = Refund {
            terms: Earliest::new(stamp, terms),
            sent: matches!(status, RefundStatus::Sent | RefundStatus::Returned),
            undone_at: is_undone.then_some(Least(stamp.at)),
        };
        self.refunds.insert(id, refund);
    }

    /// Adds how much of the charge had been refunded by the time of the stamp. `announced` is
    /// when the event was created that tells of it.
    pub fn set_running_total(&mut self, stamp: &Stamp, announced: Timestamp, total: i64) {
        self.running_totals.insert(stamp.at, Greatest(total));
        if announced != stamp.at {
            self.announced.insert(stamp.at, Least(announced));
        }
    }

    /// Adds that this much of what shows as refunded was only the release of a hold.
    pub fn set_released(&mut self, amount: i64) {
        self.released = Some(Greatest(amount));
    }

    /// Adds that the charge failed, and that its money was taken back.
    pub fn set_failure(&mut self, failure: Movement) {
        self.failure = Some(failure);
    }

    /// `paid_at` is when the charge's payment came in, if it is in the books.
    pub(crate) fn view(&self, id: &ObjectId, paid_at: Option<Timestamp>) -> Option<MoneyView> {
        let currency = &self.currency.as_ref()?.value;
        let of_cash = self.clone().without_release();
        let mut entries = of_cash.entries_of_refunds();
        entries.extend(of_cash.entries_of_running_totals(id));
        // A payment that came in later came from another charge.
        if let Some(failure) = self.failure
            && paid_at.is_some_and(|paid_at| paid_at <= failure.at)
        {
            entries.push(Entry::untaxed(id, failure.at, -failure.amount));
        }
        Some(MoneyView::new(
            MoneyKind::Refund,
            id,
            currency,
            &self.links,
            entries,
        ))
    }

    /// Takes the release of a hold out of the running totals, and out of the refunds, among which
    /// it is the first of its amount.
    fn without_release(mut self) -> Self {
        let Some(Greatest(released)) = self.released else {
            return self;
        };
        for Greatest(total) in self.running_totals.values_mut() {
            *total = (*total - released).max(0);
        }
        let release = self
            .refunds
            .iter()
            .filter(|(_, refund)| refund.terms.value.amount == released)
            .min_by_key(|(_, refund)| refund.terms.value.created)
            .map(|(id, _)| id.clone());
        self.refunds.retain(|id, _| Some(id) != release.as_ref());
        self
    }

    fn entries_of_refunds(&self) -> Vec<Entry> {
        let mut entries = Vec::new();
        for (id, refund) in self.refunds.iter().filter(|(_, refund)| refund.sent) {
            let RefundTerms { amount, created } = refund.terms.value;
            entries.push(Entry::untaxed(id, created, -amount));
            if let Some(Least(undone_at)) = refund.undone_at {
                entries.push(Entry::untaxed(id, undone_at, amount));
            }
        }
        entries
    }

    /// Gives an entry each time that the unexplained part of the running total changes.
    fn entries_of_running_totals(&self, charge: &ObjectId) -> Vec<Entry> {
        let mut entries = Vec::new();
        let mut posted = 0;
        for (&at, &Greatest(total)) in &self.running_totals {
            let unexplained = (total - self.explained_at(at)).max(0);
            if unexplained != posted {
                let announced = self.announced.get(&at).map_or(at, |Least(at)| *at);
                entries.push(Entry::untaxed(charge, announced, posted - unexplained));
            }
            posted = unexplained;
        }
        entries
    }

    /// Returns how much of the running total of this instant the known refunds account for.
    fn explained_at(&self, at: Timestamp) -> i64 {
        // The newest total is held against every live refund, even a later one, so that the charge
        // counts the greater of its total and its refunds, and never both.
        let is_newest_total = self.running_totals.keys().next_back() == Some(&at);
        let mut explained = 0;
        for refund in self.refunds.values() {
            let RefundTerms { amount, created } = refund.terms.value;
            let is_in_total = match refund.undone_at {
                Some(Least(undone_at)) => created <= at && at <= undone_at,
                None => refund.sent && (is_newest_total || created <= at),
            };
            if is_in_total {
                explained += amount;
            }
        }
        explained
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Merge;

    fn seen_at(second: i64) -> (Stamp, Refunds) {
        let stamp = Stamp::of_event("evt".into(), Timestamp::constant(second, 0));
        let refunds = Refunds::new(&stamp, "usd".into(), Links::default());
        (stamp, refunds)
    }

    /// A refund of 200 that was created at second 10.
    fn refund_seen_at(second: i64, status: RefundStatus) -> Refunds {
        let (stamp, mut refunds) = seen_at(second);
        let terms = RefundTerms {
            amount: 200,
            created: Timestamp::constant(10, 0),
        };
        refunds.add("re_1".into(), &stamp, terms, status);
        refunds
    }

    fn seconds_and_amounts(refunds: &Refunds) -> Vec<(i64, i64)> {
        let entries = refunds.view(&"ch_1".into(), None).unwrap().entries;
        entries
            .iter()
            .map(|entry| (entry.at.as_second(), entry.amount))
            .collect()
    }

    #[test]
    fn a_refund_is_dated_by_its_creation_and_not_by_its_event() {
        assert_eq!(
            seconds_and_amounts(&refund_seen_at(99, RefundStatus::Sent)),
            [(10, -200)]
        );
    }

    #[test]
    fn a_canceled_refund_is_given_back_only_if_it_had_left() {
        let canceled = refund_seen_at(30, RefundStatus::Canceled);
        assert_eq!(seconds_and_amounts(&canceled), []);

        let had_left = canceled.merge(refund_seen_at(20, RefundStatus::Sent));
        assert_eq!(seconds_and_amounts(&had_left), [(10, -200), (30, 200)]);
    }

    #[test]
    fn what_no_refund_explains_is_dated_by_the_event_that_showed_the_total() {
        let (stamp, mut total) = seen_at(50);
        total.set_running_total(&stamp, stamp.at, 500);
        let both = total.merge(refund_seen_at(20, RefundStatus::Sent));
        assert_eq!(seconds_and_amounts(&both), [(10, -200), (50, -300)]);
    }
}
