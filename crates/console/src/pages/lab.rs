//! The lab, where the reader plays provider and forger. The moves so far are in the URL, and are
//! played anew for each page.

use axum::extract::{Query, State};
use maud::{Markup, html};
use serde::Deserialize;

use super::Shared;
use crate::lab::{Audit, Move, SCENARIOS};
use crate::layout::{Page, Section, badge};
use crate::links::href;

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
    let experiment = site.lab.play(&moves).await?;
    let content = html! {
        p .note {
            "Three receivers get the same deliveries, and each is audited against what the provider "
            "really did. Nothing here touches your books."
        }
        section .panel .moves {
            h2 { "As the provider" }
            div { @for next in Move::PROVIDER { (move_button(&moves, next)) } }
            h2 { "As a forger" }
            div { @for next in Move::FORGER { (move_button(&moves, next)) } }
            h2 { "Or a whole story" }
            div { @for scenario in SCENARIOS { (button(scenario.moves, scenario.name)) } }
        }
        div .heading {
            h2 { "The truth: " (experiment.truth) }
            @if !moves.is_empty() { a href="lab" { "Start over" } }
        }
        div .tiles { @for audit in &experiment.receivers { (tile(audit)) } }
        @if !moves.is_empty() {
            h2 { "Your moves" }
            ol { @for step in &moves { li { (step.label()) } } }
        }
    };
    Ok(site.section_page(Section::LAB, content))
}

fn move_button(so_far: &[Move], next: Move) -> Markup {
    let mut moves = so_far.to_vec();
    moves.push(next);
    button(&moves, next.label())
}

/// Links to the lab as it is after these moves.
fn button(moves: &[Move], label: &str) -> Markup {
    let letters: String = moves.iter().map(|step| step.letter()).collect();
    html! { a .button href=(href("lab", &[("moves", &letters)])) { (label) } }
}

fn tile(audit: &Audit) -> Markup {
    let verdict = if audit.right { "right" } else { "wrong" };
    html! {
        section .panel .tile .alarming[!audit.right] {
            span { (audit.receiver) " " (badge(verdict)) }
            strong { (audit.belief.revenue) }
            span { (audit.belief.status_in_words()) }
            span .id {
                "replies:"
                @for status in &audit.replies { " " (status) }
                @if audit.replies.is_empty() { " none yet" }
            }
        }
    }
}
