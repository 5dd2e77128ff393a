//! The part of a provider's subscription object that the app needs.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Not;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

use crate::{CustomerId, PriceId, ProductId, Reference};

/// The room for the items, and again for the metadata. Eight snapshots must fit in one stored item.
const MAX_LIST_BYTES: usize = 8 << 10;
/// A longer metadata value could fit only if it were nearly all spacing, so it is not even parsed.
const MAX_UNPARSED_BYTES: usize = 16 * MAX_LIST_BYTES;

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
    strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    /// Its first payment has not gone through yet.
    #[default]
    Incomplete,
    /// It is in a free trial.
    Trialing,
    /// It is paid for.
    Active,
    /// A renewal has failed, and the provider is still trying.
    PastDue,
    /// The provider has given up collecting, but has not canceled it.
    Unpaid,
    /// It is on hold.
    Paused,
    /// It has ended.
    Canceled,
}

/// A price that is subscribed to, or was bought.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Item {
    /// The provider's id for the price.
    #[schema(value_type = Option<String>)]
    pub price: Option<PriceId>,
    /// The seller's own name for the price, where the provider has such names.
    pub lookup_key: Option<String>,
    /// The provider's id for the product.
    #[schema(value_type = Option<String>)]
    pub product: Option<ProductId>,
    /// How many are subscribed to.
    pub quantity: Option<i64>,
}

impl Item {
    /// Writes each item's quantity and price, if there are any.
    pub fn describe_all(items: &[Self]) -> Option<String> {
        let describe = |item: &Self| {
            let price = item.price.as_ref().map(PriceId::as_str);
            let name = item.lookup_key.as_deref().or(price).unwrap_or("-");
            format!("{} × {name}", item.quantity.unwrap_or(1))
        };
        (!items.is_empty()).then(|| Vec::from_iter(items.iter().map(describe)).join(", "))
    }
}

/// A subscription's state, as one event shows it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    /// The status, in the same words for every provider.
    pub status: Status,
    /// The provider's word for the status.
    pub provider_status: Option<String>,
    /// Whether the provider has been told to collect nothing for now.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub collection_paused: bool,
    /// Whose subscription it is.
    pub customer: Option<CustomerId>,
    /// The app's user id, from the subscription's own metadata.
    pub reference: Option<Reference>,
    /// The end of the period that was billed.
    pub current_period_end: Option<Timestamp>,
    /// When a scheduled cancellation takes effect.
    pub cancel_at: Option<Timestamp>,
    /// When the trial ends, or ended.
    pub trial_end: Option<Timestamp>,
    /// Fill it with [`Snapshot::set_items`], which keeps to the limit.
    pub items: Vec<Item>,
    /// Fill it with [`Snapshot::set_metadata`], which keeps to the limit.
    pub metadata: BTreeMap<String, Value>,
    /// Whether some items or metadata were left out, by the provider or for lack of room.
    pub truncated: bool,
}

impl Snapshot {
    /// Keeps as many of the items as fit.
    pub fn set_items(&mut self, items: Vec<Item>) {
        let mut room = Room::new();
        for item in items {
            if room.take(&item) {
                self.items.push(item);
            } else {
                self.truncated = true;
            }
        }
    }

    /// Keeps as many of the entries as fit, in order of name. A null value is the same as no entry.
    pub fn set_metadata(&mut self, entries: BTreeMap<Cow<str>, &RawValue>) {
        let mut room = Room::new();
        for (name, json) in entries {
            match parse_if_short(json) {
                Some(Value::Null) => {}
                Some(value) if room.take(&(&name, &value)) => {
                    self.metadata.insert(name.into_owned(), value);
                }
                _ => self.truncated = true,
            }
        }
    }

    /// Returns a short hash that tells two states apart.
    pub fn fingerprint(&self) -> String {
        // Fingerprints are stored, so what is hashed must stay as it is when a field is added.
        let times = (self.current_period_end, self.cancel_at, self.trial_end);
        let items: Vec<_> = self
            .items
            .iter()
            .map(|item| (&item.price, item.quantity))
            .collect();
        let hashed = (
            &self.provider_status,
            &self.customer,
            times,
            items,
            &self.metadata,
        );
        let mut hash = Sha256::new_with_prefix(to_json(&hashed));
        if self.collection_paused {
            hash.update("collection paused");
        }
        hex::encode(&hash.finalize()[..8])
    }

    pub(super) fn scrub(&mut self) {
        self.reference = None;
        self.metadata.clear();
    }
}

/// The bytes of JSON that a list may still take.
struct Room(usize);

impl Room {
    fn new() -> Self {
        Self(MAX_LIST_BYTES)
    }

    /// Takes the room that `element` needs. Returns false, and takes none, if it does not fit.
    fn take(&mut self, element: &impl Serialize) -> bool {
        let Some(left) = self.0.checked_sub(to_json(element).len()) else {
            return false;
        };
        self.0 = left;
        true
    }
}

fn parse_if_short(json: &RawValue) -> Option<Value> {
    if json.get().len() > MAX_UNPARSED_BYTES {
        return None;
    }
    serde_json::from_str(json.get()).ok()
}

fn to_json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("plain data with string keys")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn with_metadata(metadata: &Value) -> Snapshot {
        let mut snapshot = Snapshot::default();
        snapshot.set_metadata(serde_json::from_str(&metadata.to_string()).unwrap());
        snapshot
    }

    #[test]
    fn metadata_that_does_not_fit_is_left_out_and_owned_up_to() {
        for length in [MAX_LIST_BYTES, MAX_UNPARSED_BYTES] {
            let snapshot = with_metadata(&json!({"a": "x".repeat(length), "b": 1}));
            assert_eq!(json!(snapshot.metadata), json!({"b": 1}));
            assert!(snapshot.truncated);
        }
    }

    #[test]
    fn a_null_value_is_no_entry() {
        assert_eq!(with_metadata(&json!({"a": null})), Snapshot::default());
    }

    #[test]
    fn the_fingerprint_is_the_one_that_format_version_1_stores() {
        assert_eq!(Snapshot::default().fingerprint(), "e9c17618f826b2e7");
    }
}
