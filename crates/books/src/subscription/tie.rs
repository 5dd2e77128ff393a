//! Picks the last of several events that were created in one instant.
//!
//! Stripe's times are whole seconds and its event ids are in no order. But each update is a step from one state to
//! another, and a walk ends in the one state that it enters more often than it leaves.

use std::collections::BTreeMap;

use super::claim::{Claim, Claims, MAX_TIED, Step};

pub(super) struct Decision<'a> {
    pub(super) winner: &'a Claim,
    pub(super) by_steps: bool,
    pub(super) ambiguous: bool,
}

pub(super) fn decide(Claims(claims): &Claims) -> Option<Decision<'_>> {
    let end = end_of_walk(claims);
    let winner = (claims.iter())
        .filter(|claim| end.is_none_or(|state| claim.state == state))
        .max_by_key(|claim| {
            (
                claim.step != Step::Created,
                claim.snapshot.status,
                claim.identity(),
            )
        })?;
    let undecided = end.is_none() && claims.iter().any(|claim| claim.state != winner.state);
    Some(Decision {
        winner,
        by_steps: end.is_some(),
        ambiguous: undecided || claims.len() == MAX_TIED,
    })
}

fn end_of_walk(claims: &[Claim]) -> Option<&str> {
    let mut balance = BTreeMap::<&str, i32>::new();
    for claim in claims.iter().filter(|claim| claim.step != Step::Unknown) {
        *balance.entry(&claim.state).or_default() += 1;
        if let Step::From(before) = &claim.step {
            *balance.entry(before).or_default() -= 1;
        }
    }
    let mut ends = balance
        .into_iter()
        .filter(|(_, balance)| *balance > 0)
        .map(|(state, _)| state);
    let end = ends.next().filter(|_| ends.next().is_none())?;
    // Creation comes first. If only it shows this state, an event that shows another one is later, steps or no steps.
    let shown_later = claims
        .iter()
        .any(|claim| claim.state == end && claim.step != Step::Created);
    (shown_later || claims.iter().all(|claim| claim.state == end)).then_some(end)
}
