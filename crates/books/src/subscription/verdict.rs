//! Says why an event did or did not decide a subscription's state.

use serde::Serialize;

use super::claim::{Claim, Standing, Step};
use super::tie::{Decision, decide};
use super::{Status, Subscription};
use crate::merge::Greatest;

/// How one event fared against all the others about its subscription.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Verdict {
    /// The status that the event claims, if any.
    pub says: Option<Status>,
    /// Whether it decides the subscription's state.
    pub won: bool,
    /// The reason, in words for an operator.
    pub why: String,
}

impl Verdict {
    /// Returns the verdict on an event that makes no claim.
    pub fn no_claim(why: String) -> Self {
        Self {
            says: None,
            won: false,
            why,
        }
    }
}

impl Subscription {
    /// Judges `fact`, which is what one event says of this subscription.
    pub(crate) fn verdict_on(&self, fact: &Self) -> Verdict {
        let mut verdict = match (fact.claims.first(), decide(&self.claims)) {
            (Some(claim), Some(decision)) => self.judge(claim, &decision),
            _ => Verdict::no_claim("says nothing of the status".into()),
        };
        if self.is_canceled_since_its_object() {
            if fact.canceled_at == self.canceled_at {
                verdict.won = true;
                verdict.why = "a cancellation since the newest subscription object".into();
            } else if verdict.won {
                verdict.won = false;
                verdict.why += ", but it has been canceled since";
            }
        }
        if let Some(Greatest(end)) = fact.paid_through
            && fact.paid_through == self.paid_through
        {
            verdict.why += &format!("; sets paid-through to {end:.0}");
        }
        verdict
    }

    fn judge(&self, claim: &Claim, decision: &Decision) -> Verdict {
        let won = claim.identity() == decision.winner.identity();
        let why = if !won {
            format!("{} {}", why_it_lost(claim, decision), decision.winner.event)
        } else if self.claims.len() == 1 {
            why_it_won_outright(claim).into()
        } else {
            why_it_won_a_tie(decision).into()
        };
        Verdict {
            says: Some(claim.snapshot.status),
            won,
            why,
        }
    }
}

fn why_it_won_outright(winner: &Claim) -> &'static str {
    match winner.rank.standing {
        Standing::Final => "its status is final",
        Standing::Object => "the newest subscription object",
        Standing::StandIn => "the newest event that says a status",
    }
}

fn why_it_won_a_tie(decision: &Decision) -> &'static str {
    if decision.winner.is_fetched() {
        "the latest fetch for the events of its instant"
    } else if decision.by_steps {
        "the updates of its instant lead to its state"
    } else if decision.ambiguous {
        "a tie that the events do not settle; last by lifecycle order and id"
    } else {
        "the events of its instant agree"
    }
}

/// Returns the start of a sentence that the winner's event id ends.
fn why_it_lost(loser: &Claim, decision: &Decision) -> &'static str {
    let winner = decision.winner;
    if loser.rank.standing < winner.rank.standing {
        match winner.rank.standing {
            Standing::Final => "a final status outranks it:",
            _ => "a subscription object outranks a payment:",
        }
    } else if loser.rank.at < winner.rank.at {
        "older than"
    } else if loser.rank < winner.rank {
        "fetched, so it loses a tie with"
    } else if loser.snapshot == winner.snapshot {
        "same instant and same state as"
    } else if winner.is_fetched() {
        "same instant, but the latest fetch is"
    } else if decision.by_steps {
        "same instant, but the updates lead to"
    } else if loser.step == Step::Created {
        "same instant, and creation comes before"
    } else if loser.snapshot.status < winner.snapshot.status {
        "same instant, and earlier in the lifecycle than"
    } else {
        "same instant, and a lesser event id than"
    }
}
