//! Reads `hookbook.toml`. Every error names its line.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU16;
use std::ops::Range;
use std::str::FromStr;

use hookbook_books::{Basis, Rules, Status};
use hookbook_verify::{Recipe, Scheme};
use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp};
use serde::Deserialize;
use toml::Spanned;
use url::{Host, Url};

use crate::{Address, Config, Destination, Endpoint, NoticeType, Slot, Unknown};

#[derive(Debug, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct ConfigError {
    line: usize,
    message: String,
}

/// An error whose place is still a range of bytes.
struct Fault(Range<usize>, String);

fn fault<T>(at: &Spanned<T>, message: impl ToString) -> Fault {
    Fault(at.span(), message.to_string())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    endpoints: BTreeMap<Spanned<String>, EndpointTable>,
    #[serde(default)]
    destinations: BTreeMap<Spanned<String>, DestinationTable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct EndpointTable {
    scheme: Spanned<String>,
    custom: Option<Recipe>,
    path: Option<Spanned<String>>,
    format: Option<Spanned<String>>,
    tolerance_seconds: Option<u32>,
    dedupe: Option<Spanned<Dedupe>>,
    public_url: Option<Spanned<String>>,
    api_url: Option<Spanned<Url>>,
    reference_key: Option<String>,
    livemode: Option<bool>,
    revenue: Option<Basis>,
    entitled_statuses: Option<BTreeSet<Status>>,
    event_types: Option<BTreeSet<String>>,
    expect_every: Option<Spanned<String>>,
    retain_bodies_days: Option<NonZeroU16>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Dedupe {
    Id,
    Body,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DestinationTable {
    url: Option<Spanned<Url>>,
    event_bus: Option<String>,
    types: Option<BTreeSet<NoticeType>>,
    endpoints: Option<Vec<Spanned<String>>>,
    notify_from: Option<Spanned<toml::Value>>,
}

impl FromStr for Config {
    type Err = ConfigError;

    fn from_str(text: &str) -> Result<Self, ConfigError> {
        let file = toml::from_str(text)
            .map_err(|error| Fault(error.span().unwrap_or_default(), error.message().into()));
        file.and_then(File::check)
            .map_err(|Fault(span, message)| ConfigError {
                line: 1 + text
                    .bytes()
                    .take(span.start)
                    .filter(|&byte| byte == b'\n')
                    .count(),
                message,
            })
    }
}

impl File {
    fn check(self) -> Result<Config, Fault> {
        // A file that was saved empty would otherwise close every door.
        if self.endpoints.is_empty() {
            return Err(Fault(
                0..0,
                "there are no endpoints; add a table such as [endpoints.stripe]".into(),
            ));
        }
        check_names(self.endpoints.keys())?;
        check_names(self.destinations.keys())?;
        let mut config = Config {
            endpoints: BTreeMap::new(),
            destinations: BTreeMap::new(),
        };
        for (name, table) in self.endpoints {
            let endpoint = table.check(name.get_ref())?;
            if let Some(other) = config.endpoint_at(&endpoint.path) {
                return Err(fault(
                    &name,
                    format!(
                        "the path {} is taken by endpoint `{}`",
                        other.path, other.name
                    ),
                ));
            }
            config.endpoints.insert(name.into_inner(), endpoint);
        }
        for (name, table) in self.destinations {
            let destination = table.check(&name, &config)?;
            config.destinations.insert(name.into_inner(), destination);
        }
        Ok(config)
    }
}

/// Names go into keys, parameter paths and the names of variables.
fn check_names<'a>(names: impl Iterator<Item = &'a Spanned<String>>) -> Result<(), Fault> {
    let mut variables = BTreeSet::new();
    for name in names {
        let text = name.get_ref();
        let allowed = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_');
        if !(1..=40).contains(&text.len()) || !text.bytes().all(allowed) {
            return Err(fault(
                name,
                format!("the name {text:?} must be 1 to 40 lower-case letters, digits, `-` or `_`"),
            ));
        }
        if !variables.insert(Slot::Signing(text.clone()).variable()) {
            return Err(fault(
                name,
                format!("the name {text:?} differs from another only in `-` and `_`"),
            ));
        }
    }
    Ok(())
}

impl EndpointTable {
    fn check(self, name: &str) -> Result<Endpoint, Fault> {
        let mut scheme = scheme(&self.scheme, self.custom)?;
        if let Some(seconds) = self.tolerance_seconds {
            scheme = scheme.with_tolerance(seconds);
        }
        if let Some(dedupe) = self
            .dedupe
            .filter(|dedupe| *dedupe.get_ref() == Dedupe::Body)
        {
            scheme = scheme
                .deduplicating_by_body()
                .map_err(|why| fault(&dedupe, why))?;
        }
        let default = Rules::new(
            match scheme.name() {
                "stripe" => "stripe",
                "paddle" => "paddle",
                _ => "none",
            }
            .into(),
        );
        let rules = Rules {
            format: self
                .format
                .map(format)
                .transpose()?
                .unwrap_or(default.format),
            revenue: self.revenue.unwrap_or(default.revenue),
            livemode: self.livemode,
            entitled_statuses: self.entitled_statuses.unwrap_or(default.entitled_statuses),
            reference_key: self.reference_key.unwrap_or(default.reference_key),
        };
        Ok(Endpoint {
            name: name.into(),
            path: self
                .path
                .map_or_else(|| Ok(format!("/webhooks/{name}")), path)?,
            scheme,
            rules,
            public_url: self.public_url.map(public_url).transpose()?,
            api_url: self.api_url.map(private_url).transpose()?,
            event_types: self.event_types,
            expect_every: self.expect_every.map(duration).transpose()?,
            retain_bodies: self
                .retain_bodies_days
                .map(|days| SignedDuration::from_hours(24 * i64::from(days.get()))),
        })
    }
}

impl DestinationTable {
    fn check(self, name: &Spanned<String>, config: &Config) -> Result<Destination, Fault> {
        let address = match (self.url, self.event_bus) {
            (Some(url), None) if matches!(url.get_ref().scheme(), "http" | "https") => {
                Address::Url(url.into_inner())
            }
            (Some(url), None) => {
                return Err(fault(&url, "`url` must start with https:// or http://"));
            }
            (None, Some(bus)) => Address::EventBus(bus),
            _ => {
                return Err(fault(
                    name,
                    "a destination needs either `url` or `event_bus`",
                ));
            }
        };
        let known = |name: Spanned<String>| {
            let endpoint = config.endpoint(name.get_ref());
            endpoint
                .map(|endpoint| endpoint.name.clone())
                .map_err(|unknown: Unknown| fault(&name, unknown))
        };
        Ok(Destination {
            name: name.get_ref().clone(),
            address,
            types: self
                .types
                .unwrap_or([NoticeType::SubscriptionChanged, NoticeType::LedgerChanged].into()),
            endpoints: self
                .endpoints
                .map(|names| names.into_iter().map(known).collect())
                .transpose()?,
            notify_from: self.notify_from.map(instant).transpose()?,
        })
    }
}

fn scheme(name: &Spanned<String>, custom: Option<Recipe>) -> Result<Scheme, Fault> {
    match (name.get_ref().as_str(), custom) {
        ("custom", Some(recipe)) => {
            Scheme::custom(recipe).map_err(|why| fault(name, format!("in `custom`, {why}")))
        }
        ("custom", None) => Err(fault(
            name,
            "scheme \"custom\" needs a table [endpoints.NAME.custom]",
        )),
        (_, Some(_)) => Err(fault(name, "a `custom` table needs scheme = \"custom\"")),
        (other, None) => Scheme::named(other).ok_or_else(|| {
            let names: Vec<_> = Scheme::all().map(|scheme| scheme.name()).collect();
            fault(
                name,
                format!(
                    "unknown scheme {other:?}, expected custom or one of {}",
                    names.join(", ")
                ),
            )
        }),
    }
}

fn format(name: Spanned<String>) -> Result<String, Fault> {
    let formats = hookbook_providers::FORMATS;
    if formats.contains(&name.get_ref().as_str()) {
        return Ok(name.into_inner());
    }
    Err(fault(
        &name,
        <toml::de::Error as serde::de::Error>::unknown_variant(name.get_ref(), formats).message(),
    ))
}

fn path(path: Spanned<String>) -> Result<String, Fault> {
    let text = path.get_ref();
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/-_.~".contains(&byte);
    if !text.starts_with('/') || !text.bytes().all(plain) {
        Err(fault(
            &path,
            "`path` must start with `/` and hold only ASCII letters, digits and `/-_.~`",
        ))
    } else if text == "/healthz" || text.starts_with("/api/") {
        Err(fault(
            &path,
            "/healthz and the paths under /api/ belong to the read API",
        ))
    } else {
        Ok(path.into_inner())
    }
}

/// Kept as it was written: providers sign the URL as registered, not a normal form of it.
fn public_url(url: Spanned<String>) -> Result<String, Fault> {
    let text = url.get_ref();
    if text.starts_with("http") && !text.contains(char::is_whitespace) && Url::parse(text).is_ok() {
        Ok(url.into_inner())
    } else {
        Err(fault(
            &url,
            "`public_url` must be a whole URL with no spaces, such as \"https://example.com/webhooks/x\"",
        ))
    }
}

/// A provider's key is sent to this URL.
fn private_url(url: Spanned<Url>) -> Result<Url, Fault> {
    let on_loopback = match url.get_ref().host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    };
    match url.get_ref().scheme() {
        "https" => Ok(url.into_inner()),
        "http" if on_loopback => Ok(url.into_inner()),
        _ => Err(fault(
            &url,
            "`api_url` must use https, unless it is on this machine",
        )),
    }
}

fn duration(text: Spanned<String>) -> Result<SignedDuration, Fault> {
    let span = text.get_ref().trim().to_lowercase().parse::<Span>();
    let duration = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    let duration = duration.ok().filter(SignedDuration::is_positive);
    duration.ok_or_else(|| {
        fault(
            &text,
            "expected a length of time such as \"90m\", \"24h\" or \"7d\"",
        )
    })
}

/// TOML has times of its own, and people also quote them.
fn instant(value: Spanned<toml::Value>) -> Result<Timestamp, Fault> {
    let text = value
        .get_ref()
        .as_str()
        .map(Into::into)
        .or(value.get_ref().as_datetime().map(ToString::to_string));
    let time = text.and_then(|text: String| text.trim().parse().ok());
    time.ok_or_else(|| {
        fault(
            &value,
            "expected a time with an offset, such as \"2027-01-01T00:00:00Z\"",
        )
    })
}
