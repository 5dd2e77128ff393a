//! Puts receipts into the file, and takes them out.

use hookbook_books::SubscriptionId;
use hookbook_store::{Receipt, ReceiptKey, ReceiptState};
use rusqlite::{Connection, params};

use super::reading::Outcome;
use super::rows::StaleObjects;
use crate::Result;
use crate::columns::{Queries, text};

pub(super) struct Intake<'a> {
    file: &'a Connection,
    /// The objects whose statements have changed.
    pub(super) stale: StaleObjects<'a>,
}

impl<'a> Intake<'a> {
    pub(super) fn new(file: &'a Connection) -> Self {
        let stale = StaleObjects::new(file);
        Self { file, stale }
    }

    /// Puts in a receipt that the file does not have.
    pub(super) fn take_in(&mut self, outcome: Outcome) -> Result<()> {
        match outcome {
            Outcome::Counts(receipt, statements) => {
                let subscription = receipt.subscription.as_ref();
                self.put(&receipt, ReceiptState::Processed, subscription)?;
                let number = self.file.last_insert_rowid();
                for (key, statement) in statements {
                    let object = self.stale.add(&receipt.key.endpoint, &key)?;
                    let row = (object, number, statement);
                    self.file
                        .run("INSERT INTO statements VALUES (?, ?, ?)", row)?;
                }
                Ok(())
            }
            // A further attempt could give it a subscription, and no update would notice.
            Outcome::Idle(receipt, state) => self.put(&receipt, state, None),
            Outcome::Damaged(key, why) => self.put_damaged(&key, &why),
        }
    }

    pub(super) fn forget(&mut self, key: &ReceiptKey) -> Result<()> {
        let sql = "DELETE FROM receipts WHERE (endpoint, id, variant) = (?, ?, ?) RETURNING number";
        if let Some(number) = self
            .file
            .find(sql, columns_of(key), |row| row.get("number"))?
        {
            self.stale.add_those_stated_by(number)?;
            self.file
                .run("DELETE FROM statements WHERE receipt = ?", [number])?;
        }
        Ok(())
    }

    fn put(
        &self,
        receipt: &Receipt,
        state: ReceiptState,
        subscription: Option<&SubscriptionId>,
    ) -> Result<()> {
        let [endpoint, id, variant] = columns_of(&receipt.key);
        Ok(self.file.run(
            "INSERT INTO receipts
                 (endpoint, id, variant, state, type, origin, created, arrived, subscription)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                endpoint,
                id,
                variant,
                state.to_string(),
                receipt.kind,
                receipt.origin.to_string(),
                receipt.created.map(|at| at.as_second()),
                receipt.received.as_microsecond(),
                text(subscription),
            ],
        )?)
    }

    fn put_damaged(&self, key: &ReceiptKey, why: &str) -> Result<()> {
        let [endpoint, id, variant] = columns_of(key);
        let damage = format!("event {key} is damaged: {why}");
        Ok(self.file.run(
            "INSERT INTO receipts (endpoint, id, variant, state, damage)
             VALUES (?, ?, ?, 'damaged', ?)",
            [endpoint, id, variant, &damage],
        )?)
    }
}

/// Returns a key as the table `receipts` has it.
pub(crate) fn columns_of(key: &ReceiptKey) -> [&str; 3] {
    let variant = key.variant.as_deref().unwrap_or_default();
    [key.endpoint.as_str(), key.id.as_str(), variant]
}
