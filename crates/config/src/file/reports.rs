//! Checks the table `[reports]`.

use std::collections::BTreeMap;

use hookbook_books::Currency;
use rust_decimal::Decimal;
use serde::Deserialize;
use toml::Spanned;

use super::Fault;
use crate::{Conversion, ReportSettings};

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ReportsTable {
    time_zone: Option<String>,
    currency: Option<Spanned<String>>,
    #[serde(default)]
    rates: BTreeMap<Spanned<String>, f64>,
}

impl ReportsTable {
    pub(super) fn check(self) -> Result<ReportSettings, Fault> {
        let conversion = match (&self.currency, self.rates.keys().next()) {
            (Some(currency), _) => Some(check_conversion(currency, &self.rates)?),
            (None, Some(code)) => {
                let message = r#"`rates` need the currency to convert to, as in currency = "usd""#;
                return Err(Fault::at(code, message));
            }
            (None, None) => None,
        };
        Ok(ReportSettings {
            time_zone: self.time_zone,
            conversion,
        })
    }
}

fn check_conversion(
    target: &Spanned<String>,
    written: &BTreeMap<Spanned<String>, f64>,
) -> Result<Conversion, Fault> {
    let target = check_currency(target)?;
    let mut rates = BTreeMap::new();
    for (code, rate) in written {
        let currency = check_currency(code)?;
        let fault = |what| Err(Fault::at(code, format!("the rate of {currency} {what}")));
        // A float prints as it was written, which its binary value does not.
        let rate = Decimal::from_str_exact(&rate.to_string()).ok();
        let Some(rate) = rate.filter(|rate| *rate > Decimal::ZERO) else {
            return fault("must be a number above 0");
        };
        if currency == target && rate != Decimal::ONE {
            return fault("can only be 1, since the others are converted to it");
        }
        if rates.insert(currency.clone(), rate).is_some() {
            return fault("is given twice");
        }
    }
    Ok(Conversion {
        currency: target,
        rates,
    })
}

fn check_currency(code: &Spanned<String>) -> Result<Currency, Fault> {
    let text = code.get_ref();
    let expected = format!(r#"{text:?} is not a currency code such as "usd""#);
    Currency::from_code(text.trim()).ok_or_else(|| Fault::at(code, expected))
}
