//! Holds the provider's payments and refunds against the ledger, object by object.

use futures::{StreamExt, TryStreamExt, stream};
use hookbook_books::{Currency, Fact, MoneyKind, MoneyView, ObjectId, ObjectKind, Record};
use hookbook_providers::{Collection, Cursor, Document, Fetched, Source, provider_of};
use hookbook_store::RecordKey;
use jiff::SignedDuration;

use super::{Drift, Reconciler, Step};
use crate::{READS_AT_ONCE, Result};

/// Objects are listed by creation, and an invoice is created some time before it is paid.
const CREATION_LEAD: SignedDuration = SignedDuration::from_hours(3 * 24);

impl Reconciler<'_> {
    /// Returns the step that begins the comparison of money: payments first, and then refunds.
    pub(super) fn first_money_step(&self) -> Step {
        Step::Money {
            kind: self.account.api().payment_kind(&self.rules),
            after: None,
        }
    }

    /// Compares one page of the provider's objects of this kind.
    pub(super) async fn find_drift(
        &mut self,
        kind: ObjectKind,
        after: Option<&Cursor>,
    ) -> Result<Step> {
        let since = self.run.report.since - CREATION_LEAD;
        let page = self
            .account
            .list(Collection::Objects(kind), since, after)
            .await?;
        let comparing: Vec<_> = page
            .items
            .iter()
            .map(|object| self.compare_object(kind, object))
            .collect();
        let drift = stream::iter(comparing)
            .buffered(READS_AT_ONCE)
            .try_concat()
            .await?;
        self.run.report.add_drift(drift);

        Ok(match page.next {
            Some(next) => Step::Money {
                kind,
                after: Some(next),
            },
            None if kind == ObjectKind::Refund => Step::Done,
            None => Step::Money {
                kind: ObjectKind::Refund,
                after: None,
            },
        })
    }

    async fn compare_object(&self, kind: ObjectKind, object: &Fetched) -> Result<Vec<Drift>> {
        let source = Source::Object {
            kind,
            seen: object.seen,
            cause: None,
        };
        let document = Document {
            id: &object.id.as_str().into(),
            json: &object.json,
            source,
        };
        // If it cannot be read then neither can its events, and their receipts say so.
        let Ok(reading) = provider_of(&self.rules.format)?.read(&self.rules, &document) else {
            return Ok(Vec::new());
        };

        // A charge's running total of refunds is compared through the refunds themselves.
        let compared = match kind {
            ObjectKind::Refund => MoneyKind::Refund,
            _ => MoneyKind::Payment,
        };
        let mut drift = Vec::new();
        for fact in reading.facts(&self.rules) {
            if let Some(difference) = self.compare_fact(fact, compared, &object.id).await? {
                drift.push(difference);
            }
        }
        Ok(drift)
    }

    /// Returns the difference between the amount that a fact gives the object `id` and the amount
    /// in the books. Only money of this kind that moved within the period is compared.
    async fn compare_fact(
        &self,
        fact: Fact,
        kind: MoneyKind,
        id: &ObjectId,
    ) -> Result<Option<Drift>> {
        let Some(theirs) = Record::from(fact.clone()).money() else {
            return Ok(None);
        };
        let period = self.run.report.since..=self.run.report.until;
        let is_in_period = theirs
            .entries
            .first()
            .is_some_and(|entry| period.contains(&entry.at));
        if theirs.kind != kind || !is_in_period {
            return Ok(None);
        }
        let Some(provider) = amount_of(id, &theirs) else {
            return Ok(None);
        };

        let currency = theirs.currency;
        let key = RecordKey::new(&self.endpoint.name, fact.key());
        let record = self.engine.table.record(&key).await?.record;
        let ours = record.money().filter(|ours| ours.currency == currency);
        let books = ours.and_then(|ours| amount_of(id, &ours));
        if books == Some(provider) {
            return Ok(None);
        }
        // The books may know a refund only through its charge's running total.
        if books.is_none()
            && kind == MoneyKind::Refund
            && is_counted_already(fact, record, &currency)
        {
            return Ok(None);
        }
        Ok(Some(Drift {
            kind,
            id: id.clone(),
            currency,
            provider,
            books,
        }))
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
