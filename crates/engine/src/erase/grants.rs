//! Finds the grants of the customers' users. A grant names no customer, only a reference.

use std::collections::BTreeSet;

use hookbook_books::{LookupKey, Reading, RecordKind, Reference};
use hookbook_store::{Receipt, ReceiptKey, RecordKey};

use super::Erasure;
use super::receipts::remove_body;
use crate::Result;

impl Erasure<'_> {
    /// Leaves alone a reference that another customer has too, since a buyer may claim any. This
    /// follows the storing of the marks, so of two erasures at once, one sees the other's.
    pub(super) async fn find_users(&mut self, references: BTreeSet<Reference>) -> Result<()> {
        for reference in references {
            if !self.is_another_customers(&reference).await? {
                self.users.insert(reference);
            }
        }
        Ok(())
    }

    /// Erases the grant that an event gives to one of the users, even if the event is void or waits.
    /// If the grant has passed to someone else since, only this event is erased.
    pub(super) async fn erase_if_granted_to_user(
        &mut self,
        key: &ReceiptKey,
        reading: &Reading,
    ) -> Result<()> {
        let Some((grant, user)) = reading.grantee() else {
            return Ok(());
        };
        if !self.users.contains(user) {
            return Ok(());
        }
        let table = &self.engine.table;
        let grant = RecordKey::new(&key.endpoint, grant);
        let holder = table.record(&grant).await?.record.reference();
        if holder.is_none_or(|holder| self.users.contains(&holder)) {
            return self.mark(grant).await;
        }
        remove_body(table, key, Some(&reading.clone().scrubbed())).await?;
        self.receipts.insert(key.clone());
        Ok(())
    }

    /// Takes up a grant that an earlier run marked and was cut off from. That run may have scrubbed
    /// the only event that said whose it is.
    pub(super) async fn resume_grant(
        &mut self,
        receipt: &Receipt,
        reading: &Reading,
    ) -> Result<()> {
        let table = &self.engine.table;
        for grant in reading
            .records()
            .filter(|key| key.kind == RecordKind::Grant)
        {
            let grant = RecordKey::new(&receipt.key.endpoint, grant);
            if !table.is_erased(&grant).await? {
                continue;
            }
            let holder = table.record(&grant).await?.record.reference();
            if holder.is_some() || !receipt.is_erased() {
                self.marked.insert(grant);
            }
        }
        Ok(())
    }

    /// Returns the references of the customers, and of their subscriptions and purchases.
    pub(super) async fn references(&self) -> Result<BTreeSet<Reference>> {
        let mut keys = Vec::new();
        for key in &self.marked {
            if key.object.kind == RecordKind::Customer {
                keys.extend(self.children_of(key).await?);
                keys.push(key.clone());
            }
        }
        let records = self.engine.table.records(&keys).await?;
        Ok(records
            .iter()
            .filter_map(|stored| stored.record.reference())
            .collect())
    }

    /// Tells whether a customer who is not being erased has this reference.
    async fn is_another_customers(&self, reference: &Reference) -> Result<bool> {
        let table = &self.engine.table;
        let by = LookupKey::Reference(reference.clone());
        let keys = table.look_up_everywhere(&by).await?;
        let mut customers = BTreeSet::new();
        for stored in table.records(&keys).await? {
            let parents = stored.record.parents().into_iter();
            let its_customers = parents.filter(|parent| parent.kind == RecordKind::Customer);
            customers.extend(its_customers.map(|key| RecordKey::new(&stored.endpoint, key)));
        }
        for customer in customers.difference(&self.marked) {
            if !table.is_erased(customer).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
