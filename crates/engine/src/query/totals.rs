//! Adds up the totals of several endpoints, whose providers may count a currency in different
//! units.

use hookbook_books::{Currency, DayTotal, Exponent, FinestUnits, Totals};
use hookbook_providers::provider_of;

use super::{QueryError, Selection};
use crate::Engine;

/// Figures by day and currency, and the unit that each currency's are in.
#[derive(Default)]
pub(super) struct DailyTotals {
    /// The figures.
    pub(super) totals: Totals,
    units: FinestUnits,
}

impl DailyTotals {
    /// Says how many digits of this currency's amounts are minor units.
    pub(super) fn exponent(&self, currency: &Currency) -> Exponent {
        self.units.of(currency)
    }
}

/// Returns the figures of each selected day and currency, in the finest unit that any of the
/// endpoints has them in.
pub(super) async fn daily_totals(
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

    let units: FinestUnits = rows
        .iter()
        .map(|(total, exponent)| (total.currency.clone(), *exponent))
        .collect();
    let mut totals = Totals::default();
    for (total, exponent) in rows {
        let figures = total.figures.restated(exponent, units.of(&total.currency));
        totals.extend([DayTotal { figures, ..total }]);
    }
    Ok(DailyTotals { totals, units })
}
