//! Reads and checks `hookbook.toml`. Every error names its line.

mod access;
mod destination;
mod endpoint;
mod reports;

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU16;
use std::str::FromStr;

use jiff::{SignedDuration, Span, SpanRelativeTo};
use serde::Deserialize;
use toml::Spanned;

use self::access::{AccessTable, PlanTable};
use self::destination::DestinationTable;
use self::endpoint::EndpointTable;
use self::reports::ReportsTable;
use crate::Config;

const MAX_NAME_BYTES: usize = 40;

/// Why a text is not valid settings.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct ConfigError {
    line: usize,
    message: String,
}

impl FromStr for Config {
    type Err = ConfigError;

    fn from_str(text: &str) -> Result<Self, ConfigError> {
        let file = toml::from_str(text).map_err(Fault::from);
        file.and_then(File::check)
            .map_err(|fault| fault.with_line_in(text))
    }
}

/// Reads a length of time such as `90m`, `24h` or `7d`. A day is 24 hours.
pub fn parse_duration(text: &str) -> Option<SignedDuration> {
    let span: Span = text.parse().ok()?;
    span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()
}

fn check_duration_or_zero(text: Spanned<String>) -> Result<SignedDuration, Fault> {
    let duration = parse_duration(&text.get_ref().trim().to_lowercase());
    let expected = r#"expected a length of time such as "90m", "24h" or "7d""#;
    duration
        .filter(|duration| !duration.is_negative())
        .ok_or_else(|| Fault::at(&text, expected))
}

fn check_duration(text: Spanned<String>) -> Result<SignedDuration, Fault> {
    let duration = check_duration_or_zero(text.clone())?;
    if duration.is_zero() {
        return Err(Fault::at(&text, "expected a length of time above 0"));
    }
    Ok(duration)
}

fn days(count: NonZeroU16) -> SignedDuration {
    SignedDuration::from_hours(24 * i64::from(count.get()))
}

/// An error whose place in the file is still an offset in bytes.
struct Fault {
    offset: usize,
    message: String,
}

impl Fault {
    fn at<T>(value: &Spanned<T>, message: impl ToString) -> Self {
        Self {
            offset: value.span().start,
            message: message.to_string(),
        }
    }

    fn with_line_in(self, text: &str) -> ConfigError {
        let before = text.bytes().take(self.offset);
        ConfigError {
            line: 1 + before.filter(|&byte| byte == b'\n').count(),
            message: self.message,
        }
    }
}

impl From<toml::de::Error> for Fault {
    fn from(error: toml::de::Error) -> Self {
        Self {
            offset: error.span().unwrap_or_default().start,
            message: error.message().into(),
        }
    }
}

/// The file as it is written.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    stack: Option<String>,
    #[serde(default)]
    endpoints: BTreeMap<Spanned<String>, EndpointTable>,
    #[serde(default)]
    destinations: BTreeMap<Spanned<String>, DestinationTable>,
    #[serde(default)]
    plans: BTreeMap<Spanned<String>, PlanTable>,
    #[serde(default)]
    access: AccessTable,
    #[serde(default)]
    reports: ReportsTable,
}

impl File {
    fn check(self) -> Result<Config, Fault> {
        // A file that was saved empty would otherwise turn every delivery away.
        if self.endpoints.is_empty() {
            return Err(Fault {
                offset: 0,
                message: "there are no endpoints; add a table such as [endpoints.stripe]".into(),
            });
        }
        check_names(self.endpoints.keys())?;
        check_names(self.destinations.keys())?;
        check_names(self.plans.keys())?;

        let mut config = Config {
            stack: self.stack,
            endpoints: BTreeMap::new(),
            destinations: BTreeMap::new(),
            access: self.access.check(self.plans)?,
            reports: self.reports.check()?,
        };
        for (name, table) in self.endpoints {
            let endpoint = table.check(name.get_ref())?;
            if let Some(other) = config.endpoint_at(&endpoint.path)
                && other.path == endpoint.path
            {
                let message = format!(
                    "the path {} is taken by endpoint `{}`",
                    other.path, other.name
                );
                return Err(Fault::at(&name, message));
            }
            config.endpoints.insert(endpoint.name.clone(), endpoint);
        }
        for (name, table) in self.destinations {
            let destination = table.check(&name, &config)?;
            config
                .destinations
                .insert(destination.name.clone(), destination);
        }
        Ok(config)
    }
}

/// Checks that each name can go into a key, a parameter's path and a variable's name.
fn check_names<'a>(names: impl Iterator<Item = &'a Spanned<String>>) -> Result<(), Fault> {
    let mut as_in_variables = BTreeSet::new();
    for name in names {
        let text = name.get_ref();
        if !is_valid_name(text) {
            let message = format!(
                "the name {text:?} must be 1 to {MAX_NAME_BYTES} lower-case letters, digits, \
                 `-` or `_`"
            );
            return Err(Fault::at(name, message));
        }
        if !as_in_variables.insert(text.replace('-', "_")) {
            let message = format!("the name {text:?} differs from another only in `-` and `_`");
            return Err(Fault::at(name, message));
        }
    }
    Ok(())
}

fn is_valid_name(name: &str) -> bool {
    let is_allowed = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_');
    (1..=MAX_NAME_BYTES).contains(&name.len()) && name.bytes().all(is_allowed)
}
