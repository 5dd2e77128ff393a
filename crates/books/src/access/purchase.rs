//! When a one-off purchase gives access.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::source::Term;
use super::user_books::UserBooks;
use super::{Source, SourceKind};
use crate::merge::Greatest;
use crate::state::ObjectState;
use crate::{ObjectKey, PlanName, Purchase, Record, RecordKind};

impl UserBooks<'_> {
    /// Returns a source for each plan that a checkout sold, once it has been paid for.
    pub(super) fn purchase_sources(&self, checkout: &Record) -> Vec<Source> {
        let Some(purchase) = checkout.purchase() else {
            return Vec::new();
        };
        let keys = keys_of_money(checkout, purchase);
        let payments: Vec<_> = keys
            .iter()
            .filter_map(|key| self.records.get(key).copied())
            .collect();
        let Some((paid_at, amount)) = when_and_how_much(purchase, &payments) else {
            return Vec::new();
        };
        let taken_back = self.taken_back(&keys, amount);

        let mut sources = Vec::new();
        for (plan, quantity) in self.plans_bought(purchase, &payments) {
            let lasts = self.policy.plan(&plan).and_then(|plan| plan.purchase_lasts);
            let term = if taken_back.is_wholly_refunded {
                Term::Over("it is wholly refunded".into())
            } else if taken_back.is_withdrawn_in_dispute {
                Term::Over("its payment is withdrawn in a dispute".into())
            } else if let Some(lasts) = lasts {
                let end = paid_at.as_second().saturating_add(lasts.as_secs());
                Term::Until(end, "it was bought for a fixed time".into())
            } else {
                Term::Open("it was bought for good".into())
            };
            sources.push(self.source(SourceKind::Purchase, checkout, Some(plan), quantity, term));
        }
        sources
    }

    /// Returns how many of each plan were bought. Only the items tell a quantity.
    fn plans_bought(&self, purchase: &Purchase, payments: &[&Record]) -> BTreeMap<PlanName, i64> {
        let on_invoice = payments.iter().find_map(|record| match record.state() {
            ObjectState::Payment(payment) => payment.items.as_ref(),
            _ => None,
        });
        let mut quantities = match purchase.items.as_ref().or(on_invoice) {
            Some(Greatest(items)) => self.policy.quantities(items),
            None => BTreeMap::new(),
        };

        for plan in purchase.named_plans(self.policy) {
            quantities.entry(plan.name.clone()).or_insert(1);
        }
        quantities
    }
}

/// Names whatever the purchase's money may be counted under, and its refunds may name.
fn keys_of_money(checkout: &Record, purchase: &Purchase) -> Vec<ObjectKey> {
    let mut keys = vec![ObjectKey::new(
        RecordKind::Payment,
        checkout.key().id.as_str(),
    )];
    keys.extend(purchase.invoice.as_ref().map(ObjectKey::from));
    keys.extend(purchase.intent.as_ref().map(ObjectKey::from));
    keys
}

/// The ledger's word comes first, since only that knows what was captured of a hold.
fn when_and_how_much(purchase: &Purchase, payments: &[&Record]) -> Option<(Timestamp, i64)> {
    if let Some(money) = payments.iter().find_map(|record| record.money()) {
        return Some((money.entries.first()?.at, money.net()));
    }
    let paid = &purchase.paid.as_ref()?.value;
    Some((paid.at, paid.amount))
}
