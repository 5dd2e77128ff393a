//! Works out the notices that a change owes the app.

use std::time::Duration;

use futures::future::join_all;
use hookbook_books::{MoneyView, Record, Status, SubscriptionView, View};
use hookbook_config::{Destination, NoticeType};
use hookbook_store::{Notice, NoticeKey, Payload, Receipt, StoredRecord};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

use super::Bookkeeper;
use crate::api::Subscription;

const ENQUEUE_TIMEOUT: Duration = Duration::from_secs(1);

/// Who hears of a change.
#[derive(Clone, Copy)]
pub enum Audience {
    Nobody,
    /// The destinations that want what happened at this time.
    AsOf(Timestamp),
    /// All of them, but not what was there before: it has been erased, or is not news.
    WithoutHistory,
}

/// The `data` of `subscription.changed`.
#[derive(Serialize, ToSchema)]
pub struct SubscriptionChanged {
    #[serde(flatten)]
    subscription: Subscription,
    /// Null for a new subscription, in a replay, and after an erasure.
    previous: Option<Subscription>,
    /// Every event about it has been voided. It is shown as canceled here, and the API no longer knows it.
    removed: bool,
}

/// The `data` of `ledger.changed`: the whole money object, to be stored in place of any earlier version.
#[derive(Serialize, ToSchema)]
pub struct Money {
    #[serde(flatten)]
    money: MoneyView,
    endpoint: String,
    version: i64,
}

/// The `data` of `event.received`.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct EventReceived {
    pub endpoint: String,
    pub id: String,
    pub r#type: Option<String>,
    /// The request's headers that say something the body does not.
    pub headers: std::collections::BTreeMap<String, String>,
    /// The provider's JSON.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Value>)]
    pub payload: Option<Box<serde_json::value::RawValue>>,
    /// The payload is too large for the destination, or has been removed.
    pub payload_omitted: bool,
}

pub fn notices_of_change<'a>(
    destinations: impl IntoIterator<Item = &'a Destination>,
    old: &StoredRecord,
    new: &Record,
    version: i64,
    audience: Audience,
    now: Timestamp,
) -> Vec<Notice> {
    let (endpoint, key) = (&old.endpoint, &old.record.key());
    let (at, previous) = match audience {
        Audience::Nobody => return Vec::new(),
        Audience::AsOf(at) => (at, Subscription::of(old)),
        Audience::WithoutHistory => (now, None),
    };
    let current = new.view();
    let removed = current.is_none();
    let (kind, data) = match current.or_else(|| old.record.view().map(emptied)) {
        Some(View::Subscription(view)) => {
            let subscription = Subscription {
                view,
                endpoint: endpoint.clone(),
                version,
            };
            (
                NoticeType::SubscriptionChanged,
                json!(SubscriptionChanged {
                    subscription,
                    previous,
                    removed
                }),
            )
        }
        Some(View::Money(money)) => (
            NoticeType::LedgerChanged,
            json!(Money {
                money,
                endpoint: endpoint.clone(),
                version
            }),
        ),
        None => return Vec::new(),
    };
    let wanting = destinations
        .into_iter()
        .filter(|destination| destination.wants(kind, endpoint, at));
    wanting
        .map(|to| {
            notice(
                to,
                kind,
                &json!([endpoint, key, version]),
                Payload::Data(data.clone()),
                now,
            )
        })
        .collect()
}

pub(super) fn notices_of_event<'a>(
    destinations: impl IntoIterator<Item = &'a Destination>,
    receipt: &Receipt,
    now: Timestamp,
) -> Vec<Notice> {
    let (kind, at) = (NoticeType::EventReceived, receipt.happened());
    let wanting = destinations.into_iter().filter(|to| {
        receipt.origin.is_event()
            && !receipt.is_probe()
            && to.wants(kind, &receipt.key.endpoint, at)
    });
    wanting
        .map(|to| {
            notice(
                to,
                kind,
                &json!(receipt.key),
                Payload::Receipt(receipt.key.clone()),
                now,
            )
        })
        .collect()
}

/// How to tell the app that something it knew of never happened.
fn emptied(view: View) -> View {
    match view {
        View::Subscription(view) => View::Subscription(SubscriptionView {
            status: Status::Canceled,
            entitled: false,
            paid_through: None,
            ..view
        }),
        View::Money(view) => View::Money(MoneyView {
            entries: Vec::new(),
            ..view
        }),
    }
}

/// The id comes from what the notice is `about`, so that writing it twice makes one.
fn notice(
    to: &Destination,
    kind: NoticeType,
    about: &Value,
    payload: Payload,
    now: Timestamp,
) -> Notice {
    let id = format!(
        "msg_{}",
        hex::encode(&Sha256::digest(about.to_string())[..14])
    );
    Notice {
        key: NoticeKey {
            destination: to.name.clone(),
            id,
        },
        kind: kind.to_string(),
        created: now,
        payload,
        since: now,
        due: Some(now + hookbook_store::QUEUE_GRACE),
        attempts: 0,
        status: None,
        reason: None,
    }
}

impl Bookkeeper<'_> {
    /// Nudges the courier about notices that have been stored.
    pub(super) async fn send_off(&self, notices: &[Notice]) {
        join_all(notices.iter().map(async |notice| {
            self.context
                .enqueue(&(&notice.key).into(), Duration::ZERO, ENQUEUE_TIMEOUT)
                .await
        }))
        .await;
    }
}
