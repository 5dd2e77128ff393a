//! Adds up the changes of one currency, month by month.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Certainty, Month, Mrr, TrialOutcome};

/// One month's figures in one currency. Amounts are minor units, and movements are positive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Metrics {
    /// The MRR at the month's end.
    pub mrr: i64,
    /// What customers brought who had no MRR before.
    pub new: i64,
    /// What customers added.
    pub expansion: i64,
    /// What customers brought who had left.
    pub reactivation: i64,
    /// What customers dropped who stayed.
    pub contraction: i64,
    /// What customers took away who left.
    pub churn: i64,
    /// How many customers had MRR at the month's end.
    pub customers: i64,
    /// How many had at its start.
    pub customers_at_start: i64,
    /// How many of those had none at its end.
    pub customers_lost: i64,
    /// How many trials ended.
    pub trials_ended: i64,
    /// How many of those ended in an active subscription.
    pub trials_converted: i64,
    /// How many subscriptions had an estimated MRR at the month's end.
    pub estimated: i64,
    /// How many counted then but could not be priced, and so are missing from the MRR.
    pub unpriced: i64,
}

impl Metrics {
    /// Returns the share of the customers at the month's start who were lost, if there were any.
    pub fn customer_churn(&self) -> Option<f64> {
        share(self.customers_lost, self.customers_at_start)
    }

    /// Returns the share of the trials that converted, if any ended.
    pub fn trial_conversion(&self) -> Option<f64> {
        share(self.trials_converted, self.trials_ended)
    }

    /// Returns the figures of these months and the one that follows them. `customers_at_start` adds
    /// up too, so that the churn is that of an average month.
    #[must_use]
    pub fn followed_by(self, next: Self) -> Self {
        Self {
            new: self.new.saturating_add(next.new),
            expansion: self.expansion.saturating_add(next.expansion),
            reactivation: self.reactivation.saturating_add(next.reactivation),
            contraction: self.contraction.saturating_add(next.contraction),
            churn: self.churn.saturating_add(next.churn),
            customers_at_start: self.customers_at_start + next.customers_at_start,
            customers_lost: self.customers_lost + next.customers_lost,
            trials_ended: self.trials_ended + next.trials_ended,
            trials_converted: self.trials_converted + next.trials_converted,
            ..next
        }
    }

    /// Returns the figures of a following month in which nothing happens.
    fn carried_over(&self) -> Self {
        Self {
            mrr: self.mrr,
            customers: self.customers,
            customers_at_start: self.customers,
            estimated: self.estimated,
            unpriced: self.unpriced,
            ..Self::default()
        }
    }

    fn add(&mut self, movement: MrrMovement, change: i64) {
        let (figure, customers) = match movement {
            MrrMovement::New => (&mut self.new, 1),
            MrrMovement::Reactivation => (&mut self.reactivation, 1),
            MrrMovement::Expansion => (&mut self.expansion, 0),
            MrrMovement::Contraction => (&mut self.contraction, 0),
            MrrMovement::Churn => (&mut self.churn, -1),
        };
        *figure = figure.saturating_add(change.saturating_abs());
        self.mrr = self.mrr.saturating_add(change);
        self.customers += customers;
        self.customers_lost += i64::from(movement == MrrMovement::Churn);
    }
}

fn share(part: i64, whole: i64) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

/// How a customer's MRR at a month's end differs from that at its start.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum MrrMovement {
    /// It rose from 0 for the first time.
    New,
    /// It rose from 0 again.
    Reactivation,
    /// It rose.
    Expansion,
    /// It fell, but not to 0.
    Contraction,
    /// It fell to 0.
    Churn,
}

impl MrrMovement {
    /// `before` is `None` for a customer who has never had any.
    fn between(before: Option<i64>, after: i64) -> Self {
        match before {
            None => Self::New,
            Some(0) => Self::Reactivation,
            Some(_) if after == 0 => Self::Churn,
            Some(before) if after > before => Self::Expansion,
            Some(_) => Self::Contraction,
        }
    }
}

