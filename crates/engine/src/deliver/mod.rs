//! Takes notices to the app.
//!
//! The courier has a queue of its own, so a slow app delays neither the receiver nor the books.

mod attempt;
mod envelope;
mod history;
mod post;
mod raw;
mod retry;

use std::time::Duration;

use futures::future::join_all;
use hookbook_config::{Address, Destination};
use hookbook_store::{Bus, BusEvent, Notice, NoticeKey, StoreError, StoredNotice};
use hookbook_verify::{Original, Scheme};
use jiff::Timestamp;
use url::Url;

use attempt::{Attempt, Outcome, Verdict};
use envelope::Composer;
use post::Poster;

use crate::{Engine, LogEvent, NoticeOutcome, Settings, health, log_trouble};

/// How long the app has to answer.
pub const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(10);

/// Delivers notices. It lasts as long as its process, since it remembers who has just timed out.
pub struct Courier {
    engine: Engine,
    poster: Poster,
    bus: Bus,
}

/// A notice that is ready to go.
struct ReadyNotice<'a> {
    stored: StoredNotice,
    destination: &'a Destination,
    content: Content<'a>,
}

/// What a destination is to receive, before it is signed.
enum Content<'a> {
    /// Hookbook's own JSON.
    Envelope(String),
    /// The provider's request.
    Raw(&'a Scheme, Box<Original>),
}

