//! The settings that decide access. Nothing that is stored depends on them.

use std::collections::{BTreeMap, BTreeSet};

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use super::Feature;
use crate::{Item, PlanName, PriceId, ProductId};

/// The plans, and what ends a subscription's access early.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// The plans, from the lowest to the highest.
    pub plans: Vec<Plan>,
    /// How long a subscription that is past due keeps its access, if not for as long as it lasts.
    pub grace: Option<SignedDuration>,
    /// What suspends a subscription's access, whatever its status.
    pub revoke_on: BTreeSet<RevokeOn>,
}

/// A set of features that is sold or granted as one.
#[derive(Clone, Debug)]
pub struct Plan {
    /// Names the plan.
    pub name: PlanName,
    /// Whether everyone has it.
    pub is_default: bool,
    /// The lookup keys, and the ids of the prices, products and payment links, that give it.
    pub sold_as: BTreeSet<String>,
    /// What it lets a user do.
    pub features: BTreeMap<String, Feature>,
    /// How long a one-off purchase of it lasts, if not for ever.
    pub purchase_lasts: Option<SignedDuration>,
}

/// A reason to suspend a subscription's access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RevokeOn {
    /// Its latest payment is wholly refunded.
    Refund,
    /// Its latest payment is withdrawn in a dispute.
    Dispute,
    /// Its collection is paused.
    Pause,
}

impl Policy {
    /// Tells whether the settings have any plan.
    pub fn has_plans(&self) -> bool {
        !self.plans.is_empty()
    }

    /// Returns the plan of this name.
    pub fn plan(&self, name: &PlanName) -> Option<&Plan> {
        self.plans.iter().find(|plan| plan.name == *name)
    }

    /// Returns the plan that everyone has.
    pub fn default_plan(&self) -> Option<&Plan> {
        self.plans.iter().find(|plan| plan.is_default)
    }

    /// Returns the plan that is sold under this id or lookup key.
    pub fn plan_sold_as(&self, name: &str) -> Option<&Plan> {
        self.plans.iter().find(|plan| plan.sold_as.contains(name))
    }

    /// Returns an item's plan. Its price counts before its product, which may have several prices.
    pub fn plan_of(&self, item: &Item) -> Option<&Plan> {
        let names = [
            item.price.as_ref().map(PriceId::as_str),
            item.lookup_key.as_deref(),
            item.product.as_ref().map(ProductId::as_str),
        ];
        let mut names = names.into_iter().flatten();
        names.find_map(|name| self.plan_sold_as(name))
    }

    /// Returns the plans of these items, from the lowest to the highest.
    pub fn plans_of(&self, items: &[Item]) -> Vec<PlanName> {
        let given = self.quantities(items);
        let names = self.plans.iter().map(|plan| &plan.name);
        names
            .filter(|name| given.contains_key(*name))
            .cloned()
            .collect()
    }

    /// Returns the highest plan that any of these items is in.
    pub fn highest_plan_of(&self, items: &[Item]) -> Option<PlanName> {
        self.plans_of(items).pop()
    }

    /// Sums the items' quantities by plan, and leaves out the items that are in none.
    pub(super) fn quantities(&self, items: &[Item]) -> BTreeMap<PlanName, i64> {
        let mut quantities = BTreeMap::<PlanName, i64>::new();
        for item in items {
            if let Some(plan) = self.plan_of(item) {
                let sum = quantities.entry(plan.name.clone()).or_default();
                // A metered item has no quantity.
                let quantity = item.quantity.unwrap_or(1);
                *sum = sum.saturating_add(quantity.max(0));
            }
        }
        quantities
    }
}
