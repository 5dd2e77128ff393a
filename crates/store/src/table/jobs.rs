//! Where long jobs keep their place between runs.

use hookbook_books::EndpointName;
use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::item::{Item, number};
use super::key::{ONLY, join};
use super::schema::EXPIRES;
use super::{ItemKey, Table};
use crate::Result;

const HASHES_PER_ITEM: usize = 10_000;

/// A job of which each endpoint has at most one.
#[derive(Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Job {
    /// The daily reconciliation, while it is under way.
    Reconcile,
    /// The result of the last reconciliation that finished.
    #[strum(serialize = "report")]
    LastReconciliation,
    /// What reconciliations have found, until someone has dealt with it.
    Findings,
    /// Why the last reconciliation did not finish, until one does.
    #[strum(serialize = "failure")]
    ReconciliationFailure,
    /// A backfill, while it is under way.
    Backfill,
    /// How far the removal of old bodies has come.
    Retention,
}

impl Job {
    fn key(self, endpoint: &EndpointName) -> ItemKey {
        ItemKey::new(&["K", self.into(), endpoint.as_str()], &[ONLY])
    }
}

impl Table {
    /// Returns the state that the job last saved, unless it has ended since.
    pub async fn job<T: DeserializeOwned>(
        &self,
        job: Job,
        endpoint: &EndpointName,
    ) -> Result<Option<T>> {
        let item = self.get(&job.key(endpoint)).await?;
        item.map(|item| item.doc()).transpose()
    }

    /// Saves the job's state, in place of any earlier one.
    pub async fn save_job(
        &self,
        job: Job,
        endpoint: &EndpointName,
        state: &impl Serialize,
    ) -> Result<()> {
        self.put(Item::new(&job.key(endpoint)).with_doc(state))
            .await
    }

    /// Forgets the job's state.
    pub async fn end_job(&self, job: Job, endpoint: &EndpointName) -> Result<()> {
        self.delete(&job.key(endpoint)).await
    }

    /// Returns the stories that `hookbook trigger` has played for the user who has this hash.
    pub async fn script<T: DeserializeOwned>(
        &self,
        endpoint: &EndpointName,
        user: &str,
    ) -> Result<Option<T>> {
        let item = self.get(&script_key(endpoint, user)).await?;
        item.map(|item| item.doc()).transpose()
    }

    /// Saves those stories, in place of any earlier ones.
    pub async fn save_script(
        &self,
        endpoint: &EndpointName,
        user: &str,
        script: &impl Serialize,
    ) -> Result<()> {
        self.put(Item::new(&script_key(endpoint, user)).with_doc(script))
            .await
    }

    /// Keeps the report of a reconciliation that a later one has `replaced`, until it expires.
    pub async fn keep_earlier_report(
        &self,
        endpoint: &EndpointName,
        report: &impl Serialize,
        replaced: Timestamp,
        expires: Timestamp,
    ) -> Result<()> {
        let key = ItemKey {
            pk: earlier_reports_partition(endpoint),
            sk: replaced.as_microsecond().to_string(),
        };
        let item = Item::new(&key).with_doc(report);
        self.put(item.with(EXPIRES, number(expires.as_second())))
            .await
    }

    /// Returns the reports that have been kept so, the oldest first.
    pub async fn earlier_reports<T: DeserializeOwned>(
        &self,
        endpoint: &EndpointName,
    ) -> Result<Vec<T>> {
        let items = self.partition(&earlier_reports_partition(endpoint)).await?;
        items.iter().map(Item::doc).collect()
    }

    /// Keeps the hashes of some event ids that the provider listed in the reconciliation that
    /// began at `started`. Saving the same hashes again changes nothing.
    pub async fn save_listed_ids(
        &self,
        endpoint: &EndpointName,
        started: Timestamp,
        hashes: &[u64],
        expires: Timestamp,
    ) -> Result<()> {
        for hashes in hashes.chunks(HASHES_PER_ITEM) {
            let key = ItemKey {
                pk: listed_ids_partition(endpoint, started),
                sk: format!("{}+{}", hashes[0], hashes.len()),
            };
            let item = Item::new(&key)
                .with_doc(&hashes)
                .with(EXPIRES, number(expires.as_second()));
            self.put(item).await?;
        }
        Ok(())
    }

    /// Returns all the hashes that were saved for the reconciliation that began at `started`.
    pub async fn listed_ids(
        &self,
        endpoint: &EndpointName,
        started: Timestamp,
    ) -> Result<Vec<u64>> {
        let partition = listed_ids_partition(endpoint, started);
        let mut hashes = Vec::new();
        for item in self.partition(&partition).await? {
            hashes.extend(item.doc::<Vec<u64>>()?);
        }
        Ok(hashes)
    }
}

fn earlier_reports_partition(endpoint: &EndpointName) -> String {
    join(&["K", "earlier", endpoint.as_str()])
}

fn listed_ids_partition(endpoint: &EndpointName, started: Timestamp) -> String {
    // A saved reconciliation keeps its start in whole seconds, so only those may name it.
    let microseconds = started.as_second() * 1_000_000;
    join(&["K", "listed", endpoint.as_str(), &microseconds.to_string()])
}

fn script_key(endpoint: &EndpointName, user: &str) -> ItemKey {
    ItemKey::new(&["K", "script", endpoint.as_str()], &[user])
}
