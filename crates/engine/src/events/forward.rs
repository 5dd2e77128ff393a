//! Sends recorded events to a destination again, or for the first time.

use futures::{StreamExt, TryStreamExt, stream};
use hookbook_books::DestinationName;
use hookbook_config::{Config, Destination, NoticeType};
use hookbook_store::{Receipt, ReceiptKey, ReceiptState, StoreError};
use jiff::Timestamp;

use crate::engine::EnqueueTimeout;
use crate::notify::{Draft, attribute, draft_of_event};
use crate::{Engine, Error, LeftUndone, Progress, READS_AT_ONCE, Result, Stage};

/// Whether the events that are void, or that only reused an id, are meant too. They may be forged,
/// and a destination would get them under a good signature.
#[derive(Clone, Copy, PartialEq)]
pub enum Doubtful {
    /// They are passed over.
    LeftOut,
    /// The operator has asked for these very events.
    Included,
}

/// Some events, sorted by whether they will be sent. Nothing has been so far.
pub struct Forwarding {
    destination: Destination,
    /// The events that will be sent, by arrival.
    chosen: Vec<(Timestamp, ReceiptKey, Draft)>,
    /// How many are not the provider's events, or not of the destination's endpoints and types.
    pub not_taken: usize,
    /// How many are passed over as doubtful.
    pub doubtful: usize,
    /// The events that should be sent, and cannot be.
    pub left: LeftUndone,
}

impl Forwarding {
    /// Sorts these events for a destination, which must be raw or list `event.received`.
    pub async fn plan(
        engine: &Engine,
        destination: &DestinationName,
        keys: Vec<ReceiptKey>,
        doubtful: Doubtful,
    ) -> Result<Self> {
        let config = &engine.settings().await?.config;
        let destination = config.destination(destination)?.clone();
        if !destination.lists(NoticeType::EventReceived) {
            return Err(Error::TypeNotListed(
                destination.name,
                NoticeType::EventReceived,
            ));
        }
        let mut forwarding = Self {
            destination,
            chosen: Vec::new(),
            not_taken: 0,
            doubtful: 0,
            left: LeftUndone::default(),
        };
        let mut receipts = engine.table.receipts(keys);
        while let Some(receipt) = receipts.next().await {
            if let Some(receipt) = forwarding.left.unless_damaged(receipt)? {
                forwarding.sort_in(receipt, doubtful, config);
            }
        }
        forwarding.chosen.sort_by_key(|(received, ..)| *received);
        Ok(forwarding)
    }

    fn sort_in(&mut self, receipt: Receipt, doubtful: Doubtful, config: &Config) {
        let key = &receipt.key;
        let is_raw = self.destination.is_raw;
        let Some(draft) = draft_of_event(&receipt, &self.destination) else {
            self.not_taken += 1;
            return;
        };
        if doubtful == Doubtful::LeftOut && is_doubtful(&receipt) {
            self.doubtful += 1;
        } else if is_raw && !receipt.has_body() {
            self.left
                .add(format!("the body of event {key} has been removed"));
        } else if is_raw && !config.endpoints.contains_key(&key.endpoint) {
            self.left.add(format!(
                "{} is not in the settings, so its events cannot be signed",
                key.endpoint
            ));
        } else {
            self.chosen.push((receipt.received, receipt.key, draft));
        }
    }

    /// Returns how many events will be sent.
    pub fn count(&self) -> usize {
        self.chosen.len()
    }

    /// Stores a notice for each event, the oldest first, and hands those to the courier.
    pub async fn send(&self, engine: &Engine, progress: &dyn Progress) -> Result<()> {
        progress.begin(Stage::Forwarding);
        let config = &engine.settings().await?.config;
        let send_one = async |(_, key, draft): &(Timestamp, ReceiptKey, Draft)| {
            let mut notices = Vec::from_iter(draft.replay_for(&self.destination, engine.now()));
            attribute(&mut notices, key, config);
            for notice in notices {
                engine.table.put_notice(&notice).await?;
                engine.enqueue(&notice.key, EnqueueTimeout::OPERATOR).await;
            }
            progress.advance(1);
            Ok::<_, StoreError>(())
        };
        let sending = stream::iter(&self.chosen).map(Ok);
        Ok(sending
            .try_for_each_concurrent(READS_AT_ONCE, send_one)
            .await?)
    }
}

/// Names the destinations that an event can be forwarded to.
pub fn destinations_for<'a>(receipt: &Receipt, config: &'a Config) -> Vec<&'a DestinationName> {
    let takes_it = |destination: &&Destination| {
        let has_content = receipt.has_body() || !destination.is_raw;
        has_content
            && destination.lists(NoticeType::EventReceived)
            && draft_of_event(receipt, destination).is_some()
    };
    let destinations = config.destinations.values().filter(takes_it);
    destinations.map(|destination| &destination.name).collect()
}

/// Tells whether the event may be forged: it is void, or reuses an id and has not been applied.
pub fn is_doubtful(receipt: &Receipt) -> bool {
    let is_unjudged = receipt.key.variant.is_some() && receipt.state != ReceiptState::Processed;
    receipt.state == ReceiptState::Void || is_unjudged
}
