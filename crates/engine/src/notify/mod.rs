//! Works out the notices that a change owes the app. [`deliver`](crate::deliver) sends them.

use std::collections::BTreeMap;

use futures::future::join_all;
use hookbook_books::{
    EndpointName, EventId, MoneyView, NoticeId, Record, Status, SubscriptionView, View,
};
use hookbook_config::{Destination, NoticeType};
use hookbook_store::{
    Commit, Notice, NoticeKey, Payload, QUEUE_GRACE, Receipt, ReceiptState, StoredRecord,
};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

use crate::engine::EnqueueTimeout;
use crate::query::Subscription;
use crate::{Engine, Settings};

const ID_HASH_BYTES: usize = 14;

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
#[schema(as = Money)]
pub struct LedgerChanged {
    #[serde(flatten)]
    money: MoneyView,
    #[schema(value_type = String)]
    endpoint: EndpointName,
    version: i64,
}

/// The `data` of `event.received`.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct EventReceived {
    #[schema(value_type = String)]
    pub(crate) endpoint: EndpointName,
    #[schema(value_type = String)]
    pub(crate) id: EventId,
    pub(crate) r#type: Option<String>,
    /// The request's headers that say something the body does not.
    pub(crate) headers: BTreeMap<String, String>,
    /// The provider's JSON.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Value>)]
    pub(crate) payload: Option<Box<RawValue>>,
    /// The payload is too large for the destination, or has been removed.
    pub(crate) payload_omitted: bool,
}

/// Who hears of a change.
#[derive(Clone, Copy)]
pub(crate) enum Audience {
    Nobody,
    /// The destinations that want what happened at this time.
    AsOf(Timestamp),
    /// Every destination, but without the earlier state, which has been erased or is no news.
    WithoutHistory,
}

/// Plans the step from `old` to `new`, with notices if the app can see the difference.
pub(crate) fn commit_of(
    settings: &Settings,
    old: StoredRecord,
    new: Record,
    audience: Audience,
    now: Timestamp,
) -> Commit {
    let mut version = old.version;
    let mut notices = Vec::new();
    if new.view() != old.record.view() {
        // The time keeps versions growing even after the table is restored to an earlier state.
        version = now.as_millisecond().max(old.version + 1);
        let change = Change {
            old: &old,
            new: &new,
            version,
        };
        notices = change.notices(settings.config.destinations.values(), audience, now);
    }
    Commit {
        old,
        new,
        version,
        parents: Vec::new(),
        handed_down_by: None,
        notices,
    }
}

/// A record's step from one state to the next.
pub(crate) struct Change<'a> {
    pub(crate) old: &'a StoredRecord,
    pub(crate) new: &'a Record,
    /// The version that the app sees `new` under.
    pub(crate) version: i64,
}

impl Change<'_> {
    /// Returns a notice for each of these destinations that wants to hear of the change.
    pub(crate) fn notices<'a>(
        &self,
        destinations: impl IntoIterator<Item = &'a Destination>,
        audience: Audience,
        now: Timestamp,
    ) -> Vec<Notice> {
        let (happened, previous) = match audience {
            Audience::Nobody => return Vec::new(),
            Audience::AsOf(happened) => (happened, Subscription::of(self.old)),
            Audience::WithoutHistory => (now, None),
        };
        match self.draft(previous, happened) {
            Some(draft) => draft.notices(destinations, now),
            None => Vec::new(),
        }
    }

    /// Returns `None` if the app has never seen anything of the record.
    fn draft(&self, previous: Option<Subscription>, happened: Timestamp) -> Option<Draft<'_>> {
        let endpoint = self.old.endpoint.clone();
        let version = self.version;
        let subject = json!([endpoint, self.new.key(), version]);

        let current = self.new.view();
        let removed = current.is_none();
        let view = current.or_else(|| self.withdrawal())?;
        let (kind, data) = match view {
            View::Subscription(view) => {
                let subscription = Subscription {
                    view,
                    endpoint,
                    version,
                };
                let data = SubscriptionChanged {
                    subscription,
                    previous,
                    removed,
                };
                (NoticeType::SubscriptionChanged, json!(data))
            }
            View::Money(money) => {
                let data = LedgerChanged {
                    money,
                    endpoint,
                    version,
                };
                (NoticeType::LedgerChanged, json!(data))
            }
        };
        Some(Draft {
            kind,
            endpoint: &self.old.endpoint,
            happened,
            subject,
            payload: Payload::Data(data),
        })
    }

    /// Returns the view that takes back what the app may have seen of the record.
    fn withdrawal(&self) -> Option<View> {
        if let Some(view) = self.old.record.view() {
            return Some(withdrawn(view));
        }
        // A backfill may have emptied a money object in silence, and a replay must then say so.
        let was_ever_visible = self.old.version > 0;
        self.new
            .money_object()
            .filter(|_| was_ever_visible)
            .map(View::Money)
    }
}

/// Returns the view that tells the app that something which it knew of never happened.
fn withdrawn(view: View) -> View {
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

/// Returns the `event.received` notices of a receipt. There are none until it is settled, and none
/// unless it holds one of the provider's events.
pub(crate) fn notices_of_event<'a>(
    destinations: impl IntoIterator<Item = &'a Destination>,
    receipt: &Receipt,
    now: Timestamp,
) -> Vec<Notice> {
    if receipt.state == ReceiptState::Received || !receipt.origin.is_event() || receipt.is_probe() {
        return Vec::new();
    }
    let draft = Draft {
        kind: NoticeType::EventReceived,
        endpoint: &receipt.key.endpoint,
        happened: receipt.happened(),
        subject: json!(receipt.key),
        payload: Payload::Receipt(receipt.key.clone()),
    };
    draft.notices(destinations, now)
}

/// What the notices about one thing have in common, whatever their destination.
struct Draft<'a> {
    kind: NoticeType,
    endpoint: &'a EndpointName,
    happened: Timestamp,
    /// What the notices' id is derived from.
    subject: Value,
    payload: Payload,
}

impl Draft<'_> {
    /// Returns a notice for each of these destinations that wants one.
    fn notices<'a>(
        &self,
        destinations: impl IntoIterator<Item = &'a Destination>,
        now: Timestamp,
    ) -> Vec<Notice> {
        destinations
            .into_iter()
            .filter(|destination| destination.wants(self.kind, self.endpoint, self.happened))
            .map(|destination| self.addressed_to(destination, now))
            .collect()
    }

    fn addressed_to(&self, destination: &Destination, now: Timestamp) -> Notice {
        Notice {
            key: NoticeKey {
                destination: destination.name.clone(),
                id: id_of(&self.subject),
            },
            kind: self.kind.to_string(),
            created: now,
            payload: self.payload.clone(),
            since: now,
            due: Some(now + QUEUE_GRACE),
            attempts: 0,
            status: None,
            reason: None,
        }
    }
}

/// Derives a notice's id from what it is about, so that writing it twice makes one notice.
fn id_of(subject: &Value) -> NoticeId {
    let hash = Sha256::digest(subject.to_string());
    format!("msg_{}", hex::encode(&hash[..ID_HASH_BYTES])).into()
}

/// Tells the courier of notices that have been stored.
pub(crate) async fn enqueue_all(engine: &Engine, notices: &[Notice]) {
    join_all(
        notices
            .iter()
            .map(|notice| engine.enqueue(&notice.key, EnqueueTimeout::FUNCTION)),
    )
    .await;
}
