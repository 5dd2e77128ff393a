//! One user's records in one endpoint's books.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::source::Term;
use super::{Policy, Source, SourceKind};
use crate::state::ObjectState;
use crate::{EndpointName, MoneyKind, ObjectKey, PlanName, Record};

/// What is needed to judge a user's sources at one endpoint.
pub(super) struct UserBooks<'a> {
    pub(super) endpoint: &'a EndpointName,
    pub(super) policy: &'a Policy,
    now: Timestamp,
    pub(super) records: BTreeMap<&'a ObjectKey, &'a Record>,
    /// The refunds and disputes of each payment, and of each attempt to collect one.
    reversals: BTreeMap<ObjectKey, Vec<&'a Record>>,
}

/// What has become of a payment's money.
pub(super) struct TakenBack {
    pub(super) is_wholly_refunded: bool,
    pub(super) is_withdrawn_in_dispute: bool,
}

impl<'a> UserBooks<'a> {
    pub(super) fn new(
        endpoint: &'a EndpointName,
        records: &'a [Record],
        policy: &'a Policy,
        now: Timestamp,
    ) -> Self {
        let mut reversals = BTreeMap::<_, Vec<_>>::new();
        for record in records {
            for reversed in record.reverses() {
                reversals.entry(reversed).or_default().push(record);
            }
        }
        Self {
            endpoint,
            policy,
            now,
            records: records
                .iter()
                .map(|record| (record.key(), record))
                .collect(),
            reversals,
        }
    }

    pub(super) fn sources(&self) -> Vec<Source> {
        let mut sources = Vec::new();
        for record in self.records.values() {
            match record.state() {
                ObjectState::Subscription(subscription) => {
                    sources.extend(self.subscription_sources(record, subscription));
                }
                ObjectState::Checkout(_) => sources.extend(self.purchase_sources(record)),
                ObjectState::Grant(_) => sources.extend(self.grant_source(record)),
                _ => {}
            }
        }
        sources
    }

    /// Says what has become of a payment of this amount, which goes by any of these keys.
    pub(super) fn taken_back(&self, keys: &[ObjectKey], paid: i64) -> TakenBack {
        // A reversal may name a payment by two of its keys, and must count once.
        let reversals: BTreeMap<_, _> = keys
            .iter()
            .filter_map(|key| self.reversals.get(key))
            .flatten()
            .map(|record| (record.key(), record))
            .collect();
        let net_of = |kind| {
            let money = reversals.values().filter_map(|record| record.money());
            money
                .filter(|money| money.kind == kind)
                .map(|money| money.net())
                .fold(0, i64::saturating_add)
        };
        TakenBack {
            is_wholly_refunded: paid > 0 && net_of(MoneyKind::Refund) <= -paid,
            is_withdrawn_in_dispute: net_of(MoneyKind::Dispute) < 0,
        }
    }

    /// Holds a source's term against the time.
    pub(super) fn source(
        &self,
        kind: SourceKind,
        record: &Record,
        plan: Option<PlanName>,
        quantity: i64,
        term: Term,
    ) -> Source {
        let (in_force, until, why) = match term {
            Term::Open(why) => (true, None, why),
            Term::Over(why) => (false, None, why),
            Term::Until(end, why) if self.now.as_second() < end => (true, Some(end), why),
            Term::Until(end, why) => (false, Some(end), format!("{why}, which is over")),
        };
        Source {
            kind,
            endpoint: self.endpoint.clone(),
            id: record.key().id.clone(),
            plan,
            quantity,
            in_force,
            until,
            why,
        }
    }
}
