//! One endpoint's books in memory: the definition that the table must agree with.

use std::collections::BTreeMap;
use std::convert::Infallible;

use crate::merge::merge_entry;
use crate::state::ObjectState;
use crate::{Derived, Fact, Merge, ObjectKey, Record};

/// Every record that a set of facts gives.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Books(BTreeMap<ObjectKey, ObjectState>);

impl Books {
    /// Returns an object's record, with what it inherits.
    pub fn record(&self, key: &ObjectKey) -> Record {
        let look_up = |parent: &_| Ok::<_, Infallible>(self.record(parent));
        let Ok(record) = self.own_record(key).inheriting(look_up);
        record
    }

    /// Returns every record, in order of key.
    pub fn records(&self) -> impl Iterator<Item = Record> {
        self.0.keys().map(|key| self.record(key))
    }

    /// Returns the totals and lookups of all the records.
    pub fn derived(&self) -> Derived {
        let mut derived = Derived::default();
        for record in self.records() {
            derived += record.derived();
        }
        derived
    }

    fn own_record(&self, key: &ObjectKey) -> Record {
        match self.0.get(key) {
            Some(state) => Fact::new(key.id.as_str(), state.clone()).into(),
            None => Record::empty(key.clone()),
        }
    }
}

impl FromIterator<Fact> for Books {
    fn from_iter<I: IntoIterator<Item = Fact>>(facts: I) -> Self {
        let mut states = BTreeMap::new();
        for fact in facts {
            merge_entry(&mut states, fact.key(), fact.state);
        }
        Self(states)
    }
}

impl Merge for Books {
    fn merge(self, other: Self) -> Self {
        Self(self.0.merge(other.0))
    }
}
