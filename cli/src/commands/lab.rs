//! `hookbook lab`

use anyhow::Result;
use hookbook_console::lab::{Experiment, Lab, SCENARIOS};
use serde::Serialize;

use crate::cli::{Exit, Options};
use crate::lab::{HOOKBOOK, LocalLab};
use crate::output::table;

#[derive(Serialize)]
struct Played {
    scenario: &'static str,
    #[serde(flatten)]
    experiment: Experiment,
}

pub(crate) async fn run(options: &Options) -> Result<Exit> {
    let mut results = Vec::new();
    for scenario in SCENARIOS {
        results.push(Played {
            scenario: scenario.name,
            experiment: LocalLab.play(scenario.moves).await?,
        });
    }
    let header = ["scenario", "receiver", "replies", "books", "audit"];
    options.show(&results, || {
        let lessons = String::from_iter(results.iter().flat_map(lessons));
        format!("{}{lessons}", table(header, results.iter().flat_map(rows)))
    })?;

    let mut audits = results
        .iter()
        .flat_map(|played| &played.experiment.receivers);
    let we_were_wrong = audits.any(|audit| audit.receiver == HOOKBOOK && !audit.right);
    Ok(Exit::problem_if(we_were_wrong))
}

/// Returns a row for the truth, and one for each receiver.
fn rows(played: &Played) -> Vec<[String; 5]> {
    let truth = played.experiment.truth.to_string();
    let mut rows = vec![[played.scenario, "(the truth)", "", &truth, ""].map(String::from)];
    for audit in &played.experiment.receivers {
        let replies: Vec<_> = audit.replies.iter().map(u16::to_string).collect();
        let verdict = if audit.right { "right" } else { "WRONG" };
        rows.push([
            String::new(),
            audit.receiver.into(),
            replies.join(" "),
            audit.belief.to_string(),
            verdict.into(),
        ]);
    }
    rows
}

/// Returns a paragraph for each receiver that was wrong.
fn lessons(played: &Played) -> impl Iterator<Item = String> {
    let wrong = played
        .experiment
        .receivers
        .iter()
        .filter(|audit| !audit.right);
    wrong.map(|audit| {
        let sentences = [&audit.errors[..], &audit.causes[..]].concat();
        format!(
            "\n\n{}, {}:\n  {}",
            played.scenario,
            audit.receiver,
            sentences.join("\n  ")
        )
    })
}
