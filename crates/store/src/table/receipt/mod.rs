//! Receipts. There is one for each event, and it holds the event's bytes and what became of it.

mod access;

use std::collections::BTreeMap;

use hookbook_books::{Cause, CustomerId, EndpointName, ObjectId, ObjectKind, SubscriptionId};
use hookbook_verify::{Event, Original, Wrapping};
use jiff::fmt::serde::timestamp::microsecond;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use access::Recorded;

use super::item::is_default;
use super::{Body, Children, ReceiptKey};
use crate::QUEUE_GRACE;

/// No two working clocks are further apart than this.
const MAX_CLOCK_SKEW: SignedDuration = SignedDuration::from_hours(1);

/// What has become of an event.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Serialize,
    Deserialize,
    ToSchema,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[schema(as = State)]
pub enum ReceiptState {
    /// It waits for a worker.
    Received,
    /// Whatever it says is in the books.
    Processed,
    /// It could not be applied, and has no effect.
    Failed,
    /// An operator has taken it out of the books.
    Void,
}

impl ReceiptState {
    /// The states in which a receipt no longer waits.
    pub const SETTLED: [Self; 3] = [Self::Processed, Self::Failed, Self::Void];
}

/// How a receipt came.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Serialize,
    Deserialize,
    ToSchema,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Origin {
    /// It is an event that the provider delivered.
    #[default]
    Delivered,
    /// It is an event that reconciliation found at the provider.
    Reconciled,
    /// It is an object that was fetched to complete an event.
    Fetched,
    /// It is an object that a backfill loaded.
    Backfilled,
    /// It is a row of `hookbook link`.
    Linked,
    /// It is what `hookbook grant` or `hookbook revoke` said.
    Granted,
}

impl Origin {
    /// Tells whether such a receipt holds one of the provider's events.
    pub fn is_event(self) -> bool {
        matches!(self, Self::Delivered | Self::Reconciled)
    }
}

/// One event, and what became of it.
///
/// Stored names are short and defaults are left out, because a receipt is written twice and each
/// write is paid for by the started kilobyte.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    /// Names the receipt.
    #[serde(skip)]
    pub key: ReceiptKey,
    /// The event's type, or the kind of a fetched object.
    #[serde(rename = "t", default, skip_serializing_if = "is_default")]
    pub kind: Option<String>,
    /// When the event was created, if it says.
    #[serde(
        rename = "c",
        default,
        skip_serializing_if = "is_default",
        with = "microsecond::optional"
    )]
    pub created: Option<Timestamp>,
    /// When it arrived.
    #[serde(rename = "r", with = "microsecond::required")]
    pub received: Timestamp,
    /// How it came.
    #[serde(rename = "o", default, skip_serializing_if = "is_default")]
    pub origin: Origin,
    /// The event that it was fetched for, if it is a fetched object.
    #[serde(rename = "ca", default, skip_serializing_if = "is_default")]
    pub cause: Option<Cause>,
    /// Whether the key was a live one, if it came from the provider's API and the key says.
    #[serde(rename = "lv", default, skip_serializing_if = "is_default")]
    pub by_live_key: Option<bool>,
    /// What has become of it.
    #[serde(rename = "s")]
    pub state: ReceiptState,
    /// How often a worker has tried it.
    #[serde(rename = "a", default, skip_serializing_if = "is_default")]
    pub attempts: u32,
    /// Why it failed, waits or is void, or what it still lacks although it was processed.
    #[serde(rename = "why", default, skip_serializing_if = "is_default")]
    pub reason: Option<String>,
    /// Who voided it, when and why, for each time that it has been put back since.
    #[serde(rename = "vd", default, skip_serializing_if = "is_default")]
    pub earlier_voids: Vec<String>,
    /// The last time that an operator had it tried again.
    #[serde(rename = "rt", default, skip_serializing_if = "is_default")]
    pub retry: Option<Retry>,
    /// The children that still wait to inherit what it has changed.
    #[serde(rename = "hs", default, skip_serializing_if = "is_default")]
    pub waiting_children: Vec<Children>,
    /// When the sweeper takes it up, if it still waits by then.
    #[serde(skip)]
    pub due: Timestamp,
    /// The subscription that it is about, once it has been read.
    #[serde(skip)]
    pub subscription: Option<SubscriptionId>,
    /// The fingerprint of the secret that matched.
    #[serde(rename = "k", default, skip_serializing_if = "is_default")]
    pub secret: Option<String>,
    /// The request's headers that say something which the body does not.
    #[serde(rename = "h", default, skip_serializing_if = "is_default")]
    pub headers: BTreeMap<String, String>,
    /// Whether the body is a URL-encoded form, and not JSON.
    #[serde(rename = "f", default, skip_serializing_if = "is_default")]
    pub is_form: bool,
    /// What stood around the batch that the event came in.
    #[serde(rename = "bw", default, skip_serializing_if = "is_default")]
    pub wrapping: Option<Wrapping>,
    /// A hash of the body, where the id is unsigned and so could come again with other bytes.
    #[serde(rename = "ch", default, skip_serializing_if = "is_default")]
    pub content_hash: Option<String>,
    /// The bytes, or what stands in for them. A summary has none.
    #[serde(rename = "b", default, skip_serializing_if = "is_default")]
    pub body: Option<Body>,
    /// A random number that is drawn anew for each write. It tells a writer whether the receipt
    /// has changed, and whether that change was its own.
    #[serde(rename = "n", default)]
    revision: u32,
}

