//! What is known of the endpoints: which there are, their rules, and their accounts at providers.

use std::collections::BTreeMap;

use futures::{StreamExt, TryStreamExt};
use hookbook_books::{EndpointName, FormatName, Rules};
use hookbook_config::{Config, Endpoint, Slot};
use hookbook_providers::{Account, provider_of, record_only_format};
use hookbook_store::{ALL_TIME, List, Order, Origin, ReceiptState};

use crate::read::reading_of;
use crate::{Engine, Error, Result, Settings};

/// How many of the latest receipts are looked through for a delivery that shows its mode.
const MODE_SAMPLE: usize = 20;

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
    let table = &engine.table;
    let mut waiting = table.list(&[List::Waiting], ALL_TIME, Order::OldestFirst);
    while let Some(entry) = waiting.try_next().await? {
        if let Some(name) = entry.endpoint() {
            endpoints.entry(name).or_insert_with(rules_without_books);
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

/// Lists the event types that the user must enable at the provider.
pub fn needed_event_types(rules: &Rules) -> Vec<&'static str> {
    match provider_of(&rules.format) {
        Ok(provider) => provider.needed_event_types(rules),
        Err(_) => Vec::new(),
    }
}

/// What other settings would mean for the books that there are.
#[derive(Default)]
pub struct Consequences {
    /// These have books, and would have no endpoint.
    pub orphaned: Vec<EndpointName>,
    /// These would keep their earlier rules until a rebuild.
    pub to_rebuild: Vec<EndpointName>,
}

/// Holds settings that are not stored yet against the books.
pub async fn consequences_of(engine: &Engine, config: &Config) -> Result<Consequences> {
    let mut consequences = Consequences::default();
    for (name, pinned) in engine.table.control().await?.pinned {
        match config.endpoints.get(&name) {
            None => consequences.orphaned.push(name),
            Some(endpoint) if endpoint.rules_after(&pinned.rules) != pinned.rules => {
                consequences.to_rebuild.push(name)
            }
            Some(_) => {}
        }
    }
    Ok(consequences)
}

/// Why an endpoint's provider cannot be asked.
#[derive(Debug, thiserror::Error)]
pub enum NoAccount {
    /// The format has no API.
    #[error("format `{0}` has no provider to ask")]
    NoApi(FormatName),
    /// The slot for the API key is empty.
    #[error("there is no provider key; run `hookbook secret add {0}`")]
    NoKey(Slot),
}

/// Returns the endpoint's account at its provider.
pub(crate) fn account(
    settings: &Settings,
    name: &EndpointName,
    rules: &Rules,
) -> Result<Account, NoAccount> {
    let provider = provider_of(&rules.format).ok();
    let Some(api) = provider.and_then(|provider| provider.api()) else {
        return Err(NoAccount::NoApi(rules.format.clone()));
    };
    let slot = Slot::ProviderKey(name.clone());
    let Some(key) = settings.secrets.get(&slot).first() else {
        return Err(NoAccount::NoKey(slot));
    };
    let endpoint = settings.config.endpoints.get(name);
    let url = endpoint.and_then(|endpoint| endpoint.api_url.clone());
    Ok(Account::new(api, key.clone(), url))
}

/// Returns the account, after checking that its key is of the same mode as the endpoint's events.
pub(crate) async fn account_for_listing(
    engine: &Engine,
    settings: &Settings,
    name: &EndpointName,
    rules: &Rules,
) -> Result<Account> {
    let account = account(settings, name, rules)?;
    let events_are_live = match rules.livemode {
        Some(configured) => Some(configured),
        None => mode_of_recent_deliveries(engine, name, rules).await?,
    };
    match (events_are_live, account.is_live()) {
        (Some(events), Some(key)) if events != key => Err(Error::KeyOfOtherMode),
        _ => Ok(account),
    }
}

/// Tells whether the latest delivery that states its mode is live.
async fn mode_of_recent_deliveries(
    engine: &Engine,
    name: &EndpointName,
    rules: &Rules,
) -> Result<Option<bool>> {
    let table = &engine.table;
    let processed = [List::Settled(ReceiptState::Processed, name.clone())];
    let mut latest = table
        .list(&processed, ALL_TIME, Order::NewestFirst)
        .take(MODE_SAMPLE);
    while let Some(entry) = latest.try_next().await? {
        if entry.origin == Origin::Delivered
            && let Some(receipt) = table.receipt(&entry.receipt_key()?).await?
            && let Ok(reading) = reading_of(table, &receipt, rules).await
            && reading.livemode.is_some()
        {
            return Ok(reading.livemode);
        }
    }
    Ok(None)
}
