//! Finds the grants of the customers' users. A grant names no customer, only a reference.

use std::collections::BTreeSet;

use hookbook_books::{LookupKey, RecordKind, Reference};
use hookbook_store::{RecordKey, StoredRecord};

use super::Erasure;
use crate::Result;

impl Erasure<'_> {
    /// Leaves alone a reference that another customer has too, since a buyer may claim any.
    pub(super) async fn find_grants(&mut self) -> Result<()> {
        for reference in self.references().await? {
            let records = self.records_of_user(&reference).await?;
            if records
                .iter()
                .any(|stored| self.is_another_customers(stored))
            {
                continue;
            }
            for key in records.iter().map(StoredRecord::key) {
                if key.object.kind == RecordKind::Grant
                    && self.endpoints.contains_key(&key.endpoint)
                {
                    self.marked.insert(key);
                }
            }
        }
        Ok(())
    }

    /// Returns the references of the customers, and of their subscriptions and purchases.
    async fn references(&self) -> Result<BTreeSet<Reference>> {
        let mut keys = Vec::new();
        for key in &self.marked {
            if key.object.kind == RecordKind::Customer {
                keys.extend(self.children_of(key).await?);
                keys.push(key.clone());
            }
        }
        let records = self.engine.records(&keys).await?;
        Ok(records
            .iter()
            .filter_map(|stored| stored.record.reference())
            .collect())
    }

    /// Reads on past a damaged record, which a query for access would not.
    pub(super) async fn records_of_user(&self, reference: &Reference) -> Result<Vec<StoredRecord>> {
        let by = LookupKey::Reference(reference.clone());
        let keys = self.engine.table.look_up_everywhere(&by).await?;
        Ok(self.engine.records(&keys).await?)
    }

    fn is_another_customers(&self, stored: &StoredRecord) -> bool {
        stored.record.parents().into_iter().any(|parent| {
            let is_customer = parent.kind == RecordKind::Customer;
            is_customer
                && !self
                    .marked
                    .contains(&RecordKey::new(&stored.endpoint, parent))
        })
    }
}
