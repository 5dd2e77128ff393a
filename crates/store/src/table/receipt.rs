//! Receipts: one for each event, holding its bytes and what became of it.

use std::collections::BTreeMap;
use std::time::Duration;

use hookbook_books::ObjectKind;
use hookbook_verify::Event;
use jiff::fmt::serde::timestamp::microsecond;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::key::join;
use super::write::{Condition, Written};
use super::{
    Body, Item, ItemKey, List, Notice, ReceiptKey, Table, all, item, number, number_in, text,
};
use crate::{Result, StoreError};

/// The attributes that the read API's role may see. template.yaml has the same list.
const SUMMARY: &str = "pk, sk, v, t, c, r, o, s, a, why";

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
    strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum State {
    Received,
    Processed,
    Failed,
    Void,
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
    /// An event that came through the door.
    #[default]
    Delivered,
    /// An event that reconciliation found at the provider.
    Reconciled,
    /// An object that was fetched to complete an event.
    Fetched,
    /// An object that a backfill loaded.
    Backfilled,
    /// A row of `hookbook link`.
    Linked,
}

impl Origin {
    pub fn is_event(self) -> bool {
        matches!(self, Self::Delivered | Self::Reconciled)
    }
}

/// Stored names are short and defaults are left out, because a receipt is paid for by the started kilobyte, twice.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    #[serde(skip)]
    pub key: ReceiptKey,
    /// The event's type, or the kind of a fetched object.
    #[serde(rename = "t", default, skip_serializing_if = "is_default")]
    pub kind: Option<String>,
    #[serde(
        rename = "c",
        default,
        skip_serializing_if = "is_default",
        with = "microsecond::optional"
    )]
    pub created: Option<Timestamp>,
    #[serde(rename = "r", with = "microsecond::required")]
    pub received: Timestamp,
    #[serde(rename = "o", default, skip_serializing_if = "is_default")]
    pub origin: Origin,
    #[serde(rename = "s")]
    pub state: State,
    #[serde(rename = "a", default, skip_serializing_if = "is_default")]
    pub attempts: u32,
    #[serde(rename = "why", default, skip_serializing_if = "is_default")]
    pub reason: Option<String>,
    /// While it is `received`: when the sweeper takes it up.
    #[serde(skip)]
    pub due: Timestamp,
    /// The subscription that it is about, once it has been read.
    #[serde(skip)]
    pub subject: Option<String>,
    /// The fingerprint of the secret that matched.
    #[serde(rename = "k", default, skip_serializing_if = "is_default")]
    pub secret: Option<String>,
    #[serde(rename = "h", default, skip_serializing_if = "is_default")]
    pub headers: BTreeMap<String, String>,
    #[serde(rename = "f", default, skip_serializing_if = "is_default")]
    pub is_form: bool,
    #[serde(rename = "ch", default, skip_serializing_if = "is_default")]
    content_hash: Option<String>,
    /// Absent from a summary.
    #[serde(rename = "b", default, skip_serializing_if = "is_default")]
    pub body: Option<Body>,
    /// Drawn anew for each write. It tells a writer whether the receipt has changed, and who changed it.
    #[serde(rename = "n", default)]
    revision: u32,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

pub enum Recorded {
    New(Receipt),
    /// This receipt was there already.
    Duplicate(Receipt),
}

impl Receipt {
    /// How long a nudge is given to arrive before the sweeper sends another.
    pub const GRACE: SignedDuration = SignedDuration::from_secs(60);

    /// The type of the event that `hookbook doctor` sends. It is no provider's delivery, and nobody is told of it.
    pub const PROBE: &str = "hookbook.doctor";

    pub fn is_probe(&self) -> bool {
        self.kind.as_deref() == Some(Self::PROBE)
    }

    /// When the event was created, as far as is known.
    pub fn happened(&self) -> Timestamp {
        self.created.unwrap_or(self.received)
    }

    fn new(
        key: ReceiptKey,
        origin: Origin,
        kind: Option<String>,
        created: Option<Timestamp>,
        now: Timestamp,
    ) -> Self {
        Self {
            key,
            kind,
            created,
            received: now,
            origin,
            state: State::Received,
            attempts: 0,
            reason: None,
            due: now + Self::GRACE,
            subject: None,
            secret: None,
            headers: BTreeMap::new(),
            is_form: false,
            content_hash: None,
            body: None,
            revision: fastrand::u32(..),
        }
    }

    /// For what did not come through the door. Only a verified [`Event`] makes a `delivered` receipt.
    pub fn reconciled(key: ReceiptKey, kind: &str, created: Timestamp, now: Timestamp) -> Self {
        Self::new(
            key,
            Origin::Reconciled,
            Some(kind.into()),
            Some(created),
            now,
        )
    }

    /// An object as it was at about `seen`. Each sighting is a receipt of its own.
    pub fn fetched(
        endpoint: &str,
        kind: ObjectKind,
        id: &str,
        seen: Timestamp,
        now: Timestamp,
    ) -> Self {
        let key = ReceiptKey::new(endpoint, &format!("{id}@{}", seen.as_microsecond()));
        Self::new(
            key,
            Origin::Fetched,
            Some(kind.to_string()),
            Some(seen),
            now,
        )
    }

    pub fn linked(endpoint: &str, customer: &str, now: Timestamp) -> Self {
        let key = ReceiptKey::new(
            endpoint,
            &format!("link:{customer}@{}", now.as_microsecond()),
        );
        Self::new(key, Origin::Linked, Some("link".into()), Some(now), now)
    }

