//! `hookbook.toml`, and the secrets that go with it.

mod file;
mod secrets;

use std::collections::{BTreeMap, BTreeSet};

use hookbook_books::Rules;
use hookbook_verify::Scheme;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use url::Url;

pub use file::ConfigError;
pub use secrets::{Secrets, Slot, VariableError};

/// What applies when there is no `hookbook.toml`.
pub const DEFAULT_CONFIG: &str = include_str!("default.toml");

#[derive(Clone, Debug)]
pub struct Config {
    pub endpoints: BTreeMap<String, Endpoint>,
    pub destinations: BTreeMap<String, Destination>,
}

#[derive(Clone, Debug)]
pub struct Endpoint {
    pub name: String,
    pub path: String,
    pub scheme: Scheme,
    /// As the file has them. The books keep the rules that they began with until a rebuild adopts these.
    pub rules: Rules,
    pub public_url: Option<String>,
    pub api_url: Option<Url>,
    /// The types that the provider sends here, where it cannot be asked.
    pub event_types: Option<BTreeSet<String>>,
    pub expect_every: Option<SignedDuration>,
    pub retain_bodies: Option<SignedDuration>,
}

#[derive(Clone, Debug)]
pub struct Destination {
    pub name: String,
    pub address: Address,
    types: BTreeSet<NoticeType>,
    endpoints: Option<BTreeSet<String>>,
    notify_from: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Address {
    Url(Url),
    EventBus(String),
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
pub enum NoticeType {
    #[serde(rename = "subscription.changed")]
    #[strum(serialize = "subscription.changed")]
    SubscriptionChanged,
    #[serde(rename = "ledger.changed")]
    #[strum(serialize = "ledger.changed")]
    LedgerChanged,
    #[serde(rename = "event.received")]
    #[strum(serialize = "event.received")]
    EventReceived,
}

impl Config {
    pub fn endpoint_at(&self, path: &str) -> Option<&Endpoint> {
        self.endpoints
            .values()
            .find(|endpoint| endpoint.path == path)
    }

    pub fn endpoint(&self, name: &str) -> Result<&Endpoint, Unknown> {
        self.endpoints
            .get(name)
            .ok_or_else(|| Unknown::among("endpoint", name, self.endpoints.keys()))
    }

    pub fn destination(&self, name: &str) -> Result<&Destination, Unknown> {
        self.destinations
            .get(name)
            .ok_or_else(|| Unknown::among("destination", name, self.destinations.keys()))
    }
}

impl Destination {
    /// Whether it is told of something that happened `at` this time on this endpoint.
    pub fn wants(&self, kind: NoticeType, endpoint: &str, at: Timestamp) -> bool {
        self.types.contains(&kind)
            && self
                .endpoints
                .as_ref()
                .is_none_or(|endpoints| endpoints.contains(endpoint))
            && self.notify_from.is_none_or(|from| at >= from)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("there is no {what} {name:?}; the settings have {known}")]
pub struct Unknown {
    what: &'static str,
    name: String,
    known: String,
}

impl Unknown {
    fn among<'a>(what: &'static str, name: &str, known: impl Iterator<Item = &'a String>) -> Self {
        let known = known.map(String::as_str).collect::<Vec<_>>().join(", ");
        Self {
            what,
            name: name.into(),
            known: if known.is_empty() {
                "none".into()
            } else {
                known
            },
        }
    }
}
