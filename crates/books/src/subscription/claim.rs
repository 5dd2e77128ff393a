//! Ranks what events claim about a subscription. Only the claims of the top rank are kept.

use std::cmp::Ordering;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Snapshot, Status};
use crate::{EventId, Merge, Stamp};

/// Keeping the greatest event ids of a tie bounds the state and leaves the merge associative.
pub(super) const MAX_TIED: usize = 8;

/// One event's word on the state of a subscription.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Claim {
    pub(super) event: EventId,
    pub(super) rank: Rank,
    pub(super) step: Step,
    /// The snapshot's fingerprint, taken before any erasure.
    pub(super) state: String,
    pub(super) snapshot: Snapshot,
    pub(super) entitled: bool,
}

/// Ranks are compared field by field, so standing counts before time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Rank {
    pub(super) standing: Standing,
    pub(super) at: Timestamp,
    /// A delivered event, even a thin one, outranks any other fetched object of the same instant.
    pub(super) delivered: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Standing {
    /// The event says only a status, as a paid invoice does.
    StandIn,
    /// The event holds the subscription object.
    Object,
    /// Nothing revives the subscription: a later payment is revenue and no more.
    Final,
}

/// Where an event says that the subscription came from. Steps settle ties within one instant.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    /// The event is the subscription's creation.
    Created,
    /// It came from the state with this [fingerprint](Snapshot::fingerprint).
    From(String),
    /// The event does not say.
    Unknown,
    /// The event is thin, and the state was fetched for it at about this time. It came no earlier
    /// than the event, but may have come before another of the same instant.
    Fetched(Timestamp),
}

/// A provider's rule on whether a canceled subscription can come back.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cancellation {
    /// It cannot, so a cancellation outranks even a newer event.
    Final,
    /// It can, so the newest event decides.
    Reversible,
}

impl Claim {
    pub(crate) fn of_object(
        stamp: &Stamp,
        snapshot: Snapshot,
        step: Step,
        cancellation: Cancellation,
    ) -> Self {
        let standing = match (snapshot.status, cancellation) {
            (Status::Canceled, Cancellation::Final) => Standing::Final,
            _ => Standing::Object,
        };
        Self::new(stamp, standing, step, snapshot)
    }

    pub(crate) fn stand_in(stamp: &Stamp, status: Status) -> Self {
        let snapshot = Snapshot {
            status,
            ..Snapshot::default()
        };
        Self::new(stamp, Standing::StandIn, Step::Unknown, snapshot)
    }

    fn new(stamp: &Stamp, standing: Standing, step: Step, snapshot: Snapshot) -> Self {
        Self {
            event: stamp.event.clone(),
            rank: Rank {
                standing,
                at: stamp.at,
                delivered: !stamp.fetched || matches!(step, Step::Fetched(_)),
            },
            step,
            state: snapshot.fingerprint(),
            snapshot,
            entitled: false,
        }
    }

    /// Returns what two copies of a claim have in common. It also puts tied claims into a fixed
    /// order.
    pub(super) fn identity(&self) -> impl Ord {
        (&self.event, &self.state, &self.step)
    }

    pub(super) fn is_fetched(&self) -> bool {
        matches!(self.step, Step::Fetched(_))
    }

    /// Says which of two claims is kept. `Equal` is a tie, in which both are.
    fn precedence(&self, other: &Self) -> Ordering {
        let by_rank = self.rank.cmp(&other.rank);
        if self.rank.standing != Standing::StandIn {
            return by_rank;
        }
        // Stand-ins have no steps to weigh, so their tie is settled at once.
        by_rank
            .then_with(|| self.snapshot.status.cmp(&other.snapshot.status))
            .then_with(|| self.event.cmp(&other.event))
    }
}

/// Claims of one rank, greatest event id first, and last the latest fetch for a thin event.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Claims(Vec<Claim>);

impl Claims {
    pub(super) fn first(&self) -> Option<&Claim> {
        self.0.first()
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Claim> {
        self.0.iter()
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Claim> {
        self.0.iter_mut()
    }

    fn tied_with(self, other: Self) -> Self {
        let all = self.0.into_iter().chain(other.0);
        let (fetches, mut claims): (Vec<_>, Vec<_>) = all.partition(Claim::is_fetched);
        claims.sort_by(|a, b| b.identity().cmp(&a.identity()));
        claims.dedup_by(|a, b| a.identity() == b.identity());
        claims.truncate(MAX_TIED);
        claims.extend(
            fetches
                .into_iter()
                .max_by(|a, b| (&a.step, a.identity()).cmp(&(&b.step, b.identity()))),
        );
        Self(claims)
    }
}

impl From<Claim> for Claims {
    fn from(claim: Claim) -> Self {
        Self(vec![claim])
    }
}

impl Merge for Claims {
    fn merge(self, other: Self) -> Self {
        let Some(ours) = self.first() else {
            return other;
        };
        let Some(theirs) = other.first() else {
            return self;
        };
        match ours.precedence(theirs) {
            Ordering::Greater => self,
            Ordering::Less => other,
            Ordering::Equal => self.tied_with(other),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn claims(second: i64, status: Status, cancellation: Cancellation) -> Claims {
        let stamp = Stamp::of_event("evt".into(), Timestamp::constant(second, 0));
        let snapshot = Snapshot {
            status,
            ..Snapshot::default()
        };
        Claim::of_object(&stamp, snapshot, Step::Unknown, cancellation).into()
    }

    fn status_after_cancellation_and_newer_event(rule: Cancellation) -> Status {
        let merged = claims(1, Status::Canceled, rule).merge(claims(2, Status::Active, rule));
        merged.first().unwrap().snapshot.status
    }

    #[test]
    fn a_newer_event_revives_a_subscription_only_where_the_provider_allows_that() {
        assert_eq!(
            status_after_cancellation_and_newer_event(Cancellation::Final),
            Status::Canceled
        );
        assert_eq!(
            status_after_cancellation_and_newer_event(Cancellation::Reversible),
            Status::Active
        );
    }
}