/// How one customer's MRR moved over one month. Amounts are minor units.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MrrMove {
    /// What it counts as.
    pub movement: MrrMovement,
    /// Their MRR at the month's start.
    pub before: i64,
    /// Their MRR at its end.
    pub after: i64,
}

impl MrrMove {
    /// Returns by how much their MRR rose, which is negative if it fell.
    pub fn change(self) -> i64 {
        self.after.saturating_sub(self.before)
    }
}

/// Collects changes, in any order. `C` names a customer.
pub struct Tally<C>(BTreeMap<Month, MonthsChanges<C>>);

struct MonthsChanges<C> {
    by_customer: BTreeMap<C, i64>,
    estimated: i64,
    unpriced: i64,
    trials: Vec<TrialOutcome>,
}

impl<C> Default for Tally<C> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<C: Clone + Ord> Tally<C> {
    /// Notes that one of the customer's subscriptions changed.
    pub fn add(
        &mut self,
        month: Month,
        customer: C,
        before: Option<Mrr>,
        after: Option<Mrr>,
        trial: Option<TrialOutcome>,
    ) {
        let changes = self.0.entry(month).or_insert_with(|| MonthsChanges {
            by_customer: BTreeMap::new(),
            estimated: 0,
            unpriced: 0,
            trials: Vec::new(),
        });
        changes.trials.extend(trial);
        let net = changes.by_customer.entry(customer).or_default();
        for (mrr, sign) in [(before, -1), (after, 1)] {
            let Some(mrr) = mrr else {
                continue;
            };
            *net = net.saturating_add(sign * mrr.amount);
            match mrr.certainty {
                Certainty::Stated => {}
                Certainty::Estimated => changes.estimated += sign,
                Certainty::Unpriced => changes.unpriced += sign,
            }
        }
    }

    /// Works out each month's figures.
    pub fn into_timeline(self) -> Timeline<C> {
        let mut timeline = Timeline {
            months: BTreeMap::new(),
            moves: BTreeMap::new(),
        };
        let mut mrr_of = BTreeMap::<C, i64>::new();
        for (month, changes) in self.0 {
            let mut metrics = timeline.metrics(month);
            metrics.estimated += changes.estimated;
            metrics.unpriced += changes.unpriced;
            for trial in changes.trials {
                metrics.trials_ended += 1;
                metrics.trials_converted += i64::from(trial == TrialOutcome::Converted);
            }
            for (customer, change) in changes.by_customer {
                if change == 0 {
                    continue;
                }
                let before = mrr_of.get(&customer).copied();
                let after = before.unwrap_or(0).saturating_add(change);
                let movement = MrrMovement::between(before, after);
                metrics.add(movement, change);
                mrr_of.insert(customer.clone(), after);
                let moved = MrrMove {
                    movement,
                    before: before.unwrap_or(0),
                    after,
                };
                timeline.moves.insert((month, customer), moved);
            }
            timeline.months.insert(month, metrics);
        }
        timeline
    }
}

/// The figures of every month in one currency.
pub struct Timeline<C> {
    /// Only the months in which something changed.
    months: BTreeMap<Month, Metrics>,
    moves: BTreeMap<(Month, C), MrrMove>,
}

impl<C: Ord> Timeline<C> {
    /// Returns the first month in which anything happened.
    pub fn first_month(&self) -> Option<Month> {
        self.months.keys().next().copied()
    }

    /// Returns a month's figures.
    pub fn metrics(&self, month: Month) -> Metrics {
        match self.months.range(..=month).next_back() {
            Some((latest, metrics)) if *latest == month => *metrics,
            Some((_, earlier)) => earlier.carried_over(),
            None => Metrics::default(),
        }
    }

    /// Says how a customer's MRR moved over a month, if it did.
    pub fn movement(&self, month: Month, customer: C) -> Option<MrrMovement> {
        Some(self.moves.get(&(month, customer))?.movement)
    }

    /// Yields each customer's move in each month, from the earliest month.
    pub fn moves(&self) -> impl Iterator<Item = (Month, &C, MrrMove)> {
        let moves = self.moves.iter();
        moves.map(|((month, customer), moved)| (*month, customer, *moved))
    }
}
