//! `hookbook config`

use anyhow::{Result, bail, ensure};
use clap::Subcommand;
use hookbook_config::Endpoint;
use hookbook_functions::CONFIG_PARAMETER;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::cli::{Finding, Options};
use crate::deployment::{Deployment, Folder, Needs, Place};
use crate::output::{self, table};

/// What one parameter of the advanced tier holds.
const MAX_STORED_BYTES: usize = 8192;

#[derive(Subcommand)]
pub(crate) enum Config {
    /// Check hookbook.toml, and show the endpoints and the event types that each needs
    Check,
    /// Store hookbook.toml in a stack's Parameter Store
    #[command(after_help = "Example:\n  hookbook config push --stack hookbook")]
    Push,
}

impl Config {
    pub(crate) async fn run(self, options: &Options) -> Result<Finding> {
        let text = Folder::new(options, None).config_text()?;
        let config: hookbook_config::Config = match (text.parse(), &self) {
            (Ok(config), _) => config,
            (Err(error), Self::Push) => bail!("hookbook.toml, {error}"),
            (Err(error), Self::Check) => {
                eprintln!("hookbook.toml, {error}");
                if options.json {
                    output::json(&json!({"valid": false, "error": error.to_string()}))?;
                }
                return Ok(Finding::Problem);
            }
        };
        match self {
            Self::Check => check(options, &config),
            Self::Push => push(options, &config, &text).await,
        }
        .map(|()| Finding::Fine)
    }
}

fn event_types(rules: &hookbook_books::Rules) -> Vec<&'static str> {
    hookbook_providers::provider_of(&rules.format)
        .map(|provider| provider.needed_event_types(rules))
        .unwrap_or_default()
}

fn check(options: &Options, config: &hookbook_config::Config) -> Result<()> {
    let describe = |e: &Endpoint| json!({"name": e.name, "path": e.path, "scheme": e.scheme.name(), "rules": e.rules, "eventTypes": event_types(&e.rules)});
    let endpoints: Vec<Value> = config.endpoints.values().map(describe).collect();
    options.show(
        &json!({"valid": true, "endpoints": endpoints, "destinations": Vec::from_iter(config.destinations.keys())}),
        || {
            let rows = config
                .endpoints
                .values()
                .map(|e| [e.name.clone(), e.path.clone(), e.scheme.name().into(), e.rules.format.to_string()]);
            let mut text = table(["endpoint", "path", "scheme", "format"], rows, "There are no endpoints.");
            for endpoint in config.endpoints.values().filter(|endpoint| !event_types(&endpoint.rules).is_empty()) {
                text += &format!(
                    "\n\nEnable these events for {}:\n  {}",
                    endpoint.name,
                    event_types(&endpoint.rules).join("\n  ")
                );
            }
            text
        },
    )
}

async fn push(options: &Options, config: &hookbook_config::Config, text: &str) -> Result<()> {
    let deployment = Deployment::open(options, Needs::Settings).await?;
    ensure!(
        matches!(deployment.place, Place::Stack(_)),
        "the local instance reads hookbook.toml itself; to push it, pass --stack"
    );
    ensure!(
        text.len() <= MAX_STORED_BYTES,
        "hookbook.toml has {} bytes, and Parameter Store holds {MAX_STORED_BYTES}",
        text.len()
    );
    let pinned = deployment.context.table.control().await?.pinned;
    for name in pinned
        .keys()
        .filter(|name| !config.endpoints.contains_key(*name))
    {
        deployment.confirm(&format!(
            "leave `{name}`, which has books, without an endpoint"
        ))?;
    }
    deployment
        .place
        .put_parameter(CONFIG_PARAMETER, Some(text))
        .await?;

    let changed = |endpoint: &&Endpoint| {
        pinned
            .get(&endpoint.name)
            .is_some_and(|pinned| pinned.rules != endpoint.rules)
    };
    let to_rebuild: Vec<_> = config
        .endpoints
        .values()
        .filter(changed)
        .map(|endpoint| &endpoint.name)
        .collect();
    let (in_force, sentence) = in_force(&deployment.place);
    options.show(&json!({"inForceAt": in_force, "needsRebuild": to_rebuild}), || {
        let rebuilds = to_rebuild
            .iter()
            .map(|name| format!("\nThe books of {name} keep their earlier rules until `hookbook rebuild --apply`."));
        format!("Stored. {sentence}{}", rebuilds.collect::<String>())
    })
}

/// When a change that has just been stored is in force, in Unix seconds and in words.
pub(super) fn in_force(place: &Place) -> (i64, String) {
    let at = Timestamp::now() + place.settings_lag() + jiff::SignedDuration::from_secs(1);
    (
        at.as_second(),
        format!(
            "It is in force everywhere by {} UTC, in {} s.",
            at.strftime("%T"),
            place.settings_lag().as_secs()
        ),
    )
}
