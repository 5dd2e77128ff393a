//! What a worker must know before it touches the books. It is one small partition, read in one query.

use std::collections::BTreeMap;

use hookbook_books::Rules;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::key::{ONLY, split};
use super::write::Condition;
use super::{ItemKey, Table, all, doc, doc_in, item, number};
use crate::Result;

/// By endpoint.
#[derive(Clone, Debug, Default)]
pub struct Control {
    pub pinned: BTreeMap<String, Pinned>,
    /// Expired ones too: such a one was left by a rebuild that did not finish.
    pub pauses: BTreeMap<String, Pause>,
    /// When each secret last matched, to the minute, by its fingerprint.
    pub matched: BTreeMap<String, BTreeMap<String, Timestamp>>,
}

/// The rules that an endpoint's books are kept by.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pinned {
    pub rules: Rules,
    /// When the endpoint's first receipt arrived.
    pub since: Timestamp,
}

/// Keeps workers off an endpoint's books. It expires, in case its holder dies.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pause {
    pub holder: u64,
    pub until: Timestamp,
}

impl Control {
    pub fn is_paused(&self, endpoint: &str, now: Timestamp) -> bool {
        self.pauses
            .get(endpoint)
            .is_some_and(|pause| now < pause.until)
    }

    pub fn last_delivery(&self, endpoint: &str) -> Option<Timestamp> {
        self.matched.get(endpoint)?.values().max().copied()
    }
}

fn key(what: &str, endpoint: &str, detail: &str) -> ItemKey {
    ItemKey::new(&["C"], &[what, endpoint, detail])
}

impl Table {
    pub async fn control(&self) -> Result<Control> {
        let mut control = Control::default();
        for item in all(self.partition("C", "")).await? {
            let key = ItemKey::of(&item);
            let [what, endpoint, detail] = split(&key.sk).ok_or_else(|| key.unexpected())?;
            match what.as_str() {
                "rules" => drop(control.pinned.insert(endpoint, doc_in(&item)?)),
                "pause" => drop(control.pauses.insert(endpoint, doc_in(&item)?)),
                "matched" => drop(
                    control
                        .matched
                        .entry(endpoint)
                        .or_default()
                        .insert(detail, doc_in(&item)?),
                ),
                _ => {}
            }
        }
        Ok(control)
    }

    /// Has no effect on an endpoint that has rules already.
    pub async fn pin(&self, endpoint: &str, pinned: &Pinned) -> Result<()> {
        let is_first = Condition::new("attribute_not_exists(pk)", []);
        self.put_if(item(&key("rules", endpoint, ONLY), [doc(pinned)]), is_first)
            .await
            .map(drop)
    }

    /// For a rebuild only.
    pub async fn repin(&self, endpoint: &str, pinned: &Pinned) -> Result<()> {
        self.put(item(&key("rules", endpoint, ONLY), [doc(pinned)]))
            .await
    }

    pub async fn note_match(&self, endpoint: &str, fingerprint: &str, at: Timestamp) -> Result<()> {
        let seconds = || number(at.as_second());
        let is_later = Condition::new(
            "attribute_not_exists(pk) OR rev < :at",
            [(":at", seconds())],
        );
        self.put_if(
            item(
                &key("matched", endpoint, fingerprint),
                [doc(&at), ("rev", seconds())],
            ),
            is_later,
        )
        .await
        .map(drop)
    }

    /// Takes or renews the pause. False if another holder's is still running.
    pub async fn pause(&self, endpoint: &str, pause: &Pause, now: Timestamp) -> Result<bool> {
        let attributes = [
            doc(pause),
            ("holder", number(pause.holder)),
            ("rev", number(pause.until.as_second())),
        ];
        let values = [
            (":holder", number(pause.holder)),
            (":now", number(now.as_second())),
        ];
        let is_free = Condition::new(
            "attribute_not_exists(pk) OR holder = :holder OR rev < :now",
            values,
        );
        Ok(self
            .put_if(item(&key("pause", endpoint, ONLY), attributes), is_free)
            .await?
            .happened())
    }

    pub async fn resume(&self, endpoint: &str) -> Result<()> {
        self.delete(&key("pause", endpoint, ONLY)).await
    }
}
