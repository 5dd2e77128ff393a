//! What a subscription costs.

use std::iter::Sum;

use jiff::Timestamp;
use rust_decimal::prelude::ToPrimitive;
use rust_decimal::{Decimal, RoundingStrategy};
use serde::{Deserialize, Serialize};

use super::Interval;

/// This leaves room to add up all the items that an event can list.
const MAX_A_YEAR: i64 = 10_i64.pow(14);

/// Minor units a year. It is not rounded, since MRR is rounded once for each subscription.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rate(Decimal);

impl Rate {
    /// Returns the rate of `quantity` times `amount` in each interval, unless that is negative or
    /// beyond belief.
    pub fn new(amount: Decimal, quantity: i64, interval: Interval) -> Option<Self> {
        let yearly = amount
            .checked_mul(quantity.into())?
            .checked_mul(interval.units_a_year.into())?
            .checked_div(interval.units.into())?;
        let is_believable = (Decimal::ZERO..=MAX_A_YEAR.into()).contains(&yearly);
        is_believable.then_some(Self(yearly))
    }

    /// Returns a month's share, to the nearest minor unit.
    pub(super) fn monthly(self) -> i64 {
        let share = self.0 / Decimal::from(12);
        let nearest = share.round_dp_with_strategy(0, RoundingStrategy::MidpointAwayFromZero);
        nearest.to_i64().unwrap_or(i64::MAX)
    }

    fn less(self, reduction: Reduction) -> Self {
        let off = match reduction {
            Reduction::Percent(percent) => {
                self.0 * percent.clamp(Decimal::ZERO, Decimal::ONE_HUNDRED) / Decimal::ONE_HUNDRED
            }
            Reduction::Amount(Self(amount)) => amount.min(self.0),
        };
        Self(self.0 - off)
    }
}

impl Sum for Rate {
    fn sum<I: Iterator<Item = Self>>(rates: I) -> Self {
        Self(rates.map(|Self(rate)| rate).sum())
    }
}

/// What a subscription's own object says that it costs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pricing {
    /// What its licensed items cost together.
    pub list: Rate,
    /// The discounts that recur, in the order in which they apply.
    pub discounts: Vec<Discount>,
    /// Whether the object leaves it open if its prices hold tax. An invoice for the same prices then
    /// knows better.
    pub may_hold_tax: bool,
}

/// A discount that recurs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Discount {
    /// What it takes off.
    pub reduction: Reduction,
    /// When it ends, if ever.
    pub until: Option<Timestamp>,
}

/// What a discount takes off.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reduction {
    /// A share of the price.
    Percent(Decimal),
    /// A fixed amount in each period.
    Amount(Rate),
}

/// The pricing of items that have neither a discount nor tax within them.
impl From<Rate> for Pricing {
    fn from(list: Rate) -> Self {
        Self {
            list,
            discounts: Vec::new(),
            may_hold_tax: false,
        }
    }
}

impl Pricing {
    /// Returns what is left after the discounts that run at this instant.
    pub(super) fn rate_at(&self, at: Timestamp) -> Rate {
        self.discounts
            .iter()
            .filter(|discount| discount.until.is_none_or(|until| at < until))
            .fold(self.list, |rate, discount| rate.less(discount.reduction))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rate(amount: i64, count: i64, unit: &str) -> Rate {
        Rate::new(amount.into(), 1, Interval::new(count, unit).unwrap()).unwrap()
    }

    #[test]
    fn each_interval_is_brought_to_a_month() {
        assert_eq!(rate(200_000, 1, "year").monthly(), 16_667);
        assert_eq!(rate(3000, 3, "month").monthly(), 1000);
        assert_eq!(rate(1200, 2, "week").monthly(), 2600);
        assert_eq!(rate(120, 1, "day").monthly(), 3650);
    }

    #[test]
    fn a_subscription_is_rounded_once_and_a_half_goes_up() {
        let items = [1, 5].map(|amount| rate(amount, 1, "year"));
        assert_eq!(items.into_iter().sum::<Rate>().monthly(), 1);
    }

    #[test]
    fn a_discount_takes_off_no_more_than_there_is() {
        let price = rate(900, 1, "month");
        for reduction in [
            Reduction::Amount(rate(1000, 1, "month")),
            Reduction::Percent(150.into()),
        ] {
            assert_eq!(price.less(reduction).monthly(), 0);
        }
    }

    #[test]
    fn what_is_negative_or_would_overflow_has_no_rate() {
        let daily = Interval::new(1, "day").unwrap();
        assert_eq!(Rate::new(Decimal::MAX, i64::MAX, daily), None);
        assert_eq!(Rate::new(Decimal::NEGATIVE_ONE, 1, daily), None);
    }
}
