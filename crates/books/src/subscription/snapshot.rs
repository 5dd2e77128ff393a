//! The part of a provider's subscription object that the app needs.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

/// For the items, and again for the metadata. Eight snapshots must fit in one stored item.
const MAX_LIST_BYTES: usize = 8 << 10;

/// In the order of a subscription's life, which is the last resort in a tie.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    ToSchema,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    #[default]
    Incomplete,
    Trialing,
    Active,
    PastDue,
    Unpaid,
    Paused,
    Canceled,
}

/// A plan that the subscription includes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Item {
    pub price: Option<String>,
    pub lookup_key: Option<String>,
    pub product: Option<String>,
    pub quantity: Option<i64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    pub status: Status,
    pub provider_status: Option<String>,
    pub customer: Option<String>,
    pub reference: Option<String>,
    pub current_period_end: Option<Timestamp>,
    pub cancel_at: Option<Timestamp>,
    pub trial_end: Option<Timestamp>,
    pub items: Vec<Item>,
    pub metadata: BTreeMap<String, Value>,
    pub truncated: bool,
}

impl Snapshot {
    /// Adds as many items and metadata entries as fit. Null metadata is how Stripe says that a key was absent.
    pub fn with_lists(mut self, items: Vec<Item>, metadata: &Value) -> Self {
        let entries = metadata
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, value)| !value.is_null());
        let entries: BTreeMap<_, _> = entries.collect();
        self.items = capped(items, &mut self.truncated);
        self.metadata = capped(entries, &mut self.truncated)
            .into_iter()
            .map(|(k, v)| (k.clone(), v.clone()))
            .collect();
        self
    }

    pub fn scrub(&mut self) {
        self.reference = None;
        self.metadata.clear();
    }

    /// Tells two states apart. It is stored, so what it hashes must stay as it is when a field is added.
    pub fn fingerprint(&self) -> String {
        let times = (self.current_period_end, self.cancel_at, self.trial_end);
        let items: Vec<_> = self
            .items
            .iter()
            .map(|item| (&item.price, item.quantity))
            .collect();
        hex::encode(
            &Sha256::digest(json(&(
                &self.provider_status,
                &self.customer,
                times,
                items,
                &self.metadata,
            )))[..8],
        )
    }
}

fn capped<T: Serialize>(all: impl IntoIterator<Item = T>, truncated: &mut bool) -> Vec<T> {
    let mut room = MAX_LIST_BYTES;
    let fits = |element: &T| {
        let left = room.checked_sub(json(element).len());
        room = left.unwrap_or(room);
        *truncated |= left.is_none();
        left.is_some()
    };
    all.into_iter().filter(fits).collect()
}

fn json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("plain data with string keys")
}
