//! The settings and secrets in force, from Parameter Store and the variables.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::future::try_join_all;
use hookbook_config::{Config, ConfigError, DEFAULT_CONFIG, Secrets, VariableError};
use hookbook_store::{Parameters, StoreError};
use jiff::{SignedDuration, Timestamp};
use tokio::sync::Mutex;

use crate::{Context, LogEvent};

pub const CONFIG_PARAMETER: &str = "config/hookbook.toml";
/// How long the last good copy is used, after a failed load, before the next is tried.
const RETRY_AFTER: SignedDuration = SignedDuration::from_secs(5);

#[derive(Debug)]
pub struct Settings {
    pub config: Config,
    pub secrets: Secrets,
}

#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    #[error("cannot read the settings: {0}")]
    Store(StoreError),
    #[error("hookbook.toml, {0}")]
    Config(ConfigError),
    #[error(transparent)]
    Variable(#[from] VariableError),
}

pub struct SettingsCache {
    store: Option<Arc<dyn Parameters>>,
    folders: &'static [&'static str],
    variables: BTreeMap<String, String>,
    max_age: SignedDuration,
    /// The last good copy, and when it expires.
    copy: Mutex<Option<(Arc<Settings>, Timestamp)>>,
}

impl SettingsCache {
    /// So a change is in force everywhere this long after it is stored.
    pub const MAX_AGE: SignedDuration = SignedDuration::from_secs(60);
    pub const ALL_FOLDERS: &[&str] = &["config", "signing", "provider", "destination", "api"];

    pub fn new(
        store: Option<Arc<dyn Parameters>>,
        folders: &'static [&'static str],
        max_age: SignedDuration,
    ) -> Self {
        let variables = std::env::vars_os().map(|(name, value)| {
            (
                name.to_string_lossy().into(),
                value.to_string_lossy().into(),
            )
        });
        Self {
            store,
            folders,
            variables: variables.collect(),
            max_age,
            copy: Mutex::default(),
        }
    }

    /// With these in place of the process's own.
    #[must_use]
    pub fn with_variables(self, variables: BTreeMap<String, String>) -> Self {
        Self { variables, ..self }
    }

    /// A fresh copy, whatever is cached.
    pub async fn load(&self) -> Result<Settings, SettingsError> {
        let reads = self
            .store
            .iter()
            .flat_map(|store| self.folders.iter().map(|folder| store.folder(folder)));
        let parameters: BTreeMap<_, _> = try_join_all(reads)
            .await
            .map_err(SettingsError::Store)?
            .into_iter()
            .flatten()
            .collect();
        let config: Config = parameters
            .get(CONFIG_PARAMETER)
            .map_or(DEFAULT_CONFIG, String::as_str)
            .parse()
            .map_err(SettingsError::Config)?;
        Ok(Settings {
            secrets: Secrets::stored(&parameters).overridden(&config, &self.variables)?,
            config,
        })
    }
}

impl Context {
    pub async fn settings(&self) -> Result<Arc<Settings>, SettingsError> {
        self.settings_good_until(self.now()).await
    }

    /// Renews a copy that is about to expire, at a moment when nobody waits.
    pub async fn renew_settings_early(&self) {
        // A failure is reported by the next caller that needs them.
        let _ = self
            .settings_good_until(self.now() + self.settings.max_age / 15)
            .await;
    }

    async fn settings_good_until(&self, moment: Timestamp) -> Result<Arc<Settings>, SettingsError> {
        let mut copy = self.settings.copy.lock().await;
        let last = match &*copy {
            Some((settings, expires)) if moment < *expires => return Ok(settings.clone()),
            expired => expired.as_ref().map(|(settings, _)| settings.clone()),
        };
        let asked = self.now();
        let (settings, expires) = match (self.settings.load().await, last) {
            (Ok(fresh), _) => (Arc::new(fresh), asked + self.settings.max_age),
            (Err(error), Some(last)) => {
                self.log(LogEvent::trouble("keeping the last good settings", error));
                (last, self.now() + RETRY_AFTER)
            }
            (Err(error), None) => return Err(error),
        };
        Ok(copy.insert((settings, expires)).0.clone())
    }
}
