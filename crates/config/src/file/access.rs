//! Checks the tables `[plans.NAME]` and `[access]`.

use std::collections::{BTreeMap, BTreeSet};

use hookbook_books::{Allowance, Feature, Plan, Policy, RevokeOn};
use serde::Deserialize;
use serde_json::Number;
use toml::{Spanned, Value};

use super::{Fault, check_duration, check_duration_or_zero};

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct AccessTable {
    grace: Option<Spanned<String>>,
    #[serde(default)]
    revoke_on: BTreeSet<RevokeOn>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PlanTable {
    #[serde(default)]
    default: bool,
    #[serde(default)]
    sold_as: Vec<Spanned<String>>,
    #[serde(default)]
    features: BTreeMap<Spanned<String>, Value>,
    purchase_lasts: Option<Spanned<String>>,
}

impl AccessTable {
    pub(super) fn check(
        self,
        plans: BTreeMap<Spanned<String>, PlanTable>,
    ) -> Result<Policy, Fault> {
        let mut policy = Policy {
            plans: Vec::new(),
            grace: self.grace.map(check_duration_or_zero).transpose()?,
            revoke_on: self.revoke_on,
        };
        // A plan further down in the file outranks one above it.
        let mut plans = Vec::from_iter(plans);
        plans.sort_by_key(|(name, _)| name.span().start);
        for (name, table) in plans {
            let plan = table.check(&name, &policy)?;
            policy.plans.push(plan);
        }
        Ok(policy)
    }
}

impl PlanTable {
    /// Checks the table by itself, and against the plans that stand `above` it.
    fn check(self, name: &Spanned<String>, above: &Policy) -> Result<Plan, Fault> {
        if self.default
            && let Some(other) = above.default_plan()
        {
            let message = format!("only one plan can be the default, and `{}` is", other.name);
            return Err(Fault::at(name, message));
        }
        let mut sold_as = BTreeSet::new();
        for id in &self.sold_as {
            sold_as.insert(check_sold_as(id, above)?);
        }
        let mut features = BTreeMap::new();
        for (name, value) in self.features {
            let feature = check_feature(&name, value, above)?;
            features.insert(name.into_inner(), feature);
        }
        Ok(Plan {
            name: name.get_ref().as_str().into(),
            is_default: self.default,
            sold_as,
            features,
            purchase_lasts: self.purchase_lasts.map(check_duration).transpose()?,
        })
    }
}

fn check_sold_as(id: &Spanned<String>, above: &Policy) -> Result<String, Fault> {
    let text = id.get_ref().trim();
    if text.is_empty() {
        return Err(Fault::at(id, "`sold_as` holds an empty name"));
    }
    if let Some(other) = above.plan_sold_as(text) {
        let message = format!("{text:?} is in two plans: this one, and `{}`", other.name);
        return Err(Fault::at(id, message));
    }
    Ok(text.into())
}

fn check_feature(name: &Spanned<String>, value: Value, above: &Policy) -> Result<Feature, Fault> {
    let text = name.get_ref();
    let Some(feature) = feature_of(value) else {
        let message = format!(
            r#"the feature {text:?} must be true, false, a number from 0 up, "unlimited" or "quantity""#
        );
        return Err(Fault::at(name, message));
    };
    let kind = |feature: &Feature| {
        if feature.is_flag() {
            "true or false"
        } else {
            "a limit"
        }
    };
    for plan in &above.plans {
        if let Some(other) = plan.features.get(text)
            && other.is_flag() != feature.is_flag()
        {
            let message = format!(
                "the feature {text:?} is {} here, but {} in the plan `{}`",
                kind(&feature),
                kind(other),
                plan.name
            );
            return Err(Fault::at(name, message));
        }
    }
    Ok(feature)
}

/// Refuses a negative limit, since -1 for "no limit" would lose to every other.
fn feature_of(value: Value) -> Option<Feature> {
    let allowance = match value {
        Value::Boolean(is_on) => Allowance::Flag(is_on),
        Value::Integer(limit) if limit >= 0 => Allowance::Limit(limit.into()),
        Value::Float(limit) if limit >= 0.0 => Allowance::Limit(Number::from_f64(limit)?),
        Value::String(word) => match word.trim().to_lowercase().as_str() {
            "unlimited" => Allowance::Unlimited,
            "quantity" => return Some(Feature::Quantity),
            _ => return None,
        },
        _ => return None,
    };
    Some(Feature::Fixed(allowance))
}