    fn to_item(&self) -> Result<Item> {
        let key = ItemKey::from(&self.key);
        let (list, place) = match self.state {
            State::Received => (List::Waiting, self.due),
            settled => (
                List::Settled(settled, self.key.endpoint.clone()),
                self.received,
            ),
        };
        let mut item = item(&key, list.attributes(place));
        item.extend(
            self.subject
                .iter()
                .map(|id| ("sj".into(), text(join(&[&self.key.endpoint, id])))),
        );
        item.extend(
            serde_dynamo::to_item::<_, Item>(self)
                .map_err(|error| StoreError::damaged(&key, error))?,
        );
        Ok(item)
    }

    pub(super) fn from_item(item: Item) -> Result<Self> {
        let key = ItemKey::of(&item);
        let due = number_in(&item, "w")
            .and_then(|micros| Timestamp::from_microsecond(micros).ok())
            .unwrap_or_default();
        let subject = super::text_in(&item, "sj")
            .and_then(super::key::split)
            .map(|[_, id]| id);
        let receipt = serde_dynamo::from_item(item)
            .map_err(|_| StoreError::damaged(&key, "it is not a receipt"))?;
        Ok(Self {
            key: (&key).try_into()?,
            due,
            subject,
            ..receipt
        })
    }
}

impl Table {
    /// Records a verified event once. If its id is unsigned and known with other bytes, it is kept as a failed
    /// receipt of its own: the first may have been a forger claiming the id.
    pub async fn record_delivery(
        &self,
        endpoint: &str,
        event: Event,
        now: Timestamp,
    ) -> Result<Recorded> {
        let receipt = Receipt {
            secret: Some(event.secret),
            headers: event.headers,
            is_form: event.is_form,
            content_hash: event.content_hash,
            ..Receipt::new(
                ReceiptKey::new(endpoint, &event.id),
                Origin::Delivered,
                event.kind,
                event.created,
                now,
            )
        };
        let hash = receipt.content_hash.clone();
        match self.record(receipt.clone(), &event.body).await? {
            Recorded::Duplicate(known)
                if known
                    .content_hash
                    .as_ref()
                    .zip(hash.as_ref())
                    .is_some_and(|(a, b)| a != b) =>
            {
                let (key, reason) = (
                    ReceiptKey {
                        variant: hash,
                        ..known.key
                    },
                    "id reused with a different body",
                );
                self.record(
                    Receipt {
                        key,
                        state: State::Failed,
                        reason: Some(reason.into()),
                        ..receipt
                    },
                    &event.body,
                )
                .await
            }
            recorded => Ok(recorded),
        }
    }

    /// One conditional put, after the chunks of a large body.
    pub async fn record(&self, mut receipt: Receipt, bytes: &[u8]) -> Result<Recorded> {
        let body = self.store_body(&receipt.key, bytes).await?;
        receipt.body = Some(body.clone());
        for pause in [0, 20, 50, 150].map(Duration::from_millis) {
            if !pause.is_zero() {
                tokio::time::sleep(pause).await;
            }
            // If our put's reply is lost, the SDK's retry meets our own revision, and that is no duplicate.
            let is_first = Condition::new(
                "attribute_not_exists(pk) OR n = :ours",
                [(":ours", number(receipt.revision))],
            );
            match self.put_if(receipt.to_item()?, is_first).await? {
                Written::Yes => return Ok(Recorded::New(receipt)),
                Written::Refused(Some(known)) => {
                    let known = Receipt::from_item(known)?;
                    if known.body.as_ref() != Some(&body) {
                        self.delete_chunks(&receipt.key, &body).await?;
                    }
                    return Ok(Recorded::Duplicate(known));
                }
                Written::Refused(None) | Written::Collided => {}
            }
        }
        Err(StoreError::Call(
            "the receipt is held by a transaction".into(),
        ))
    }

    /// Writes the receipt back, with these notices, unless someone else has written it since it was read.
    pub async fn update_receipt(&self, receipt: &mut Receipt, notices: &[Notice]) -> Result<bool> {
        let read = std::mem::replace(&mut receipt.revision, fastrand::u32(..));
        let unchanged = Condition::new(
            "n IN (:read, :ours)",
            [(":read", number(read)), (":ours", number(receipt.revision))],
        );
        Ok(self
            .put_with(
                receipt.to_item()?,
                unchanged,
                self.putting_notices(notices)?,
            )
            .await?
            .happened())
    }

    pub async fn receipt(&self, key: &ReceiptKey) -> Result<Option<Receipt>> {
        self.get(&key.into(), None)
            .await?
            .map(Receipt::from_item)
            .transpose()
    }

    /// Without the body or anything else that a sender wrote at length.
    pub async fn receipt_summary(&self, key: &ReceiptKey) -> Result<Option<Receipt>> {
        self.get(&key.into(), Some(SUMMARY))
            .await?
            .map(Receipt::from_item)
            .transpose()
    }

    /// The receipt with this id, and then any that reused the id.
    pub async fn receipts_with_id(&self, endpoint: &str, id: &str) -> Result<Vec<Receipt>> {
        let key = ItemKey::from(&ReceiptKey::new(endpoint, id));
        all(self.partition(&key.pk, ""))
            .await?
            .into_iter()
            .map(Receipt::from_item)
            .collect()
    }
}
