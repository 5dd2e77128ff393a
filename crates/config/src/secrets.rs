//! The kinds of secret, and where each is kept.

use std::collections::BTreeMap;
use std::fmt;

use hookbook_books::{DestinationName, EndpointName};
use hookbook_verify::{Scheme, Secret, SecretError};

use crate::{Address, Config, UnknownName};

/// A place that holds secrets. It holds several at once during a rotation.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slot {
    /// Verifies deliveries to an endpoint.
    Signing(EndpointName),
    /// Calls the provider's API for an endpoint.
    ProviderKey(EndpointName),
    /// Signs notices to a destination.
    Destination(DestinationName),
    /// Opens the read API.
    ReadApiKey,
}

impl Slot {
    /// Returns the word for its kind, which is also its folder among the parameters.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Signing(_) => "signing",
            Self::ProviderKey(_) => "provider",
            Self::Destination(_) => "destination",
            Self::ReadApiKey => "api",
        }
    }

    /// Returns the name of its endpoint or destination.
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Signing(endpoint) | Self::ProviderKey(endpoint) => Some(endpoint.as_str()),
            Self::Destination(destination) => Some(destination.as_str()),
            Self::ReadApiKey => None,
        }
    }

    /// Names the variable that overrides the stored secrets.
    pub fn variable(&self) -> String {
        let variable = match self {
            Self::Signing(endpoint) => format!("HOOKBOOK_SECRET_{endpoint}"),
            Self::ProviderKey(endpoint) => format!("HOOKBOOK_PROVIDER_KEY_{endpoint}"),
            Self::Destination(destination) => format!("HOOKBOOK_DESTINATION_SECRET_{destination}"),
            Self::ReadApiKey => "HOOKBOOK_API_KEY".into(),
        };
        variable.to_uppercase().replace('-', "_")
    }

    /// Names the parameter that stores this secret. Each secret has its own, so that two people
    /// who add at once lose nothing.
    pub fn parameter(&self, secret: &Secret) -> String {
        let kind = self.kind();
        let fingerprint = secret.fingerprint();
        match self.name() {
            Some(name) => format!("{kind}/{name}/{fingerprint}"),
            None => format!("{kind}/{fingerprint}"),
        }
    }

    fn of_parameter(parameter: &str) -> Option<Self> {
        let parts: Vec<_> = parameter.split('/').collect();
        match parts[..] {
            ["signing", name, _] => Some(Self::Signing(name.into())),
            ["provider", name, _] => Some(Self::ProviderKey(name.into())),
            ["destination", name, _] => Some(Self::Destination(name.into())),
            ["api", _] => Some(Self::ReadApiKey),
            _ => None,
        }
    }
}

/// Writes the slot as it is typed after `hookbook secret add`.
impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.name() {
            Some(name) => write!(f, "{} {name}", self.kind()),
            None => f.write_str(self.kind()),
        }
    }
}

impl Config {
    /// Lists every slot that these settings can use.
    pub fn slots(&self) -> Vec<Slot> {
        let mut slots = Vec::new();
        slots.extend(self.endpoints.keys().cloned().map(Slot::Signing));
        slots.extend(self.endpoints.keys().cloned().map(Slot::ProviderKey));
        for destination in self.destinations.values() {
            if matches!(destination.address, Address::Url(_)) {
                slots.push(Slot::Destination(destination.name.clone()));
            }
        }
        slots.push(Slot::ReadApiKey);
        slots
    }

    /// Returns the schemes that sign or verify with a slot's secrets.
    pub fn schemes_of(&self, slot: &Slot) -> Result<Vec<Scheme>, UnknownName> {
        Ok(match slot {
            Slot::Signing(name) => vec![self.endpoint(name)?.scheme.clone()],
            Slot::Destination(name) => match self.destination(name)? {
                raw if raw.is_raw => {
                    let endpoints = self.endpoints_of(raw);
                    endpoints.map(|endpoint| endpoint.scheme.clone()).collect()
                }
                _ => vec![Scheme::standard_webhooks()],
            },
            Slot::ProviderKey(_) | Slot::ReadApiKey => Vec::new(),
        })
    }

