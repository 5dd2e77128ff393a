//! One subscription's MRR over time.
//!
//! Its state at an instant is what the rules of status make of the events until then.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::Serialize;

use super::Rate;
use crate::merge::Greatest;
use crate::subscription::Subscription;
use crate::{Currency, Details, EventId, Merge, PlanName, Policy, Statement, Status};

/// What a subscription that counts brings in a month.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mrr {
    /// Minor units. It is 0 if the subscription is unpriced.
    pub amount: i64,
    /// Where the amount comes from.
    pub certainty: Certainty,
}

/// How well a subscription's MRR is known.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Certainty {
    /// Its own object says.
    Stated,
    /// Its latest paid invoice stands in.
    Estimated,
    /// Nothing says.
    Unpriced,
}

/// How a trial ended.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum TrialOutcome {
    /// The subscription became active.
    Converted,
    /// It became anything else.
    Lost,
}

/// A change to a subscription's status, plan or MRR.
#[derive(Clone, Debug, PartialEq)]
pub struct MrrChange {
    /// When it took effect.
    pub at: Timestamp,
    /// The event that tells of it.
    pub event: EventId,
    /// The status from then on.
    pub status: Status,
    /// The highest plan from then on.
    pub plan: Option<PlanName>,
    /// The currency of both amounts, if any event has told it.
    pub currency: Option<Currency>,
    /// The MRR until then, if the subscription counted.
    pub before: Option<Mrr>,
    /// The MRR from then on, if it counts.
    pub after: Option<Mrr>,
    /// How its trial ended, if that was then.
    pub trial: Option<TrialOutcome>,
}

/// Lists the changes that the events about one subscription tell of, oldest first.
pub fn mrr_changes(statements: &[Statement], policy: &Policy) -> Vec<MrrChange> {
    let claims = DatedClaim::in_order(statements);
    let mut replay = Replay::new(&claims, policy);
    let mut changes = Vec::new();
    let mut last: Option<Phase> = None;
    for at in instants(&claims) {
        let Some((phase, event)) = replay.advance_to(at) else {
            continue;
        };
        if last.as_ref() == Some(&phase) {
            continue;
        }
        let mut change = MrrChange {
            at,
            event,
            status: phase.status,
            plan: phase.plan.clone(),
            currency: phase.currency.clone(),
            before: None,
            after: phase.mrr,
            trial: None,
        };
        if let Some(last) = last {
            if last.currency == phase.currency {
                change.before = last.mrr;
            } else {
                changes.push(MrrChange {
                    currency: last.currency,
                    before: last.mrr,
                    after: None,
                    ..change.clone()
                });
            }
            if last.is_on_trial {
                change.trial = outcome_of_trial(phase.status);
            }
        }
        changes.push(change);
        last = Some(phase);
    }
    changes
}

fn outcome_of_trial(next: Status) -> Option<TrialOutcome> {
    match next {
        Status::Trialing => None,
        Status::Active => Some(TrialOutcome::Converted),
        _ => Some(TrialOutcome::Lost),
    }
}

/// Returns each instant at which anything may change: an event's, or the end of a discount.
fn instants(claims: &[DatedClaim]) -> BTreeSet<Timestamp> {
    let pricings = claims.iter().flat_map(|dated| &dated.details.pricing);
    let discounts = pricings.flat_map(|pricing| &pricing.discounts);
    let ends = discounts.filter_map(|discount| discount.until);
    claims.iter().map(DatedClaim::at).chain(ends).collect()
}

/// What one event claims about the subscription.
struct DatedClaim<'a> {
    event: EventId,
    state: Subscription,
    details: &'a Details,
}

impl<'a> DatedClaim<'a> {
    /// Dates what was fetched by when it came about, so that a backfill gives history.
    fn in_order(statements: &'a [Statement]) -> Vec<Self> {
        let mut claims: Vec<_> = statements.iter().filter_map(Self::of).collect();
        claims.sort_by_key(Self::order);

        // Nothing else says when a subscription that was found unpaid stopped counting.
        let mut paid_through = None;
        for dated in &mut claims {
            if !dated.state.has_object() {
                paid_through = paid_through.merge(dated.state.paid_through);
                continue;
            }
            if let Some(Greatest(end)) = paid_through
                && dated.details.since.is_none()
                && dated.state.was_found_stopped()
            {
                dated.state.backdate(end);
            }
            break;
        }
        claims.sort_by_key(Self::order);
        claims
    }

    fn of(statement: &'a Statement) -> Option<Self> {
        let mut state = statement.fact.as_ref()?.state.as_subscription()?.clone();
        if let Some(since) = statement.details.since {
            state.backdate(since);
        }
        Some(Self {
            event: state.deciding_event()?.clone(),
            state,
            details: &statement.details,
        })
    }

    fn at(&self) -> Timestamp {
        self.state.decided_at()
    }

