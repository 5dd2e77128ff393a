//! Writes the JSON that the app receives.

use std::borrow::Cow;
use std::ops::Not;

use hookbook_books::{NoticeId, Reference};
use hookbook_config::{Address, Destination};
use hookbook_store::{Bus, Notice, Payload, ReceiptKey, RecordKey, StoreError};
use serde::Serialize;

use crate::notify::{AccessChanged, EventReceived, PaymentFailed, end_of_trial, next_change_of};
use crate::query::{Subscription, access_among};
use crate::read::body_if_any;
use crate::{Engine, Settings};

/// The rest of a notice on a bus fits in this.
const ENVELOPE_BYTES: usize = 4096;

#[derive(Serialize)]
struct Envelope<'a, T> {
    r#type: &'a str,
    timestamp: String,
    /// This repeats `webhook-id` for EventBridge, which has no such header.
    id: &'a NoticeId,
    #[serde(skip_serializing_if = "Not::not")]
    replay: bool,
    data: T,
}

/// Works out what one notice says, as of now.
pub(super) struct Composer<'a> {
    pub(super) engine: &'a Engine,
    pub(super) settings: &'a Settings,
    pub(super) destination: &'a Destination,
    pub(super) notice: &'a Notice,
}

/// A notice's body, unless it no longer has anything to say.
type Composed = Result<Option<String>, StoreError>;

impl Composer<'_> {
    pub(super) async fn body(&self) -> Composed {
        match &self.notice.payload {
            Payload::Data(data) => Ok(Some(self.wrap(data))),
            Payload::Receipt(key) => self.event(key).await,
            Payload::Access { reference, .. } => self.access(reference.clone()).await,
            Payload::AccessOfOwner(record) => self.access_of_owner(record).await,
            Payload::TrialEnding { record, trial_end } => self.trial(record, *trial_end).await,
            Payload::FailedPayment(record) => self.failed_payment(record).await,
        }
    }

    async fn event(&self, key: &ReceiptKey) -> Composed {
        let table = &self.engine.table;
        let Some(receipt) = table.receipt(key).await? else {
            return Ok(None);
        };
        let max_payload_bytes = match self.destination.address {
            Address::EventBus(_) => Bus::MAX_DETAIL_BYTES - ENVELOPE_BYTES,
            Address::Url(_) => usize::MAX,
        };
        let body = body_if_any(table, &receipt).await?;
        let payload = body
            .as_ref()
            .and_then(|bytes| hookbook_verify::payload(bytes, receipt.is_form).ok())
            .filter(|json| json.get().len() <= max_payload_bytes)
            .map(Cow::into_owned);
        Ok(Some(self.wrap(EventReceived {
            endpoint: receipt.key.endpoint,
            id: receipt.key.id,
            r#type: receipt.kind,
            headers: receipt.headers,
            payload_omitted: payload.is_none(),
            payload,
        })))
    }

    /// Also schedules the notice of the answer's next change, whether or not the app takes this one.
    async fn access(&self, reference: Reference) -> Composed {
        // Whoever begins to read later sees at least as much, so the time before is the version.
        let began = self.engine.now();
        let policy = &self.settings.config.access;
        let counts = |endpoint: &_| self.destination.hears_of(endpoint);
        let access = access_among(self.engine, policy, reference, counts, began).await?;

        let next = next_change_of(&access);
        if let Some(notice) = next.and_then(|next| next.notice_for(self.destination, began)) {
            self.engine.table.put_notice(&notice).await?;
        }
        Ok(Some(self.wrap(AccessChanged {
            access,
            version: began.as_microsecond(),
        })))
    }

    async fn access_of_owner(&self, key: &RecordKey) -> Composed {
        let stored = self.engine.table.record(key).await?.intact()?;
        match stored.record.bears_on() {
            Some(reference) => self.access(reference).await,
            None => Ok(None),
        }
    }

    /// Says nothing of a trial that has ended or been moved.
    async fn trial(&self, key: &RecordKey, trial_end: i64) -> Composed {
        let stored = self.engine.table.record(key).await?.intact()?;
        let is_as_planned = end_of_trial(&stored.record, self.engine.now()) == Some(trial_end);
        let subscription = Subscription::of(&stored).filter(|_| is_as_planned);
        Ok(subscription.map(|subscription| self.wrap(subscription)))
    }

    /// Says nothing of an invoice that has been paid since.
    async fn failed_payment(&self, key: &RecordKey) -> Composed {
        let stored = self.engine.table.record(key).await?.intact()?;
        let failed = stored.record.failed_payment().map(|payment| PaymentFailed {
            payment,
            endpoint: stored.endpoint,
        });
        Ok(failed.map(|failed| self.wrap(failed)))
    }

    fn wrap(&self, data: impl Serialize) -> String {
        let envelope = Envelope {
            r#type: &self.notice.kind,
            timestamp: format!("{:.3}", self.notice.created),
            id: &self.notice.key.id,
            replay: self.notice.is_replay,
            data,
        };
        serde_json::to_string(&envelope).expect("a notice is plain data with string keys")
    }
}
