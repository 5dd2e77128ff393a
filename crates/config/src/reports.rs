//! The settings of the reports.

use std::collections::BTreeMap;

use hookbook_books::Currency;
use rust_decimal::Decimal;

/// How the reports count days, and whether they add currencies up.
#[derive(Clone, Debug, Default)]
pub struct ReportSettings {
    /// The name of the time zone, if it is not UTC. Only the commands look it up, so that no
    /// function carries a database of zones.
    pub time_zone: Option<String>,
    /// How to give one total over all currencies, if that is wanted.
    pub conversion: Option<Conversion>,
}

/// Fixed rates into one currency.
#[derive(Clone, Debug)]
pub struct Conversion {
    /// The currency of the converted total.
    pub currency: Currency,
    /// What one whole unit of each other currency is worth in that one.
    pub rates: BTreeMap<Currency, Decimal>,
}
