//! What a worker must know before it touches the books. It is one small partition, which is read
//! in one query.

use std::collections::BTreeMap;

use hookbook_books::{EndpointName, Rules};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::item::{Item, number};
use super::key::ONLY;
use super::write::Condition;
use super::{ItemKey, Table};
use crate::Result;

const PARTITION: &str = "C";

/// The rules, pauses and matched secrets of every endpoint.
#[derive(Clone, Debug, Default)]
pub struct Control {
    /// The rules of each endpoint that has books.
    pub pinned: BTreeMap<EndpointName, PinnedRules>,
    /// The pauses. One that has expired was left by a rebuild that did not finish.
    pub pauses: BTreeMap<EndpointName, Pause>,
    /// When each signing secret last matched, to the minute, by its fingerprint.
    pub matched: BTreeMap<EndpointName, BTreeMap<String, Timestamp>>,
}

/// The rules that an endpoint's books are kept by, whatever the settings say by now.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PinnedRules {
    /// The rules themselves.
    pub rules: Rules,
    /// When the endpoint's first receipt arrived.
    pub since: Timestamp,
}

/// Keeps workers off an endpoint's books.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pause {
    /// A random number that names the command which holds the pause.
    pub holder: u64,
    /// When the pause ends by itself, in case its holder dies.
    pub until: Timestamp,
}

impl Control {
    /// Tells whether workers must keep off this endpoint's books.
    pub fn is_paused(&self, endpoint: &EndpointName, now: Timestamp) -> bool {
        self.pauses
            .get(endpoint)
            .is_some_and(|pause| now < pause.until)
    }

    /// Returns, to the minute, when the endpoint last took a delivery.
    pub fn last_delivery(&self, endpoint: &EndpointName) -> Option<Timestamp> {
        self.matched.get(endpoint)?.values().max().copied()
    }

    /// Returns, to the minute, when this signing secret last verified a delivery.
    pub fn last_match(&self, endpoint: &EndpointName, fingerprint: &str) -> Option<Timestamp> {
        self.matched.get(endpoint)?.get(fingerprint).copied()
    }
}

impl Table {
    /// Reads the whole partition.
    pub async fn control(&self) -> Result<Control> {
        let mut control = Control::default();
        for item in self.partition(PARTITION).await? {
            let [kind, endpoint, fingerprint] = item.key().sk_parts()?;
            let endpoint = EndpointName::from(endpoint);
            match kind.as_str() {
                "rules" => {
                    control.pinned.insert(endpoint, item.doc()?);
                }
                "pause" => {
                    control.pauses.insert(endpoint, item.doc()?);
                }
                "matched" => {
                    let matches = control.matched.entry(endpoint).or_default();
                    matches.insert(fingerprint, item.doc()?);
                }
                _ => {}
            }
        }
        Ok(control)
    }

    /// Gives an endpoint its rules, unless it has some already.
    pub async fn pin_rules(&self, endpoint: &EndpointName, pinned: &PinnedRules) -> Result<()> {
        let item = Item::new(&rules_key(endpoint)).with_doc(pinned);
        let is_first = Condition::new("attribute_not_exists(pk)");
        self.put_if(item, is_first).await?;
        Ok(())
    }

    /// Gives an endpoint other rules. Only a rebuild may do that.
    pub async fn replace_rules(&self, endpoint: &EndpointName, pinned: &PinnedRules) -> Result<()> {
        self.put(Item::new(&rules_key(endpoint)).with_doc(pinned))
            .await
    }

    /// Notes that a signing secret matched at this time, unless a later match is known.
    pub async fn note_match(
        &self,
        endpoint: &EndpointName,
        fingerprint: &str,
        at: Timestamp,
    ) -> Result<()> {
        let key = ItemKey::new(&[PARTITION], &["matched", endpoint.as_str(), fingerprint]);
        // A condition cannot look into `doc`, so `rev` repeats the time.
        let seconds = number(at.as_second());
        let item = Item::new(&key).with_doc(&at).with("rev", seconds.clone());
        let is_later = Condition::new("attribute_not_exists(pk) OR rev < :at").with(":at", seconds);
        self.put_if(item, is_later).await?;
        Ok(())
    }

    /// Takes or renews the pause. Returns false if another holder's pause is still running.
    pub async fn pause(
        &self,
        endpoint: &EndpointName,
        pause: &Pause,
        now: Timestamp,
    ) -> Result<bool> {
        // A condition cannot look into `doc`, so `holder` and `rev` repeat who and until when.
        let item = Item::new(&pause_key(endpoint))
            .with_doc(pause)
            .with("holder", number(pause.holder))
            .with("rev", number(pause.until.as_second()));
        let is_free = Condition::new("attribute_not_exists(pk) OR holder = :holder OR rev < :now")
            .with(":holder", number(pause.holder))
            .with(":now", number(now.as_second()));
        Ok(self.put_if(item, is_free).await?.is_written())
    }

    /// Ends the endpoint's pause.
    pub async fn resume(&self, endpoint: &EndpointName) -> Result<()> {
        self.delete(&pause_key(endpoint)).await
    }
}

fn rules_key(endpoint: &EndpointName) -> ItemKey {
    ItemKey::new(&[PARTITION], &["rules", endpoint.as_str(), ONLY])
}

fn pause_key(endpoint: &EndpointName) -> ItemKey {
    ItemKey::new(&[PARTITION], &["pause", endpoint.as_str(), ONLY])
}
