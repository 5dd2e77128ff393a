//! A subscription: the claims that events make about it, and what they add up to.

mod claim;
mod snapshot;
mod tie;
mod verdict;
mod view;

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use claim::{Cancellation, Step};
pub(crate) use claim::{Claim, Claims};
pub use snapshot::{Item, Snapshot, Status};
pub use verdict::Verdict;
pub use view::SubscriptionView;

use crate::heritage::{RankedReference, ReferenceSource};
use crate::merge::{Greatest, Latest, merge_fields};
use crate::{CustomerId, Reference};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Subscription {
    pub(crate) claims: Claims,
    pub(crate) paid_through: Option<Greatest<Timestamp>>,
    /// The customer that invoices and checkouts name. A subscription object's own word comes first.
    pub(crate) customer: Option<CustomerId>,
    pub(crate) checkout_reference: Option<Latest<Reference>>,
}
merge_fields!(Subscription: claims, paid_through, customer, checkout_reference);

impl From<Claim> for Subscription {
    fn from(claim: Claim) -> Self {
        Self {
            claims: claim.into(),
            ..Self::default()
        }
    }
}

impl Subscription {
    /// Marks each claim as giving access or not, so that reading a record needs no rules.
    pub(crate) fn entitle(&mut self, entitled_statuses: &BTreeSet<Status>) {
        for claim in self.claims.iter_mut() {
            claim.entitled = entitled_statuses.contains(&claim.snapshot.status);
        }
    }

    pub(crate) fn scrub(&mut self) {
        for claim in self.claims.iter_mut() {
            claim.snapshot.scrub();
        }
        self.checkout_reference = None;
    }

    pub(crate) fn reference(&self) -> Option<RankedReference> {
        let decision = tie::decide(&self.claims);
        let in_metadata = decision.and_then(|decision| decision.winner.snapshot.reference.as_ref());
        ReferenceSource::SubscriptionMetadata
            .gave(in_metadata)
            .or(ReferenceSource::OwnCheckout.gave(Latest::value_of(&self.checkout_reference)))
    }

    pub(crate) fn customer(&self) -> Option<&CustomerId> {
        let decision = tie::decide(&self.claims);
        let own_word = decision.and_then(|decision| decision.winner.snapshot.customer.as_ref());
        own_word.or(self.customer.as_ref())
    }

    /// Returns the instant of a tie that the events cannot settle, if `fact` is a party to one.
    pub(crate) fn unsettled_tie_with(&self, fact: &Self) -> Option<Timestamp> {
        let decision = tie::decide(&self.claims)?;
        let top_rank = decision.winner.rank;
        let is_party = fact.claims.first()?.rank == top_rank;
        (decision.ambiguous && is_party).then_some(top_rank.at)
    }
}
