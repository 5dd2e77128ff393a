//! Works out each month's MRR from what really happened, by taking stock at each month's end.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{TrueSubscription, Truth};
use crate::history::{Customer, Status, Subscription};

/// The course of one subscription, as far as it bears on MRR.
#[derive(Default)]
pub(crate) struct TrueMrr {
    currency: &'static str,
    has_hidden_prices: bool,
    /// When it came into each status, and what it cost a period then.
    states: Vec<(i64, Status, i64)>,
    /// When each invoice was paid, and for how much before tax.
    invoices: Vec<(i64, i64)>,
}

impl TrueMrr {
    pub(crate) fn new(customer: &Customer) -> Self {
        Self {
            currency: customer.currency,
            has_hidden_prices: customer.has_hidden_prices,
            ..Self::default()
        }
    }

    /// `in_whole_seconds` says that nobody can see a state which lasted for less than one.
    pub(crate) fn note_state(&mut self, at: i64, state: &Subscription, in_whole_seconds: bool) {
        self.states
            .pop_if(|(last, ..)| in_whole_seconds && *last == at);
        let cost = state.price.unit_amount() * state.quantity;
        self.states.push((at, state.status, cost));
    }

    pub(crate) fn note_invoice(&mut self, at: i64, amount: i64) {
        self.invoices.push((at, amount));
    }

    /// Returns `None` if it did not count just before `end`, and `Some(None)` if nothing priced it.
    fn before(&self, end: i64) -> Option<Option<i64>> {
        let (_, status, cost) = self.states.iter().rfind(|(at, ..)| *at < end)?;
        let invoice = self
            .invoices
            .iter()
            .rfind(|(at, paid)| *at < end && *paid > 0);
        let amount = if self.has_hidden_prices {
            invoice.map(|(_, paid)| *paid)
        } else {
            Some(*cost)
        };
        matches!(status, Status::Active | Status::PastDue).then_some(amount)
    }

    /// Returns when its trial ended, and in which status.
    fn end_of_trial(&self) -> Option<(i64, Status)> {
        let (_, first, _) = self.states.first()?;
        let (at, status, _) = self.states.iter().find(|(_, status, _)| status != first)?;
        (*first == Status::Trialing).then_some((*at, *status))
    }
}

impl Truth {
    /// Returns the rows that `hookbook metrics` must give, in its order. `months` gives each month's
    /// name and the Unix second at which it ends, and must begin before anything happened.
    pub fn metrics(&self, months: &[(String, i64)]) -> Vec<Value> {
        let all = || self.subscriptions.values();
        let currencies = BTreeSet::from_iter(all().map(|truth| truth.mrr.currency));
        let mut rows = Vec::new();
        for (place, (month, end)) in months.iter().enumerate() {
            let earlier_ends = Vec::from_iter(months[..place].iter().map(|(_, end)| *end));
            for currency in &currencies {
                let billed = Vec::from_iter(all().filter(|truth| truth.mrr.currency == *currency));
                let mut row = json!(figures(&billed, &earlier_ends, *end));
                row["month"] = json!(month);
                row["currency"] = json!(currency);
                rows.push(row);
            }
        }
        rows
    }
}

fn figures(
    subscriptions: &[&TrueSubscription],
    earlier_ends: &[i64],
    end: i64,
) -> BTreeMap<&'static str, i64> {
    let start = earlier_ends.last().copied().unwrap_or(i64::MIN);
    let names = [
        "mrr",
        "new",
        "expansion",
        "reactivation",
        "contraction",
        "churn",
        "customers",
        "customersLost",
        "trialsEnded",
        "trialsConverted",
        "estimated",
        "unpriced",
    ];
    let mut figures = BTreeMap::from(names.map(|name| (name, 0)));
    let mut add = |name, amount| *figures.entry(name).or_default() += amount;

    let mut by_payer = BTreeMap::<_, Vec<_>>::new();
    for truth in subscriptions {
        let payer = truth.reference.as_ref().unwrap_or(&truth.customer_id);
        by_payer.entry(payer).or_default().push(&truth.mrr);
        match truth.mrr.before(end) {
            Some(None) => add("unpriced", 1),
            Some(Some(_)) if truth.mrr.has_hidden_prices => add("estimated", 1),
            _ => {}
        }
        if let Some((at, status)) = truth.mrr.end_of_trial()
            && (start..end).contains(&at)
        {
            add("trialsEnded", 1);
            add("trialsConverted", (status == Status::Active).into());
        }
    }

    for theirs in by_payer.values() {
        let before = |end| -> i64 { theirs.iter().filter_map(|mrr| mrr.before(end)?).sum() };
        let then = before(start);
        let now = before(end);
        add("mrr", now);
        add("customers", (now > 0).into());
        if then == 0 {
            let has_been_here = earlier_ends.iter().any(|end| before(*end) > 0);
            add(if has_been_here { "reactivation" } else { "new" }, now);
        } else if now == 0 {
            add("churn", then);
            add("customersLost", 1);
        } else {
            add("expansion", (now - then).max(0));
            add("contraction", (then - now).max(0));
        }
    }
    figures
}