/// What comes of working out a notice's content.
enum Preparation<'a> {
    Ready(Content<'a>),
    /// What it told of is no longer so, or has been erased or voided.
    NothingToSay,
    /// It cannot be sent, for this reason.
    Hopeless(&'static str),
}

/// A batch of notices, sorted by how they travel.
#[derive(Default)]
struct Batch<'a> {
    by_post: Vec<(ReadyNotice<'a>, &'a Url)>,
    by_bus: Vec<(ReadyNotice<'a>, BusEvent)>,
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
                Ok(Some(ready)) => batch.add(ready),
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
        let (posted, published) = futures::join!(join_all(posting), self.publish(batch.by_bus));
        let results = posted.into_iter().chain(published);
        unfinished.extend(results.filter_map(Result::err));
        unfinished
    }

    /// Reads a notice and works out its content. Returns `None` if there is nothing to send.
    async fn prepare<'s>(
        &self,
        key: &NoticeKey,
        settings: &'s Settings,
    ) -> Result<Option<ReadyNotice<'s>>, StoreError> {
        let engine = &self.engine;
        let now = engine.now();
        let Some(stored) = engine.table.notice(key).await? else {
            return Ok(None);
        };
        let notice = &stored.notice;
        // The sweeper's clock may be ahead of ours, and then it will send the notice round again.
        let is_early = notice.is_scheduled && now < notice.since;
        if notice.due.is_none() || is_early {
            return Ok(None);
        }
        let destination = settings.config.destinations.get(&key.destination);
        if notice.is_scheduled && !is_still_wanted(notice, destination) {
            engine.table.delete_notice(key).await?;
            return Ok(None);
        }
        let Some(destination) = destination else {
            let outcome = Outcome::unanswered("the destination is not in the settings");
            retry::retry_or_give_up(engine, &stored, outcome.timed(now, now)).await?;
            return Ok(None);
        };

        let outcome = match self.content_of(notice, destination, settings).await {
            Ok(Preparation::Ready(content)) => {
                return Ok(Some(ReadyNotice {
                    stored,
                    destination,
                    content,
                }));
            }
            Ok(Preparation::NothingToSay) => {
                // One that has been written anew meanwhile may have something to say.
                engine.table.delete_unchanged_notice(&stored).await?;
                return Ok(None);
            }
            Ok(Preparation::Hopeless(why)) => Outcome::hopeless(why),
            // That lasts until someone mends it, so the notice must show it, and in the end fail.
            Err(damage @ StoreError::Damaged { .. }) => Outcome::unanswered(damage),
            Err(trouble) => return Err(trouble),
        };
        retry::retry_or_give_up(engine, &stored, outcome.timed(now, now)).await?;
        Ok(None)
    }

    async fn content_of<'s>(
        &self,
        notice: &Notice,
        destination: &Destination,
        settings: &'s Settings,
    ) -> Result<Preparation<'s>, StoreError> {
        let engine = &self.engine;
        if destination.is_raw {
            return raw::request_for(&engine.table, &settings.config, notice).await;
        }
        let composer = Composer {
            engine,
            settings,
            destination,
            notice,
        };
        Ok(match composer.body().await? {
            Some(body) => Preparation::Ready(Content::Envelope(body)),
            None => Preparation::NothingToSay,
        })
    }

    async fn post(
        &self,
        ready: &ReadyNotice<'_>,
        url: &Url,
        settings: &Settings,
    ) -> Result<(), NoticeKey> {
        let began = self.engine.now();
        let outcome = self.poster.post(ready, url, &settings.secrets).await;
        self.conclude(ready, outcome, began).await
    }

    /// Publishes the notices together, and concludes each by its own result.
    async fn publish(
        &self,
        notices: Vec<(ReadyNotice<'_>, BusEvent)>,
    ) -> Vec<Result<(), NoticeKey>> {
        let (notices, events): (Vec<_>, Vec<_>) = notices.into_iter().unzip();
        let began = self.engine.now();
        let results = self.bus.publish(&events).await;

        let mut concluding = Vec::new();
        for (ready, result) in notices.iter().zip(results) {
            let outcome = result.map_or_else(Outcome::unanswered, |()| Outcome::PUBLISHED);
            concluding.push(self.conclude(ready, outcome, began));
        }
        join_all(concluding).await
    }

    /// Stores the result of an attempt. If that fails, the error names the notice.
    async fn conclude(
        &self,
        ready: &ReadyNotice<'_>,
        outcome: Outcome,
        began: Timestamp,
    ) -> Result<(), NoticeKey> {
        let attempt = outcome.timed(began, self.engine.now());
        let stored = match attempt.verdict {
            Verdict::Taken => self.finish(ready, attempt).await,
            _ => retry::retry_or_give_up(&self.engine, &ready.stored, attempt).await,
        };
        stored.map_err(|error| {
            log_trouble("delivering notices", error);
            ready.stored.notice.key.clone()
        })
    }

    async fn finish(&self, ready: &ReadyNotice<'_>, attempt: Attempt) -> Result<(), StoreError> {
        let engine = &self.engine;
        let status = attempt.tried.status;
        history::file_away(engine, ready, attempt.tried).await?;
        log(
            engine,
            &ready.stored.notice,
            NoticeOutcome::Delivered,
            status,
        );
        health::note_taken(engine, &ready.destination.name).await;
        Ok(())
    }
}

impl<'a> Batch<'a> {
    fn add(&mut self, ready: ReadyNotice<'a>) {
        match (&ready.destination.address, &ready.content) {
            (Address::Url(url), _) => self.by_post.push((ready, url)),
            (Address::EventBus(bus), Content::Envelope(body)) => {
                let event = BusEvent {
                    bus: bus.clone(),
                    detail_type: ready.stored.notice.kind.clone(),
                    detail: body.clone(),
                };
                self.by_bus.push((ready, event));
            }
            (Address::EventBus(_), Content::Raw(..)) => {
                unreachable!("the settings give every raw destination a URL")
            }
        }
    }
}

/// Logs the attempt that has just been made. `notice` is as it was before that.
fn log(engine: &Engine, notice: &Notice, outcome: NoticeOutcome, status: Option<u16>) {
    engine.log(LogEvent::Notice {
        destination: notice.key.destination.clone(),
        id: notice.key.id.clone(),
        outcome,
        attempts: notice.attempts + 1,
        status,
    });
}

/// The settings may have changed in the months since a notice was scheduled.
fn is_still_wanted(notice: &Notice, destination: Option<&Destination>) -> bool {
    let kind = notice.kind.parse();
    destination.is_some_and(|destination| kind.is_ok_and(|kind| destination.lists(kind)))
}
