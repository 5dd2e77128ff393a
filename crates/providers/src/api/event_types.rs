//! Which types of event an endpoint is sent.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

const EVERY_TYPE: &str = "*";

/// A set of event types, in which `*` stands for all of them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct EventTypes(BTreeSet<String>);

impl EventTypes {
    /// Tells whether events of this type are sent.
    pub fn includes(&self, event_type: &str) -> bool {
        self.0.contains(EVERY_TYPE) || self.0.contains(event_type)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds these types.
    pub fn add(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub(super) fn intersection(self, other: Self) -> Self {
        if self.0.contains(EVERY_TYPE) {
            other
        } else if other.0.contains(EVERY_TYPE) {
            self
        } else {
            Self(&self.0 & &other.0)
        }
    }
}

impl<'a> FromIterator<&'a str> for EventTypes {
    fn from_iter<I: IntoIterator<Item = &'a str>>(names: I) -> Self {
        Self(names.into_iter().map(String::from).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_includes_every_type_and_narrows_none() {
        let all = EventTypes::from_iter(["*"]);
        let some = EventTypes::from_iter(["invoice.paid"]);
        assert!(all.includes("ping") && !some.includes("ping"));
        assert_eq!(all.clone().intersection(some.clone()), some);
        assert_eq!(some.clone().intersection(all), some);
    }
}
