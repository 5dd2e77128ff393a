//! What a user may do. It is worked out at each reading, from their records, the plans and the time.
//!
//! A user's subscriptions, purchases and grants are their *sources*. Each is judged by itself, and
//! the plans of those that are in force are joined.

mod features;
mod grant;
mod past_due;
mod policy;
mod purchase;
mod source;
mod subscription;
mod user_books;

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;
use utoipa::ToSchema;

pub use features::{Allowance, Feature};
pub use past_due::PastDue;
pub use policy::{Plan, Policy, RevokeOn};
pub use source::{Source, SourceKind};
use user_books::UserBooks;

use crate::{EndpointName, PlanName, Record, Reference};

/// What a user may do. Times are Unix seconds.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Access {
    /// The app's own id for the user.
    #[schema(value_type = String)]
    pub reference: Reference,
    /// Whether any source is in force. The default plan is no source.
    pub entitled: bool,
    /// The highest plan in force, or else the default one.
    #[schema(value_type = Option<String>)]
    pub plan: Option<PlanName>,
    /// The best of each feature in those plans: a boolean, a number, or `"unlimited"`.
    #[schema(value_type = BTreeMap<String, Value>)]
    pub features: BTreeMap<String, Allowance>,
    /// When this answer next changes with no new event.
    pub changes_at: Option<i64>,
    /// What the user owes on a subscription. Null when that is nothing.
    pub past_due: Option<PastDue>,
    /// The user's subscriptions, purchases and grants, once for each plan that they give.
    pub sources: Vec<Source>,
}

impl Access {
    /// Works out a user's access from the records that their reference leads to.
    pub fn of(
        reference: Reference,
        records: &BTreeMap<EndpointName, Vec<Record>>,
        policy: &Policy,
        now: Timestamp,
    ) -> Self {
        let mut sources = Vec::new();
        let mut debts = Vec::new();
        for (endpoint, records) in records {
            let books = UserBooks::new(endpoint, records, policy, now);
            sources.extend(books.sources());
            debts.extend(books.past_due());
        }

        let in_force: Vec<_> = sources.iter().filter(|source| source.in_force).collect();
        let plans = plans_given_by(&in_force, policy);
        let features = plans
            .iter()
            .map(|(plan, quantity)| (&plan.features, *quantity));

        Self {
            reference,
            entitled: !in_force.is_empty(),
            plan: plans.last().map(|(highest, _)| highest.name.clone()),
            features: features::join(features),
            changes_at: in_force.iter().filter_map(|source| source.until).min(),
            past_due: debts.into_iter().min_by_key(PastDue::order),
            sources,
        }
    }
}

/// Lists the default plan, and then each source's plan and quantity from the lowest plan up.
fn plans_given_by<'a>(sources: &[&Source], policy: &'a Policy) -> Vec<(&'a Plan, i64)> {
    let mut plans = Vec::from_iter(policy.default_plan().map(|plan| (plan, 0)));
    for plan in &policy.plans {
        for source in sources {
            if source.plan.as_ref() == Some(&plan.name) {
                plans.push((plan, source.quantity));
            }
        }
    }
    plans
}
