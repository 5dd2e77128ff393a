//! Where long jobs keep their place between runs.

use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::key::ONLY;
use super::schema::EXPIRES;
use super::{ItemKey, Table, all, doc, doc_in, item, number};
use crate::Result;

#[derive(Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Job {
    /// The scheduler's reconciliation in progress.
    Reconcile,
    /// The last reconciliation that finished.
    Report,
    Backfill,
    Retention,
}

fn key(job: Job, endpoint: &str) -> ItemKey {
    ItemKey::new(&["K", job.into(), endpoint], &[ONLY])
}

fn page_key(endpoint: &str, run: Timestamp, page: &str) -> ItemKey {
    ItemKey::new(
        &["K", "listed", endpoint, &run.as_microsecond().to_string()],
        &[page],
    )
}

impl Table {
    pub async fn job<T: DeserializeOwned>(&self, job: Job, endpoint: &str) -> Result<Option<T>> {
        self.get(&key(job, endpoint), None)
            .await?
            .as_ref()
            .map(doc_in)
            .transpose()
    }

    pub async fn save_job(&self, job: Job, endpoint: &str, state: &impl Serialize) -> Result<()> {
        self.put(item(&key(job, endpoint), [doc(state)])).await
    }

    pub async fn end_job(&self, job: Job, endpoint: &str) -> Result<()> {
        self.delete(&key(job, endpoint)).await
    }

    /// Keeps the hashes of some ids that the provider listed during a run. Saving the same page again changes nothing.
    pub async fn save_listed(
        &self,
        endpoint: &str,
        run: Timestamp,
        hashes: &[u64],
        expires: Timestamp,
    ) -> Result<()> {
        for page in hashes.chunks(10_000) {
            let key = page_key(endpoint, run, &format!("{}+{}", page[0], page.len()));
            self.put(item(
                &key,
                [doc(&page), (EXPIRES, number(expires.as_second()))],
            ))
            .await?;
        }
        Ok(())
    }

    pub async fn listed(&self, endpoint: &str, run: Timestamp) -> Result<Vec<u64>> {
        let pages = all(self.partition(&page_key(endpoint, run, "").pk, "")).await?;
        Ok(pages
            .iter()
            .map(doc_in::<Vec<u64>>)
            .collect::<Result<Vec<_>>>()?
            .concat())
    }
}
