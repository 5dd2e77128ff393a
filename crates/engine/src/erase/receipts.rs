//! Finds the events that are about the customers, and removes their bodies.

use futures::StreamExt;
use hookbook_books::{EndpointName, Reading};
use hookbook_store::{Receipt, ReceiptKey, ReceiptState, RecordKey, StoreError, Table};

use super::Erasure;
use crate::read::reading_if_any;
use crate::{Result, Stage};

impl Erasure<'_> {
    /// Adds to the marked objects until a whole scan finds no other. Each scan follows one more
    /// link: from a customer to an invoice, and from that to its intent.
    pub(super) async fn follow_all_links(&mut self) -> Result<()> {
        self.progress.begin(Stage::FindingCustomerData);
        let mut known = 0;
        while known < self.marked.len() {
            known = self.marked.len();
            self.follow_links().await?;
        }
        Ok(())
    }

    /// Adds the objects that are named by any event about a marked object.
    async fn follow_links(&mut self) -> Result<()> {
        let table = &self.engine.table;
        let mut receipts = table.scan_receipts();
        while let Some(receipt) = receipts.next().await {
            self.progress.advance(1);
            if let Some(receipt) = self.left.unless_damaged(receipt)?
                && let Some(rules) = self.endpoints.get(&receipt.key.endpoint)
                && let Some(reading) = reading_if_any(table, &receipt, rules).await?
                && self.has_marked_owner(&receipt.key.endpoint, &reading)
            {
                let keys = reading
                    .objects()
                    .map(|object| RecordKey::new(&receipt.key.endpoint, object.clone()));
                self.marked.extend(keys);
            }
        }
        Ok(())
    }

    fn has_marked_owner(&self, endpoint: &EndpointName, reading: &Reading) -> bool {
        let mut owners = reading.owners().into_iter();
        owners.any(|owner| {
            self.marked
                .contains(&RecordKey::new(endpoint, owner.clone()))
        })
    }

    /// Leaves a scrubbed reading in the place of each body that is the customers'. An event that
    /// has come since the objects were marked may name another, and then it looks again.
    pub(super) async fn remove_bodies(&mut self) -> Result<()> {
        self.progress.begin(Stage::RemovingBodies);
        let mut known = 0;
        while known < self.marked.len() {
            known = self.marked.len();
            let mut receipts = self.engine.table.scan_receipts();
            while let Some(receipt) = receipts.next().await {
                self.progress.advance(1);
                if let Some(receipt) = self.left.unless_damaged(receipt)? {
                    self.remove_body_if_theirs(receipt).await?;
                }
            }
        }
        Ok(())
    }

    async fn remove_body_if_theirs(&mut self, receipt: Receipt) -> Result<()> {
        let endpoint = &receipt.key.endpoint;
        let Some(rules) = self.endpoints.get(endpoint) else {
            return Ok(());
        };
        let reading = reading_if_any(&self.engine.table, &receipt, rules).await?;
        if let Some(reading) = &reading {
            self.erase_if_granted_to_user(&receipt.key, reading).await?;
            self.resume_grant(&receipt, reading).await?;
        }
        // An empty reading may only mean that the endpoint has no rules. If it gets some, a receipt
        // that waits must fail by name, and not pass for one that says nothing.
        let is_processed = receipt.state == ReceiptState::Processed;
        let reading = reading
            .filter(|reading| is_processed || *reading != Reading::default())
            .map(Reading::scrubbed);
        if !self.is_theirs(&receipt, reading.as_ref()).await? {
            return Ok(());
        }

        if let Some(reading) = &reading {
            self.mark_new_objects(endpoint, reading).await?;
            let records = reading.records();
            self.records
                .extend(records.map(|object| RecordKey::new(endpoint, object)));
        }
        remove_body(&self.engine.table, &receipt.key, reading.as_ref()).await?;
        self.receipts.insert(receipt.key);
        Ok(())
    }

    /// Tells whether an event is about one of the customers. Where its provider cannot say whom it
    /// is about, it counts if it holds one of their ids as a whole string.
    async fn is_theirs(&mut self, receipt: &Receipt, reading: Option<&Reading>) -> Result<bool> {
        let table = &self.engine.table;
        if let Some(reading) = reading
            && !reading.owners().is_empty()
        {
            return Ok(self.has_marked_owner(&receipt.key.endpoint, reading));
        }

        let bytes = match table.body(receipt).await {
            Ok(Some(bytes)) => bytes,
            Ok(None) => {
                // An earlier run may have been cut off before it deleted the body's chunks.
                table.delete_removed_body(receipt).await?;
                return Ok(false);
            }
            // It could be anyone's, and an operator has given it up.
            Err(StoreError::Damaged { .. }) if receipt.state == ReceiptState::Void => {
                return Ok(true);
            }
            Err(StoreError::Damaged { why, .. }) => {
                let advice = "so nothing says whose it is; void it, and erase again";
                self.left
                    .add_damaged_event(&receipt.key, format!("{why}, {advice}"));
                return Ok(false);
            }
            Err(trouble) => return Err(trouble.into()),
        };
        let json = hookbook_verify::payload(&bytes, receipt.is_form)?;
        let mut quoted_ids = self
            .subjects
            .customers
            .iter()
            .map(|id| serde_json::json!(id).to_string());
        Ok(quoted_ids.any(|id| json.get().contains(&id)))
    }

    async fn mark_new_objects(&mut self, endpoint: &EndpointName, reading: &Reading) -> Result<()> {
        for object in reading.objects() {
            self.mark(RecordKey::new(endpoint, object.clone())).await?;
        }
        Ok(())
    }

    pub(super) async fn mark(&mut self, key: RecordKey) -> Result<()> {
        if self.marked.insert(key.clone()) {
            self.engine
                .table
                .mark_erased(&key, self.engine.now())
                .await?;
        }
        Ok(())
    }
}

/// Reads the receipt anew for each try, since a worker may have settled it meanwhile.
pub(super) async fn remove_body(
    table: &Table,
    key: &ReceiptKey,
    scrubbed: Option<&Reading>,
) -> Result<()> {
    while let Some(mut receipt) = table.receipt(key).await? {
        if table.erase_body(&mut receipt, scrubbed).await? {
            table.delete_removed_body(&receipt).await?;
            break;
        }
    }
    Ok(())
}
