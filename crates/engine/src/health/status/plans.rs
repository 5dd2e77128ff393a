//! Finds what users have that the plans do not know of.

use std::collections::BTreeMap;

use futures::{StreamExt, stream};
use hookbook_books::{PlanName, Policy, PriceId};
use hookbook_store::{Listing, StoreError, StoredRecord};
use jiff::Timestamp;

use super::{Checkup, Effort, Problem, some_of};
use crate::{READS_AT_ONCE, Result};

/// A quick look reads this many records, which takes a few seconds.
const MAX_RECORDS_READ: usize = 5000;
/// Of the records that are named, it reads this many. With prices made on the fly, there is one for each subscription.
const MAX_NAMED_RECORDS_READ: usize = 100;

impl Checkup<'_> {
    /// Reports the prices and the granted plans that the settings do not know.
    pub(super) async fn check_plans(&mut self, policy: &Policy, effort: Effort<'_>) -> Result<()> {
        if !policy.has_plans() {
            return Ok(());
        }
        let table = &self.engine.table;
        let (records, limit) = match effort {
            Effort::Only(keys) => {
                let reads = Vec::from_iter(keys.iter().map(|key| table.record(key)));
                (
                    stream::iter(reads).buffered(READS_AT_ONCE).boxed(),
                    MAX_NAMED_RECORDS_READ,
                )
            }
            Effort::Least => (table.scan_records(), 0),
            Effort::Quick => (table.scan_records(), MAX_RECORDS_READ),
            Effort::Thorough => (table.scan_records(), usize::MAX),
        };
        let unplanned = find(records, limit, policy, self.now).await?;
        if let Some(&since) = unplanned.prices.values().min() {
            let prices = some_of(unplanned.prices.keys());
            let what = format!("subscriptions have prices that are in no plan: {prices}");
            self.report(what, Some(since), "add each to a plan's `sold_as`");
        }
        if let Some(&since) = unplanned.granted_plans.values().min() {
            let plans = some_of(unplanned.granted_plans.keys());
            let what = format!("grants name plans that are not in the settings: {plans}");
            self.report(what, Some(since), "add each plan, or hookbook revoke");
        }
        if unplanned.is_partial {
            let what = format!("only {limit} records were held against the plans");
            self.unchecked
                .push(Problem::new(what, None, "hookbook status --thorough"));
        }
        Ok(())
    }
}

/// What gives access, or was meant to, and is in no plan. Each has the earliest time that a record
/// which names it last changed.
#[derive(Default)]
struct Unplanned {
    /// The prices of the entitled subscriptions that have no plan.
    prices: BTreeMap<PriceId, Timestamp>,
    /// The plans that running grants name, and that the settings do not have.
    granted_plans: BTreeMap<PlanName, Timestamp>,
    /// Whether some records were not looked at.
    is_partial: bool,
}

/// Looks through up to `limit` records. They come in no order, so those are a fair sample.
async fn find(
    records: Listing<'_, StoredRecord>,
    limit: usize,
    policy: &Policy,
    now: Timestamp,
) -> Result<Unplanned> {
    let mut unplanned = Unplanned::default();
    let mut records = records.enumerate();
    while let Some((seen, stored)) = records.next().await {
        if seen == limit {
            unplanned.is_partial = true;
            break;
        }
        match stored {
            Ok(stored) => unplanned.add(&stored, policy, now),
            // It is a rebuild's job to name that.
            Err(StoreError::Damaged { .. }) => {}
            Err(trouble) => return Err(trouble.into()),
        }
    }
    Ok(unplanned)
}

fn keep_earliest<Name: Ord>(times: &mut BTreeMap<Name, Timestamp>, name: Name, at: Timestamp) {
    let earliest = times.entry(name).or_insert(at);
    *earliest = at.min(*earliest);
}

impl Unplanned {
    fn add(&mut self, stored: &StoredRecord, policy: &Policy, now: Timestamp) {
        let record = &stored.record;
        if let Some(subscription) = record.subscription()
            && subscription.entitled
            && subscription
                .items
                .iter()
                .all(|item| policy.plan_of(item).is_none())
        {
            for price in subscription.items.into_iter().filter_map(|item| item.price) {
                keep_earliest(&mut self.prices, price, stored.changed);
            }
        }
        if let Some(grant) = record.grant()
            && !grant.is_revoked
            && grant.terms.reference.is_some()
            && grant.terms.until.is_none_or(|until| now < until)
            && policy.plan(&grant.terms.plan).is_none()
        {
            keep_earliest(
                &mut self.granted_plans,
                grant.terms.plan.clone(),
                stored.changed,
            );
        }
    }
}
