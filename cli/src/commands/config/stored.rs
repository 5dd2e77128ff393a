//! The commands that hold a settings file against the one that a stack has stored.

use std::fs;
use std::path::Path;

use anstream::eprintln;
use anyhow::{Context, Result, anyhow, bail, ensure};
use hookbook_config::{CONFIG_FILE, Config, DEFAULT_CONFIG, NoticeType};
use hookbook_engine::endpoints::{self, Consequences};
use hookbook_engine::inert::printable;
use hookbook_engine::{CONFIG_PARAMETER, VERSION};
use hookbook_store::{ParameterStore, Parameters};
use serde_json::json;
use similar::TextDiff;

use super::parse;
use crate::cli::{Exit, Options};
use crate::deployment::{Deployment, Needs, Place, Stack};
use crate::text_file::read_text;

const NO_DIFFERENCE: &str = "The file and the stack's settings are the same.";

pub(super) async fn diff(options: &Options, text: &str) -> Result<Exit> {
    let place = Place::of(options).await?;
    let stored = stored_text(stack_at(&place)?).await?;
    let changes = changes(stored.as_deref().unwrap_or(DEFAULT_CONFIG), text);
    let report = json!({"same": changes.is_none(), "diff": changes});
    options.show(&report, || changes.clone().unwrap_or(NO_DIFFERENCE.into()))?;
    Ok(Exit::problem_if(changes.is_some()))
}

pub(super) async fn push(options: &Options, text: &str) -> Result<Exit> {
    let file = file_of(options).display();
    let config = parse(text).map_err(|error| anyhow!("{file}, {error}"))?;
    ParameterStore::check_value(text).map_err(|why| anyhow!("{file}, {why}"))?;
    let deployment = Deployment::open(options, Needs::Settings).await?;
    let stack = stack_at(&deployment.place)?;
    let stored = stored_text(stack).await?;
    ensure_is_not_anothers(text, stack)?;
    ensure!(
        config.stack.is_some() || stored.as_deref().and_then(stack_named_in).is_none(),
        "the stack's settings begin with `stack = \"{}\"`, and {file} does not, so it may be meant for another",
        stack.name
    );

    let changes = changes(stored.as_deref().unwrap_or(DEFAULT_CONFIG), text);
    eprintln!("{}", changes.as_deref().unwrap_or(NO_DIFFERENCE));
    if stack.version() != VERSION {
        deployment.confirm(&format!(
            "give settings that version {VERSION} has checked to functions of version {}, which stop at a key that they do not know,",
            stack.version()
        ))?;
    }
    let consequences = endpoints::consequences_of(&deployment.engine, &config).await?;
    for name in &consequences.orphaned {
        deployment.confirm(&format!(
            "leave `{name}`, which has books, without an endpoint"
        ))?;
    }

    let in_force = deployment
        .place
        .put_parameter(CONFIG_PARAMETER, text)
        .await?;
    let report = json!({
        "inForceAt": in_force.at.as_second(),
        "needsRebuild": consequences.to_rebuild,
        "diff": changes,
    });
    options.show(&report, || {
        let mut lines = vec![format!("Stored. {in_force}")];
        lines.extend(next_steps(&config, &consequences, stack));
        lines.join("\n")
    })?;
    Ok(Exit::Fine)
}

fn next_steps(config: &Config, consequences: &Consequences, stack: &Stack) -> Vec<String> {
    let mut lines = Vec::new();
    for name in &consequences.to_rebuild {
        lines.push(format!(
            "The books of {name} keep their earlier rules until `hookbook rebuild --apply`."
        ));
    }
    for destination in config.destinations.values() {
        if destination.lists(NoticeType::AccessChanged) {
            let name = &destination.name;
            lines.push(format!(
                "If the plans have changed, then run `hookbook notices replay {name}`."
            ));
        }
    }
    if config.stack.is_none() {
        let name = &stack.name;
        lines.push(format!("Begin the file with `stack = \"{name}\"`, and it cannot be pushed to another by mistake."));
    }
    lines
}

pub(super) async fn pull(options: &Options) -> Result<Exit> {
    let deployment = Deployment::open(options, Needs::Settings).await?;
    let stack = stack_at(&deployment.place)?;
    let stored = stored_text(stack).await?;
    let stored =
        stored.context("no settings have been pushed to it, so it goes by the defaults")?;

    let file = file_of(options);
    if file.exists() {
        let text = read_text(file)?;
        ensure_is_not_anothers(&text, stack)?;
        if let Some(changes) = changes(&text, &stored) {
            eprintln!("{changes}");
            deployment.confirm(&format!("replace {} with the settings", file.display()))?;
        }
    }
    fs::write(file, stored).with_context(|| format!("cannot write {}", file.display()))?;
    options.show(&json!({"file": file}), || {
        format!("Wrote {}.", file.display())
    })?;
    Ok(Exit::Fine)
}

fn file_of(options: &Options) -> &Path {
    options.config.as_deref().unwrap_or(Path::new(CONFIG_FILE))
}

fn stack_at(place: &Place) -> Result<&Stack> {
    match place {
        Place::Stack(stack) => Ok(stack),
        Place::Local(_) => {
            bail!("the local instance reads hookbook.toml itself; for a stack, pass --stack")
        }
    }
}

async fn stored_text(stack: &Stack) -> Result<Option<String>> {
    Ok(stack
        .parameters
        .folder("config")
        .await?
        .remove(CONFIG_PARAMETER))
}

/// Reads only that one key, since the rest may be another release's, or half edited.
fn stack_named_in(text: &str) -> Option<String> {
    let settings: toml::Table = text.parse().ok()?;
    settings.get("stack")?.as_str().map(String::from)
}

fn ensure_is_not_anothers(text: &str, stack: &Stack) -> Result<()> {
    match stack_named_in(text) {
        Some(named) if named != stack.name => bail!(
            "the file is for stack {named}, and not for {}; name the right one with --config",
            stack.name
        ),
        _ => Ok(()),
    }
}

/// Returns the lines that differ, with a few around them, if any do. Line ends make no difference.
fn changes(before: &str, after: &str) -> Option<String> {
    let lines = |text: &str| String::from_iter(text.lines().map(|line| printable(line) + "\n"));
    let before = lines(before);
    let after = lines(after);
    let diff = TextDiff::from_lines(&before, &after)
        .unified_diff()
        .to_string();
    (before != after).then(|| diff.trim_end().into())
}
