//! Checks a table `[destinations.NAME]`.

use std::collections::BTreeSet;

use hookbook_books::EndpointName;
use jiff::Timestamp;
use serde::Deserialize;
use toml::{Spanned, Value};
use url::Url;

use super::Fault;
use crate::{Address, Config, Destination, NoticeType};

const DEFAULT_TYPES: [NoticeType; 2] = [NoticeType::SubscriptionChanged, NoticeType::LedgerChanged];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct DestinationTable {
    url: Option<Spanned<Url>>,
    event_bus: Option<String>,
    types: Option<BTreeSet<NoticeType>>,
    endpoints: Option<Vec<Spanned<EndpointName>>>,
    notify_from: Option<Spanned<Value>>,
}

impl DestinationTable {
    /// Checks the table, and makes a destination of it. `config` must have its endpoints by now.
    pub(super) fn check(
        self,
        name: &Spanned<String>,
        config: &Config,
    ) -> Result<Destination, Fault> {
        let address = match (self.url, self.event_bus) {
            (Some(url), None) => Address::Url(check_url(url)?),
            (None, Some(bus)) => Address::EventBus(bus),
            _ => {
                let message = "a destination needs either `url` or `event_bus`";
                return Err(Fault::at(name, message));
            }
        };
        let endpoints = self.endpoints.map(|names| check_endpoints(names, config));
        Ok(Destination {
            name: name.get_ref().as_str().into(),
            address,
            types: self.types.unwrap_or(DEFAULT_TYPES.into()),
            endpoints: endpoints.transpose()?,
            notify_from: self.notify_from.map(check_time).transpose()?,
        })
    }
}

fn check_url(url: Spanned<Url>) -> Result<Url, Fault> {
    match url.get_ref().scheme() {
        "http" | "https" => Ok(url.into_inner()),
        _ => Err(Fault::at(&url, "`url` must start with https:// or http://")),
    }
}

fn check_endpoints(
    names: Vec<Spanned<EndpointName>>,
    config: &Config,
) -> Result<BTreeSet<EndpointName>, Fault> {
    for name in &names {
        config
            .endpoint(name.get_ref())
            .map_err(|unknown| Fault::at(name, unknown))?;
    }
    Ok(names.into_iter().map(Spanned::into_inner).collect())
}

/// Reads a time, whether it is one of TOML's own or is quoted.
fn check_time(value: Spanned<Value>) -> Result<Timestamp, Fault> {
    let time = match value.get_ref() {
        Value::String(text) => text.trim().parse().ok(),
        Value::Datetime(time) => time.to_string().parse().ok(),
        _ => None,
    };
    let expected = r#"expected a time with an offset, such as "2027-01-01T00:00:00Z""#;
    time.ok_or_else(|| Fault::at(&value, expected))
}
