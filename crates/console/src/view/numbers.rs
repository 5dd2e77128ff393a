//! Numbers, with their thousands set apart.

use hookbook_books::{Currency, Exponent};

/// Writes a count, as in `1,234`.
pub(crate) fn whole(number: i64) -> String {
    amount(number, Exponent(0))
}

/// Writes minor units with their decimals, as in `1,234.50`.
pub(crate) fn amount(minor_units: i64, exponent: Exponent) -> String {
    let mut text = exponent.format(minor_units);
    let first_digit = usize::from(minor_units < 0);
    let mut place = text.find('.').unwrap_or(text.len());
    while place > first_digit + 3 {
        place -= 3;
        text.insert(place, ',');
    }
    text
}

/// Does as [`amount`], and names the currency.
pub(crate) fn amount_in(minor_units: i64, exponent: Exponent, currency: &Currency) -> String {
    format!("{} {}", amount(minor_units, exponent), code_of(currency))
}

pub(crate) fn code_of(currency: &Currency) -> String {
    currency.as_str().to_uppercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_thousands_are_set_apart() {
        assert_eq!(amount(99_999, Exponent(2)), "999.99");
        assert_eq!(amount(-12_345_678, Exponent(2)), "-123,456.78");
        assert_eq!(amount(1_234_567_890, Exponent(3)), "1,234,567.890");
        assert_eq!(whole(1000), "1,000");
    }
}
