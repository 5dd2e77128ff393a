//! An endpoint's account at its provider, and the check that its key is for the right one.

use std::collections::BTreeSet;

use futures::{StreamExt, TryStreamExt};
use hookbook_books::{EndpointName, FormatName, ObjectKind, Reading, RecordKind, Rules};
use hookbook_config::{Endpoint, Slot};
use hookbook_providers::{Account, OwnUrl, ProviderError};
use hookbook_store::{ALL_TIME, List, Order, Origin, ReceiptState};

use crate::read::reading_of;
use crate::stories::is_triggered;
use crate::{Engine, Error, Result, Settings, endpoints};

/// How many of the latest receipts are looked through for what they show of their account.
const RECEIPTS_SAMPLED: usize = 20;
/// How many of their customers a test key is asked for.
const CUSTOMERS_SAMPLED: usize = 3;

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
    let Some(api) = endpoints::api_of(rules) else {
        return Err(NoAccount::NoApi(rules.format.clone()));
    };
    let Some(key) = settings.secrets.provider_key(name) else {
        return Err(NoAccount::NoKey(Slot::ProviderKey(name.clone())));
    };
    let endpoint = settings.config.endpoints.get(name);
    let api_url = endpoint.and_then(|endpoint| endpoint.api_url.clone());
    let own_url = endpoint.map(own_url).unwrap_or_default();
    Ok(Account::new(api, key.clone(), rules, api_url, own_url))
}

fn own_url(endpoint: &Endpoint) -> OwnUrl {
    OwnUrl {
        path: endpoint.path.clone(),
        public: endpoint
            .public_url
            .as_ref()
            .and_then(|url| url.parse().ok()),
    }
}

/// Returns the account, after checking that its key is of the same mode as the endpoint's events.
pub(crate) async fn account_for_listing(
    engine: &Engine,
    settings: &Settings,
    name: &EndpointName,
    rules: &Rules,
) -> Result<Account> {
    let account = account(settings, name, rules)?;
    let Some(key_is_live) = account.is_live() else {
        return Ok(account);
    };
    let is_same_mode = match rules.livemode {
        Some(events_are_live) => events_are_live == key_is_live,
        None => {
            let recent = recent_deliveries(engine, name, rules).await?;
            fits_events(&account, key_is_live, &recent).await?
        }
    };
    if !is_same_mode {
        return Err(Error::KeyOfOtherMode);
    }
    Ok(account)
}

/// Tells whether the account's key is of the mode that these events show.
async fn fits_events(account: &Account, key_is_live: bool, events: &[Reading]) -> Result<bool> {
    match events.iter().find_map(|reading| reading.livemode) {
        Some(events_are_live) => Ok(events_are_live == key_is_live),
        // A live key is never doubted, since forged events could then prevent their own detection.
        None => Ok(key_is_live || knows_their_customers(account, events).await?),
    }
}

/// Reads the latest deliveries that came from the account itself, newest first.
pub(crate) async fn recent_deliveries(
    engine: &Engine,
    name: &EndpointName,
    rules: &Rules,
) -> Result<Vec<Reading>> {
    let table = &engine.table;
    let processed = [List::Settled(ReceiptState::Processed, name.clone())];
    let mut latest = table
        .list(&processed, ALL_TIME, Order::NewestFirst)
        .take(RECEIPTS_SAMPLED);
    let mut readings = Vec::new();
    while let Some(entry) = latest.try_next().await? {
        if entry.origin == Origin::Delivered
            && let key = entry.receipt_key()?
            && !is_triggered(&key.id)
            && let Some(receipt) = table.receipt(&key).await?
            && !receipt.is_probe()
            && let Ok(reading) = reading_of(table, &receipt, rules).await
            && !reading.is_simulated
            && !reading.is_of_connected_account()
        {
            readings.push(reading);
        }
    }
    Ok(readings)
}

/// Returns false if the account denies having any of a few of the customers in these events. That
/// is the only sign where events state no mode.
async fn knows_their_customers(account: &Account, events: &[Reading]) -> Result<bool> {
    let owners = events.iter().flat_map(Reading::owners);
    let customers: BTreeSet<_> = owners
        .filter(|key| key.kind == RecordKind::Customer)
        .collect();
    for customer in customers.iter().take(CUSTOMERS_SAMPLED) {
        match account.fetch(ObjectKind::Customer, &customer.id).await {
            Err(ProviderError::NotFound(_)) => {}
            Err(trouble @ ProviderError::Unavailable { .. }) => return Err(trouble.into()),
            _ => return Ok(true),
        }
    }
    Ok(customers.is_empty())
}
