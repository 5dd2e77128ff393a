//! The few ways to combine two values that no order can disturb. Every record is built from them.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// Commutative, associative and idempotent.
pub trait Merge {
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
        self.into_iter().chain(other).reduce(T::merge)
    }
}

impl<K: Ord, V: Merge> Merge for BTreeMap<K, V> {
    fn merge(mut self, other: Self) -> Self {
        for (key, value) in other {
            let merged = match self.remove(&key) {
                Some(known) => known.merge(value),
                None => value,
            };
            self.insert(key, merged);
        }
        self
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Least<T>(pub T);

impl<T: Ord> Merge for Least<T> {
    fn merge(self, other: Self) -> Self {
        Self(self.0.min(other.0))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Greatest<T>(pub T);

impl<T: Ord> Merge for Greatest<T> {
    fn merge(self, other: Self) -> Self {
        Self(self.0.max(other.0))
    }
}

/// An id that is set once. Should two events disagree, any fixed choice will do.
pub type Id = Option<Least<String>>;

pub fn id_of(id: &Id) -> Option<String> {
    id.as_ref().map(|Least(id)| id.clone())
}

/// When something was said, and by which event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub at: Timestamp,
    /// The time of a fetched object is an estimate, so it loses ties.
    pub fetched: bool,
    pub event: String,
}

/// The value from the newest event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Latest<T>(pub Stamp, pub T);

impl<T: Ord> Merge for Latest<T> {
    fn merge(self, other: Self) -> Self {
        let (Self(a, ours), Self(b, theirs)) = (&self, &other);
        if (a.at, !a.fetched, &a.event, ours) >= (b.at, !b.fetched, &b.event, theirs) {
            self
        } else {
            other
        }
    }
}

/// The value from the oldest event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Earliest<T>(pub Stamp, pub T);

impl<T: Ord> Merge for Earliest<T> {
    fn merge(self, other: Self) -> Self {
        let (Self(a, ours), Self(b, theirs)) = (&self, &other);
        if (a.at, a.fetched, &a.event, ours) <= (b.at, b.fetched, &b.event, theirs) {
            self
        } else {
            other
        }
    }
}
