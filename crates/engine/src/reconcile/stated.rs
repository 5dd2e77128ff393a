//! What the provider says of one payment or refund, and how the books differ from that.

use hookbook_books::{Currency, Fact, MoneyKind, MoneyView, ObjectId, Record};
use hookbook_providers::Provider;
use jiff::Timestamp;

use super::Drift;

/// The amount that the provider gives one payment or refund.
pub(super) struct StatedAmount {
    pub(super) fact: Fact,
    kind: MoneyKind,
    pub(super) id: ObjectId,
    currency: Currency,
    amount: i64,
    pub(super) at: Timestamp,
}

impl StatedAmount {
    pub(super) fn of_payment(fact: Fact) -> Option<Self> {
        let paid = Record::from(fact.clone()).stated_payment()?.clone();
        Some(Self {
            kind: MoneyKind::Payment,
            id: fact.key().id,
            currency: paid.currency,
            amount: paid.amount,
            at: paid.at,
            fact,
        })
    }

    pub(super) fn of_refund(fact: Fact, id: &ObjectId) -> Option<Self> {
        let money = Record::from(fact.clone()).money()?;
        if money.kind != MoneyKind::Refund {
            return None;
        }
        Some(Self {
            kind: money.kind,
            id: id.clone(),
            amount: amount_of(id, &money)?,
            at: money.entries.first()?.at,
            currency: money.currency,
            fact,
        })
    }

    pub(super) fn drift_from(&self, ours: Record, provider: &dyn Provider) -> Option<Drift> {
        let books = if self.kind == MoneyKind::Payment {
            // Its entries may differ, since some of its money may count under another object.
            let paid = ours
                .stated_payment()
                .filter(|paid| paid.currency == self.currency);
            paid.map(|paid| paid.amount)
        } else {
            let money = ours.money().filter(|money| money.currency == self.currency);
            let amount = money.and_then(|money| amount_of(&self.id, &money));
            // The books may know a refund only through its charge's running total.
            if amount.is_none() && is_counted_already(self.fact.clone(), ours, &self.currency) {
                return None;
            }
            amount
        };
        (books != Some(self.amount)).then(|| Drift {
            kind: self.kind,
            id: self.id.clone(),
            currency: self.currency.clone(),
            exponent: Some(provider.exponent(&self.currency)),
            provider: self.amount,
            books,
        })
    }
}

/// Sums the entries that one object made, if it made any.
fn amount_of(id: &ObjectId, money: &MoneyView) -> Option<i64> {
    let entries = money.entries.iter().filter(|entry| entry.id == *id);
    entries
        .map(|entry| entry.amount)
        .reduce(|sum, amount| sum + amount)
}

/// Tells whether merging the fact would leave the record's net amount as it is.
fn is_counted_already(fact: Fact, record: Record, currency: &Currency) -> bool {
    let net = |record: &Record| {
        let money = record.money().filter(|money| money.currency == *currency);
        money.map_or(0, |money| money.net())
    };
    net(&record) == net(&record.with_fact(fact))
}
