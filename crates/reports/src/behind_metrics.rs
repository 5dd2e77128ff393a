//! The rows that a month's metrics are made of: each customer's MRR, its moves, and the trials.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use hookbook_books::{
    Currency, EndpointName, Exponent, Month, MrrMove, MrrMovement, PlanName, SubscriptionId,
    TrialOutcome,
};
use hookbook_engine::query::Selection;

use crate::columns::Queries;
use crate::{Owned, Page, PersonKey, Result, Snapshot, Window};

/// How one person's MRR moved in one month.
pub struct MonthlyMove {
    /// The month.
    pub month: Month,
    /// The move.
    pub moved: MrrMove,
    /// How many digits of its amounts are minor units.
    pub exponent: Exponent,
    person: PersonKey,
}

/// A trial that has ended.
pub struct EndedTrial {
    /// When it ended, in Unix seconds.
    pub at: i64,
    /// Whose books it is in.
    pub endpoint: EndpointName,
    /// The subscription that was on trial.
    pub subscription: SubscriptionId,
    /// Its highest plan.
    pub plan: Option<PlanName>,
    /// How it ended.
    pub outcome: TrialOutcome,
    person: PersonKey,
}

impl Snapshot {
    /// Lists the moves of these months, or those of one sort, from the latest month and the largest.
    pub fn mrr_moves(
        &self,
        months: RangeInclusive<Month>,
        currency: &Currency,
        only: Option<MrrMovement>,
        window: Window,
    ) -> Result<Page<Owned<MonthlyMove>>> {
        let mut moves = self.all_moves(currency)?;
        moves.retain(|one| months.contains(&one.month));
        moves.retain(|one| only.is_none_or(|only| only == one.moved.movement));
        moves.sort_by_key(|one| Reverse((one.month, one.moved.after.abs_diff(one.moved.before))));
        self.with_owners(window.of(moves), |one| &one.person)
    }

    /// Lists whoever has MRR at a month's end, from the most. Each has their last move until then.
    pub fn mrr_by_person(
        &self,
        month: Month,
        currency: &Currency,
        window: Window,
    ) -> Result<Page<Owned<MonthlyMove>>> {
        let until_then = self
            .all_moves(currency)?
            .into_iter()
            .filter(|one| one.month <= month);
        let last_moves = BTreeMap::from_iter(until_then.map(|one| (one.person.clone(), one)));
        let mut paying = Vec::from_iter(last_moves.into_values());
        paying.retain(|one| one.moved.after != 0);
        paying.sort_by_key(|one| Reverse(one.moved.after));
        self.with_owners(window.of(paying), |one| &one.person)
    }

    /// Lists the trials that ended in these months, from the latest.
    pub fn ended_trials(
        &self,
        months: RangeInclusive<Month>,
        currency: &Currency,
        window: Window,
    ) -> Result<Page<Owned<EndedTrial>>> {
        let span = self.zone.span_of(&Selection::of_months(months))?;
        let sql = format!(
            "SELECT at, endpoint, id, changes.plan, trial, person FROM changes JOIN objects ON number = object
             WHERE trial IS NOT NULL AND currency = ? AND at >= ? AND at < ? AND at <= now()
             ORDER BY at DESC, id {}",
            window.clause()
        );
        let parameters = (currency.as_str(), span.start, span.end);
        let trials = self.file.select(&sql, parameters, |row| {
            Ok(EndedTrial {
                at: row.get("at")?,
                endpoint: row.id("endpoint")?,
                subscription: row.id("id")?,
                plan: row.optional_id("plan")?,
                outcome: row.word("trial")?,
                person: row.id("person")?,
            })
        })?;
        self.with_owners(window.page(trials), |trial| &trial.person)
    }

    /// Returns them from the earliest month.
    fn all_moves(&self, currency: &Currency) -> Result<Vec<MonthlyMove>> {
        let units = self.units_of_mrr()?;
        let timeline = self.timelines(&units)?.remove(&Some(currency.clone()));
        let moves = timeline.iter().flat_map(|timeline| timeline.moves());
        let moves = moves.map(|(month, person, moved)| MonthlyMove {
            month,
            moved,
            exponent: units.of(currency),
            person: person.clone(),
        });
        Ok(moves.collect())
    }
}
