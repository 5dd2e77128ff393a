//! One total over all the currencies, at the fixed rates in the settings.

use std::collections::BTreeMap;

use hookbook_books::{Currency, Exponent, Figures};
use hookbook_config::Conversion;
use rust_decimal::prelude::ToPrimitive;
use rust_decimal::{Decimal, RoundingStrategy};
use serde::Serialize;

use super::{Revenue, RevenueRow, Sum};
use crate::{Error, Result};

/// The totals of all the currencies that have a rate, in one.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Converted {
    /// The figures.
    #[serde(flatten)]
    pub total: RevenueRow,
    /// The rates that were used.
    pub rates: BTreeMap<Currency, f64>,
    /// The currencies that have no rate, and so are not in the total.
    pub left_out: Vec<Currency>,
}

impl Revenue {
    /// Converts each currency's totals, rounds them to the nearest minor unit, and adds them up.
    pub fn converted(&self, conversion: &Conversion) -> Result<Converted> {
        let target = &conversion.currency;
        let own = self.totals.iter().find(|total| total.currency == *target);
        let unit = own.map_or(Exponent::iso(target), |total| total.exponent);

        let mut sum = Sum::default();
        let mut rates = BTreeMap::new();
        let mut left_out = Vec::new();
        for total in &self.totals {
            let rate = match conversion.rates.get(&total.currency) {
                _ if total.currency == *target => Decimal::ONE,
                Some(rate) => {
                    rates.insert(total.currency.clone(), rate.as_f64());
                    *rate
                }
                None => {
                    left_out.push(total.currency.clone());
                    continue;
                }
            };
            sum.add(convert(total, rate, unit).ok_or(Error::TooLargeToConvert)?);
        }
        Ok(Converted {
            total: sum.into_row(None, target.clone(), unit),
            rates,
            left_out,
        })
    }
}

fn convert(total: &RevenueRow, rate: Decimal, Exponent(digits): Exponent) -> Option<Sum> {
    let convert = |minor_units| {
        let amount = Decimal::try_new(minor_units, total.exponent.0.into()).ok()?;
        let converted = amount
            .checked_mul(rate)?
            .checked_mul(10_i64.pow(digits.into()).into())?;
        converted
            .round_dp_with_strategy(0, RoundingStrategy::MidpointAwayFromZero)
            .to_i64()
    };
    let figures = &total.figures;
    Some(Sum {
        figures: Figures {
            gross: convert(figures.gross)?,
            tax: convert(figures.tax)?,
            refunded: convert(figures.refunded)?,
            disputed: convert(figures.disputed)?,
            payments: figures.payments,
        },
        tax_refunded: convert(total.tax_refunded)?,
    })
}
