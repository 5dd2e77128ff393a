//! The settings and secrets in force, from Parameter Store and the variables.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::future::try_join_all;
use hookbook_config::{Config, ConfigError, DEFAULT_CONFIG, Secrets, Slot, VariableError};
use hookbook_store::{Parameters, StoreError};
use hookbook_verify::Secret;
use jiff::{SignedDuration, Timestamp};
use sha2::{Digest, Sha256};
use tokio::sync::Mutex;

use crate::{Clock, log_trouble};

/// The parameter that holds the text of `hookbook.toml`.
pub const CONFIG_PARAMETER: &str = "config/hookbook.toml";
/// How long the last good copy is used after a failed load, before the next load is tried.
const RETRY_AFTER: SignedDuration = SignedDuration::from_secs(5);
/// A copy is renewed early within this last part of its life.
const EARLY_RENEWAL_DIVISOR: i32 = 15;
const FINGERPRINT_BYTES: usize = 4;

/// The settings and the secrets, as they were at one moment.
#[derive(Debug)]
pub struct Settings {
    /// The contents of `hookbook.toml`.
    pub config: Config,
    /// The secrets that this process may read.
    pub secrets: Secrets,
    /// A short hash of the text of `hookbook.toml`, by which two processes can compare theirs.
    pub fingerprint: String,
}

/// The secrets that the functions have, as far as another process can tell.
pub struct FunctionsSecrets {
    stored: Secrets,
    variables: BTreeSet<String>,
}

impl FunctionsSecrets {
    /// Returns the secrets in a slot, or `None` if a variable gives them.
    pub fn get(&self, slot: &Slot) -> Option<&[Secret]> {
        let is_overridden = self.variables.contains(&slot.variable());
        (!is_overridden).then(|| self.stored.get(slot))
    }

    /// Tells whether a slot is empty.
    pub fn lack(&self, slot: &Slot) -> bool {
        self.get(slot).is_some_and(<[_]>::is_empty)
    }
}

/// Why there are no settings to go by.
#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    /// The parameters could not be read.
    #[error("cannot read the settings: {0}")]
    Store(StoreError),
    /// The stored `hookbook.toml` is not valid.
    #[error("hookbook.toml, {0}")]
    Config(ConfigError),
    /// A variable holds something that cannot be a secret.
    #[error(transparent)]
    Variable(#[from] VariableError),
}

/// Loads the settings, and keeps a copy for a while.
pub struct SettingsCache {
    store: Option<Arc<dyn Parameters>>,
    folders: &'static [&'static str],
    variables: BTreeMap<String, String>,
    /// The names of the variables that the functions have, if they run in another process.
    functions_variables: Option<BTreeSet<String>>,
    max_age: SignedDuration,
    cached: Mutex<Option<Cached>>,
}

struct Cached {
    settings: Arc<Settings>,
    expires: Timestamp,
}

impl SettingsCache {
    /// How long a function keeps its copy. A change is in force everywhere after that.
    pub const MAX_AGE: SignedDuration = SignedDuration::from_secs(60);
    /// The settings, and every kind of secret.
    pub const ALL_FOLDERS: &[&str] = &["config", "signing", "provider", "destination", "api"];

    /// Makes an empty cache that reads these folders of the store, and the process's variables.
    /// Without a store, the default settings apply.
    pub fn new(
        store: Option<Arc<dyn Parameters>>,
        folders: &'static [&'static str],
        max_age: SignedDuration,
    ) -> Self {
        let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
        let variables = std::env::vars_os().map(|(name, value)| (text(name), text(value)));
        Self {
            store,
            folders,
            variables: variables.collect(),
            functions_variables: None,
            max_age,
            cached: Mutex::default(),
        }
    }

    /// Uses these variables in place of the process's own.
    #[must_use]
    pub fn with_variables(self, variables: BTreeMap<String, String>) -> Self {
        Self { variables, ..self }
    }

    /// Notes that the functions run in another process, which has the variables of these names.
    #[must_use]
    pub fn beside_functions_with(self, variables: BTreeSet<String>) -> Self {
        Self {
            functions_variables: Some(variables),
            ..self
        }
    }

    /// Reads the secrets for the endpoints afresh. That fails for an operator who may only read.
    pub async fn functions_secrets(&self) -> Result<FunctionsSecrets, StoreError> {
        let parameters = self.read_parameters(&["signing", "provider"]).await?;
        let own_variables = || self.variables.keys().cloned().collect();
        Ok(FunctionsSecrets {
            stored: Secrets::from_parameters(&parameters),
            variables: self
                .functions_variables
                .clone()
                .unwrap_or_else(own_variables),
        })
    }

    /// Names the variable that overrides this slot's stored secrets, if it is set.
    pub fn overriding_variable(&self, slot: &Slot) -> Option<String> {
        let name = slot.variable();
        self.variables.contains_key(&name).then_some(name)
    }

    /// Loads the settings afresh, whatever is cached.
    pub async fn load(&self) -> Result<Settings, SettingsError> {
        let parameters = self
            .read_parameters(self.folders)
            .await
            .map_err(SettingsError::Store)?;
        let text = parameters
            .get(CONFIG_PARAMETER)
            .map_or(DEFAULT_CONFIG, String::as_str);
        let config: Config = text.parse().map_err(SettingsError::Config)?;
        let secrets = Secrets::from_parameters(&parameters).overridden(&config, &self.variables)?;
        let fingerprint = hex::encode(&Sha256::digest(text)[..FINGERPRINT_BYTES]);
        Ok(Settings {
            config,
            secrets,
            fingerprint,
        })
    }

    async fn read_parameters(
        &self,
        folders: &[&str],
    ) -> Result<BTreeMap<String, String>, StoreError> {
        let Some(store) = &self.store else {
            return Ok(BTreeMap::new());
        };
        let reads = folders.iter().map(|folder| store.folder(folder));
        Ok(try_join_all(reads).await?.into_iter().flatten().collect())
    }

    pub(crate) async fn current(&self, clock: &Clock) -> Result<Arc<Settings>, SettingsError> {
        self.good_until(clock(), clock).await
    }

    pub(crate) async fn renew_early(&self, clock: &Clock) {
        let soon = clock() + self.max_age / EARLY_RENEWAL_DIVISOR;
        // A failure is reported by the next caller that needs the settings.
        let _ = self.good_until(soon, clock).await;
    }

    pub(crate) async fn renew(&self, clock: &Clock) {
        // A failure is reported by the next caller that needs the settings.
        let _ = self.good_until(Timestamp::MAX, clock).await;
    }

    /// Returns the cached copy if it lasts until `moment`, and otherwise loads another.
    async fn good_until(
        &self,
        moment: Timestamp,
        clock: &Clock,
    ) -> Result<Arc<Settings>, SettingsError> {
        let mut cached = self.cached.lock().await;
        if let Some(cached) = &*cached
            && moment < cached.expires
        {
            return Ok(cached.settings.clone());
        }

        let asked = clock();
        let renewed = match (self.load().await, &*cached) {
            (Ok(fresh), _) => Cached {
                settings: Arc::new(fresh),
                expires: asked + self.max_age,
            },
            (Err(error), Some(last_good)) => {
                log_trouble("keeping the last good settings", error);
                Cached {
                    settings: last_good.settings.clone(),
                    expires: clock() + RETRY_AFTER,
                }
            }
            (Err(error), None) => return Err(error),
        };
        Ok(cached.insert(renewed).settings.clone())
    }
}
