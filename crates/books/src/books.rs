//! One endpoint's books in memory: the definition that the table must agree with.

use std::collections::BTreeMap;
use std::convert::Infallible;

use crate::{Fact, Folio, Key, Kind, Merge, Record, SubscriptionView, Totals};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Books(BTreeMap<Key, Record>);

impl Extend<Fact> for Books {
    fn extend<I: IntoIterator<Item = Fact>>(&mut self, facts: I) {
        let records = facts
            .into_iter()
            .map(|fact| BTreeMap::from([(fact.key(), fact.record)]));
        self.0 = records.fold(std::mem::take(&mut self.0), Merge::merge);
    }
}

impl FromIterator<Fact> for Books {
    fn from_iter<I: IntoIterator<Item = Fact>>(facts: I) -> Self {
        let mut books = Self::default();
        books.extend(facts);
        books
    }
}

impl Books {
    pub fn folio(&self, key: &Key) -> Folio {
        let record = |key: &Key| {
            Ok::<_, Infallible>(
                self.0
                    .get(key)
                    .cloned()
                    .unwrap_or_else(|| Record::empty(key.kind)),
            )
        };
        let Ok(folio) = Folio::assemble(key, record);
        folio
    }

    pub fn subscription(&self, id: &str) -> Option<SubscriptionView> {
        self.folio(&Key::new(Kind::Subscription, id))
            .subscription(id)
    }

    pub fn keys(&self) -> impl Iterator<Item = &Key> {
        self.0.keys()
    }

    pub fn totals(&self) -> Totals {
        self.keys().fold(Totals::default(), |sum, key| {
            sum + self.folio(key).postings()
        })
    }
}
