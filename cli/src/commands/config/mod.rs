//! `hookbook config`

mod destinations;
mod plans;

use anstream::eprintln;
use anyhow::{Result, anyhow, ensure};
use clap::Subcommand;
use hookbook_config::{Config, Endpoint, NoticeType};
use hookbook_engine::CONFIG_PARAMETER;
use hookbook_engine::endpoints::{self, event_types_to_enable};
use hookbook_reports::Zone;
use serde_json::{Value, json};

use crate::cli::{Finding, Options};
use crate::deployment::{Deployment, Folder, Needs, Place};
use crate::output::{print_json, table_or};

/// This is what one parameter of the advanced tier holds.
const MAX_STORED_BYTES: usize = 8192;

#[derive(Subcommand)]
pub(crate) enum ConfigCommand {
    /// Check hookbook.toml, and show the endpoints, the event types that each needs, and the plans
    Check,
    /// Store hookbook.toml in a stack's Parameter Store
    #[command(after_help = "Example:\n  hookbook config push --stack hookbook")]
    Push,
}

impl ConfigCommand {
    pub(crate) async fn run(self, options: &Options) -> Result<Finding> {
        let text = Folder::new(options).config_text()?;
        match self {
            Self::Check => check(options, &text),
            Self::Push => push(options, &text).await,
        }
    }
}

/// Checks what the functions would, and also what only the commands look up.
fn parse(text: &str) -> Result<Config> {
    let config = text.parse()?;
    Zone::of_settings(&config).map_err(|error| anyhow!("in [reports]: {error}"))?;
    Ok(config)
}

fn check(options: &Options, text: &str) -> Result<Finding> {
    let config = match parse(text) {
        Ok(config) => config,
        Err(error) => {
            eprintln!("hookbook.toml, {error}");
            if options.json {
                print_json(&json!({"valid": false, "error": error.to_string()}))?;
            }
            return Ok(Finding::Problem);
        }
    };

    let endpoints: Vec<_> = config
        .endpoints
        .values()
        .map(|endpoint| endpoint_json(&config, endpoint))
        .collect();
    let destinations: Vec<_> = config.destinations.keys().collect();
    let plans: Vec<_> = config.access.plans.iter().map(plans::plan_json).collect();
    let report = json!({
        "valid": true,
        "endpoints": endpoints,
        "destinations": destinations,
        "plans": plans,
    });
    options.show(&report, || describe(&config))?;
    Ok(Finding::Fine)
}

fn endpoint_json(config: &Config, endpoint: &Endpoint) -> Value {
    json!({
        "name": endpoint.name,
        "path": endpoint.path,
        "scheme": endpoint.scheme.name(),
        "rules": endpoint.rules,
        "eventTypes": event_types_to_enable(config, &endpoint.rules),
    })
}

fn describe(config: &Config) -> String {
    let row = |endpoint: &Endpoint| {
        [
            endpoint.name.as_str(),
            &endpoint.path,
            endpoint.scheme.name(),
            endpoint.rules.format.as_str(),
        ]
        .map(String::from)
    };
    let rows = config.endpoints.values().map(row);
    let mut text = table_or(
        ["endpoint", "path", "scheme", "format"],
        rows,
        "There are no endpoints.",
    );
    for (name, endpoint) in &config.endpoints {
        let types = event_types_to_enable(config, &endpoint.rules);
        if !types.is_empty() {
            text += &format!(
                "\n\nEnable these events for {name}:\n  {}",
                types.join("\n  ")
            );
        }
        if endpoints::is_open_to_simulator(&endpoint.rules) {
            text += &format!(
                "\n\nSet `livemode = true` for {name} if it takes real payments. Otherwise a simulated event counts too, and can end a real subscription."
            );
        }
        if let Some(note) = endpoints::note_on_disputes(name, &endpoint.rules) {
            text += &format!("\n\n{note}");
        }
        if endpoints::may_miss_revocations(&config.access, &endpoint.rules) {
            text += &format!(
                "\n\n`revoke_on` can miss refunds and disputes at {name}, since a charge names no subscription. Use `revenue = \"invoices\"` if it sells subscriptions."
            );
        }
    }
    for note in destinations::notes(config) {
        text += &format!("\n\n{note}");
    }
    if config.access.has_plans() {
        text += &format!("\n\n{}", plans::describe(&config.access));
    }
    text
}

async fn push(options: &Options, text: &str) -> Result<Finding> {
    let config = parse(text).map_err(|error| anyhow!("hookbook.toml, {error}"))?;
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

    let report =
        json!({"inForceAt": in_force.at.as_second(), "needsRebuild": consequences.to_rebuild});
    options.show(&report, || {
        let mut text = format!("Stored. {in_force}");
        for name in &consequences.to_rebuild {
            text += &format!(
                "\nThe books of {name} keep their earlier rules until `hookbook rebuild --apply`."
            );
        }
        for destination in config.destinations.values() {
            if destination.lists(NoticeType::AccessChanged) {
                text += &format!(
                    "\nIf the plans have changed, then run `hookbook notices replay {}`.",
                    destination.name
                );
            }
        }
        text
    })?;
    Ok(Finding::Fine)
}
