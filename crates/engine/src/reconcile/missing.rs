//! Goes through the provider's events, for those that never arrived.

use futures::{StreamExt, TryStreamExt, stream};
use hookbook_books::EventId;
use hookbook_providers::{Collection, Cursor, EventTypes, Fetched};
use hookbook_store::{Origin, Receipt, ReceiptKey};

use super::seen::Mark;
use super::{Mode, Reconciler, Step};
use crate::{READS_AT_ONCE, Result, endpoints};

impl Reconciler<'_> {
    /// Finds out which types of event the endpoint is sent, since no other type can be missing.
    pub(super) async fn find_types(&mut self) -> Result<Step> {
        self.run.types = self.types_sent().await?;
        Ok(Step::Thin {
            from: self.first_arrival(),
        })
    }

    /// Returns the types that the settings name, or else those that the provider says it sends, or
    /// else those that the books need.
    async fn types_sent(&self) -> Result<EventTypes> {
        if let Some(configured) = &self.endpoint.event_types {
            let api = self.account.api();
            return Ok(configured
                .iter()
                .map(|name| api.listed_type(name))
                .collect());
        }
        if let Some(enabled) = self.account.event_types_sent().await? {
            return Ok(enabled);
        }
        Ok(endpoints::needed_event_types(&self.rules)
            .into_iter()
            .collect())
    }

    /// Looks through one page of the provider's events for those that never arrived.
    pub(super) async fn find_missing(&mut self, after: Option<&Cursor>) -> Result<Step> {
        let since = self.run.report.since;
        let mut page = self.account.list(Collection::Events, since, after).await?;
        page.items
            .retain(|event| self.already_listed.insert(event.id.clone()));
        let (sent, not_sent): (Vec<_>, Vec<_>) = page
            .items
            .iter()
            .partition(|event| self.run.types.includes(&event.event_type));
        let recovering: Vec<_> = sent
            .iter()
            .map(|event| self.recover_if_missing(event))
            .collect();
        let were_missing: Vec<bool> = stream::iter(recovering)
            .buffered(READS_AT_ONCE)
            .try_collect()
            .await?;

        for (event, was_missing) in sent.into_iter().zip(were_missing) {
            if was_missing {
                self.run.report.add_missing(id_of(event), event.created);
            }
        }
        for event in &page.items {
            self.seen.add(Mark::Listed(&id_of(event)));
        }
        let types = not_sent.into_iter().map(|event| event.event_type.clone());
        self.run.report.not_sent.extend(types);
        self.run.report.listed += page.items.len();

        Ok(match page.next {
            Some(next) => Step::Events { after: Some(next) },
            None => Step::Surplus {
                from: self.first_arrival(),
            },
        })
    }

    /// Tells whether the event never arrived. If so it is recorded, unless this is a dry run.
    async fn recover_if_missing(&self, event: &Fetched) -> Result<bool> {
        if self.has_thin_twin(event) {
            return Ok(false);
        }
        let key = ReceiptKey::new(self.endpoint.name.clone(), id_of(event));
        if let Some(known) = self.engine.table.receipt_summary(&key).await? {
            // One that this run recorded just before it was cut off has not been counted yet.
            let is_from_this_run =
                known.origin == Origin::Reconciled && known.received >= self.run.report.started;
            if !is_from_this_run {
                return Ok(false);
            }
        }
        if self.mode == Mode::Record {
            let mut receipt =
                Receipt::reconciled(key, &event.event_type, event.created, self.engine.now());
            receipt.by_live_key = self.account.is_live();
            self.applier
                .record_and_apply(receipt, event.json.as_bytes())
                .await?;
        }
        Ok(true)
    }

    /// Twins are not sure to have been created within the same second.
    fn has_thin_twin(&self, event: &Fetched) -> bool {
        let second = event.created.as_second();
        let is_alike = |object| {
            (second - 1..=second + 1)
                .any(|second| self.seen.has(Mark::Thin(&event.event_type, object, second)))
        };
        self.seen.has(Mark::Twin(&id_of(event))) || event.object.as_ref().is_some_and(is_alike)
    }
}

fn id_of(event: &Fetched) -> EventId {
    event.id.as_str().into()
}
