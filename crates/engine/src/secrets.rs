//! Makes secrets, checks their form, lists them, and says why a request fails against them.

use hookbook_config::{Config, Endpoint, Secrets, Slot, UnknownName};
use hookbook_providers::{KeyError, check_api_key};
use hookbook_verify::{Delivery, NoEntropy, Scheme, Secret, SecretError, diagnose, entropy};
use jiff::Timestamp;
use serde::Serialize;

use crate::{Engine, Result, Settings, endpoints};

const MIN_API_KEY_BYTES: usize = 24;

/// Why a secret cannot be made, stored or found.
#[derive(Debug, thiserror::Error)]
pub enum SlotError {
    /// The slot's endpoint or destination is not in the settings.
    #[error(transparent)]
    NotConfigured(#[from] UnknownName),
    /// The secret does not have the form that its scheme needs.
    #[error(transparent)]
    Form(#[from] SecretError),
    /// The secret cannot be a provider's API key.
    #[error(transparent)]
    ProviderKey(#[from] KeyError),
    /// The provider's key is for live mode and the endpoint for tests, or the other way round.
    #[error("that key is for the other mode, live or test, than the endpoint's `livemode`")]
    OtherMode,
    /// More than the secret was pasted.
    #[error("a secret is one line")]
    SeveralLines,
    /// A key for the read API could be guessed.
    #[error("an API key needs at least {MIN_API_KEY_BYTES} characters")]
    TooShort,
    /// A provider's key cannot be generated.
    #[error("only the provider can make its API key")]
    NotOursToMake,
    /// The operating system failed.
    #[error(transparent)]
    NoEntropy(#[from] NoEntropy),
    /// No secret has the fingerprint.
    #[error("no stored secret has that fingerprint; see `hookbook secret list`")]
    NoSuchSecret,
    /// The fingerprint alone does not say which slot is meant.
    #[error("several endpoints or destinations have this secret; name one with --from")]
    InSeveralSlots,
}

/// Makes a new secret of the form that the slot needs.
pub fn generate(config: &Config, slot: &Slot) -> Result<Secret, SlotError> {
    match slot {
        Slot::Signing(name) => Ok(config.endpoint(name)?.scheme.generate_secret()?),
        Slot::Destination(_) => {
            // The form of one of the schemes always suits the others too.
            for scheme in config.schemes_of(slot)? {
                let secret = scheme.generate_secret()?;
                if check(config, slot, &secret).is_ok() {
                    return Ok(secret);
                }
            }
            Ok(Scheme::standard_webhooks().generate_secret()?)
        }
        Slot::ReadApiKey => Ok(Secret::new(&format!("hbk_{}", hex::encode(entropy()?)))?),
        Slot::ProviderKey(_) => Err(SlotError::NotOursToMake),
    }
}

/// Fails unless the slot exists and the secret has the form that it needs.
pub fn check(config: &Config, slot: &Slot, secret: &Secret) -> Result<(), SlotError> {
    let text = secret.expose();
    if text.trim().contains(['\n', '\r']) {
        return Err(SlotError::SeveralLines);
    }
    match slot {
        Slot::Signing(name) => config.endpoint(name)?.scheme.check_secret(secret)?,
        Slot::Destination(_) => {
            for scheme in config.schemes_of(slot)? {
                scheme.check_key(secret)?;
            }
        }
        Slot::ProviderKey(name) => {
            let rules = &config.endpoint(name)?.rules;
            check_api_key(secret)?;
            let api = endpoints::api_of(rules);
            if rules.excludes_mode(api.and_then(|api| api.key_is_live(secret))) {
                return Err(SlotError::OtherMode);
            }
        }
        Slot::ReadApiKey if text.len() < MIN_API_KEY_BYTES => return Err(SlotError::TooShort),
        Slot::ReadApiKey => {}
    }
    Ok(())
}

/// Returns the public key of a slot's secret, if requests are signed by a private one there.
pub fn public_key(config: &Config, slot: &Slot, secret: &Secret) -> Option<String> {
    config.schemes_of(slot).ok()?.first()?.public_key_of(secret)
}

/// Tells whether requests that this slot signs carry only one signature, whatever it holds.
pub fn take_turns(config: &Config, slot: &Slot) -> bool {
    let schemes = config.schemes_of(slot).unwrap_or_default();
    !schemes.iter().all(Scheme::lists_signatures)
}

/// Finds the one secret with this fingerprint. `owner` names its endpoint or destination.
pub fn find<'a>(
    secrets: &'a Secrets,
    fingerprint: &str,
    owner: Option<&str>,
) -> Result<(&'a Slot, &'a Secret), SlotError> {
    let mut matching = secrets
        .iter()
        .filter(|(_, secret)| secret.fingerprint() == fingerprint)
        .filter(|(slot, _)| owner.is_none() || slot.name() == owner);
    let found = matching.next().ok_or(SlotError::NoSuchSecret)?;
    if matching.next().is_some() {
        return Err(SlotError::InSeveralSlots);
    }
    Ok(found)
}

/// All that may be shown of a secret.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SecretSummary {
    /// Where it is kept.
    #[serde(skip)]
    pub slot: Slot,
    /// The kind of its slot.
    pub kind: &'static str,
    /// The name of its endpoint or destination.
    pub name: Option<String>,
    /// A short hash that tells it from the others.
    pub fingerprint: String,
    /// The variable that it comes from, if it is not stored.
    pub variable: Option<String>,
    /// When a signing secret last verified a delivery, in Unix seconds that are good to the minute.
    pub last_matched: Option<i64>,
    /// For a provider key, whether it is the one that is used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub in_use: Option<bool>,
}

/// Lists the secrets in force.
pub async fn list(engine: &Engine) -> Result<Vec<SecretSummary>> {
    let settings = engine.settings().await?;
    let control = engine.table.control().await?;
    let summarise = |(slot, secret): (&Slot, &Secret)| {
        let fingerprint = secret.fingerprint();
        let last_match = match slot {
            Slot::Signing(endpoint) => control.last_match(endpoint, &fingerprint),
            _ => None,
        };
        let in_use = match slot {
            Slot::ProviderKey(endpoint) => settings.secrets.provider_key(endpoint),
            _ => None,
        };
        SecretSummary {
            in_use: in_use.map(|key| key.fingerprint() == fingerprint),
            slot: slot.clone(),
            kind: slot.kind(),
            name: slot.name().map(str::to_owned),
            fingerprint,
            variable: engine.settings_cache.overriding_variable(slot),
            last_matched: last_match.map(Timestamp::as_second),
        }
    };
    Ok(settings.secrets.iter().map(summarise).collect())
}

/// Guesses why a delivery's signature does not hold. One guess is that it was signed with another
/// endpoint's secret.
pub fn hints(
    settings: &Settings,
    endpoint: &Endpoint,
    delivery: Delivery,
    now: Timestamp,
) -> Vec<String> {
    let secrets = &settings.secrets;
    let other_names = settings
        .config
        .endpoints
        .keys()
        .filter(|name| **name != endpoint.name);
    let others: Vec<_> = other_names
        .map(|name| (name.as_str(), secrets.signing(name)))
        .collect();
    diagnose(
        &endpoint.scheme,
        delivery,
        secrets.signing(&endpoint.name),
        &others,
        now,
    )
}
