//! The created-time guard: of all claims about a subscription, only those of the top rank are kept.

use std::cmp::Ordering;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Snapshot, Status};
use crate::Merge;
use crate::merge::Stamp;

/// Keeping the greatest event ids of a tie bounds the state and leaves the merge associative.
pub(super) const MAX_TIED: usize = 8;

/// One event's word on the state of a subscription.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub(super) event: String,
    pub(super) rank: Rank,
    pub(super) step: Step,
    /// The snapshot's fingerprint, taken before any erasure.
    pub(super) state: String,
    pub(super) snapshot: Snapshot,
    pub(super) entitled: bool,
}

/// Compared field by field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Rank {
    pub(super) standing: Standing,
    pub(super) at: Timestamp,
    pub(super) delivered: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Standing {
    /// Says only a status, as a paid invoice does.
    StandIn,
    Object,
    /// Nothing revives it: a payment after cancellation is revenue and no more.
    Final,
}

/// Where the event says that the subscription came from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Created,
    /// From the state with this fingerprint.
    From(String),
    Unknown,
}

impl Claim {
    pub fn object(stamp: &Stamp, step: Step, snapshot: Snapshot) -> Self {
        let standing = if snapshot.status == Status::Canceled {
            Standing::Final
        } else {
            Standing::Object
        };
        Self::new(stamp, standing, step, snapshot)
    }

    pub fn stand_in(stamp: &Stamp, status: Status) -> Self {
        Self::new(
            stamp,
            Standing::StandIn,
            Step::Unknown,
            Snapshot {
                status,
                ..Snapshot::default()
            },
        )
    }

    fn new(stamp: &Stamp, standing: Standing, step: Step, snapshot: Snapshot) -> Self {
        let rank = Rank {
            standing,
            at: stamp.at,
            delivered: !stamp.fetched,
        };
        Self {
            event: stamp.event.clone(),
            rank,
            step,
            state: snapshot.fingerprint(),
            snapshot,
            entitled: false,
        }
    }

    /// Stand-ins have no steps to weigh, so their tie is settled at once, by lifecycle order.
    pub(super) fn precedence(&self) -> (Rank, Option<(Status, &str)>) {
        (
            self.rank,
            (self.rank.standing == Standing::StandIn)
                .then_some((self.snapshot.status, &self.event)),
        )
    }

    pub(super) fn identity(&self) -> (&str, &str, &Step) {
        (&self.event, &self.state, &self.step)
    }
}

/// Claims of one rank, greatest event id first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Claims(pub(super) Vec<Claim>);

impl From<Claim> for Claims {
    fn from(claim: Claim) -> Self {
        Self(vec![claim])
    }
}

impl Merge for Claims {
    fn merge(mut self, other: Self) -> Self {
        match self
            .0
            .first()
            .map(Claim::precedence)
            .cmp(&other.0.first().map(Claim::precedence))
        {
            Ordering::Greater => self,
            Ordering::Less => other,
            Ordering::Equal => {
                self.0.extend(other.0);
                self.0.sort_by(|a, b| b.identity().cmp(&a.identity()));
                self.0.dedup_by(|a, b| a.identity() == b.identity());
                self.0.truncate(MAX_TIED);
                self
            }
        }
    }
}
