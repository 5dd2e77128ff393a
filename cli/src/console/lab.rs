//! The lab, where one plays provider and forger. The moves so far are in the URL, and are played anew each time.

use axum::extract::{Query, State};
use maud::html;
use serde::Deserialize;

use super::Shared;
use super::layout::{Page, badge, href};
use crate::lab::{Move, SCENARIOS, experiment};

const MAX_MOVES: usize = 40;

#[derive(Deserialize)]
pub(super) struct Game {
    #[serde(default)]
    moves: String,
}

pub(super) async fn page(State(site): Shared, Query(game): Query<Game>) -> Page {
    let moves: Vec<_> = game
        .moves
        .chars()
        .filter_map(Move::of_letter)
        .take(MAX_MOVES)
        .collect();
    let experiment = experiment(&moves).await?;
    let link = |moves: &[Move]| {
        href(
            "lab",
            &[(
                "moves",
                &moves.iter().map(|step| step.letter()).collect::<String>(),
            )],
        )
    };
    let content = html! {
        p .note { "Three receivers get the same deliveries, and each is audited against what the provider really did. Nothing here touches your books." }
        section .panel .moves {
            @for (role, choices) in [("As the provider", &Move::PROVIDER[..]), ("As a forger", &Move::FORGER)] {
                h2 { (role) }
                div { @for &step in choices { a .button href=(link(&[&moves[..], &[step]].concat())) { (step.label()) } } }
            }
            h2 { "Or a whole story" }
            div { @for (name, story) in SCENARIOS { a .button href=(link(story)) { (name) } } }
        }
        div .heading { h2 { "The truth: " (experiment.truth) } @if !moves.is_empty() { a href="lab" { "Start over" } } }
        div .tiles {
            @for audit in &experiment.receivers {
                section .panel .tile .alarming[!audit.right] {
                    span { (audit.receiver) " " (badge(if audit.right { "right" } else { "wrong" })) }
                    strong { (audit.belief.revenue) }
                    span { (audit.belief.status.as_deref().unwrap_or("no subscription")) }
                    span .id { "replies:" @for status in &audit.replies { " " (status) } @if audit.replies.is_empty() { " none yet" } }
                }
            }
        }
        @if !moves.is_empty() { h2 { "Your moves" } ol { @for step in &moves { li { (step.label()) } } } }
    };
    site.page("Lab", "Lab", content)
}
