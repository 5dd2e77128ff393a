//! The kinds of secret, and where each is kept.

use std::collections::BTreeMap;
use std::fmt;

use hookbook_verify::{Secret, SecretError};

use crate::{Address, Config};

/// A place that holds secrets. Several at once are a rotation.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slot {
    /// Verifies deliveries to an endpoint.
    Signing(String),
    /// Calls the provider's API for an endpoint.
    Provider(String),
    /// Signs notices to a destination.
    Destination(String),
    /// Opens the read API.
    Api,
}

impl Slot {
    pub fn kind_and_name(&self) -> (&'static str, Option<&str>) {
        match self {
            Self::Signing(name) => ("signing", Some(name)),
            Self::Provider(name) => ("provider", Some(name)),
            Self::Destination(name) => ("destination", Some(name)),
            Self::Api => ("api", None),
        }
    }

    /// The variable that overrides the stored secrets.
    pub fn variable(&self) -> String {
        let (kind, name) = match self {
            Self::Signing(name) => ("SECRET", name),
            Self::Provider(name) => ("PROVIDER_KEY", name),
            Self::Destination(name) => ("DESTINATION_SECRET", name),
            Self::Api => return "HOOKBOOK_API_KEY".into(),
        };
        format!("HOOKBOOK_{kind}_{}", name.to_uppercase().replace('-', "_"))
    }

    /// One parameter for each secret, so that two people adding at once lose nothing.
    pub fn parameter(&self, secret: &Secret) -> String {
        format!(
            "{}/{}",
            self.to_string().replace(' ', "/"),
            secret.fingerprint()
        )
    }

    fn of_parameter(name: &str) -> Option<Self> {
        match name.split('/').collect::<Vec<_>>()[..] {
            ["signing", name, _] => Some(Self::Signing(name.into())),
            ["provider", name, _] => Some(Self::Provider(name.into())),
            ["destination", name, _] => Some(Self::Destination(name.into())),
            ["api", _] => Some(Self::Api),
            _ => None,
        }
    }
}

/// As it is typed after `hookbook secret add`.
impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.kind_and_name() {
            (kind, Some(name)) => write!(f, "{kind} {name}"),
            (kind, None) => f.write_str(kind),
        }
    }
}

impl Config {
    /// Every slot that these settings can use.
    pub fn slots(&self) -> impl Iterator<Item = Slot> {
        let signed = self
            .destinations
            .values()
            .filter(|destination| matches!(destination.address, Address::Url(_)));
        (self.endpoints.keys().cloned().map(Slot::Signing))
            .chain(self.endpoints.keys().cloned().map(Slot::Provider))
            .chain(signed.map(|destination| Slot::Destination(destination.name.clone())))
            .chain([Slot::Api])
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{name}: {fault}")]
pub struct VariableError {
    name: String,
    fault: SecretError,
}

#[derive(Clone, Debug, Default)]
pub struct Secrets(BTreeMap<Slot, Vec<Secret>>);

impl Secrets {
    /// From parameters, by their names below the prefix. Others are passed over.
    pub fn stored(parameters: &BTreeMap<String, String>) -> Self {
        let mut secrets = Self::default();
        for (name, value) in parameters {
            if let (Some(slot), Ok(secret)) = (Slot::of_parameter(name), Secret::new(value)) {
                secrets.0.entry(slot).or_default().push(secret);
            }
        }
        secrets
    }

    pub fn overridden(
        mut self,
        config: &Config,
        variables: &BTreeMap<String, String>,
    ) -> Result<Self, VariableError> {
        for slot in config.slots() {
            let name = slot.variable();
            if let Some(list) = variables.get(&name) {
                self.0.insert(
                    slot,
                    Secret::list(list).map_err(|fault| VariableError { name, fault })?,
                );
            }
        }
        Ok(self)
    }

    pub fn get(&self, slot: &Slot) -> &[Secret] {
        self.0.get(slot).map_or(&[], Vec::as_slice)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Slot, &Secret)> {
        self.0
            .iter()
            .flat_map(|(slot, secrets)| secrets.iter().map(move |secret| (slot, secret)))
    }
}
