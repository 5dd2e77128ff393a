//! Currencies, and how their minor units are shown to people.

use std::collections::BTreeMap;

crate::ids::text_ids! {
    /// A currency's code in lower case, such as `usd`.
    Currency;
}

impl Currency {
    /// Reads a code of three to five letters, in either case.
    pub fn from_code(code: &str) -> Option<Self> {
        let is_code =
            (3..=5).contains(&code.len()) && code.bytes().all(|byte| byte.is_ascii_alphabetic());
        is_code.then(|| code.to_ascii_lowercase().into())
    }
}

/// How many decimal digits of an amount are minor units: 2 for dollars, 0 for yen.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
pub struct Exponent(pub u16);

impl Exponent {
    /// Returns the exponent that ISO 4217 gives the currency, or 2 if it gives none.
    pub fn iso(currency: &Currency) -> Self {
        let listed = iso_currency::Currency::from_code(&currency.as_str().to_ascii_uppercase());
        Self(
            listed
                .and_then(iso_currency::Currency::exponent)
                .unwrap_or(2),
        )
    }

    /// Restates minor units of this exponent in a finer one.
    pub fn restate(self, minor_units: i64, Self(finer): Self) -> i64 {
        minor_units.saturating_mul(10_i64.saturating_pow(finer.saturating_sub(self.0).into()))
    }

    /// Writes minor units as a decimal number: 900 cents as `9.00`.
    pub fn format(self, minor_units: i64) -> String {
        let Self(digits) = self;
        if digits == 0 {
            return minor_units.to_string();
        }
        let sign = if minor_units < 0 { "-" } else { "" };
        let per_major_unit = 10_u64.pow(digits.into());
        let whole = minor_units.unsigned_abs() / per_major_unit;
        let fraction = minor_units.unsigned_abs() % per_major_unit;
        format!(
            "{sign}{whole}.{fraction:0width$}",
            width = usize::from(digits)
        )
    }
}

/// The finest unit that each currency has been seen in. Providers may count one currency in
/// different units, and a report must not add those up.
#[derive(Default)]
pub struct FinestUnits(BTreeMap<Currency, Exponent>);

impl FinestUnits {
    /// Returns the unit to add a currency up in.
    pub fn of(&self, currency: &Currency) -> Exponent {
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

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(currency: &str, minor_units: i64) -> String {
        Exponent::iso(&currency.into()).format(minor_units)
    }

    #[test]
    fn an_amount_has_as_many_decimals_as_its_currency() {
        assert_eq!(shown("usd", 900), "9.00");
        assert_eq!(shown("jpy", 900), "900");
        assert_eq!(shown("kwd", 900), "0.900");
    }

    #[test]
    fn a_currency_that_the_standard_lacks_has_two_decimals() {
        assert_eq!(shown("usdc", 900), "9.00");
    }

    #[test]
    fn a_loss_of_less_than_one_unit_keeps_its_sign() {
        assert_eq!(shown("usd", -5), "-0.05");
        assert_eq!(shown("usd", i64::MIN), "-92233720368547758.08");
    }
}
