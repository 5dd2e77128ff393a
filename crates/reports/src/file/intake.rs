//! Puts receipts into the file, and takes them out.

use std::collections::BTreeMap;

use hookbook_books::{EndpointName, ObjectKey, Statement};
use hookbook_engine::{ReadError, reading_of};
use hookbook_store::{PinnedRules, Receipt, ReceiptKey, ReceiptState, StoreError, Table};
use rusqlite::{Connection, params};

use super::rows::StaleObjects;
use crate::Result;
use crate::columns::{Queries, json, text};

pub(super) struct Intake<'a> {
    pub(super) file: &'a Connection,
    pub(super) table: &'a Table,
    pub(super) pins: &'a BTreeMap<EndpointName, PinnedRules>,
    /// The objects whose statements have changed.
    pub(super) stale: StaleObjects<'a>,
}

impl Intake<'_> {
    /// Puts in a receipt that the file does not have.
    pub(super) async fn take_in(&mut self, read: Result<Receipt, StoreError>) -> Result<()> {
        let mut receipt = match read {
            Ok(receipt) => receipt,
            Err(StoreError::Damaged { key, why }) => {
                let nameless = |_| ReceiptKey::new(EndpointName::default(), key.to_string().into());
                return self
                    .put_damaged(&ReceiptKey::try_from(&key).unwrap_or_else(nameless), &why);
            }
            Err(trouble) => return Err(trouble.into()),
        };
        if receipt.is_probe() {
            return Ok(());
        }

        let mut statements = BTreeMap::new();
        match (receipt.state, self.pins.get(&receipt.key.endpoint)) {
            (ReceiptState::Processed, Some(PinnedRules { rules, .. })) => {
                match reading_of(self.table, &receipt, rules).await {
                    Ok(reading) => statements = reading.into_statements(rules),
                    Err(ReadError::Damaged(why) | ReadError::Unreadable(why)) => {
                        return self.put_damaged(&receipt.key, &why);
                    }
                    Err(not_its_fault) => return Err(not_its_fault.into()),
                }
            }
            // Its books have begun since this update did, so it waits for the next.
            (ReceiptState::Processed, None) => receipt.state = ReceiptState::Received,
            _ => {}
        }
        self.put(&receipt, statements)
    }

    fn put(&mut self, receipt: &Receipt, statements: BTreeMap<ObjectKey, Statement>) -> Result<()> {
        let [endpoint, id, variant] = columns_of(&receipt.key);
        // In any other state, a further attempt could change it unseen.
        let is_processed = receipt.state == ReceiptState::Processed;
        self.file.run(
            "INSERT INTO receipts
                 (endpoint, id, variant, state, type, origin, created, received, subscription)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                endpoint,
                id,
                variant,
                receipt.state.to_string(),
                receipt.kind,
                receipt.origin.to_string(),
                receipt.created.map(|at| at.as_second()),
                receipt.received.as_second(),
                text(receipt.subscription.as_ref().filter(|_| is_processed)),
            ],
        )?;
        let number = self.file.last_insert_rowid();

        for (key, statement) in statements {
            let object = self.stale.add(&receipt.key.endpoint, &key)?;
            let row = params![object, number, json(&statement)];
            self.file
                .run("INSERT INTO statements VALUES (?, ?, ?)", row)?;
        }
        Ok(())
    }

    fn put_damaged(&mut self, key: &ReceiptKey, why: &str) -> Result<()> {
        let [endpoint, id, variant] = columns_of(key);
        let damage = format!("event {key} is damaged: {why}");
        Ok(self.file.run(
            "INSERT INTO receipts (endpoint, id, variant, state, damage)
             VALUES (?, ?, ?, 'damaged', ?)",
            [endpoint, id, variant, &damage],
        )?)
    }

    pub(super) fn forget(&mut self, key: &ReceiptKey) -> Result<()> {
        let sql = "SELECT number FROM receipts WHERE (endpoint, id, variant) = (?, ?, ?)";
        let Some(number) = self
            .file
            .find(sql, columns_of(key), |row| row.get::<_, i64>(0))?
        else {
            return Ok(());
        };
        self.stale.add_those_stated_by(number)?;
        self.file
            .run("DELETE FROM statements WHERE receipt = ?", [number])?;
        Ok(self
            .file
            .run("DELETE FROM receipts WHERE number = ?", [number])?)
    }
}

/// Returns a key as the table `receipts` has it.
pub(super) fn columns_of(key: &ReceiptKey) -> [&str; 3] {
    let variant = key.variant.as_deref().unwrap_or_default();
    [key.endpoint.as_str(), key.id.as_str(), variant]
}
