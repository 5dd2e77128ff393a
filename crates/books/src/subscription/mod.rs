//! A subscription: the claims that events make about it, and what they add up to.

mod claim;
mod snapshot;
mod tie;
mod verdict;
mod view;

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use claim::Standing;
pub use claim::{Cancellation, Step};
pub(crate) use claim::{Claim, Claims};
pub use snapshot::{Item, Snapshot, Status};
pub use verdict::Verdict;
pub use view::SubscriptionView;

use crate::heritage::{RankedReference, ReferenceSource};
use crate::merge::{Greatest, Latest, merge_fields};
use crate::{CustomerId, EventId, PaymentId, Reference};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Subscription {
    pub(crate) claims: Claims,
    pub(crate) paid_through: Option<Greatest<Timestamp>>,
    /// The customer that invoices and checkouts name. A subscription object's own word comes first.
    pub(crate) customer: Option<CustomerId>,
    pub(crate) checkout_reference: Option<Latest<Reference>>,
    /// Its latest payment. The name is short, since each renewal writes it.
    #[serde(rename = "last", skip_serializing_if = "Option::is_none")]
    pub(crate) latest_payment: Option<Greatest<Renewal>>,
    /// When an event that holds no subscription object last canceled it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) canceled_at: Option<Greatest<Timestamp>>,
}
merge_fields!(Subscription: claims, paid_through, customer, checkout_reference, latest_payment, canceled_at);

/// A payment for a subscription, its first included.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde_tuple::Serialize_tuple, Deserialize,
)]
pub struct Renewal {
    /// When it was made.
    pub at: Timestamp,
    /// Its invoice.
    pub id: PaymentId,
    /// What it brought in, in minor units.
    pub amount: i64,
}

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

    pub(crate) fn latest_payment(&self) -> Option<&Renewal> {
        self.latest_payment
            .as_ref()
            .map(|Greatest(payment)| payment)
    }

    /// Returns when the event was created that decides the status.
    pub(crate) fn decided_at(&self) -> Timestamp {
        self.claims
            .first()
            .map(|claim| claim.rank.at)
            .unwrap_or_default()
    }

    /// Names the event that decides the state.
    pub(crate) fn deciding_event(&self) -> Option<&EventId> {
        Some(&tie::decide(&self.claims)?.winner.event)
    }

    /// Tells whether this event decides the state, or may be the cancellation that does.
    pub(crate) fn may_be_decided_by(&self, event: &EventId, created: Timestamp) -> bool {
        self.deciding_event() == Some(event) || self.canceled_at == Some(Greatest(created))
    }

    /// Tells whether a subscription object has been seen, and not only what stands in for one.
    pub(crate) fn has_object(&self) -> bool {
        let top = self.claims.first();
        top.is_some_and(|claim| claim.rank.standing != Standing::StandIn)
    }

    /// Tells whether it was not billed any more when it was fetched, with no event to say since when.
    pub(crate) fn was_found_stopped(&self) -> bool {
        self.claims.first().is_some_and(|claim| {
            let status = claim.snapshot.status;
            let has_stopped = matches!(status, Status::Unpaid | Status::Paused | Status::Canceled);
            has_stopped && !claim.rank.delivered
        })
    }

    /// Has its claims hold from an earlier instant.
    pub(crate) fn backdate(&mut self, since: Timestamp) {
        for claim in self.claims.iter_mut() {
            claim.rank.at = claim.rank.at.min(since);
        }
    }

    /// Tells whether a bare cancellation has come since the newest subscription object. It ranks
    /// below that, so that it cannot take the items away, but has the last word on the status.
    fn is_canceled_since_its_object(&self) -> bool {
        let (Some(claim), Some(Greatest(canceled_at))) = (self.claims.first(), self.canceled_at)
        else {
            return false;
        };
        claim.rank.standing == Standing::Object && canceled_at >= claim.rank.at
    }

    /// Returns the instant of a tie that the events cannot settle, if `fact` is a party to one.
    pub(crate) fn unsettled_tie_with(&self, fact: &Self) -> Option<Timestamp> {
        let decision = tie::decide(&self.claims)?;
        let top_rank = decision.winner.rank;
        let is_party = fact.claims.first()?.rank == top_rank;
        (decision.ambiguous && is_party).then_some(top_rank.at)
    }
}
