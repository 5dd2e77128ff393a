//! Reads a page of the manual as the steps that its reader takes.
//!
//! CONTRIBUTING.md describes the blocks that a page can have.

use std::fs;

use crate::support::{read_text, repository};

/// Stands for any text within a line or, on a line of its own, for any lines.
const GAP: &str = "…";

pub(super) enum Step {
    Heading(String),
    Write { file: String, text: String },
    Append { file: String, text: String },
    Run(Example),
    SeeInLog(Vec<String>),
}

/// A command, with the output that the page shows for it.
pub(super) struct Example {
    pub(super) command: String,
    pub(super) output: Vec<String>,
}

impl Example {
    pub(super) fn exit_code(&self) -> i32 {
        let stated = self.command.split_once("# exits with ");
        stated.map_or(0, |(_, code)| code.parse().unwrap())
    }
}

pub(super) fn steps_of(page: &str) -> Vec<Step> {
    let mut steps = Vec::new();
    let mut lines = page.lines();
    while let Some(line) = lines.next() {
        if let Some(label) = line.strip_prefix("```") {
            let block = lines.by_ref().take_while(|line| *line != "```");
            steps.extend(steps_of_block(label, block.map(String::from).collect()));
        } else if line.starts_with('#') {
            steps.push(Step::Heading(line.trim_start_matches(['#', ' ']).into()));
        }
    }
    steps
}

fn steps_of_block(label: &str, lines: Vec<String>) -> Vec<Step> {
    let text = lines.join("\n") + "\n";
    if let Some((_, file)) = label.split_once(" file=") {
        let file = file.into();
        return vec![Step::Write { file, text }];
    }
    if let Some((_, file)) = label.split_once(" append=") {
        let file = file.into();
        return vec![Step::Append { file, text }];
    }
    match label {
        "console" => {
            let examples = lines.chunk_by(|_, next| !next.starts_with("$ "));
            examples.map(step_of_example).collect()
        }
        "log" => vec![Step::SeeInLog(lines)],
        _ => Vec::new(),
    }
}

fn step_of_example(lines: &[String]) -> Step {
    Step::Run(Example {
        command: lines[0].strip_prefix("$ ").unwrap().into(),
        output: lines[1..].into(),
    })
}

/// Tells whether the lines that a page shows describe those that were printed.
pub(super) fn describes(shown: &[String], printed: &[&str]) -> bool {
    match shown {
        [] => printed.is_empty(),
        [gap, rest @ ..] if gap == GAP => {
            (0..=printed.len()).any(|skipped| describes(rest, &printed[skipped..]))
        }
        [line, rest @ ..] => match printed {
            [first, others @ ..] => describes_line(line, first) && describes(rest, others),
            [] => false,
        },
    }
}

pub(super) fn describes_line(shown: &str, printed: &str) -> bool {
    let Some((start, rest)) = shown.split_once(GAP) else {
        return shown == printed;
    };
    let Some(printed) = printed.strip_prefix(start) else {
        return false;
    };
    let mut endings = (0..=printed.len()).filter_map(|skipped| printed.get(skipped..));
    endings.any(|ending| describes_line(rest, ending))
}

/// Returns the path and the text of each page.
pub(crate) fn all_pages() -> Vec<(String, String)> {
    let mut pages = Vec::new();
    for folder in [".", "docs", "docs/guides", "examples/newsletter"] {
        for entry in fs::read_dir(repository(folder)).unwrap() {
            let path = format!("{folder}/{}", entry.unwrap().file_name().display());
            if path.ends_with(".md") {
                let text = read_text(&path);
                pages.push((path, text));
            }
        }
    }
    pages
}

#[test]
fn a_gap_stands_for_any_text_and_all_else_must_be_the_same() {
    let shown = ["a … z", "…", "end"].map(String::from);
    assert!(describes(&shown, &["a é z", "end"]));
    assert!(describes(&shown, &["a z z", "end", "more", "end"]));
    assert!(!describes(&shown, &["a b y", "end"]));
    assert!(!describes(&shown, &["a b z", "end", "more"]));
    assert!(!describes(&shown, &["a b z"]));
}
