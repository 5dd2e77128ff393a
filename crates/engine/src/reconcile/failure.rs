//! Why an endpoint's reconciliation is not getting through, until one does.

use hookbook_books::EndpointName;
use hookbook_store::{Job, StoreError};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Engine, Error, log_trouble};

#[derive(Serialize, Deserialize)]
pub(crate) struct Failure {
    /// When the first of the runs failed.
    pub(crate) since: Timestamp,
    /// What stopped the last.
    pub(crate) error: String,
}

impl Failure {
    pub(crate) async fn of(
        engine: &Engine,
        endpoint: &EndpointName,
    ) -> Result<Option<Self>, StoreError> {
        engine.table.job(Job::ReconciliationFailure, endpoint).await
    }

    /// Stores what has stopped a run, unless it was asked for what cannot be reconciled at all.
    pub(crate) async fn note(engine: &Engine, endpoint: &EndpointName, error: &Error) {
        if matches!(error, Error::NotConfigured(_) | Error::NoAccount(_)) {
            return;
        }
        let noting = async {
            let earlier = Self::of(engine, endpoint).await?;
            let failure = Self {
                since: earlier.map_or(engine.now(), |earlier| earlier.since),
                error: error.to_string(),
            };
            engine
                .table
                .save_job(Job::ReconciliationFailure, endpoint, &failure)
                .await
        };
        if let Err(trouble) = noting.await {
            log_trouble("noting a failed reconciliation", trouble);
        }
    }
}
