//! What a worker must know before it touches the books. It is one small partition, which is read
//! in one query.

use std::collections::{BTreeMap, BTreeSet};

use hookbook_books::{EDITION, EndpointName, Rules};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::item::{Item, number};
use super::key::ONLY;
use super::write::Condition;
use super::{ItemKey, Table, Turn};
use crate::Result;

pub(super) const PARTITION: &str = "C";

/// The rules, turns and matched secrets of every endpoint.
#[derive(Clone, Debug, Default)]
pub struct Control {
    /// The rules of each endpoint that has books.
    pub pinned: BTreeMap<EndpointName, PinnedRules>,
    /// The latest turn at each endpoint that has had one.
    pub turns: BTreeMap<EndpointName, Turn>,
    /// When each signing secret last matched, to the minute, by its fingerprint.
    pub matched: BTreeMap<EndpointName, BTreeMap<String, Timestamp>>,
    /// The endpoints whose books have counted an event of a connected account.
    pub with_connected: BTreeSet<EndpointName>,
}

/// The rules that an endpoint's books are kept by, whatever the settings say by now.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PinnedRules {
    /// The rules themselves.
    pub rules: Rules,
    /// When the endpoint's first receipt arrived.
    pub since: Timestamp,
    /// The [`EDITION`] by which the oldest of its records were worked out.
    #[serde(default = "first_edition")]
    pub edition: u32,
}

fn first_edition() -> u32 {
    1
}

impl PinnedRules {
    /// Tells whether this release would read some of the endpoint's events differently.
    pub fn is_outdated(&self) -> bool {
        self.edition < EDITION
    }

    pub(super) fn to_item(&self, endpoint: &EndpointName) -> Item {
        let key = ItemKey::new(&[PARTITION], &["rules", endpoint.as_str(), ONLY]);
        Item::new(&key).with_doc(self)
    }
}

impl Control {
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
                    control.turns.insert(endpoint, item.doc()?);
                }
                "matched" => {
                    let matches = control.matched.entry(endpoint).or_default();
                    matches.insert(fingerprint, item.doc()?);
                }
                "connected" => {
                    control.with_connected.insert(endpoint);
                }
                _ => {}
            }
        }
        Ok(control)
    }

    /// Gives an endpoint its rules, unless it has some already.
    pub async fn pin_rules(&self, endpoint: &EndpointName, pinned: &PinnedRules) -> Result<()> {
        self.put_if(pinned.to_item(endpoint), Condition::is_absent())
            .await?;
        Ok(())
    }

    /// Notes that the endpoint's books have counted an event of a connected account.
    pub async fn note_connected(&self, endpoint: &EndpointName) -> Result<()> {
        let key = ItemKey::new(&[PARTITION], &["connected", endpoint.as_str(), ONLY]);
        self.put_if(Item::new(&key), Condition::is_absent()).await?;
        Ok(())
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
}
