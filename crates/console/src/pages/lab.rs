//! The lab, where the reader plays provider and forger. The moves so far are in the address, and are
//! played anew for each page.

use maud::{Markup, html};

use crate::lab::{Audit, Belief, MAX_MOVES, Move, SCENARIOS, dollars};
use crate::params::Params;
use crate::trouble::{Result, Trouble};
use crate::view::{Page, Section, badge, button, heading};
use crate::visit::Visit;

fn moves_of(params: &Params) -> Result<Vec<Move>> {
    let letters = params.text("moves").unwrap_or_default();
    let moves: Option<Vec<_>> = letters.chars().map(Move::of_letter).collect();
    let fault = format!("A game has at most {MAX_MOVES} moves, each from a button of the lab.");
    moves
        .filter(|moves| moves.len() <= MAX_MOVES)
        .ok_or_else(|| Trouble::bad_input(fault))
}

/// Returns the address of the lab as it is after these moves.
fn href(moves: &[Move]) -> String {
    let letters = String::from_iter(moves.iter().map(|step| step.letter()));
    Params::default().with("moves", letters).href("lab")
}

pub(crate) async fn page(visit: &Visit) -> Result {
    let moves = moves_of(&visit.params)?;
    let experiment = visit.site().lab.play(&moves).await?;
    let buttons = |choices: &[Move]| {
        html! { div .actions { @for &next in choices { (button(next.label(), href(&[&moves[..], &[next]].concat()))) } } }
    };
    let start_over = html! { @if !moves.is_empty() { a href="lab" { "Start over" } } };
    let content = html! {
        p .note {
            "Three receivers get the same deliveries, and each is audited against what the provider "
            "really did. Nothing here touches your books."
        }
        section .panel .moves {
            @if moves.len() < MAX_MOVES {
                h2 { "As the provider" } (buttons(&Move::PROVIDER))
                h2 { "As a forger" } (buttons(&Move::FORGER))
            }
            h2 { "A whole story" }
            div .actions { @for scenario in SCENARIOS { (button(scenario.name, href(scenario.moves))) } }
        }
        (heading(&format!("The truth: {}", in_words(&experiment.truth)), start_over))
        div .audits { @for audit in &experiment.receivers { (card(audit)) } }
        @if !moves.is_empty() {
            h2 { "Your moves" }
            ol { @for step in &moves { li { (step.label()) } } }
        }
    };
    Ok(Page::of_section(Section::Lab, content))
}

fn in_words(belief: &Belief) -> String {
    format!(
        "{}, and {} of revenue",
        belief.status_in_words(),
        dollars(belief.revenue)
    )
}

fn card(audit: &Audit) -> Markup {
    html! {
        section .panel .audit {
            h3 { span .sentence { (audit.receiver) } " " (badge(if audit.right { "right" } else { "wrong" })) }
            p .note { (audit.method) }
            p { "It believes: " strong { (in_words(&audit.belief)) } }
            @if !audit.errors.is_empty() { p .errors { (audit.errors.join(" ")) } }
            @if !audit.causes.is_empty() { ul { @for cause in &audit.causes { li { (cause) } } } }
            p .note {
                "Its replies:"
                @for status in &audit.replies { " " (status) }
                @if audit.replies.is_empty() { " none yet" }
            }
        }
    }
}
