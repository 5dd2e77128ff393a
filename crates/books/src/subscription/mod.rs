//! A subscription: the claims that events make about it, and what they add up to.

mod claim;
mod snapshot;
mod tie;
mod verdict;

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

pub use claim::{Claim, Claims, Step};
pub use snapshot::Snapshot;
pub use snapshot::{Item, Status};
pub use verdict::Verdict;

use crate::merge::{Greatest, Id, Latest, id_of, merge_fields};
use crate::record::Customer;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Subscription {
    pub claims: Claims,
    pub paid_through: Option<Greatest<Timestamp>>,
    /// As invoices and checkouts name it. A subscription object's own word comes first.
    pub customer: Id,
    pub checkout_reference: Option<Latest<String>>,
}
merge_fields!(Subscription: claims, paid_through, customer, checkout_reference);

/// Times are Unix seconds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SubscriptionView {
    pub id: String,
    pub customer: Option<String>,
    /// The app's own id for the user.
    pub reference: Option<String>,
    pub status: Status,
    /// The provider's word for the status. Null until a subscription object has been seen.
    pub provider_status: Option<String>,
    /// Whether to grant access.
    pub entitled: bool,
    /// The greatest end of a period that was paid for. It is never lowered.
    pub paid_through: Option<i64>,
    /// The end of the period that was billed, paid or not.
    pub current_period_end: Option<i64>,
    /// When a scheduled cancellation takes effect.
    pub cancel_at: Option<i64>,
    pub trial_end: Option<i64>,
    pub items: Vec<Item>,
    pub metadata: BTreeMap<String, Value>,
    /// Some items or metadata were left out, since each is capped at 8 KiB.
    pub truncated: bool,
    /// Events of one instant disagree, and nothing in them says which came last.
    pub ambiguous: bool,
}

impl Subscription {
    pub fn claimed(claim: Claim) -> Self {
        Self {
            claims: claim.into(),
            ..Self::default()
        }
    }

    pub fn entitle(&mut self, statuses: &BTreeSet<Status>) {
        self.claims
            .0
            .iter_mut()
            .for_each(|claim| claim.entitled = statuses.contains(&claim.snapshot.status));
    }

    pub fn scrubbed(mut self) -> Self {
        self.claims
            .0
            .iter_mut()
            .for_each(|claim| claim.snapshot.scrub());
        Self {
            checkout_reference: None,
            ..self
        }
    }

    pub fn customer(&self) -> Option<String> {
        tie::decide(&self.claims)
            .and_then(|decision| decision.winner.snapshot.customer.clone())
            .or(id_of(&self.customer))
    }

    /// The instant of a tie that the events cannot settle.
    pub fn ambiguous_at(&self) -> Option<Timestamp> {
        tie::decide(&self.claims)
            .filter(|decision| decision.ambiguous)
            .map(|decision| decision.winner.rank.at)
    }

    /// Whether `fact`, one event's piece of this subscription, is of the top rank.
    pub fn is_tied_with(&self, fact: &Self) -> bool {
        let rank = |subscription: &Self| subscription.claims.0.first().map(|claim| claim.rank);
        rank(self) == rank(fact)
    }

    pub fn view(&self, id: &str, customer: &Customer) -> Option<SubscriptionView> {
        let tie::Decision {
            winner, ambiguous, ..
        } = tie::decide(&self.claims)?;
        let snapshot = winner.snapshot.clone();
        let latest =
            |value: &Option<Latest<String>>| value.as_ref().map(|Latest(_, text)| text.clone());
        let reference = latest(&customer.linked)
            .or(snapshot.reference)
            .or(latest(&self.checkout_reference))
            .or(customer
                .reference
                .as_ref()
                .and_then(|Latest(_, text)| text.clone()));
        Some(SubscriptionView {
            id: id.into(),
            customer: self.customer(),
            reference,
            status: snapshot.status,
            provider_status: snapshot.provider_status,
            entitled: winner.entitled,
            paid_through: self.paid_through.map(|Greatest(end)| end.as_second()),
            current_period_end: snapshot.current_period_end.map(Timestamp::as_second),
            cancel_at: snapshot.cancel_at.map(Timestamp::as_second),
            trial_end: snapshot.trial_end.map(Timestamp::as_second),
            items: snapshot.items,
            metadata: snapshot.metadata,
            truncated: snapshot.truncated,
            ambiguous,
        })
    }
}