    fn order(&self) -> (Timestamp, EventId) {
        (self.at(), self.event.clone())
    }
}

/// What the reports see of a subscription at one instant.
#[derive(PartialEq)]
struct Phase {
    status: Status,
    is_on_trial: bool,
    plan: Option<PlanName>,
    currency: Option<Currency>,
    mrr: Option<Mrr>,
}

/// Takes in the claims in order of time.
struct Replay<'a> {
    policy: &'a Policy,
    ahead: &'a [DatedClaim<'a>],
    so_far: Subscription,
    /// The details that came with each subscription object so far.
    objects: BTreeMap<&'a EventId, &'a Details>,
    /// What the latest paid invoice charged for whole periods, and in which currency.
    billed: Option<(Rate, Option<&'a Currency>)>,
    /// Whether the list price has changed since that invoice.
    is_repriced: bool,
    list: Option<Rate>,
    currency: Option<&'a Currency>,
    /// This stands in for the plan until there is an object.
    first_plan: Option<PlanName>,
    /// A first invoice for nothing may only be a free plan's. An object knows.
    may_have_had_trial: bool,
}

impl<'a> Replay<'a> {
    fn new(claims: &'a [DatedClaim], policy: &'a Policy) -> Self {
        let first_object = claims
            .iter()
            .find(|dated| dated.state.has_object())
            .and_then(|dated| dated.state.view(Default::default(), None));
        Self {
            policy,
            ahead: claims,
            so_far: Subscription::default(),
            objects: BTreeMap::new(),
            billed: None,
            is_repriced: false,
            list: None,
            currency: claims
                .iter()
                .find_map(|dated| dated.details.currency.as_ref()),
            first_plan: first_object
                .as_ref()
                .and_then(|object| policy.highest_plan_of(&object.items)),
            may_have_had_trial: first_object.is_none_or(|object| {
                object.trial_end.is_some() || object.status == Status::Trialing
            }),
        }
    }

    /// Returns the phase at this instant, and the event to name for it, once there is a status.
    fn advance_to(&mut self, at: Timestamp) -> Option<(Phase, EventId)> {
        let count = self.ahead.partition_point(|dated| dated.at() <= at);
        let (news, ahead) = self.ahead.split_at(count);
        self.ahead = ahead;
        for dated in news {
            self.take_in(dated);
        }

        let deciding = self.so_far.deciding_event()?;
        let event = match news.last() {
            Some(last) if news.iter().all(|dated| dated.event != *deciding) => &last.event,
            _ => deciding,
        };
        Some((self.phase(at)?, event.clone()))
    }

    fn take_in(&mut self, dated: &'a DatedClaim) {
        let details = dated.details;
        self.so_far = std::mem::take(&mut self.so_far).merge(dated.state.clone());
        if dated.state.has_object() {
            self.objects.insert(&dated.event, details);
        }
        if let Some(pricing) = &details.pricing {
            self.is_repriced |= self.list.is_some_and(|list| list != pricing.list);
            self.list = Some(pricing.list);
        }
        if let Some(rate) = details.billed {
            self.is_repriced = false;
            self.billed = Some((rate, details.currency.as_ref()));
        }
        self.currency = details.currency.as_ref().or(self.currency);
    }

    fn phase(&self, at: Timestamp) -> Option<Phase> {
        let view = self.so_far.view(Default::default(), None)?;
        let object = self.objects.get(self.so_far.deciding_event()?).copied();
        let currency = object.and_then(|object| object.currency.as_ref());
        let currency = currency.or(self.currency);
        let counts = matches!(view.status, Status::Active | Status::PastDue);
        Some(Phase {
            status: view.status,
            is_on_trial: view.status == Status::Trialing
                && (object.is_some() || self.may_have_had_trial),
            plan: match object {
                Some(_) => self.policy.highest_plan_of(&view.items),
                None => self.first_plan.clone(),
            },
            currency: currency.cloned(),
            mrr: counts.then(|| self.mrr(object, currency, at)),
        })
    }

    fn mrr(&self, object: Option<&Details>, currency: Option<&Currency>, at: Timestamp) -> Mrr {
        let pricing = object.and_then(|object| object.pricing.as_ref());
        let billed = self.billed.filter(|(_, billed_in)| *billed_in == currency);
        let (amount, certainty) = match (pricing, billed) {
            (Some(pricing), _) if !pricing.may_hold_tax => {
                (pricing.rate_at(at).monthly(), Certainty::Stated)
            }
            (Some(pricing), _) if self.is_repriced || billed.is_none() => {
                (pricing.rate_at(at).monthly(), Certainty::Estimated)
            }
            (_, Some((rate, _))) => (rate.monthly(), Certainty::Estimated),
            (_, None) => (0, Certainty::Unpriced),
        };
        Mrr { amount, certainty }
    }
}
