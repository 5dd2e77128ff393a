//! Keeps what really happened, and audits the read API's answers against it.

mod access;
mod mrr;
mod owners;
mod revenue;
mod subscription;

use std::collections::BTreeMap;

use serde_json::Value;

pub use access::PLANS;
use access::TrueAccess;
pub(crate) use access::{Holding, TruePurchase};
pub(crate) use mrr::TrueMrr;
pub(crate) use owners::Owner;
use owners::Owners;
pub(crate) use revenue::Figures;
use revenue::TrueRevenue;
pub(crate) use subscription::TrueSubscription;

/// The final state of every subscription in a world, and the money that moved on each day.
#[derive(Default)]
pub struct Truth {
    pub(crate) subscriptions: BTreeMap<String, TrueSubscription>,
    pub(crate) revenue: TrueRevenue,
    pub(crate) owners: Owners,
    pub(crate) access: TrueAccess,
}

/// What the books had to go on, which decides what can be asked of them.
#[derive(Clone, Copy, PartialEq)]
pub enum Precision {
    /// The books saw every event and nothing else. Each day's figures must be right, and a
    /// subscription whose last events do not show their order must be marked as ambiguous.
    Events,
    /// The books also asked the provider's API. That settles every tie, so nothing may be
    /// ambiguous. It does not say on which day a refund failed, so only the totals must be right.
    WithFetches,
}

impl Truth {
    /// Yields the id of every subscription, in order.
    pub fn subscription_ids(&self) -> impl Iterator<Item = &str> {
        self.subscriptions.keys().map(String::as_str)
    }

    /// Notes that an operator has linked the customer to this user or, with `None`, erased them.
    pub fn set_reference(&mut self, customer: &str, reference: Option<&str>) {
        for subscription in self.subscriptions.values_mut() {
            if subscription.customer_id == customer {
                subscription.reference = reference.map(String::from);
            }
        }
        self.owners.set_reference(customer, reference);
    }

    /// Describes each object of the ledger that has the wrong subscription, customer or reference.
    pub fn audit_owners(&self, ledger: &[Value]) -> Vec<String> {
        ledger
            .iter()
            .filter_map(|money| self.owners.audit(money))
            .collect()
    }

    /// Describes what is wrong with a state that the books showed on the way, if it can never have
    /// been true.
    pub fn audit_passing_state(&self, subscription: &Value) -> Option<String> {
        let id = subscription["id"].as_str().unwrap_or_default();
        let Some(truth) = self.subscriptions.get(id) else {
            return Some(format!("{id} is none of the account's subscriptions"));
        };
        let is_guessed_active =
            subscription["status"] == "active" && subscription["providerStatus"].is_null();
        (is_guessed_active && !truth.has_paid)
            .then(|| format!("{id} was shown as paid for, but never was"))
    }

    /// Describes every difference between the truth and the read API's answers.
    ///
    /// `subscriptions` holds the answer for each of [`Self::subscription_ids`], and `revenue` is
    /// the revenue report, with its `totals` and its `days`.
    pub fn audit(
        &self,
        subscriptions: &BTreeMap<String, Value>,
        revenue: &Value,
        precision: Precision,
    ) -> Vec<String> {
        let mut faults = Vec::new();
        for (id, truth) in &self.subscriptions {
            let answer = subscriptions.get(id).unwrap_or(&Value::Null);
            faults.extend(truth.audit(answer, precision));
        }
        faults.extend(self.revenue.audit_totals(&revenue["totals"]));
        if precision == Precision::Events {
            faults.extend(self.revenue.audit_days(&revenue["days"]));
        }
        faults
    }
}
