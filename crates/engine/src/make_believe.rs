//! What `trigger` and `send --wait` need, to put made-up events into books that are only for tests.

use hookbook_books::{EndpointName, EventId, ObjectKey, RecordKind, Reference, Rules};
use hookbook_config::Endpoint;
use hookbook_store::RecordKey;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use crate::{Engine, Error, Result, Settings, accounts, endpoints};

/// How the serial of a story begins. Its events' ids begin with `evt_` and that.
const SERIAL_PREFIX: &str = "trigger_";
const USER_HASH_BYTES: usize = 16;
/// So many digits of a user's hash go into a serial.
const SERIAL_DIGITS: usize = 8;

/// Tells whether an event's id is one that `trigger` gives.
pub(crate) fn is_triggered(id: &EventId) -> bool {
    let serial = id.as_str().strip_prefix("evt_");
    serial.is_some_and(|serial| serial.starts_with(SERIAL_PREFIX))
}

/// Fails if the endpoint's settings or its provider key say that it is live.
pub async fn ensure_not_set_to_live(engine: &Engine, endpoint: &Endpoint) -> Result<()> {
    let rules = endpoints::rules_of(engine, endpoint).await?;
    check_not_set_to_live(&*engine.settings().await?, endpoint, &rules)
}

fn check_not_set_to_live(settings: &Settings, endpoint: &Endpoint, rules: &Rules) -> Result<()> {
    let account = accounts::account(settings, &endpoint.name, rules);
    let key_is_live = account.ok().and_then(|account| account.is_live());
    let why = if [rules.livemode, endpoint.rules.livemode].contains(&Some(true)) {
        "are live, by the setting `livemode`"
    } else if key_is_live == Some(true) {
        "are live, by their provider key"
    } else {
        return Ok(());
    };
    Err(Error::LiveBooks {
        endpoint: endpoint.name.clone(),
        why,
    })
}

/// Fails unless no endpoint can hold real money. A user's access spans all of them, so a made-up
/// subscription at one would count beside the real ones at another.
pub async fn ensure_nothing_is_live(engine: &Engine) -> Result<()> {
    let settings = engine.settings().await?;
    for (name, endpoint) in &settings.config.endpoints {
        let rules = endpoints::rules_of(engine, endpoint).await?;
        check_not_set_to_live(&settings, endpoint, &rules)?;
        if endpoint.rules.livemode == Some(false) || !endpoints::keeps_books(&rules) {
            continue;
        }
        let recent = accounts::recent_deliveries(engine, name, &rules).await?;
        if recent.iter().any(|reading| reading.livemode != Some(false)) {
            return Err(Error::LiveBooks {
                endpoint: name.clone(),
                why: "hold events that are not marked as tests; if they are only for tests, set `livemode = false`",
            });
        }
    }
    Ok(())
}

/// Where the stories of one user at one endpoint are kept. It is known by a hash of their reference.
pub struct ScriptStore<'a> {
    engine: &'a Engine,
    endpoint: &'a EndpointName,
    user: String,
}

impl<'a> ScriptStore<'a> {
    /// Finds the place, and reads nothing yet.
    pub fn new(engine: &'a Engine, endpoint: &'a EndpointName, reference: &Reference) -> Self {
        let user = hex::encode(&Sha256::digest(reference.as_str())[..USER_HASH_BYTES]);
        Self {
            engine,
            endpoint,
            user,
        }
    }

    /// Returns the script that was last saved, if any was.
    pub async fn script<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        Ok(self.engine.table.script(self.endpoint, &self.user).await?)
    }

    /// Saves a script, in place of the last.
    pub async fn save(&self, script: &impl Serialize) -> Result<()> {
        Ok(self
            .engine
            .table
            .save_script(self.endpoint, &self.user, script)
            .await?)
    }

    /// Returns a serial for a script that begins now.
    pub fn new_serial(&self) -> String {
        let now = self.engine.now().as_second();
        format!("{SERIAL_PREFIX}{}{now:x}", &self.user[..SERIAL_DIGITS])
    }

    /// Tells whether a script's customer has been erased, so that their events would name no user.
    pub async fn is_erased(&self, customer: &str) -> Result<bool> {
        let key = RecordKey::new(
            self.endpoint,
            ObjectKey::new(RecordKind::Customer, customer),
        );
        Ok(self.engine.table.is_erased(&key).await?)
    }
}
