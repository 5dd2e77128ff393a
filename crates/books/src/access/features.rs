//! What a plan lets a user do, and how several plans add up.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};
use serde_json::Number;

/// The value that a plan gives one feature.
#[derive(Clone, Debug, PartialEq)]
pub enum Feature {
    /// It is the same for everyone on the plan.
    Fixed(Allowance),
    /// It is how many of the plan the user has, as with seats.
    Quantity,
}

/// What a user may do with one feature.
#[derive(Clone, Debug, PartialEq)]
pub enum Allowance {
    /// It is on or off.
    Flag(bool),
    /// It is limited to this many.
    Limit(Number),
    /// It has no limit.
    Unlimited,
}

impl Feature {
    /// Tells whether it is on or off, and not a limit. No feature is both.
    pub fn is_flag(&self) -> bool {
        matches!(self, Self::Fixed(Allowance::Flag(_)))
    }
}

impl Allowance {
    /// Returns a number that is greater where the user may do more.
    fn generosity(&self) -> f64 {
        match self {
            Self::Flag(is_on) => f64::from(*is_on),
            Self::Limit(limit) => limit.as_f64().unwrap_or_default(),
            Self::Unlimited => f64::INFINITY,
        }
    }
}

/// It is written as the settings have it.
impl Serialize for Allowance {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Flag(is_on) => is_on.serialize(serializer),
            Self::Limit(limit) => limit.serialize(serializer),
            Self::Unlimited => "unlimited".serialize(serializer),
        }
    }
}

impl Serialize for Feature {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Fixed(allowance) => allowance.serialize(serializer),
            Self::Quantity => "quantity".serialize(serializer),
        }
    }
}

/// Joins the features of several plans, each of which the user has in some quantity.
pub(super) fn join<'a>(
    plans: impl Iterator<Item = (&'a BTreeMap<String, Feature>, i64)>,
) -> BTreeMap<String, Allowance> {
    let mut offers = Vec::new();
    let mut quantities = BTreeMap::<&String, i64>::new();
    for (features, quantity) in plans {
        for (name, feature) in features {
            match feature {
                Feature::Fixed(allowance) => offers.push((name, allowance.clone())),
                Feature::Quantity => {
                    let sum = quantities.entry(name).or_default();
                    *sum = sum.saturating_add(quantity);
                }
            }
        }
    }
    for (name, sum) in quantities {
        offers.push((name, Allowance::Limit(sum.into())));
    }

    // Of several offers for one name, the map keeps the last.
    offers.sort_by(|(_, a), (_, b)| a.generosity().total_cmp(&b.generosity()));
    offers
        .into_iter()
        .map(|(name, allowance)| (name.clone(), allowance))
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn limit(count: i64) -> Feature {
        Feature::Fixed(Allowance::Limit(count.into()))
    }

    /// Joins plans that each have this one feature, and does so in both directions.
    fn joined<const N: usize>(plans: [(Feature, i64); N]) -> Value {
        let plans = plans.map(|(feature, quantity)| ([("it".into(), feature)].into(), quantity));
        let plans = plans
            .iter()
            .map(|(features, quantity)| (features, *quantity));
        assert_eq!(join(plans.clone()), join(plans.clone().rev()));
        json!(join(plans)["it"])
    }

    #[test]
    fn the_most_generous_plan_decides() {
        let flag = |is_on| (Feature::Fixed(Allowance::Flag(is_on)), 1);
        let unlimited = (Feature::Fixed(Allowance::Unlimited), 1);
        assert_eq!(joined([flag(true), flag(false)]), true);
        assert_eq!(joined([(limit(50), 1), (limit(3), 9)]), 50);
        assert_eq!(joined([(limit(50), 1), unlimited]), "unlimited");
    }

    #[test]
    fn quantities_add_up_before_they_meet_a_number() {
        let seats = |count| (Feature::Quantity, count);
        assert_eq!(joined([seats(2), seats(3), (limit(4), 1)]), 5);
        assert_eq!(joined([seats(2), (limit(4), 1)]), 4);
    }
}
