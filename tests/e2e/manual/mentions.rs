//! What the manual and the product's messages point to exists.

use std::fs;
use std::path::{Path, PathBuf};

use clap::CommandFactory;
use hookbook::Cli;

use super::page::{Step, all_pages, steps_of};
use crate::support::repository;

/// Returns the anchor that GitHub gives a heading.
fn anchor_of(heading: &str) -> String {
    let lower = heading.to_lowercase().replace(' ', "-");
    lower.replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', "")
}

/// Tells whether a link such as `page.md#anchor` leads anywhere from this file.
fn leads_anywhere(from: &Path, link: &str) -> bool {
    let (path, anchor) = link.split_once('#').unwrap_or((link, ""));
    let file = match path {
        "" => from.into(),
        _ => from.with_file_name(path),
    };
    if anchor.is_empty() || !file.exists() {
        return file.exists();
    }
    let steps = steps_of(&fs::read_to_string(file).unwrap());
    let has_anchor = |step: &Step| matches!(step, Step::Heading(it) if anchor_of(it) == anchor);
    steps.iter().any(has_anchor)
}

#[test]
fn each_link_in_the_manual_leads_somewhere() {
    let mut broken = Vec::new();
    for (page, text) in all_pages() {
        for after in text.split("](").skip(1) {
            let (link, _) = after.split_once(')').unwrap();
            if !link.starts_with("http") && !leads_anywhere(&repository(&page), link) {
                broken.push(format!("{page}: {link}"));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

fn files_within(path: PathBuf) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(&path) else {
        return vec![path];
    };
    let paths = entries.map(|entry| entry.unwrap().path());
    paths.flat_map(files_within).collect()
}

#[test]
fn each_page_that_a_message_or_a_comment_names_exists() {
    let places = ["cli", "crates", "functions", "infra", "template.yaml"];
    let is_in_link = |c: char| c.is_alphanumeric() || "/.#-".contains(c);
    let mut broken = Vec::new();
    for file in places.map(repository).into_iter().flat_map(files_within) {
        let text = String::from_utf8_lossy(&fs::read(&file).unwrap()).into_owned();
        let words = text.split(|c| !is_in_link(c));
        for link in words.filter(|word| word.starts_with("docs/")) {
            if !leads_anywhere(&repository("README.md"), link.trim_end_matches('.')) {
                broken.push(format!("{}: {link}", file.display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

/// Returns the first of these words that is neither a command, an option of it nor a value.
fn unknown_among<'a>(root: &clap::Command, words: &'a str) -> Option<&'a str> {
    let mut command = root;
    for word in words.split_whitespace() {
        if let Some(long) = word.strip_prefix("--") {
            let mut options = command.get_arguments();
            if !options.any(|option| option.get_long() == Some(long)) {
                return Some(word);
            }
        } else if command.has_subcommands() {
            let Some(subcommand) = command.find_subcommand(word) else {
                return Some(word);
            };
            command = subcommand;
        }
    }
    None
}

/// The reference pages have commands with blanks in them, which cannot be run.
#[test]
fn each_command_and_option_in_the_manual_exists() {
    let mut root = Cli::command();
    root.build();
    let mut unknown = Vec::new();
    for (page, text) in all_pages() {
        for start in ["`hookbook ", "\nhookbook "] {
            for after in text.split(start).skip(1) {
                let words = after.split(['`', '\n', '#', '…']).next().unwrap();
                if let Some(word) = unknown_among(&root, words) {
                    unknown.push(format!("{page}: {word} in {words}"));
                }
            }
        }
    }
    assert_eq!(unknown, [""; 0]);
}
