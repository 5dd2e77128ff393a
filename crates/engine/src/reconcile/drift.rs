//! Holds the provider's payments and refunds against the ledger, object by object.

use std::collections::BTreeMap;

use hookbook_books::{Fact, ObjectKind};
use hookbook_providers::{
    Collection, Cursor, Document, Fetched, Provenance, Unreadable, provider_of,
};
use hookbook_store::RecordKey;
use jiff::SignedDuration;

use super::seen::Mark;
use super::stated::StatedAmount;
use super::{Reconciler, Step};
use crate::Result;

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

        let mut amounts = Vec::new();
        let mut unreadable = Vec::new();
        for object in &page.items {
            let provenance = Provenance::Object {
                kind,
                seen: object.seen,
                cause: None,
            };
            let amount_in = |fact| match kind {
                ObjectKind::Refund => StatedAmount::of_refund(fact, &object.id),
                _ => StatedAmount::of_payment(fact),
            };
            match self.facts_in(object, provenance)? {
                Ok(facts) => amounts.extend(facts.into_iter().filter_map(amount_in)),
                Err(why) => unreadable.push((object.id.clone(), why.to_string())),
            }
        }
        self.compare(&amounts).await?;
        for stated in &amounts {
            self.seen.add(Mark::Compared(&stated.id));
        }
        for (id, why) in unreadable {
            self.run.add_skipped(id, why);
        }

        Ok(match page.next {
            Some(next) => Step::Money {
                kind,
                after: Some(next),
            },
            None if kind == ObjectKind::Refund => Step::Done,
            None => Step::Announced { after: None },
        })
    }

    /// Compares the payments in one page of events, which are listed by the time of the payment.
    /// That finds an invoice which was paid long after it was made, and a checkout's own payment.
    pub(super) async fn find_announced_drift(&mut self, after: Option<&Cursor>) -> Result<Step> {
        let since = self.run.report.since;
        let page = self.account.list(Collection::Events, since, after).await?;

        let mut amounts = BTreeMap::new();
        for event in &page.items {
            // An unreadable one has been named already, as a failed receipt or as not sent.
            let facts = self.facts_in(event, Provenance::Event)?.unwrap_or_default();
            for stated in facts.into_iter().filter_map(StatedAmount::of_payment) {
                let is_reported = self
                    .run
                    .report
                    .drift
                    .iter()
                    .any(|drift| drift.id == stated.id);
                if !is_reported && !self.seen.has(Mark::Compared(&stated.id)) {
                    amounts.insert(stated.id.clone(), stated);
                }
            }
        }
        self.compare(&Vec::from_iter(amounts.into_values())).await?;

        Ok(match page.next {
            Some(next) => Step::Announced { after: Some(next) },
            None => Step::Money {
                kind: ObjectKind::Refund,
                after: None,
            },
        })
    }

    fn facts_in(
        &self,
        item: &Fetched,
        provenance: Provenance,
    ) -> Result<Result<Vec<Fact>, Unreadable>> {
        let document = Document {
            id: &item.id.as_str().into(),
            json: &item.json,
            provenance,
        };
        let reading = provider_of(&self.rules.format)?.read(&self.rules, &document);
        Ok(reading.map(|reading| reading.facts(&self.rules)))
    }

    /// Reports each amount that the books differ from. Only money that moved within the period is
    /// compared.
    async fn compare(&mut self, amounts: &[StatedAmount]) -> Result<()> {
        let period = self.run.report.since..=self.run.report.until;
        let amounts: Vec<_> = amounts
            .iter()
            .filter(|stated| period.contains(&stated.at))
            .collect();
        let key_of =
            |stated: &&StatedAmount| RecordKey::new(&self.endpoint.name, stated.fact.key());
        let keys: Vec<_> = amounts.iter().map(key_of).collect();
        let records = self.engine.table.records(&keys).await?;

        let provider = provider_of(&self.rules.format)?;
        for (stated, ours) in amounts.into_iter().zip(records) {
            if let Some(drift) = stated.drift_from(ours.record, provider) {
                self.run.add_drift(drift, stated.at);
            }
        }
        Ok(())
    }
}
