//! The provider's events beside our receipts: those that never arrived, and those that it does not know.

use futures::{StreamExt, TryStreamExt, stream};
use hookbook_providers::{Collection, Cursor, Fetched, provider_of};
use hookbook_store::{List, Order, Origin, Receipt, ReceiptKey, ReceiptState};
use jiff::{SignedDuration, Timestamp};
use sha2::{Digest, Sha256};

use super::{AT_ONCE, Reconciler, Result, Stage};

/// Between the provider's clock and ours.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_mins(10);

impl Reconciler<'_> {
    pub(super) async fn find_types(&mut self) -> Result<Stage> {
        let known = match &self.endpoint.event_types {
            Some(configured) => Some(configured.iter().map(String::as_str).collect()),
            None => {
                self.provider
                    .event_types_sent_to(&self.endpoint.path)
                    .await?
            }
        };
        self.run.types = known.unwrap_or_else(|| {
            provider_of(&self.rules.format)
                .iter()
                .flat_map(|provider| provider.needed_event_types(&self.rules))
                .collect()
        });
        Ok(Stage::Events { after: None })
    }

    pub(super) async fn find_missing(&mut self, after: Option<&Cursor>) -> Result<Stage> {
        let page = self
            .provider
            .list(Collection::Events, self.run.report.since, after)
            .await?;
        let sent = page
            .items
            .iter()
            .filter(|event| self.run.types.includes(&event.event_type));
        let checks: Vec<_> = sent.map(|event| self.recover(event)).collect();
        let absent: Vec<_> = stream::iter(checks).buffered(AT_ONCE).try_collect().await?;

        let report = &mut self.run.report;
        for event in absent.into_iter().flatten() {
            if event.created > report.until {
                report.in_flight.push(event.id.clone());
            } else {
                report.missing.push(event.id.clone());
                report.missing_count += 1;
            }
        }
        for event in &page.items {
            report.listed += 1;
            self.listed.insert(hash(&event.id));
            self.unsaved.push(hash(&event.id));
        }
        Ok(match page.next {
            None => Stage::Surplus {
                from: report.since - CLOCK_SKEW,
            },
            after => Stage::Events { after },
        })
    }

    /// Records the event if it never arrived, and then returns it.
    async fn recover<'e>(&self, event: &'e Fetched) -> Result<Option<&'e Fetched>> {
        let (context, key) = (
            self.keeper.context,
            ReceiptKey::new(self.endpoint.name.clone(), event.id.to_owned()),
        );
        // One that this run recorded before it was cut off has not been counted yet.
        let ours = |known: &Receipt| {
            known.origin == Origin::Reconciled && known.received >= self.run.report.started
        };
        if context
            .table
            .receipt_summary(&key)
            .await?
            .is_some_and(|known| !ours(&known))
        {
            return Ok(None);
        }
        if !self.dry_run {
            let receipt = Receipt::reconciled(key, &event.event_type, event.created, context.now());
            self.keeper.take(receipt, event.json.as_bytes()).await?;
        }
        Ok(Some(event))
    }

    pub(super) async fn find_surplus(&mut self, from: Timestamp) -> Result<Stage> {
        const PAGE: usize = 2000;
        let (table, report) = (&self.keeper.context.table, &self.run.report);
        let lists = [ReceiptState::Processed, ReceiptState::Failed]
            .map(|state| List::Settled(state, self.endpoint.name.clone()));
        let mut receipts = table
            .list(&lists, from..=self.keeper.context.now(), Order::OldestFirst)
            .enumerate();
        let (mut surplus, mut last, mut stage) = (Vec::new(), from, self.first_money_stage());
        while let Some((count, listed)) = receipts.next().await {
            let listed = listed?;
            if count >= PAGE && listed.position > last {
                stage = Stage::Surplus {
                    from: listed.position,
                };
                break;
            }
            last = listed.position;
            // A forger picks the creation time, so one in the future is judged by its arrival.
            let at = listed
                .created
                .filter(|&created| created < listed.received + CLOCK_SKEW)
                .unwrap_or(listed.received);
            let key = ReceiptKey::try_from(&listed.key)?;
            let in_period =
                listed.origin == Origin::Delivered && report.since < at && at <= report.until;
            if in_period
                && !self.listed.contains(&hash(&key.id))
                && self.should_be_listed(&key).await?
            {
                surplus.push(key.id);
            }
        }
        self.run.report.surplus_count += i64::try_from(surplus.len()).unwrap_or_default();
        self.run.report.surplus.extend(surplus);
        Ok(stage)
    }

    /// Stripe's list has neither thin events, nor those of connected accounts or of the other mode.
    async fn should_be_listed(&self, key: &ReceiptKey) -> Result<bool> {
        let table = &self.keeper.context.table;
        let Some(receipt) = table
            .receipt(key)
            .await?
            .filter(|receipt| !receipt.is_probe())
        else {
            return Ok(false);
        };
        let body = table.body(&receipt).await?.unwrap_or_default();
        Ok(self
            .provider
            .should_list(&String::from_utf8_lossy(&body), &self.rules))
    }
}

fn hash(id: &str) -> u64 {
    Sha256::digest(id)
        .iter()
        .take(8)
        .fold(0, |hash, &byte| hash << 8 | u64::from(byte))
}
