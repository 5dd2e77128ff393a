//! Checks a table `[destinations.NAME]`.

use std::collections::BTreeSet;
use std::num::NonZeroU16;

use hookbook_books::EndpointName;
use jiff::Timestamp;
use serde::Deserialize;
use toml::{Spanned, Value};
use url::Url;

use super::{Fault, days};
use crate::{Address, Config, Destination, NoticeType};

const DEFAULT_TYPES: [NoticeType; 2] = [NoticeType::SubscriptionChanged, NoticeType::LedgerChanged];
const DEFAULT_DAYS_KEPT: u16 = 30;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct DestinationTable {
    url: Option<Spanned<Url>>,
    event_bus: Option<String>,
    #[serde(default)]
    raw: bool,
    types: Option<Spanned<BTreeSet<NoticeType>>>,
    event_types: Option<Spanned<Vec<String>>>,
    endpoints: Option<Vec<Spanned<EndpointName>>>,
    notify_from: Option<Spanned<Value>>,
    keep_delivered_days: Option<u16>,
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
        let types = check_types(self.types, self.raw)?;
        let event_types = self
            .event_types
            .map(|patterns| check_event_types(patterns, &types));
        let endpoints = self.endpoints.map(|names| check_endpoints(names, config));
        let days_kept = self.keep_delivered_days.unwrap_or(DEFAULT_DAYS_KEPT);
        let destination = Destination {
            name: name.get_ref().as_str().into(),
            address,
            is_raw: self.raw,
            keep_delivered: NonZeroU16::new(days_kept).map(days),
            types,
            event_types: event_types.transpose()?,
            endpoints: endpoints.transpose()?,
            notify_from: self.notify_from.map(check_time).transpose()?,
        };
        if destination.is_raw {
            check_raw(&destination, config).map_err(|why| Fault::at(name, why))?;
        }
        Ok(destination)
    }
}

fn check_types(
    types: Option<Spanned<BTreeSet<NoticeType>>>,
    is_raw: bool,
) -> Result<BTreeSet<NoticeType>, Fault> {
    match types {
        Some(types) if is_raw => Err(Fault::at(
            &types,
            "a raw destination gets events and no notices; choose them with `event_types`",
        )),
        Some(types) => Ok(types.into_inner()),
        None if is_raw => Ok([NoticeType::EventReceived].into()),
        None => Ok(DEFAULT_TYPES.into()),
    }
}

fn check_event_types(
    patterns: Spanned<Vec<String>>,
    types: &BTreeSet<NoticeType>,
) -> Result<Vec<String>, Fault> {
    let refuse = |why: &str| Err(Fault::at(&patterns, format!("`event_types` {why}")));
    if !types.contains(&NoticeType::EventReceived) {
        return refuse(r#"needs `raw = true`, or "event.received" among `types`"#);
    }
    if patterns.get_ref().is_empty() {
        return refuse("is empty; leave it out to get every event");
    }
    for pattern in patterns.get_ref() {
        let start = pattern.strip_suffix('*').unwrap_or(pattern);
        if start.contains(['*', ',']) || pattern.is_empty() || pattern.trim() != pattern {
            return refuse(&format!(
                r#"has {pattern:?}; expected a type such as "push", or a start such as "invoice.*""#
            ));
        }
    }
    Ok(patterns.into_inner())
}

fn check_raw(destination: &Destination, config: &Config) -> Result<(), String> {
    if !matches!(destination.address, Address::Url(_)) {
        return Err("a raw destination needs a `url`, since a bus takes no requests".into());
    }
    let Some(first) = config.endpoints_of(destination).next() else {
        return Err("`endpoints` is empty; leave it out to get the events of all".into());
    };
    for endpoint in config.endpoints_of(destination) {
        if !endpoint.scheme.shares_secrets_with(&first.scheme) {
            return Err(format!(
                "the schemes of `{}` and `{}` need different kinds of secret, and a destination \
                 has one kind; list only one of them in `endpoints`, and give the other a \
                 destination of its own",
                first.name, endpoint.name
            ));
        }
        endpoint.scheme.check_signing_anew().map_err(|why| {
            format!(
                "the scheme of `{}` cannot be signed anew for a raw destination, since {why}; \
                 leave it out of `endpoints`, and send it on as \"event.received\"",
                endpoint.name
            )
        })?;
    }
    Ok(())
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
