//! The template, the policies and the manual's commands are fit for a real account.

use std::fs;

use hookbook_engine::VERSION;
use serde_json::Value;

use super::{properties, template};
use crate::manual::all_pages;
use crate::support::{read_text, repository};

/// Returns the path and the text of each file in a folder whose name has one of these endings.
fn files(folder: &str, endings: &[&str]) -> Vec<(String, String)> {
    let names = fs::read_dir(repository(folder)).unwrap();
    let paths = names.map(|entry| format!("{folder}/{}", entry.unwrap().file_name().display()));
    paths
        .filter(|path| endings.iter().any(|ending| path.ends_with(ending)))
        .map(|path| (path.clone(), read_text(&path)))
        .collect()
}

#[test]
fn the_template_and_the_changelog_have_this_version() {
    assert_eq!(template()["Outputs"]["Version"]["Value"], VERSION);
    assert!(read_text("CHANGELOG.md").contains(&format!("\n## {VERSION}\n")));
}

#[test]
fn the_access_log_has_lambdas_reason() {
    let settings = &properties("Stage")["AccessLogSettings"];
    let fields: Value = serde_json::from_str(settings["Format"].as_str().unwrap()).unwrap();
    assert_eq!(fields["why"], "$context.integrationErrorMessage");
    assert_eq!(
        fields["lambdaStatus"],
        "$context.integration.integrationStatus"
    );
}

#[test]
fn nothing_assumes_the_commercial_partition() {
    let template = files(".", &["template.yaml"]);
    let policies = [files("infra", &[".yaml"]), files("infra/iam", &[".json"])].concat();
    for (path, text) in [template, policies].concat() {
        assert!(!text.contains("arn:aws:"), "{path}");
    }
}

/// In a checkout, a deploy with no build would upload the source, or an earlier build.
#[test]
fn each_deploy_in_the_manual_follows_a_build() {
    for (path, text) in all_pages() {
        for line in text.lines().filter(|line| line.contains("sam deploy")) {
            assert!(line.contains("sam build"), "{path}: {line}");
        }
    }
}
