//! The few ways to combine two values that no order can disturb. Every record is built from them.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{EventId, Stamp};

/// A way to combine two values that is commutative, associative and idempotent.
pub trait Merge {
    /// Returns what the two values say together.
    #[must_use]
    fn merge(self, other: Self) -> Self;
}

/// Implements [`Merge`] field by field. The struct literal makes a forgotten field a compile error.
macro_rules! merge_fields {
    ($type:ty: $($field:ident),+) => {
        impl $crate::Merge for $type {
            fn merge(self, other: Self) -> Self {
                Self { $($field: self.$field.merge(other.$field)),+ }
            }
        }
    };
}
pub(crate) use merge_fields;

impl Merge for bool {
    fn merge(self, other: Self) -> Self {
        self || other
    }
}

impl<T: Merge> Merge for Option<T> {
    fn merge(self, other: Self) -> Self {
        match (self, other) {
            (Some(ours), Some(theirs)) => Some(ours.merge(theirs)),
            (ours, theirs) => ours.or(theirs),
        }
    }
}

impl<K: Ord, V: Merge> Merge for BTreeMap<K, V> {
    fn merge(mut self, other: Self) -> Self {
        for (key, value) in other {
            merge_entry(&mut self, key, value);
        }
        self
    }
}

/// Merges `value` into whatever the map holds under `key`.
pub(crate) fn merge_entry<K: Ord, V: Merge>(map: &mut BTreeMap<K, V>, key: K, value: V) {
    let merged = match map.remove(&key) {
        Some(known) => known.merge(value),
        None => value,
    };
    map.insert(key, merged);
}

/// The least value that any event gave.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Least<T>(pub(crate) T);

impl<T: Ord> Merge for Least<T> {
    fn merge(self, other: Self) -> Self {
        Self(self.0.min(other.0))
    }
}

/// The greatest value that any event gave.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Greatest<T>(pub(crate) T);

impl<T: Ord> Merge for Greatest<T> {
    fn merge(self, other: Self) -> Self {
        Self(self.0.max(other.0))
    }
}

/// The value from the newest event.
#[derive(Clone, Debug, PartialEq, serde_tuple::Serialize_tuple, Deserialize)]
pub(crate) struct Latest<T: Serialize> {
    stamp: Stamp,
    pub(crate) value: T,
}

impl<T: Serialize> Latest<T> {
    pub(crate) fn new(stamp: &Stamp, value: T) -> Self {
        Self {
            stamp: stamp.clone(),
            value,
        }
    }

    pub(crate) fn at(&self) -> Timestamp {
        self.stamp.at
    }

    pub(crate) fn value_of(latest: &Option<Self>) -> Option<&T> {
        latest.as_ref().map(|latest| &latest.value)
    }

    /// Returns the key by which the greatest wins. In a tie, a delivered event is greater than a
    /// fetched object.
    fn order(&self) -> (Timestamp, bool, &EventId, &T) {
        (
            self.stamp.at,
            !self.stamp.fetched,
            &self.stamp.event,
            &self.value,
        )
    }
}

impl<T: Ord + Serialize> Merge for Latest<T> {
    fn merge(self, other: Self) -> Self {
        if self.order() >= other.order() {
            self
        } else {
            other
        }
    }
}

/// The value that every event gave, unless they disagree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Unanimous<T: Serialize> {
    latest: Latest<T>,
    is_contested: bool,
}

impl<T: Serialize> Unanimous<T> {
    pub(crate) fn new(stamp: &Stamp, value: T) -> Self {
        Self {
            latest: Latest::new(stamp, value),
            is_contested: false,
        }
    }

    pub(crate) fn value(&self) -> Option<&T> {
        (!self.is_contested).then_some(&self.latest.value)
    }
}

impl<T: Ord + Serialize> Merge for Unanimous<T> {
    fn merge(self, other: Self) -> Self {
        let disagree = self.latest.value != other.latest.value;
        Self {
            latest: self.latest.merge(other.latest),
            is_contested: self.is_contested || other.is_contested || disagree,
        }
    }
}

/// The value from the oldest event.
#[derive(Clone, Debug, PartialEq, serde_tuple::Serialize_tuple, Deserialize)]
pub(crate) struct Earliest<T: Serialize> {
    stamp: Stamp,
    pub(crate) value: T,
}

impl<T: Serialize> Earliest<T> {
    pub(crate) fn new(stamp: &Stamp, value: T) -> Self {
        Self {
            stamp: stamp.clone(),
            value,
        }
    }

    /// Returns the key by which the least wins. In a tie, a delivered event is less than a fetched
    /// object.
    fn order(&self) -> (Timestamp, bool, &EventId, &T) {
        (
            self.stamp.at,
            self.stamp.fetched,
            &self.stamp.event,
            &self.value,
        )
    }
}

impl<T: Ord + Serialize> Merge for Earliest<T> {
    fn merge(self, other: Self) -> Self {
        if self.order() <= other.order() {
            self
        } else {
            other
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOON: Timestamp = Timestamp::constant(43_200, 0);

    #[test]
    fn a_fetched_object_loses_a_tie_whichever_end_is_kept() {
        let delivered = Stamp::of_event("m".into(), NOON);
        for id in ["a", "z"] {
            let fetched = Stamp::of_fetch(id.into(), NOON);
            let latest =
                Latest::new(&fetched, "fetched").merge(Latest::new(&delivered, "delivered"));
            let earliest =
                Earliest::new(&fetched, "fetched").merge(Earliest::new(&delivered, "delivered"));
            assert_eq!([latest.value, earliest.value], ["delivered"; 2]);
        }
    }

    #[test]
    fn a_stamped_value_is_stored_as_a_pair() {
        let stored = r#"[{"at":"1970-01-01T12:00:00Z","fetched":false,"event":"evt_1"},7]"#;
        let latest = Latest::new(&Stamp::of_event("evt_1".into(), NOON), 7);
        assert_eq!(serde_json::to_string(&latest).unwrap(), stored);
        assert_eq!(serde_json::from_str::<Latest<i32>>(stored).unwrap(), latest);
    }
}
