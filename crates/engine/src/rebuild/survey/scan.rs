//! The long reading: a scan of the table for each kind of item, for all the endpoints at once.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, TryStreamExt};
use hookbook_books::{EndpointName, Rules, Totals};
use hookbook_store::{
    ALL_TIME, List, Order, RECORDING_MARGIN, ReceiptKey, ReceiptState, StoreError, StoredRecord,
};

use super::Survey;
use crate::endpoints::Endpoints;
use crate::rebuild::Rebuild;
use crate::rebuild::scratch::{Scratch, Version};
use crate::{Engine, LeftUndone, Result, Stage};

impl<'a> Survey<'a> {
    /// Reads the table. Items that are so damaged that their endpoint is unknown go into `left`.
    pub(in crate::rebuild) async fn take_all(
        rebuild: &Rebuild<'a>,
        endpoints: Endpoints,
        left: &mut LeftUndone,
    ) -> Result<Vec<Self>> {
        let mut scan = Scan {
            rebuild,
            surveys: BTreeMap::new(),
            left,
        };
        for (name, rules) in endpoints {
            let survey = Self::begin(rebuild.engine, name.clone(), rules).await?;
            scan.surveys.insert(name, survey);
        }
        scan.erasures().await?;
        scan.records().await?;
        scan.lookups().await?;
        scan.receipts().await?;

        let mut surveys: Vec<_> = scan.surveys.into_values().collect();
        for survey in &mut surveys {
            survey.find_suspects()?;
        }
        Ok(surveys)
    }

    async fn begin(engine: &'a Engine, endpoint: EndpointName, rules: Rules) -> Result<Self> {
        // The table says what time it is, in case the operator's clock is ahead.
        let processed = [List::Settled(ReceiptState::Processed, endpoint.clone())];
        let mut newest_first = engine.table.list(&processed, ALL_TIME, Order::NewestFirst);
        let newest = newest_first.try_next().await?;
        let scanned_until = match newest {
            Some(newest) => newest.received.min(engine.now()) - RECORDING_MARGIN,
            None => *ALL_TIME.start(),
        };
        Ok(Self {
            table: &engine.table,
            endpoint,
            rules,
            scratch: Scratch::new()?,
            erased: BTreeSet::new(),
            scanned_until,
            unprocessed: BTreeMap::new(),
            receipts: 0,
            totals: Totals::default(),
            suspects: BTreeSet::new(),
            unreadable: BTreeMap::new(),
            damaged: BTreeMap::new(),
            counts_connected: false,
            removed_unread: BTreeSet::new(),
        })
    }

    fn take_in_record(&mut self, stored: &StoredRecord) -> Result<()> {
        let record = &stored.record;
        self.scratch.put_record(record, Version::Scanned)?;
        self.remember(record)?;
        for lookup in record.derived().lookups {
            self.scratch.match_lookup(&lookup)?;
        }
        if stored.is_damaged {
            self.suspects.insert(record.key().clone());
        }
        Ok(())
    }

    /// Suspects each record that is not what its receipts give. It may only have been written since.
    fn find_suspects(&mut self) -> Result<()> {
        let mut differing = Vec::new();
        self.scratch.for_each_key(|key| {
            let scanned = self.scratch.record(&key, Version::Scanned)?;
            if scanned != self.rebuilt(&key)? {
                differing.push(key);
            }
            Ok(())
        })?;
        self.suspects.extend(differing);
        Ok(())
    }
}

/// Hands each item to the survey of its endpoint.
struct Scan<'a, 'b> {
    rebuild: &'b Rebuild<'a>,
    surveys: BTreeMap<EndpointName, Survey<'a>>,
    left: &'b mut LeftUndone,
}

impl Scan<'_, '_> {
    async fn erasures(&mut self) -> Result<()> {
        let mut marks = self.rebuild.engine.table.scan_erased();
        while let Some(mark) = marks.next().await {
            if let Some(mark) = self.left.unless_damaged(mark)?
                && let Some(survey) = self.surveys.get_mut(&mark.endpoint)
            {
                survey.erased.insert(mark.object);
            }
        }
        Ok(())
    }

    async fn records(&mut self) -> Result<()> {
        self.rebuild.progress.begin(Stage::ReadingBooks);
        let mut records = self.rebuild.engine.table.scan_records();
        while let Some(stored) = records.next().await {
            self.rebuild.progress.advance(1);
            if let Some(stored) = self.left.unless_damaged(stored)?
                && let Some(survey) = self.surveys.get_mut(&stored.endpoint)
            {
                survey.take_in_record(&stored)?;
            }
        }
        Ok(())
    }

    async fn lookups(&mut self) -> Result<()> {
        let mut lookups = self.rebuild.engine.table.scan_lookups();
        while let Some(stored) = lookups.next().await {
            if let Some(stored) = self.left.unless_damaged(stored)?
                && let Some(survey) = self.surveys.get(&stored.endpoint)
            {
                survey.scratch.match_lookup(&stored.lookup)?;
            }
        }
        Ok(())
    }

    async fn receipts(&mut self) -> Result<()> {
        self.rebuild.progress.begin(Stage::ReadingReceipts);
        let mut receipts = self.rebuild.engine.table.scan_receipts();
        while let Some(receipt) = receipts.next().await {
            self.rebuild.progress.advance(1);
            match receipt {
                Ok(receipt) => {
                    if let Some(survey) = self.surveys.get_mut(&receipt.key.endpoint) {
                        survey.take_in(receipt).await?;
                    }
                }
                Err(StoreError::Damaged { key, why }) => match ReceiptKey::try_from(&key) {
                    Ok(key) => {
                        if let Some(survey) = self.surveys.get_mut(&key.endpoint) {
                            survey.damaged.insert(key, why);
                        }
                    }
                    Err(damage) => self.left.add(damage),
                },
                Err(trouble) => return Err(trouble.into()),
            }
        }
        Ok(())
    }
}
