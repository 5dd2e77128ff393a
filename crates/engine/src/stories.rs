//! Keeps the stories that `trigger` has played, so that a later one can go on from them.

use hookbook_books::{EndpointName, EventId, ObjectKey, RecordKind, Reference};
use hookbook_store::RecordKey;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use crate::{Engine, Result};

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
