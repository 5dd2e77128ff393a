//! Picks the last of several events that were created in one instant.
//!
//! A provider's times may be whole seconds, and its event ids in no order. But each update is a
//! step from one state to another, and a walk ends in the one state that it enters more often than
//! it leaves.

use std::collections::BTreeMap;

use super::claim::{Claim, Claims, MAX_TIED, Step};

pub(super) struct Decision<'a> {
    pub(super) winner: &'a Claim,
    /// Whether the steps led to the winner's state.
    pub(super) by_steps: bool,
    /// Whether the winner is only a fixed choice, and perhaps not the last event.
    pub(super) ambiguous: bool,
}

impl<'a> Decision<'a> {
    fn for_fetch(winner: &'a Claim) -> Self {
        Self {
            winner,
            by_steps: false,
            ambiguous: false,
        }
    }
}

/// Picks the winning claim, unless there are no claims.
pub(super) fn decide(claims: &Claims) -> Option<Decision<'_>> {
    let (fetches, events): (Vec<_>, Vec<_>) = claims.iter().partition(|claim| claim.is_fetched());
    match (fetches.first(), decide_by_steps(&events)) {
        (None, decision) => decision,
        (Some(fetch), None) => Some(Decision::for_fetch(fetch)),
        (Some(fetch), Some(decision)) => Some(weigh_fetch(fetch, &events, decision)),
    }
}

/// A fetch was most likely made after every event of its instant, unless one of those steps on from
/// its state.
fn weigh_fetch<'a>(fetch: &'a Claim, events: &[&Claim], of_events: Decision<'a>) -> Decision<'a> {
    let last = of_events.winner;
    let disagree = last.state != fetch.state && last.step != Step::Created;
    let step_away = Step::From(fetch.state.clone());
    if disagree && events.iter().any(|claim| claim.step == step_away) {
        return Decision {
            ambiguous: true,
            ..of_events
        };
    }
    Decision {
        ambiguous: disagree || of_events.ambiguous,
        ..Decision::for_fetch(fetch)
    }
}

fn decide_by_steps<'a>(claims: &[&'a Claim]) -> Option<Decision<'a>> {
    let end = end_of_walk(claims);
    let candidates = claims
        .iter()
        .copied()
        .filter(|claim| end.is_none_or(|state| claim.state == state));
    let winner = candidates.max_by_key(|claim| {
        let is_after_creation = claim.step != Step::Created;
        (is_after_creation, claim.snapshot.status, claim.identity())
    })?;

    let claims_disagree = claims.iter().any(|claim| claim.state != winner.state);
    let may_have_lost_claims = claims.len() == MAX_TIED;
    Some(Decision {
        winner,
        by_steps: end.is_some(),
        ambiguous: (end.is_none() && claims_disagree) || may_have_lost_claims,
    })
}

/// Returns the state in which the steps end, if they end in exactly one.
fn end_of_walk<'a>(claims: &[&'a Claim]) -> Option<&'a str> {
    let [end] = states_entered_more_than_left(claims)[..] else {
        return None;
    };
    // Creation comes first. If only the creation shows this state, then an event that shows another
    // is later, with or without a step.
    let is_shown_after_creation = claims
        .iter()
        .any(|claim| claim.state == end && claim.step != Step::Created);
    let all_agree = claims.iter().all(|claim| claim.state == end);
    (is_shown_after_creation || all_agree).then_some(end)
}

fn states_entered_more_than_left<'a>(claims: &[&'a Claim]) -> Vec<&'a str> {
    let mut balances = BTreeMap::<&str, i32>::new();
    for claim in claims.iter().filter(|claim| claim.step != Step::Unknown) {
        *balances.entry(&claim.state).or_default() += 1;
        if let Step::From(before) = &claim.step {
            *balances.entry(before).or_default() -= 1;
        }
    }
    balances.retain(|_, balance| *balance > 0);
    balances.into_keys().collect()
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;
    use crate::{Cancellation, Merge, Snapshot, Stamp, Status};

    fn snapshot(status: Status) -> Snapshot {
        Snapshot {
            status,
            provider_status: Some(status.to_string()),
            ..Snapshot::default()
        }
    }

    fn update(event: &str, from: Status, to: Status) -> Claims {
        let stamp = Stamp::of_event(event.into(), Timestamp::UNIX_EPOCH);
        let step = Step::From(snapshot(from).fingerprint());
        Claim::of_object(&stamp, snapshot(to), step, Cancellation::Final).into()
    }

    #[test]
    fn the_end_of_the_steps_wins_against_lifecycle_order_and_ids() {
        let claims = update("z", Status::Trialing, Status::PastDue).merge(update(
            "a",
            Status::PastDue,
            Status::Active,
        ));
        let decision = decide(&claims).unwrap();
        assert_eq!(decision.winner.snapshot.status, Status::Active);
        assert!(decision.by_steps && !decision.ambiguous);
    }

    #[test]
    fn steps_that_go_there_and_back_have_no_end() {
        let claims = update("a", Status::Active, Status::PastDue).merge(update(
            "z",
            Status::PastDue,
            Status::Active,
        ));
        let decision = decide(&claims).unwrap();
        assert_eq!(decision.winner.snapshot.status, Status::PastDue);
        assert!(decision.ambiguous);
    }
}
