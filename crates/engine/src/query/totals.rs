//! Adds up the totals of several endpoints, whose providers may count a currency in different
//! units.

use std::collections::BTreeMap;

use hookbook_books::{Currency, DayTotal, Exponent, Totals};
use hookbook_providers::provider_of;

use super::{QueryError, Selection};
use crate::Engine;

/// Figures by day and currency, and the unit that each currency's are in.
#[derive(Default)]
pub struct DailyTotals {
    /// The figures.
    pub totals: Totals,
    exponents: BTreeMap<Currency, Exponent>,
}

impl DailyTotals {
    /// Says how many digits of this currency's amounts are minor units.
    pub fn exponent(&self, currency: &Currency) -> Exponent {
        let stated = self.exponents.get(currency).copied();
        stated.unwrap_or_else(|| Exponent::iso(currency))
    }
}

/// Returns the figures of each selected day and currency, in the finest unit that any of the
/// endpoints has them in.
pub async fn daily_totals(
    engine: &Engine,
    selection: &Selection,
) -> Result<DailyTotals, QueryError> {
    let table = &engine.table;
    let by_endpoint = table
        .totals(selection.days()?, selection.endpoint.as_ref())
        .await?;
    let pinned = table.control().await?.pinned;

    let mut rows = Vec::new();
    for (endpoint, totals) in by_endpoint {
        let pin = pinned.get(&endpoint);
        let provider = pin.and_then(|pin| provider_of(&pin.rules.format).ok());
        for total in totals.days() {
            let exponent = match provider {
                Some(provider) => provider.exponent(&total.currency),
                None => Exponent::iso(&total.currency),
            };
            rows.push((total, exponent));
        }
    }

    let mut sum = DailyTotals::default();
    for (total, exponent) in &rows {
        let finest = sum
            .exponents
            .entry(total.currency.clone())
            .or_insert(*exponent);
        *finest = (*finest).max(*exponent);
    }
    for (total, exponent) in rows {
        let figures = total
            .figures
            .restated(exponent, sum.exponent(&total.currency));
        sum.totals.extend([DayTotal { figures, ..total }]);
    }
    Ok(sum)
}
