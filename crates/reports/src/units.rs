//! Providers may count one currency in different units, and a report must not add those up.

use std::collections::BTreeMap;

use hookbook_books::{Currency, Exponent};

/// The finest unit that each currency has been seen in.
#[derive(Default)]
pub(crate) struct FinestUnits(BTreeMap<Currency, Exponent>);

impl FinestUnits {
    pub(crate) fn of(&self, currency: &Currency) -> Exponent {
        let seen = self.0.get(currency).copied();
        seen.unwrap_or_else(|| Exponent::iso(currency))
    }
}

impl FromIterator<(Currency, Exponent)> for FinestUnits {
    fn from_iter<I: IntoIterator<Item = (Currency, Exponent)>>(units: I) -> Self {
        let mut finest = BTreeMap::new();
        for (currency, exponent) in units {
            let known = finest.entry(currency).or_insert(exponent);
            *known = exponent.max(*known);
        }
        Self(finest)
    }
}