/// An operator's retry, from which a receipt's attempts are counted anew.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Retry {
    /// When it was asked for.
    #[serde(with = "microsecond::required")]
    pub at: Timestamp,
    /// How many attempts there had been until then.
    #[serde(rename = "a")]
    pub earlier_attempts: u32,
}

impl Receipt {
    /// The type of the event that `hookbook doctor` sends. It is no provider's delivery, and
    /// nobody is told of it.
    pub const PROBE: &str = "hookbook.doctor";

    /// Starts the receipt of a delivered event. Only a signature that holds makes an [`Event`].
    pub fn delivered(endpoint: &EndpointName, event: &Event, now: Timestamp) -> Self {
        let key = ReceiptKey::new(endpoint.clone(), event.id.as_str().into());
        Self {
            kind: event.kind.clone(),
            created: event.created,
            secret: Some(event.secret.clone()),
            headers: event.headers.clone(),
            is_form: event.is_form,
            wrapping: event.wrapping.clone(),
            content_hash: event.content_hash.clone(),
            ..Self::waiting(key, Origin::Delivered, now)
        }
    }

    /// Starts the receipt of an event that never arrived, and that the provider has listed.
    pub fn reconciled(key: ReceiptKey, kind: &str, created: Timestamp, now: Timestamp) -> Self {
        Self {
            kind: Some(kind.into()),
            created: Some(created),
            ..Self::waiting(key, Origin::Reconciled, now)
        }
    }

    /// Starts the receipt of an object as it was at about `seen`. Each sighting has its own.
    pub fn fetched(
        endpoint: &EndpointName,
        kind: ObjectKind,
        object: &ObjectId,
        seen: Timestamp,
        now: Timestamp,
    ) -> Self {
        let id = format!("{object}@{}", seen.as_microsecond());
        let key = ReceiptKey::new(endpoint.clone(), id.into());
        Self {
            kind: Some(kind.to_string()),
            created: Some(seen),
            ..Self::waiting(key, Origin::Fetched, now)
        }
    }

    /// Starts the receipt of an operator's word on who a customer is.
    pub fn linked(endpoint: &EndpointName, customer: &CustomerId, now: Timestamp) -> Self {
        let id = format!("link:{customer}@{}", now.as_microsecond());
        let key = ReceiptKey::new(endpoint.clone(), id.into());
        Self {
            kind: Some("link".into()),
            created: Some(now),
            ..Self::waiting(key, Origin::Linked, now)
        }
    }

    /// Starts the receipt of an operator's grant or revocation.
    pub fn granted(key: ReceiptKey, kind: &str, created: Timestamp, now: Timestamp) -> Self {
        Self {
            kind: Some(kind.into()),
            created: Some(created),
            ..Self::waiting(key, Origin::Granted, now)
        }
    }

    /// Returns all that is kept of the request, given the receipt's bytes.
    pub fn into_original(self, body: Vec<u8>) -> Original {
        Original {
            id: self.key.id.to_string(),
            kind: self.kind,
            created: self.created,
            body,
            is_form: self.is_form,
            wrapping: self.wrapping,
            headers: self.headers,
        }
    }

    /// Counts its attempts, those before an operator's retry too.
    pub fn total_attempts(&self) -> u32 {
        let earlier = self.retry.map_or(0, |retry| retry.earlier_attempts);
        earlier.saturating_add(self.attempts)
    }

    /// Tells whether `hookbook doctor` sent the event.
    pub fn is_probe(&self) -> bool {
        self.kind.as_deref() == Some(Self::PROBE)
    }

    /// Names the receipt that it was fetched for, if it is a fetched object.
    pub fn key_of_cause(&self) -> Option<ReceiptKey> {
        let event = self.cause.as_ref()?.event.clone();
        Some(ReceiptKey::new(self.key.endpoint.clone(), event))
    }

    /// Returns when the event was created, as far as is known.
    pub fn happened(&self) -> Timestamp {
        self.created.unwrap_or(self.received)
    }

    /// Tells whether the event says that it was created well after it arrived.
    fn is_dated_ahead(&self) -> bool {
        self.happened().duration_since(self.received) > MAX_CLOCK_SKEW
    }

    fn waiting(key: ReceiptKey, origin: Origin, now: Timestamp) -> Self {
        Self {
            key,
            kind: None,
            created: None,
            received: now,
            origin,
            cause: None,
            by_live_key: None,
            state: ReceiptState::Received,
            attempts: 0,
            reason: None,
            earlier_voids: Vec::new(),
            retry: None,
            waiting_children: Vec::new(),
            due: now + QUEUE_GRACE,
            subscription: None,
            secret: None,
            headers: BTreeMap::new(),
            is_form: false,
            wrapping: None,
            content_hash: None,
            body: None,
            revision: fastrand::u32(..),
        }
    }
}
