//! `hookbook config check`

use anstream::eprintln;
use anyhow::Result;
use hookbook_config::{Config, Endpoint};
use hookbook_engine::endpoints::{self, event_types_to_enable};
use hookbook_store::ParameterStore;
use serde_json::{Value, json};

use super::{destinations, parse, plans};
use crate::cli::{Exit, Options};
use crate::output::{print_json, table_or};

pub(super) fn run(options: &Options, text: &str) -> Result<Exit> {
    let config = match parse(text) {
        Ok(config) => config,
        Err(error) => {
            eprintln!("hookbook.toml, {error}");
            if options.json {
                print_json(&json!({"valid": false, "error": error.to_string()}))?;
            }
            return Ok(Exit::Problem);
        }
    };

    if let Err(why) = ParameterStore::check_value(text) {
        eprintln!("note: these settings cannot be pushed to a stack, since {why}");
    }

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
    Ok(Exit::Fine)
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
