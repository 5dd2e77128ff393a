//! Finds what users have that the plans do not know of.

use std::collections::BTreeSet;

use futures::StreamExt;
use hookbook_books::{PlanName, Policy, PriceId, Record};
use hookbook_store::StoreError;
use jiff::Timestamp;

use crate::{Engine, Result};

/// What gives access, or was meant to, and is in no plan.
#[derive(Default)]
pub(super) struct Unplanned {
    /// The prices of the entitled subscriptions that have no plan.
    pub(super) prices: BTreeSet<PriceId>,
    /// The plans that running grants name, and that the settings do not have.
    pub(super) granted_plans: BTreeSet<PlanName>,
    /// Whether some records were not looked at.
    pub(super) is_partial: bool,
}

/// Looks through up to `limit` records. They come in no order, so those are a fair sample.
pub(super) async fn find(engine: &Engine, policy: &Policy, limit: usize) -> Result<Unplanned> {
    let mut unplanned = Unplanned::default();
    let mut records = engine.table.scan_records().enumerate();
    while let Some((seen, stored)) = records.next().await {
        if seen == limit {
            unplanned.is_partial = true;
            break;
        }
        match stored {
            Ok(stored) => unplanned.add(&stored.record, policy, engine.now()),
            // It is a rebuild's job to name that.
            Err(StoreError::Damaged { .. }) => {}
            Err(trouble) => return Err(trouble.into()),
        }
    }
    Ok(unplanned)
}

impl Unplanned {
    fn add(&mut self, record: &Record, policy: &Policy, now: Timestamp) {
        if let Some(subscription) = record.subscription()
            && subscription.entitled
            && subscription
                .items
                .iter()
                .all(|item| policy.plan_of(item).is_none())
        {
            let items = subscription.items.into_iter();
            self.prices.extend(items.filter_map(|item| item.price));
        }
        if let Some(grant) = record.grant()
            && !grant.is_revoked
            && grant.terms.reference.is_some()
            && grant.terms.until.is_none_or(|until| now < until)
            && policy.plan(&grant.terms.plan).is_none()
        {
            self.granted_plans.insert(grant.terms.plan.clone());
        }
    }
}
