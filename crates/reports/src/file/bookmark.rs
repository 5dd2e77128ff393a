//! How far the file has followed the table.

use std::collections::BTreeMap;

use futures::StreamExt;
use futures::future::try_join_all;
use hookbook_books::{EDITION, EndpointName, PlanName, Policy};
use hookbook_store::{IndexEntry, Job, PinnedRules, RECORDING_MARGIN, ReceiptKey, Table};
use jiff::{SignedDuration, Timestamp};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use crate::columns::{Queries, json};
use crate::{Error, Result};

const SCHEMA: &str = include_str!("schema.sql");
/// Raise this when the same events would give other rows, and the schema stays as it is.
const REVISION: u32 = 1;

#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Bookmark {
    maker: String,
    /// The rules that the receipts were read by.
    pub(super) pins: BTreeMap<EndpointName, PinnedRules>,
    /// What each plan was sold as, from the lowest plan up.
    pub(super) plans: Vec<(PlanName, Vec<String>)>,
    /// How many entries of the log of erased bodies have been followed.
    pub(super) erased: u64,
    /// The same, as of when the file was last rid of all traces of what it once held.
    pub(super) purged: u64,
    /// How far retention had come at each endpoint where it runs.
    pub(super) expired_until: BTreeMap<EndpointName, Timestamp>,
    pub(super) arrivals: Arrivals,
}

impl Bookmark {
    /// Reads where the table stands, apart from its arrivals. That comes before any receipt is
    /// read, so whatever happens meanwhile is left for the next update.
    pub(super) async fn of_table(table: &Table, policy: &Policy) -> Result<Self> {
        let (control, erased) = tokio::try_join!(table.control(), table.count_erased_bodies())?;
        let endpoints = || control.pinned.keys();
        let retention =
            try_join_all(endpoints().map(|name| table.job(Job::Retention, name))).await?;
        let expired_until = endpoints()
            .zip(retention)
            .filter_map(|(name, until)| Some((name.clone(), until?)));
        let plans = policy
            .plans
            .iter()
            .map(|plan| (plan.name.clone(), plan.sold_as.iter().cloned().collect()));
        Ok(Self {
            maker: this_maker(),
            plans: plans.collect(),
            erased,
            purged: erased,
            expired_until: expired_until.collect(),
            pins: control.pinned,
            arrivals: Arrivals::default(),
        })
    }

    /// Returns the bookmark of a file that has been brought here from `earlier`.
    pub(super) fn following(self, earlier: Option<&Self>, arrivals: Arrivals) -> Self {
        Self {
            purged: earlier.map_or(self.erased, |earlier| earlier.purged),
            arrivals,
            ..self
        }
    }

    /// Reads the file's bookmark. If the file is empty, it gets its tables instead.
    pub(super) fn load_or_create_tables(file: &Connection) -> Result<Option<Self>> {
        if file
            .select("SELECT 1 FROM sqlite_schema LIMIT 1", [], |_| Ok(()))?
            .is_empty()
        {
            file.execute_batch(SCHEMA)?;
            return Ok(None);
        }
        Self::load(file).map(Some)
    }

    pub(super) fn load(file: &Connection) -> Result<Self> {
        let stored = file.find("SELECT json FROM bookmark", [], |row| row.json("json"))?;
        stored.ok_or(Error::Outdated)
    }

    pub(super) fn save(&self, file: &Connection) -> Result<()> {
        let sql = "REPLACE INTO bookmark (rowid, json) VALUES (1, ?)";
        Ok(file.run(sql, [json(self)])?)
    }

    /// Fails unless reading what has changed can bring a file from here to `present`.
    pub(super) async fn ensure_leads_to(&self, present: &Self, table: &Table) -> Result<()> {
        let mut pins = self.pins.iter();
        let has_same_rules = pins.all(|(name, pin)| present.pins.get(name) == Some(pin));
        // No receipt is ever deleted, so a table that lacks one has been restored or replaced.
        let has_gone_back = match &self.arrivals.witness {
            Some(key) => table.receipts([key.clone()]).next().await.is_none(),
            None => false,
        };
        let is_same_table = !has_gone_back && self.erased <= present.erased;
        if self.maker == present.maker && has_same_rules && is_same_table {
            Ok(())
        } else {
            Err(Error::Outdated)
        }
    }
}

fn this_maker() -> String {
    let release = env!("CARGO_PKG_VERSION");
    format!("{release} {EDITION} {REVISION}\n{SCHEMA}")
}

/// Which of the processed receipts the file is sure to have, by their time of arrival.
///
/// The index lags, so having seen an arrival does not prove that all the earlier ones have been seen.
/// A listing that begins a margin later does, and one that begins sooner proves that much less. Only
/// lengths of time are taken from the operator's clock, so it may be set wrong.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Arrivals {
    /// The next listing begins here.
    pub(super) complete_until: Timestamp,
    /// The newest arrival that an earlier listing saw.
    seen_until: Timestamp,
    /// When that listing began.
    seen_at: Timestamp,
    /// The newest receipt that has been seen.
    witness: Option<ReceiptKey>,
}

impl Arrivals {
    /// Returns what holds after a scan that began at `now`, when this was the newest arrival.
    pub(super) fn after_scan(newest: Option<&IndexEntry>, now: Timestamp) -> Self {
        let arrivals = Self::default().after_listing(newest, now);
        Self {
            complete_until: (arrivals.seen_until - RECORDING_MARGIN).max(Timestamp::UNIX_EPOCH),
            ..arrivals
        }
    }

    /// Returns what holds after a listing that began at `now`, and found this newest arrival.
    pub(super) fn after_listing(mut self, newest: Option<&IndexEntry>, now: Timestamp) -> Self {
        let Some(newest) = newest else {
            return self;
        };
        self.witness = newest.receipt_key().ok();
        let still_to_wait = RECORDING_MARGIN - now.duration_since(self.seen_at);
        let proven = self.seen_until - still_to_wait.clamp(SignedDuration::ZERO, RECORDING_MARGIN);
        self.complete_until = self.complete_until.max(proven);

        let newest = newest.received.min(now);
        if newest > self.seen_until {
            self.seen_until = newest;
            self.seen_at = now;
        }
        self
    }
}
