//! Says why an event did or did not decide a subscription's state.

use serde::Serialize;

use super::claim::{Claim, Standing, Step};
use super::tie::{Decision, decide};
use super::{Status, Subscription};
use crate::merge::Greatest;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Verdict {
    /// The status that the event claims, if any.
    pub says: Option<Status>,
    pub won: bool,
    pub why: String,
}

impl Subscription {
    /// How `fact`, one event's piece of this subscription, fares against the whole.
    pub fn verdict(&self, fact: &Subscription) -> Verdict {
        let claim = fact.claims.0.first();
        let (won, why) = match (claim, decide(&self.claims)) {
            (Some(claim), Some(decision)) => self.judge(claim, &decision),
            _ => (false, "says nothing of the status".into()),
        };
        let paid = match fact.paid_through {
            Some(Greatest(end)) if fact.paid_through == self.paid_through => {
                format!("; sets paid-through to {end:.0}")
            }
            _ => String::new(),
        };
        Verdict {
            says: claim.map(|claim| claim.snapshot.status),
            won,
            why: why + &paid,
        }
    }

    fn judge(&self, claim: &Claim, decision: &Decision) -> (bool, String) {
        let Decision {
            winner, by_steps, ..
        } = *decision;
        if claim.identity() == winner.identity() {
            let why = match (self.claims.0.len(), winner.rank.standing) {
                (1, Standing::Final) => "its status is final",
                (1, Standing::Object) => "the newest subscription object",
                (1, Standing::StandIn) => "the newest event that says a status",
                _ if by_steps => "the updates of its instant lead to its state",
                _ if decision.ambiguous => {
                    "a tie that the events do not settle; last by lifecycle order and id"
                }
                _ => "the events of its instant agree",
            };
            return (true, why.into());
        }
        let why = match (claim.rank, winner.rank) {
            (ours, theirs)
                if ours.standing < theirs.standing && theirs.standing == Standing::Final =>
            {
                "a final status outranks it:"
            }
            (ours, theirs) if ours.standing < theirs.standing => {
                "a subscription object outranks a payment:"
            }
            (ours, theirs) if ours.at < theirs.at => "older than",
            (ours, theirs) if ours < theirs => "fetched, so it loses a tie with",
            _ if claim.snapshot == winner.snapshot => "same instant and same state as",
            _ if by_steps => "same instant, but the updates lead to",
            _ if claim.step == Step::Created => "same instant, and creation comes before",
            _ if claim.snapshot.status < winner.snapshot.status => {
                "same instant, and earlier in the lifecycle than"
            }
            _ => "same instant, and a lesser event id than",
        };
        (false, format!("{why} {}", winner.event))
    }
}
