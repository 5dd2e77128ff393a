//! Checks a table `[endpoints.NAME]`.

use std::collections::BTreeSet;
use std::num::NonZeroU16;

use hookbook_books::{Basis, FormatName, Rules, Status};
use hookbook_providers::FORMATS;
use hookbook_verify::{Recipe, Scheme};
use serde::Deserialize;
use serde::de::Error as _;
use toml::Spanned;
use url::{Host, Url};

use super::{Fault, check_duration, days};
use crate::Endpoint;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct EndpointTable {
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
    connected_accounts: Option<bool>,
    revenue: Option<Basis>,
    entitled_statuses: Option<BTreeSet<Status>>,
    event_types: Option<BTreeSet<String>>,
    expect_every: Option<Spanned<String>>,
    retain_bodies_days: Option<NonZeroU16>,
}

/// What makes two deliveries the same event.
#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Dedupe {
    Id,
    Body,
}

impl EndpointTable {
    pub(super) fn check(self, name: &str) -> Result<Endpoint, Fault> {
        let mut scheme = check_scheme(&self.scheme, self.custom)?;
        if let Some(seconds) = self.tolerance_seconds {
            scheme = scheme.with_tolerance(seconds);
        }
        if let Some(dedupe) = self.dedupe
            && *dedupe.get_ref() == Dedupe::Body
        {
            scheme = scheme
                .deduplicating_by_body()
                .map_err(|why| Fault::at(&dedupe, why))?;
        }

        let format = match self.format {
            Some(format) => check_format(format)?,
            None => default_format(&scheme),
        };
        let defaults = Rules::new(format);
        let rules = Rules {
            format: defaults.format,
            revenue: self.revenue.unwrap_or(defaults.revenue),
            livemode: self.livemode,
            connected_accounts: self
                .connected_accounts
                .unwrap_or(defaults.connected_accounts),
            entitled_statuses: self.entitled_statuses.unwrap_or(defaults.entitled_statuses),
            reference_key: self.reference_key.unwrap_or(defaults.reference_key),
        };
        let path = match self.path {
            Some(path) => check_path(path)?,
            None => format!("/webhooks/{name}"),
        };

        Ok(Endpoint {
            name: name.into(),
            path,
            scheme,
            rules,
            sets_connected_accounts: self.connected_accounts.is_some(),
            public_url: self.public_url.map(check_public_url).transpose()?,
            api_url: self.api_url.map(check_api_url).transpose()?,
            event_types: self.event_types,
            expect_every: self.expect_every.map(check_duration).transpose()?,
            retain_bodies: self.retain_bodies_days.map(days),
        })
    }
}

fn check_scheme(name: &Spanned<String>, custom: Option<Recipe>) -> Result<Scheme, Fault> {
    let scheme = match (name.get_ref().as_str(), custom) {
        ("custom", Some(recipe)) => {
            Scheme::custom(recipe).map_err(|why| format!("in `custom`, {why}"))
        }
        ("custom", None) => Err("scheme \"custom\" needs a table [endpoints.NAME.custom]".into()),
        (_, Some(_)) => Err("a `custom` table needs scheme = \"custom\"".into()),
        (built_in, None) => Scheme::named(built_in).ok_or_else(|| unknown_scheme(built_in)),
    };
    scheme.map_err(|message| Fault::at(name, message))
}

fn unknown_scheme(name: &str) -> String {
    let known: Vec<_> = Scheme::all().map(|scheme| scheme.name()).collect();
    let known = known.join(", ");
    format!("unknown scheme {name:?}, expected custom or one of {known}")
}

/// Returns the format that a scheme implies. This list is closed. A provider that is added later
/// must be asked for with `format`, since an endpoint that only recorded its events would otherwise
/// begin to keep books on an upgrade.
fn default_format(scheme: &Scheme) -> FormatName {
    match scheme.name() {
        name @ ("stripe" | "paddle") => name.into(),
        _ => "none".into(),
    }
}

fn check_format(format: Spanned<String>) -> Result<FormatName, Fault> {
    let name = format.get_ref().as_str();
    if !FORMATS.contains(&name) {
        let error = toml::de::Error::unknown_variant(name, FORMATS);
        return Err(Fault::at(&format, error.message()));
    }
    Ok(name.into())
}

fn check_path(path: Spanned<String>) -> Result<String, Fault> {
    let text = path.get_ref();
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"/-_.~".contains(&byte);
    if !text.starts_with('/') || !text.bytes().all(is_allowed) {
        let message = "`path` must start with `/` and hold only ASCII letters, digits and `/-_.~`";
        return Err(Fault::at(&path, message));
    }
    if text == "/healthz" || text.starts_with("/api/") {
        let message = "/healthz and the paths under /api/ belong to the read API";
        return Err(Fault::at(&path, message));
    }
    Ok(path.into_inner())
}

/// Checks that a URL is whole. The text is kept as it was written, since providers sign the URL as
/// it was registered.
fn check_public_url(url: Spanned<String>) -> Result<String, Fault> {
    let text = url.get_ref();
    let is_whole = text.starts_with("http") && Url::parse(text).is_ok();
    if !is_whole || text.contains(char::is_whitespace) {
        let message = "`public_url` must be a whole URL with no spaces, such as \
                       \"https://example.com/webhooks/x\"";
        return Err(Fault::at(&url, message));
    }
    Ok(url.into_inner())
}

/// Allows only HTTPS, or HTTP on loopback. The provider's key is sent to this URL, so it must not
/// cross a network in the clear.
fn check_api_url(url: Spanned<Url>) -> Result<Url, Fault> {
    match url.get_ref().scheme() {
        "https" => Ok(url.into_inner()),
        "http" if is_on_loopback(url.get_ref()) => Ok(url.into_inner()),
        _ => Err(Fault::at(
            &url,
            "`api_url` must use https, unless it is on this machine",
        )),
    }
}

fn is_on_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