    fn holds_tokens(&self, slot: &Slot) -> bool {
        let schemes = self.schemes_of(slot).unwrap_or_default();
        schemes.iter().any(Scheme::sends_token)
    }
}

/// A variable holds something that cannot be a secret.
#[derive(Debug, thiserror::Error)]
#[error("{name}: {fault}")]
pub struct VariableError {
    name: String,
    fault: SecretError,
}

/// The secrets in each slot.
#[derive(Clone, Debug, Default)]
pub struct Secrets(BTreeMap<Slot, Vec<Secret>>);

impl Secrets {
    /// Sorts the stored secrets into their slots. A parameter whose name is no slot's, or whose
    /// value is blank, is passed over.
    pub fn from_parameters(parameters: &BTreeMap<String, String>) -> Self {
        let mut secrets = Self::default();
        for (name, value) in parameters {
            if let Some(slot) = Slot::of_parameter(name)
                && let Ok(secret) = Secret::new(value)
            {
                secrets.0.entry(slot).or_default().push(secret);
            }
        }
        secrets
    }

    /// Replaces the secrets of each slot whose variable is set.
    pub fn overridden(
        mut self,
        config: &Config,
        variables: &BTreeMap<String, String>,
    ) -> Result<Self, VariableError> {
        for slot in config.slots() {
            let name = slot.variable();
            if let Some(list) = variables.get(&name) {
                // People choose tokens, commas and all. A piece of one would be a weak secret.
                let secrets = if config.holds_tokens(&slot) {
                    Secret::new(list).map(|token| vec![token])
                } else {
                    Secret::list(list)
                };
                let secrets = secrets.map_err(|fault| VariableError { name, fault })?;
                self.0.insert(slot, secrets);
            }
        }
        Ok(self)
    }

    /// Returns the secrets in a slot, which may be none.
    pub fn get(&self, slot: &Slot) -> &[Secret] {
        self.0.get(slot).map_or(&[], Vec::as_slice)
    }

    /// Returns the secrets that verify deliveries to an endpoint.
    pub fn signing(&self, endpoint: &EndpointName) -> &[Secret] {
        self.get(&Slot::Signing(endpoint.clone()))
    }

    /// Returns the one key with which an endpoint's provider is called. Of several stored keys that
    /// is the first by fingerprint, and in a variable it is the first in the list.
    pub fn provider_key(&self, endpoint: &EndpointName) -> Option<&Secret> {
        self.get(&Slot::ProviderKey(endpoint.clone())).first()
    }

    /// Returns each secret with its slot.
    pub fn iter(&self) -> impl Iterator<Item = (&Slot, &Secret)> {
        self.0
            .iter()
            .flat_map(|(slot, secrets)| secrets.iter().map(move |secret| (slot, secret)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slot_is_found_again_from_the_name_of_its_parameter() {
        let secret = Secret::new("a secret").unwrap();
        let slots = [
            Slot::Signing("eu-shop".into()),
            Slot::ProviderKey("eu-shop".into()),
            Slot::Destination("app".into()),
            Slot::ReadApiKey,
        ];
        for slot in slots {
            assert_eq!(Slot::of_parameter(&slot.parameter(&secret)), Some(slot));
        }
    }

    #[test]
    fn a_comma_in_a_variable_parts_two_secrets_but_not_a_token() {
        let secrets_of = |scheme| {
            let config = format!("[endpoints.a]\nscheme = '{scheme}'")
                .parse()
                .unwrap();
            let variables = [("HOOKBOOK_SECRET_A".into(), "long,7".into())].into();
            let secrets = Secrets::default().overridden(&config, &variables).unwrap();
            secrets.signing(&"a".into()).len()
        };
        assert_eq!(["github", "gitlab"].map(secrets_of), [2, 1]);
    }

    #[test]
    fn a_variable_has_capitals_and_no_hyphen() {
        assert_eq!(
            Slot::ProviderKey("eu-shop".into()).variable(),
            "HOOKBOOK_PROVIDER_KEY_EU_SHOP"
        );
    }
}
