//! What is known of the endpoints: which there are, and their rules.

mod advice;

use std::collections::BTreeMap;

use futures::TryStreamExt;
use hookbook_books::{Currency, EndpointName, Exponent, Rules};
use hookbook_config::Endpoint;
use hookbook_providers::{Api, provider_of, record_only_format};
use hookbook_store::List;

pub use advice::{
    Consequences, consequences_of, event_types_to_enable, hears_nothing, is_open_to_simulator,
    may_miss_revocations, note_on_disputes,
};

use crate::{Engine, Error, Result};

/// Some endpoints, each with the rules that its books are kept by.
pub type Endpoints = BTreeMap<EndpointName, Rules>;

/// Returns the endpoints that have settings, books or events that a worker has taken up, or the one
/// that `only` names.
pub async fn select(engine: &Engine, only: Option<&EndpointName>) -> Result<Endpoints> {
    let control = engine.table.control().await?;
    let mut endpoints = Endpoints::new();
    for name in control.matched.into_keys() {
        endpoints.insert(name, rules_without_books());
    }
    for (name, endpoint) in &engine.settings().await?.config.endpoints {
        endpoints.insert(name.clone(), endpoint.rules.clone());
    }
    for (name, pinned) in control.pinned {
        endpoints.insert(name, pinned.rules);
    }

    let Some(name) = only else {
        return Ok(endpoints);
    };
    if !endpoints.contains_key(name) {
        add_those_that_wait(engine, &mut endpoints).await?;
    }
    match endpoints.remove_entry(name) {
        Some(endpoint) => Ok(Endpoints::from([endpoint])),
        None => {
            let known: Vec<_> = endpoints.keys().map(EndpointName::as_str).collect();
            Err(Error::UnknownEndpoint {
                name: name.clone(),
                known: known.join(", "),
            })
        }
    }
}

/// Adds the endpoints that left the settings before a worker took up any of their events.
pub(crate) async fn add_those_that_wait(engine: &Engine, endpoints: &mut Endpoints) -> Result<()> {
    let config = &engine.settings().await?.config;
    let mut waiting = engine.table.whole_list(List::Waiting);
    while let Some(entry) = waiting.try_next().await? {
        if let Some(name) = entry.endpoint() {
            let rules = config.first_rules(&name);
            endpoints
                .entry(name)
                .or_insert(rules.unwrap_or_else(|_| rules_without_books()));
        }
    }
    Ok(())
}

/// Returns the rules of an endpoint that has only receipts. Nothing says how to read them.
fn rules_without_books() -> Rules {
    Rules::new(record_only_format())
}

/// Fails unless the endpoint has settings, books or events.
pub async fn ensure_exists(engine: &Engine, name: &EndpointName) -> Result<()> {
    select(engine, Some(name)).await?;
    Ok(())
}

/// Returns the rules that the endpoint's books are kept by, or will be once it has any.
pub(crate) async fn rules_of(engine: &Engine, endpoint: &Endpoint) -> Result<Rules> {
    let pinned = engine.table.control().await?.pinned.remove(&endpoint.name);
    Ok(pinned.map_or_else(|| endpoint.rules.clone(), |pinned| pinned.rules))
}

/// Does as [`rules_of`], for an endpoint that may have left the settings.
pub(crate) async fn rules_by_name(engine: &Engine, name: &EndpointName) -> Result<Rules> {
    Ok(select(engine, Some(name)).await?[name].clone())
}

/// Says how many digits of this endpoint's amounts are minor units.
pub async fn exponent(
    engine: &Engine,
    name: &EndpointName,
    currency: &Currency,
) -> Result<Exponent> {
    let rules = rules_by_name(engine, name).await?;
    Ok(provider_of(&rules.format)?.exponent(currency))
}

/// Lists the event types that the books need.
pub(crate) fn needed_event_types(rules: &Rules) -> Vec<&'static str> {
    match provider_of(&rules.format) {
        Ok(provider) => provider.needed_event_types(rules),
        Err(_) => Vec::new(),
    }
}

/// Tells whether events are read into books under these rules, and not only recorded.
pub(crate) fn keeps_books(rules: &Rules) -> bool {
    provider_of(&rules.format).is_ok_and(|provider| provider.keeps_books())
}

/// Tells whether the provider of books that are kept by these rules can be asked.
pub fn has_api(rules: &Rules) -> bool {
    api_of(rules).is_some()
}

pub(crate) fn api_of(rules: &Rules) -> Option<&'static dyn Api> {
    provider_of(&rules.format).ok()?.api()
}
