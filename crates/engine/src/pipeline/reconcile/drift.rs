//! The provider's invoices and refunds beside the ledger, object by object.

use futures::{StreamExt, TryStreamExt, stream};
use hookbook_books::{Entry, MoneyKind, ObjectKind, Record};
use hookbook_providers::{Collection, Cursor, Fetched, provider_of};
use hookbook_providers::{Document, Source};
use hookbook_store::RecordKey;
use jiff::SignedDuration;

use super::{AT_ONCE, Drift, Reconciler, Result, Stage};

/// Stripe lists invoices by creation, which is some time before they are paid.
const INVOICE_LEAD: SignedDuration = SignedDuration::from_hours(3 * 24);

impl Reconciler<'_> {
    pub(super) fn first_money_stage(&self) -> Stage {
        Stage::Money {
            kind: self.provider.api().payment_kind(&self.rules),
            after: None,
        }
    }

    pub(super) async fn find_drift(
        &mut self,
        kind: ObjectKind,
        after: Option<&Cursor>,
    ) -> Result<Stage> {
        let page = self
            .provider
            .list(
                Collection::Objects(kind),
                self.run.report.since - INVOICE_LEAD,
                after,
            )
            .await?;
        let checks: Vec<_> = page
            .items
            .iter()
            .map(|object| self.compare(kind, object))
            .collect();
        let drift: Vec<_> = stream::iter(checks).buffered(AT_ONCE).try_concat().await?;
        self.run.report.drift_count += i64::try_from(drift.len()).unwrap_or_default();
        self.run.report.drift.extend(drift);
        Ok(match (page.next, kind) {
            (None, ObjectKind::Refund) => Stage::Done,
            (None, _) => Stage::Money {
                kind: ObjectKind::Refund,
                after: None,
            },
            (after, _) => Stage::Money { kind, after },
        })
    }

    async fn compare(&self, kind: ObjectKind, object: &Fetched) -> Result<Vec<Drift>> {
        let document = Document {
            id: &object.id,
            json: &object.json,
            source: Source::Object {
                kind,
                seen: object.seen,
            },
        };
        // An object that cannot be read has events that cannot be read either, and their receipts say so.
        let facts = provider_of(&self.rules.format)
            .ok()
            .and_then(|provider| provider.read(&self.rules, &document).ok())
            .unwrap_or_default()
            .facts(&self.rules);
        let (report, mut drift) = (&self.run.report, Vec::new());
        let sum = |entries: &[Entry]| {
            entries
                .iter()
                .filter(|entry| entry.id == object.id)
                .map(|entry| entry.amount)
                .reduce(|a, b| a + b)
        };
        for fact in facts {
            let Some(theirs) = Record::from(fact.clone()).money() else {
                continue;
            };
            let in_period = theirs
                .entries
                .first()
                .is_some_and(|entry| (report.since..=report.until).contains(&entry.at));
            // A charge's running total is compared through its refunds, and Paddle's disputes have no single object.
            let is_compared = theirs.kind
                == if kind == ObjectKind::Refund {
                    MoneyKind::Refund
                } else {
                    MoneyKind::Payment
                };
            let Some(provider) = sum(&theirs.entries).filter(|_| in_period && is_compared) else {
                continue;
            };
            let stored = self
                .keeper
                .context
                .table
                .record(&RecordKey::new(&self.endpoint.name, fact.key()))
                .await?
                .record;
            let net = |folio: &Record| {
                folio
                    .derived()
                    .totals
                    .by_currency()
                    .get(&*theirs.currency)
                    .map_or(0, |figures| figures.net())
            };
            let books = stored
                .money()
                .filter(|ours| ours.currency == theirs.currency)
                .and_then(|ours| sum(&ours.entries));
            // The books may know a refund only through its charge's running total. Then learning of it changes nothing.
            let implied = books.is_none()
                && theirs.kind == MoneyKind::Refund
                && net(&stored.clone().with_fact(fact)) == net(&stored);
            if books != Some(provider) && !implied {
                drift.push(Drift {
                    kind: theirs.kind,
                    id: object.id.clone(),
                    currency: theirs.currency,
                    provider,
                    books,
                });
            }
        }
        Ok(drift)
    }
}
