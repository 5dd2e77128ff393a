//! The tax that goes back with a refund.

use serde::Deserialize;

use super::{Entry, MoneyView};

/// How much of an amount is tax.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde_tuple::Serialize_tuple, Deserialize,
)]
pub struct TaxShare {
    /// Minor units, tax included.
    pub amount: i64,
    /// The tax within them.
    pub tax: i64,
}

impl TaxShare {
    /// The share in what holds no tax.
    pub const NONE: Self = Self { amount: 0, tax: 0 };

    /// Returns the share in a payment.
    pub fn of(payment: &MoneyView) -> Self {
        let taxes = payment.entries.iter().map(|entry| entry.tax);
        Self {
            amount: payment.net(),
            tax: taxes.fold(0, i64::saturating_add),
        }
    }

    /// Returns the tax that each of these refunds takes back. It rounds their running total, so
    /// refunds that add up to the whole amount take back exactly the whole tax.
    pub fn within(self, refunds: &[Entry]) -> Vec<i64> {
        let mut taxes = Vec::new();
        let mut refunded: i64 = 0;
        for refund in refunds {
            let before = self.tax_in(refunded);
            refunded = refunded.saturating_sub(refund.amount);
            taxes.push(self.tax_in(refunded) - before);
        }
        taxes
    }

    fn tax_in(self, part: i64) -> i64 {
        if self.amount <= 0 {
            return 0;
        }
        let whole = i128::from(self.amount);
        let part = i128::from(part).clamp(0, whole);
        let nearest = (i128::from(self.tax) * part + whole / 2) / whole;
        nearest.try_into().unwrap_or(self.tax)
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;

    fn taxes_in(refunds: &[i64]) -> Vec<i64> {
        let entry = |amount: &i64| Entry::untaxed(&"re".into(), Timestamp::UNIX_EPOCH, -amount);
        let share = TaxShare {
            amount: 900,
            tax: 100,
        };
        share.within(&Vec::from_iter(refunds.iter().map(entry)))
    }

    #[test]
    fn thirds_take_back_the_whole_tax_and_never_more() {
        assert_eq!(taxes_in(&[300, 300, 300, 50]), [33, 34, 33, 0]);
    }

    #[test]
    fn a_refund_that_fails_gives_its_tax_back() {
        assert_eq!(taxes_in(&[300, -300]), [33, -33]);
    }
}
