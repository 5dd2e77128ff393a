//! Runs the handlers in this process, on emulators, with a clock and faults that the test controls.

mod commands;
mod faults;
mod handlers;
mod table;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard};

use async_trait::async_trait;
pub(crate) use handlers::batch;
use hookbook::embedded::Embedded;
use hookbook_config::{Config, DEFAULT_CONFIG, Slot};
use hookbook_engine::{CONFIG_PARAMETER, Engine, LogEvent, SettingsCache, secrets};
use hookbook_model::Provider;
use hookbook_store::{Parameters, StoreError, Table, sdk_for_loopback};
use hookbook_verify::Secret;
use jiff::{SignedDuration, Timestamp};
pub(crate) use table::Item;

use super::{API_KEY, SECRET};

pub(crate) struct Rig {
    pub(crate) engine: Engine,
    pub(crate) embedded: Embedded,
    pub(crate) parameters: Arc<StoredParameters>,
    pub(crate) table_name: String,
    table_port: u16,
    log_events: Arc<Mutex<Vec<LogEvent>>>,
    seconds_ahead: Arc<AtomicI64>,
}

/// A stand-in for Parameter Store.
#[derive(Default)]
pub(crate) struct StoredParameters {
    pub(crate) values: Mutex<BTreeMap<String, String>>,
    pub(crate) is_down: AtomicBool,
}

#[async_trait]
impl Parameters for StoredParameters {
    async fn folder(&self, _: &str) -> hookbook_store::Result<BTreeMap<String, String>> {
        if self.is_down.load(SeqCst) {
            Err(StoreError::Call("it is down".into()))
        } else {
            Ok(self.values.lock().unwrap().clone())
        }
    }
}

impl Rig {
    /// Starts with the default endpoints and `more_config`, as [`Self::configure`] takes it.
    ///
    /// With `HOOKBOOK_TEST_DYNAMODB_PORT`, the table is on that emulator and not the embedded one.
    pub(crate) async fn new(more_config: &str) -> Self {
        let embedded = Embedded::start(None).await.unwrap();
        let table_port = std::env::var("HOOKBOOK_TEST_DYNAMODB_PORT")
            .map_or(embedded.ports.table, |port| port.parse().unwrap());
        let table_name = format!("test-{}", fastrand::u64(..));
        let table = Table::new(&sdk_for_loopback(table_port), &table_name);
        table.create_if_absent().await.unwrap();

        let parameters = Arc::<StoredParameters>::default();
        let log_events = Arc::<Mutex<Vec<_>>>::default();
        let seconds_ahead = Arc::<AtomicI64>::default();
        let settings =
            SettingsCache::new(Some(parameters.clone()), &["all"], SettingsCache::MAX_AGE)
                .with_variables(BTreeMap::new());
        let log = log_events.clone();
        let ahead = seconds_ahead.clone();
        let clock = move || Timestamp::now() + SignedDuration::from_secs(ahead.load(SeqCst));
        let telemetry = move |event: &LogEvent| log.lock().unwrap().push(event.clone());
        let engine = Engine {
            table,
            clock: Arc::new(clock),
            ..embedded.ports.engine(settings, Arc::new(telemetry))
        };
        let rig = Self {
            engine,
            embedded,
            parameters,
            table_name,
            table_port,
            log_events,
            seconds_ahead,
        };
        rig.configure(more_config);
        rig.seconds_ahead.store(0, SeqCst);
        rig
    }

    /// Starts with an endpoint that is named after this provider. `more_config` continues its table.
    pub(crate) async fn of(provider: Provider, more_config: &str) -> Self {
        let name = provider.name();
        let table = match provider {
            Provider::Stripe => String::new(),
            _ => format!("[endpoints.{name}]\nscheme = \"{name}\"\nformat = \"{name}\"\n"),
        };
        Self::new(&(table + more_config)).await
    }

    /// Replaces the settings, and gives a secret to every slot except the providers'.
    ///
    /// Lines of `more_config` before any table header continue `[endpoints.stripe]`.
    pub(crate) fn configure(&self, more_config: &str) {
        let text = format!("{DEFAULT_CONFIG}{more_config}");
        let config: Config = text.parse().unwrap();
        for slot in config.slots() {
            match slot {
                Slot::ProviderKey(_) => {}
                Slot::ReadApiKey => self.add_secret(&slot, API_KEY),
                _ => self.add_secret(&slot, secret_for(&config, &slot).expose()),
            }
        }
        self.parameters().insert(CONFIG_PARAMETER.into(), text);
        // The functions keep their copy of the settings for up to a minute.
        self.advance(60);
    }

    pub(crate) fn parameters(&self) -> MutexGuard<'_, BTreeMap<String, String>> {
        self.parameters.values.lock().unwrap()
    }

    pub(crate) fn add_secret(&self, slot: &Slot, text: &str) {
        let name = slot.parameter(&Secret::new(text).unwrap());
        self.parameters().insert(name, text.into());
    }

    /// Moves the functions' clock forward.
    pub(crate) fn advance(&self, seconds: i64) {
        self.seconds_ahead.fetch_add(seconds, SeqCst);
    }

    pub(crate) fn log_events(&self) -> Vec<LogEvent> {
        self.log_events.lock().unwrap().clone()
    }
}

/// Returns [`SECRET`], unless the slot's scheme can make no key of that.
fn secret_for(config: &Config, slot: &Slot) -> Secret {
    let usual = Secret::new(SECRET).unwrap();
    match slot {
        Slot::Signing(name) if !config.endpoints[name].scheme.can_sign_with(&usual) => {
            secrets::generate(config, slot).unwrap()
        }
        _ => usual,
    }
}
