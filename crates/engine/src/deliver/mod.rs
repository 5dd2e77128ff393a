//! Takes notices to the app.
//!
//! The courier has a queue of its own, so a slow app delays neither the receiver nor the books.

mod envelope;
mod post;
mod retry;

use std::time::Duration;

use futures::future::join_all;
use hookbook_config::Address;
use hookbook_store::{Bus, BusEvent, Notice, NoticeKey, StoreError};
use url::Url;

use post::Poster;
use retry::{Failure, Taken};

use crate::{Engine, Settings, log_trouble};

/// How long the app has to answer.
pub const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(10);
/// The rest of a notice on a bus fits in this.
const ENVELOPE_BYTES: usize = 4096;

/// Delivers notices. It lasts as long as its process, since it remembers who has just timed out.
pub struct Courier {
    engine: Engine,
    poster: Poster,
    bus: Bus,
}

/// A notice that is ready to go.
struct Parcel {
    notice: Notice,
    body: String,
}

/// A batch of parcels, sorted by how they travel.
#[derive(Default)]
struct Round<'a> {
    by_post: Vec<(Parcel, &'a Url)>,
    by_bus: Vec<(Parcel, &'a str)>,
    without_address: Vec<Parcel>,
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
        let mut round = Round::default();
        let packing = keys
            .iter()
            .map(|key| self.pack(key, address_of(&settings, key)));
        for (key, packed) in keys.iter().zip(join_all(packing).await) {
            match packed {
                Ok(Some(parcel)) => round.add(parcel, address_of(&settings, key)),
                Ok(None) => {}
                Err(error) => {
                    log_trouble("delivering notices", error);
                    unfinished.push(key.clone());
                }
            }
        }

        let posting = round
            .by_post
            .iter()
            .map(|(parcel, url)| self.post(parcel, url, &settings));
        let returning = round.without_address.iter().map(|parcel| {
            self.conclude(
                parcel,
                Err(Failure::because("the destination is not in the settings")),
            )
        });
        let (posted, published, returned) = futures::join!(
            join_all(posting),
            self.publish(&round.by_bus),
            join_all(returning)
        );
        let results = posted.into_iter().chain(published).chain(returned);
        unfinished.extend(results.filter_map(Result::err));
        unfinished
    }

    /// Reads a notice and writes its body. Returns `None` if it is no longer due to be sent.
    async fn pack(
        &self,
        key: &NoticeKey,
        address: Option<&Address>,
    ) -> Result<Option<Parcel>, StoreError> {
        let table = &self.engine.table;
        let Some(notice) = table
            .notice(key)
            .await?
            .filter(|notice| !notice.has_failed())
        else {
            return Ok(None);
        };
        let max_payload_bytes = match address {
            Some(Address::EventBus(_)) => Bus::MAX_DETAIL_BYTES - ENVELOPE_BYTES,
            Some(Address::Url(_)) | None => usize::MAX,
        };
        let body = envelope::body_of(table, &notice, max_payload_bytes).await?;
        Ok(body.map(|body| Parcel { notice, body }))
    }

    async fn post(&self, parcel: &Parcel, url: &Url, settings: &Settings) -> Result<(), NoticeKey> {
        let result = self.poster.post(parcel, url, &settings.secrets).await;
        self.conclude(parcel, result).await
    }

    /// Publishes the parcels together, and concludes each by its own result.
    async fn publish(&self, parcels: &[(Parcel, &str)]) -> Vec<Result<(), NoticeKey>> {
        let event = |(parcel, bus): &(Parcel, &str)| BusEvent {
            bus: (*bus).to_owned(),
            detail_type: parcel.notice.kind.clone(),
            detail: parcel.body.clone(),
        };
        let events: Vec<_> = parcels.iter().map(event).collect();
        let results = self.bus.publish(&events).await;

        let mut concluding = Vec::new();
        for ((parcel, _), result) in parcels.iter().zip(results) {
            let result = match result {
                Ok(()) => Ok(Taken { status: None }),
                Err(error) => Err(Failure::because(error)),
            };
            concluding.push(self.conclude(parcel, result));
        }
        join_all(concluding).await
    }

    /// Stores the result of an attempt. If that fails, the error names the notice.
    async fn conclude(
        &self,
        parcel: &Parcel,
        result: Result<Taken, Failure>,
    ) -> Result<(), NoticeKey> {
        let stored = match result {
            Ok(taken) => retry::finish(&self.engine, &parcel.notice, taken).await,
            Err(failure) => retry::retry_or_give_up(&self.engine, &parcel.notice, failure).await,
        };
        stored.map_err(|error| {
            log_trouble("delivering notices", error);
            parcel.notice.key.clone()
        })
    }
}

impl<'a> Round<'a> {
    fn add(&mut self, parcel: Parcel, address: Option<&'a Address>) {
        match address {
            Some(Address::Url(url)) => self.by_post.push((parcel, url)),
            Some(Address::EventBus(bus)) => self.by_bus.push((parcel, bus)),
            None => self.without_address.push(parcel),
        }
    }
}

/// Returns where a notice goes, unless its destination has left the settings.
fn address_of<'a>(settings: &'a Settings, key: &NoticeKey) -> Option<&'a Address> {
    let destination = settings.config.destinations.get(&key.destination)?;
    Some(&destination.address)
}
