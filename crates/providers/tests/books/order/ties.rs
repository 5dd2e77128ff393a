//! Which of several Stripe events of one second decides the status.

use hookbook_books::Status;

use super::{Outcome, event, step};
use crate::support::stripe::subscription;

#[test]
fn the_second_event_of_one_second_is_not_dropped() {
    let before = subscription("trialing", "A");
    let after = subscription("trialing", "B");
    let outcome = Outcome::of(&[
        event("evt_z", "trial_will_end", 100, "trialing"),
        step("evt_a", 100, &before, &after),
    ]);
    assert_eq!(outcome, Outcome::settled(Status::Trialing, "B"));
}

#[test]
fn steps_decide_a_tie_against_lifecycle_order_and_ids() {
    let incomplete = subscription("incomplete", "A");
    let past_due = subscription("past_due", "A");
    let repriced = subscription("past_due", "B");
    let active = subscription("active", "B");
    let outcome = Outcome::of(&[
        event("evt_z", "created", 100, "incomplete"),
        step("evt_y", 100, &incomplete, &past_due),
        step("evt_x", 100, &past_due, &repriced),
        step("evt_a", 100, &repriced, &active),
    ]);
    assert_eq!(outcome, Outcome::settled(Status::Active, "B"));
}

#[test]
fn a_there_and_back_is_ambiguous_until_a_later_event() {
    let active = subscription("active", "A");
    let past_due = subscription("past_due", "A");
    let mut events = vec![
        step("evt_a", 100, &active, &past_due),
        step("evt_b", 100, &past_due, &active),
    ];
    assert_eq!(
        Outcome::of(&events),
        Outcome::ambiguous(Status::PastDue, "A")
    );

    events.push(event("evt_c", "updated", 101, "active"));
    assert_eq!(Outcome::of(&events), Outcome::settled(Status::Active, "A"));
}

#[test]
fn creation_loses_to_an_update_that_shows_no_step() {
    let outcome = Outcome::of(&[
        event("evt_z", "created", 100, "incomplete"),
        event("evt_a", "updated", 100, "active"),
    ]);
    assert_eq!(outcome, Outcome::ambiguous(Status::Active, "A"));
}
