//! `hookbook.toml`, and the secrets that go with it.
//!
//! This crate turns text into checked settings. It never does I/O and never reads a clock.

mod destination;
mod endpoint;
mod file;
mod reports;
mod secrets;

use std::collections::BTreeMap;

use hookbook_books::{DestinationName, EndpointName, Plan, PlanName, Policy, Rules};

pub use destination::{Address, Destination, NoticeType, is_of_type};
pub use endpoint::Endpoint;
pub use file::{ConfigError, parse_duration};
pub use reports::{Conversion, ReportSettings};
pub use secrets::{Secrets, Slot, VariableError};

/// The file that holds the settings, unless another is named.
pub const CONFIG_FILE: &str = "hookbook.toml";
/// The settings that apply when there is no `hookbook.toml`.
pub const DEFAULT_CONFIG: &str = include_str!("default.toml");

/// The endpoint whose books hold an operator's grants. It has no path, and no name in the settings
/// can be the same.
pub const GRANTS_ENDPOINT: &str = "hookbook.grants";

/// Returns the rules of [`GRANTS_ENDPOINT`].
pub fn rules_of_grants() -> Rules {
    Rules::new("plain".into())
}

/// The contents of `hookbook.toml`, checked. Make one with [`str::parse`].
#[derive(Clone, Debug)]
pub struct Config {
    /// The one stack that these settings may be pushed to, if they name one.
    pub stack: Option<String>,
    /// Where events come in.
    pub endpoints: BTreeMap<EndpointName, Endpoint>,
    /// Where notices go.
    pub destinations: BTreeMap<DestinationName, Destination>,
    /// What decides a user's access.
    pub access: Policy,
    /// How the reports count days and currencies.
    pub reports: ReportSettings,
}

impl Config {
    /// Returns the endpoint that takes deliveries at this path. A closing slash counts only where
    /// it is all that tells two endpoints apart.
    pub fn endpoint_at(&self, path: &str) -> Option<&Endpoint> {
        let endpoints = self.endpoints.values();
        endpoints
            .filter(|endpoint| endpoint.path.trim_end_matches('/') == path.trim_end_matches('/'))
            .max_by_key(|endpoint| endpoint.path == path)
    }

    /// Returns the endpoint of this name, or an error that lists the names there are.
    pub fn endpoint(&self, name: &EndpointName) -> Result<&Endpoint, UnknownName> {
        self.endpoints
            .get(name)
            .ok_or_else(|| UnknownName::among("endpoint", name, self.endpoints.keys()))
    }

    /// Returns the rules that this endpoint's books would begin with.
    pub fn first_rules(&self, name: &EndpointName) -> Result<Rules, UnknownName> {
        if name == GRANTS_ENDPOINT {
            return Ok(rules_of_grants());
        }
        Ok(self.endpoint(name)?.rules.clone())
    }

    /// Returns the destination of this name, or an error that lists the names there are.
    pub fn destination(&self, name: &DestinationName) -> Result<&Destination, UnknownName> {
        self.destinations
            .get(name)
            .ok_or_else(|| UnknownName::among("destination", name, self.destinations.keys()))
    }

    /// Yields the endpoints that a destination is told of.
    pub fn endpoints_of<'a>(
        &'a self,
        destination: &'a Destination,
    ) -> impl Iterator<Item = &'a Endpoint> {
        let endpoints = self.endpoints.values();
        endpoints.filter(|endpoint| destination.hears_of(&endpoint.name))
    }

    /// Returns the plan of this name, or an error that lists the names there are.
    pub fn plan(&self, name: &PlanName) -> Result<&Plan, UnknownName> {
        let known = self.access.plans.iter().map(|plan| &plan.name);
        self.access
            .plan(name)
            .ok_or_else(|| UnknownName::among("plan", name, known))
    }
}

/// The settings have no endpoint, destination or plan of some name.
#[derive(Debug, thiserror::Error)]
#[error("there is no {kind} {name:?}; the settings have {known}")]
pub struct UnknownName {
    kind: &'static str,
    name: String,
    known: String,
}

impl UnknownName {
    fn among<'a, N: ToString + 'a>(
        kind: &'static str,
        name: &N,
        known: impl Iterator<Item = &'a N>,
    ) -> Self {
        let mut known: Vec<_> = known.map(N::to_string).collect();
        if known.is_empty() {
            known.push("none".into());
        }
        Self {
            kind,
            name: name.to_string(),
            known: known.join(", "),
        }
    }
}
