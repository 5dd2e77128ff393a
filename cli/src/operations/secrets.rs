//! Makes secrets, checks their form, and says why a request fails against them.

use anyhow::{Result, anyhow, bail, ensure};
use hookbook_config::{Config, Endpoint, Slot};
use hookbook_functions::Settings;
use hookbook_verify::{Delivery, Scheme, Secret, diagnose};
use jiff::Timestamp;

const MIN_API_KEY_BYTES: usize = 24;

pub(crate) fn entropy() -> Result<[u8; 32]> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes)
        .map_err(|error| anyhow!("the system gave no random bytes: {error}"))?;
    Ok(bytes)
}

pub(crate) fn generate(config: &Config, slot: &Slot) -> Result<Secret> {
    Ok(match slot {
        Slot::Signing(name) => config.endpoint(name)?.scheme.secret_from(&entropy()?),
        Slot::Destination(name) => config
            .destination(name)
            .map(|_| Scheme::standard_webhooks())?
            .secret_from(&entropy()?),
        Slot::Api => Secret::new(&format!("hbk_{}", hex::encode(entropy()?)))?,
        Slot::Provider(_) => bail!("only the provider can make its API key"),
    })
}

pub(crate) fn check(config: &Config, slot: &Slot, secret: &Secret) -> Result<()> {
    let text = secret.expose();
    ensure!(!text.trim().contains(['\n', '\r']), "a secret is one line");
    match slot {
        Slot::Signing(name) => config.endpoint(name)?.scheme.check_secret(secret)?,
        Slot::Destination(name) => config
            .destination(name)
            .map(|_| Scheme::standard_webhooks())?
            .check_secret(secret)?,
        Slot::Api => {
            ensure!(
                text.len() >= MIN_API_KEY_BYTES,
                "an API key needs at least {MIN_API_KEY_BYTES} characters"
            )
        }
        Slot::Provider(name) => {
            config.endpoint(name)?;
            hookbook_providers::check_api_key(secret)?;
        }
    }
    Ok(())
}

pub(crate) fn hints(
    settings: &Settings,
    endpoint: &Endpoint,
    delivery: Delivery,
    now: Timestamp,
) -> Vec<String> {
    let secrets = |name: &String| settings.secrets.get(&Slot::Signing(name.clone()));
    let others = settings
        .config
        .endpoints
        .keys()
        .filter(|name| **name != endpoint.name);
    let others: Vec<_> = others.map(|name| (name.as_str(), secrets(name))).collect();
    diagnose(
        &endpoint.scheme,
        delivery,
        secrets(&endpoint.name),
        &others,
        now,
    )
}
