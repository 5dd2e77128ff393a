//! Puts the pages' questions to the report file, one at a time.
//!
//! Making the file can take minutes. That goes on in the background, and meanwhile pages say so.

use std::sync::Arc;

use anyhow::Context;
use hookbook_reports::{Answer, Snapshot, Zone};
use tokio::sync::{Mutex, oneshot};

use crate::Site;
use crate::background::{self, Meter};
use crate::trouble::{Result, Trouble};

/// A page waits for an update of up to this many events or objects, which takes about a second.
const LONG_UPDATE: usize = 5000;

/// A question that can be handed to another thread.
pub(crate) trait Question<T>:
    Fn(&Snapshot) -> hookbook_reports::Result<T> + Send + 'static
{
}

impl<T, F: Fn(&Snapshot) -> hookbook_reports::Result<T> + Send + 'static> Question<T> for F {}

#[derive(Default)]
pub(crate) struct Reports {
    /// Whoever holds this has the file. In it is the failure of an update that no page waited for.
    lock: Arc<Mutex<Option<hookbook_reports::Error>>>,
    meter: Meter,
}

impl Reports {
    pub(crate) async fn ask<T: Send + 'static>(
        &self,
        site: Arc<Site>,
        zone: Zone,
        question: impl Question<T>,
    ) -> Result<Answer<T>> {
        tokio::select! {
            answer = self.ask_when_free(site, zone, question) => answer,
            Some(step) = self.meter.passes(LONG_UPDATE) => Err(Trouble::Loading(step)),
        }
    }

    async fn ask_when_free<T: Send + 'static>(
        &self,
        site: Arc<Site>,
        zone: Zone,
        question: impl Question<T>,
    ) -> Result<Answer<T>> {
        let mut lock = self.lock.clone().lock_owned().await;
        if let Some(unseen_failure) = lock.take() {
            return Err(unseen_failure.into());
        }
        let meter = self.meter.clone();
        let (sender, answer) = oneshot::channel();
        background::start(async move || {
            let answer = site
                .report_file
                .ask(&site.engine, &zone, &meter, question)
                .await;
            meter.reset();
            if let Err(Err(failure)) = sender.send(answer) {
                *lock = Some(failure);
            }
        })?;
        Ok(answer.await.context("the report file gave no answer")??)
    }
}
