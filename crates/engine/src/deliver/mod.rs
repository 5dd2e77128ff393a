//! Takes notices to the app.
//!
//! The courier has a queue of its own, so a slow app delays neither the receiver nor the books.

mod envelope;
mod post;
mod retry;

use std::time::Duration;

use futures::future::join_all;
use hookbook_config::{Address, Destination};
use hookbook_store::{Bus, BusEvent, Notice, NoticeKey, StoreError, StoredNotice};
use url::Url;

use envelope::Composer;
use post::Poster;
use retry::{Failure, Taken};

use crate::{Engine, Settings, log_trouble};

/// How long the app has to answer.
pub const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(10);

/// Delivers notices. It lasts as long as its process, since it remembers who has just timed out.
pub struct Courier {
    engine: Engine,
    poster: Poster,
    bus: Bus,
}

/// A notice that is ready to go.
struct ReadyNotice {
    stored: StoredNotice,
    body: String,
}

/// A batch of notices, sorted by how they travel.
#[derive(Default)]
struct Batch<'a> {
    by_post: Vec<(ReadyNotice, &'a Url)>,
    by_bus: Vec<(ReadyNotice, &'a str)>,
}

impl Courier {
    /// Makes a courier that gives the app `attempt_timeout` to answer.
    pub fn new(engine: Engine, bus: Bus, attempt_timeout: Duration) -> reqwest::Result<Self> {
        let poster = Poster::new(engine.clock.clone(), attempt_timeout)?;
        Ok(Self {
            engine,
            poster,
            bus,
        })
    }

    /// Makes one attempt at each of these notices, side by side, and stores how it went. Returns
    /// the notices for which our own store failed. Whatever the app answers is no such failure.
    pub async fn deliver(&self, keys: Vec<NoticeKey>) -> Vec<NoticeKey> {
        let settings = match self.engine.settings().await {
            Ok(settings) => settings,
            Err(error) => {
                log_trouble("delivering notices", error);
                return keys;
            }
        };

        let mut unfinished = Vec::new();
        let mut batch = Batch::default();
        let preparing = keys.iter().map(|key| self.prepare(key, &settings));
        for (key, prepared) in keys.iter().zip(join_all(preparing).await) {
            match prepared {
                Ok(Some((ready, address))) => batch.add(ready, address),
                Ok(None) => {}
                Err(error) => {
                    log_trouble("delivering notices", error);
                    unfinished.push(key.clone());
                }
            }
        }

        let posting = batch
            .by_post
            .iter()
            .map(|(ready, url)| self.post(ready, url, &settings));
        let (posted, published) = futures::join!(join_all(posting), self.publish(&batch.by_bus));
        let results = posted.into_iter().chain(published);
        unfinished.extend(results.filter_map(Result::err));
        unfinished
    }

    /// Reads a notice and writes its body. Returns `None` if there is nothing to send.
    async fn prepare<'s>(
        &self,
        key: &NoticeKey,
        settings: &'s Settings,
    ) -> Result<Option<(ReadyNotice, &'s Address)>, StoreError> {
        let engine = &self.engine;
        let Some(stored) = engine.table.notice(key).await? else {
            return Ok(None);
        };
        let notice = &stored.notice;
        // The sweeper's clock may be ahead of ours, and then it will send the notice round again.
        let is_early = notice.is_scheduled && engine.now() < notice.since;
        if notice.has_failed() || is_early {
            return Ok(None);
        }
        let destination = settings.config.destinations.get(&key.destination);
        if notice.is_scheduled && !is_still_wanted(notice, destination) {
            engine.table.delete_notice(key).await?;
            return Ok(None);
        }
        let Some(destination) = destination else {
            let failure = Failure::because("the destination is not in the settings");
            retry::retry_or_give_up(engine, &stored, failure).await?;
            return Ok(None);
        };

        let composer = Composer {
            engine,
            settings,
            destination,
            notice,
        };
        match composer.body().await {
            Ok(Some(body)) => {
                return Ok(Some((ReadyNotice { stored, body }, &destination.address)));
            }
            Ok(None) => engine.table.delete_notice(key).await?,
            // That lasts until someone mends it, so the notice must show it, and in the end fail.
            Err(damage @ StoreError::Damaged { .. }) => {
                retry::retry_or_give_up(engine, &stored, Failure::because(damage)).await?;
            }
            Err(trouble) => return Err(trouble),
        }
        Ok(None)
    }

    async fn post(
        &self,
        ready: &ReadyNotice,
        url: &Url,
        settings: &Settings,
    ) -> Result<(), NoticeKey> {
        let result = self.poster.post(ready, url, &settings.secrets).await;
        self.conclude(ready, result).await
    }

    /// Publishes the notices together, and concludes each by its own result.
    async fn publish(&self, notices: &[(ReadyNotice, &str)]) -> Vec<Result<(), NoticeKey>> {
        let event = |(ready, bus): &(ReadyNotice, &str)| BusEvent {
            bus: (*bus).to_owned(),
            detail_type: ready.stored.notice.kind.clone(),
            detail: ready.body.clone(),
        };
        let events: Vec<_> = notices.iter().map(event).collect();
        let results = self.bus.publish(&events).await;

        let mut concluding = Vec::new();
        for ((ready, _), result) in notices.iter().zip(results) {
            let result = match result {
                Ok(()) => Ok(Taken { status: None }),
                Err(error) => Err(Failure::because(error)),
            };
            concluding.push(self.conclude(ready, result));
        }
        join_all(concluding).await
    }

    /// Stores the result of an attempt. If that fails, the error names the notice.
    async fn conclude(
        &self,
        ready: &ReadyNotice,
        result: Result<Taken, Failure>,
    ) -> Result<(), NoticeKey> {
        let stored = match result {
            Ok(taken) => retry::finish(&self.engine, &ready.stored.notice, taken).await,
            Err(failure) => retry::retry_or_give_up(&self.engine, &ready.stored, failure).await,
        };
        stored.map_err(|error| {
            log_trouble("delivering notices", error);
            ready.stored.notice.key.clone()
        })
    }
}

impl<'a> Batch<'a> {
    fn add(&mut self, ready: ReadyNotice, address: &'a Address) {
        match address {
            Address::Url(url) => self.by_post.push((ready, url)),
            Address::EventBus(bus) => self.by_bus.push((ready, bus)),
        }
    }
}

/// The settings may have changed in the months since a notice was scheduled.
fn is_still_wanted(notice: &Notice, destination: Option<&Destination>) -> bool {
    let kind = notice.kind.parse();
    destination.is_some_and(|destination| kind.is_ok_and(|kind| destination.lists(kind)))
}
