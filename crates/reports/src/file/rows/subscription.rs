//! A subscription's present state, and the changes to its MRR.

use hookbook_books::{Mrr, MrrChange, PlanName, mrr_changes};
use rusqlite::params;

use super::object::Object;
use crate::Result;
use crate::columns::{Queries, json, text};

impl Object<'_> {
    /// Returns its highest plan.
    pub(super) fn write_subscription(&self) -> Result<Option<PlanName>> {
        self.file
            .run("DELETE FROM states WHERE object = ?", [self.number])?;
        self.file
            .run("DELETE FROM changes WHERE object = ?", [self.number])?;
        let Some(view) = self.record.subscription() else {
            return Ok(None);
        };
        let mut plans = self.policy.plans_of(&view.items);
        self.file.run(
            "INSERT INTO states VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                self.number,
                view.status.to_string(),
                view.entitled,
                json(&plans),
                json(&view.items),
                view.paid_through,
                view.current_period_end,
                view.trial_end,
                view.cancel_at,
            ],
        )?;
        for (place, change) in mrr_changes(&self.statements, self.policy)
            .iter()
            .enumerate()
        {
            self.write_change(place, change)?;
        }
        Ok(plans.pop())
    }

    fn write_change(&self, place: usize, change: &MrrChange) -> Result<()> {
        let amount = |mrr: Option<Mrr>| mrr.map_or(0, |mrr| mrr.amount);
        let certainty = |mrr: Option<Mrr>| text(mrr.map(|mrr| mrr.certainty));
        let currency = change.currency.as_ref();
        Ok(self.file.run(
            "INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                self.number,
                place,
                change.at.as_second(),
                change.event.as_str(),
                change.status.to_string(),
                text(change.plan.as_ref()),
                text(currency),
                currency.map(|currency| self.provider.exponent(currency).0),
                amount(change.before),
                certainty(change.before),
                amount(change.after),
                certainty(change.after),
                text(change.trial),
            ],
        )?)
    }
}
