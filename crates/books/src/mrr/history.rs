//! One subscription's MRR over time.
//!
//! Its state at an instant is what the rules of status make of the events until then.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::Serialize;

use super::Rate;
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
    let sightings = Sighting::in_order(statements);
    let mut replay = Replay::new(&sightings, policy);
    let mut changes = Vec::new();
    let mut last: Option<State> = None;
    for at in instants(&sightings) {
        let Some((state, event)) = replay.advance_to(at) else {
            continue;
        };
        if last.as_ref() == Some(&state) {
            continue;
        }
        let mut change = MrrChange {
            at,
            event,
            status: state.status,
            plan: state.plan.clone(),
            currency: state.currency.clone(),
            before: None,
            after: state.mrr,
            trial: None,
        };
        if let Some(last) = last {
            if last.currency == state.currency {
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
                change.trial = outcome_of_trial(state.status);
            }
        }
        changes.push(change);
        last = Some(state);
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
fn instants(sightings: &[Sighting]) -> BTreeSet<Timestamp> {
    let pricings = sightings.iter().flat_map(|seen| &seen.details.pricing);
    let discounts = pricings.flat_map(|pricing| &pricing.discounts);
    let ends = discounts.filter_map(|discount| discount.until);
    sightings.iter().map(Sighting::at).chain(ends).collect()
}

/// What one event claims about the subscription.
struct Sighting<'a> {
    event: EventId,
    claim: Subscription,
    details: &'a Details,
}

impl<'a> Sighting<'a> {
    /// Dates what was fetched by when it came about, so that a backfill gives history.
    fn in_order(statements: &'a [Statement]) -> Vec<Self> {
        let mut sightings: Vec<_> = statements.iter().filter_map(Self::of).collect();
        sightings.sort_by_key(Self::order);

        // Nothing else says when a subscription that was found unpaid stopped counting.
        let ends = sightings.iter().map(|seen| seen.claim.paid_through);
        let paid_through = ends.fold(None, Merge::merge);
        if let Some(first) = sightings.iter_mut().find(|seen| seen.claim.has_object())
            && let Some(paid_through) = paid_through
            && first.details.since.is_none()
            && first.claim.was_found_stopped()
        {
            first.claim.backdate(paid_through.0);
            sightings.sort_by_key(Self::order);
        }
        sightings
    }

    fn of(statement: &'a Statement) -> Option<Self> {
        let mut claim = statement.fact.as_ref()?.state.as_subscription()?.clone();
        if let Some(since) = statement.details.since {
            claim.backdate(since);
        }
        Some(Self {
            event: claim.deciding_event()?.clone(),
            claim,
            details: &statement.details,
        })
    }

    fn at(&self) -> Timestamp {
        self.claim.decided_at()
    }

    fn order(&self) -> (Timestamp, EventId) {
        (self.at(), self.event.clone())
    }
}

/// What the reports see of a subscription at one instant.
#[derive(PartialEq)]
struct State {
    status: Status,
    is_on_trial: bool,
    plan: Option<PlanName>,
    currency: Option<Currency>,
    mrr: Option<Mrr>,
}

/// Takes in the sightings in order of time.
struct Replay<'a> {
    policy: &'a Policy,
    ahead: &'a [Sighting<'a>],
    so_far: Subscription,
    /// The details that came with each subscription object so far.
    objects: BTreeMap<&'a EventId, &'a Details>,
    /// What the latest paid invoice charged for whole periods, and in which currency.
    billed: Option<(Rate, Option<&'a Currency>)>,
    currency: Option<&'a Currency>,
    /// This stands in for the plan until there is an object.
    first_plan: Option<PlanName>,
    /// A first invoice for nothing may only be a free plan's. An object knows.
    may_have_had_trial: bool,
}

impl<'a> Replay<'a> {
    fn new(sightings: &'a [Sighting], policy: &'a Policy) -> Self {
        let first_object = sightings
            .iter()
            .find(|seen| seen.claim.has_object())
            .and_then(|seen| seen.claim.view(Default::default(), None));
        Self {
            policy,
            ahead: sightings,
            so_far: Subscription::default(),
            objects: BTreeMap::new(),
            billed: None,
            currency: sightings
                .iter()
                .find_map(|seen| seen.details.currency.as_ref()),
            first_plan: first_object
                .as_ref()
                .and_then(|object| policy.highest_plan_of(&object.items)),
            may_have_had_trial: first_object.is_none_or(|object| {
                object.trial_end.is_some() || object.status == Status::Trialing
            }),
        }
    }

    /// Returns the state at this instant, and the event to name for it, once there is a status.
    fn advance_to(&mut self, at: Timestamp) -> Option<(State, EventId)> {
        let count = self.ahead.partition_point(|seen| seen.at() <= at);
        let (news, ahead) = self.ahead.split_at(count);
        self.ahead = ahead;
        for sighting in news {
            self.take_in(sighting);
        }

        let deciding = self.so_far.deciding_event()?;
        let event = match news.last() {
            Some(last) if news.iter().all(|seen| seen.event != *deciding) => &last.event,
            _ => deciding,
        };
        Some((self.state(at)?, event.clone()))
    }

    fn take_in(&mut self, sighting: &'a Sighting) {
        let details = sighting.details;
        self.so_far = std::mem::take(&mut self.so_far).merge(sighting.claim.clone());
        if sighting.claim.has_object() {
            self.objects.insert(&sighting.event, details);
        }
        if let Some(rate) = details.billed {
            self.billed = Some((rate, details.currency.as_ref()));
        }
        self.currency = details.currency.as_ref().or(self.currency);
    }

    fn state(&self, at: Timestamp) -> Option<State> {
        let view = self.so_far.view(Default::default(), None)?;
        let object = self.objects.get(self.so_far.deciding_event()?).copied();
        let currency = object.and_then(|object| object.currency.as_ref());
        let currency = currency.or(self.currency);
        let counts = matches!(view.status, Status::Active | Status::PastDue);
        Some(State {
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
            (_, Some((rate, _))) => (rate.monthly(), Certainty::Estimated),
            (Some(pricing), None) => (pricing.rate_at(at).monthly(), Certainty::Estimated),
            (None, None) => (0, Certainty::Unpriced),
        };
        Mrr { amount, certainty }
    }
}
