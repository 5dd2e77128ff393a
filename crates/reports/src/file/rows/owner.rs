//! Whose an object is, and the names that it can be found by.

use std::collections::BTreeSet;

use hookbook_books::{Contact, CustomerId, PlanName};
use rusqlite::params;

use super::object::Object;
use crate::columns::{Queries, json, text};
use crate::{PersonKey, Result};

impl Object<'_> {
    pub(super) fn write_owner(&self, plan: Option<PlanName>) -> Result<()> {
        self.file
            .run("DELETE FROM names WHERE object = ?", [self.number])?;
        if self.statements.is_empty() {
            let sql = "REPLACE INTO objects (number, endpoint, kind, id)
                       SELECT number, endpoint, kind, id FROM objects WHERE number = ?";
            return Ok(self.file.run(sql, [self.number])?);
        }

        self.file.run(
            "UPDATE objects
             SET (person, reference, customer, payment, plan, contact) = (?, ?, ?, ?, ?, ?)
             WHERE number = ?",
            params![
                self.person().as_str(),
                text(self.record.reference()),
                text(self.customer()),
                text(self.record.payment_id()),
                text(plan),
                self.latest_contact().as_ref().map(json),
                self.number,
            ],
        )?;
        for (names, is_own) in [(self.own_names(), true), (self.names_of_owner(), false)] {
            for name in names {
                // A customer's id is both, and counts as the owner's.
                let row = (self.number, name.trim().to_lowercase(), is_own);
                self.file.run("REPLACE INTO names VALUES (?, ?, ?)", row)?;
            }
        }
        Ok(())
    }

    fn customer(&self) -> Option<CustomerId> {
        let hinted = || self.latest(|details| details.customer.clone());
        self.record.customer().or_else(hinted)
    }

    /// Names whom the reports count the object under: the app's user, or else the provider's
    /// customer, or else a guest who is known only by one subscription or payment.
    fn person(&self) -> PersonKey {
        let Self {
            endpoint, record, ..
        } = self;
        if let Some(reference) = record.reference() {
            return PersonKey::user(&reference);
        }
        if let Some(customer) = self.customer() {
            return PersonKey::customer(endpoint, &customer);
        }
        let id = text(record.subscription_id()).or(text(record.payment_id()));
        let id = id.as_deref().unwrap_or(record.key().id.as_str());
        PersonKey::guest(endpoint, id)
    }

    fn contacts(&self) -> impl Iterator<Item = &Contact> {
        self.statements.iter().flat_map(|said| &said.contact)
    }

    /// An invoice may give only the address or only the name, and that does not clear the other.
    fn latest_contact(&self) -> Option<Contact> {
        let latest_with = |field: fn(&Contact) -> &Option<String>| {
            let latest = self
                .contacts()
                .filter(|contact| field(contact).is_some())
                .max();
            field(latest?).clone()
        };
        Some(Contact {
            at: self.contacts().max()?.at,
            email: latest_with(|contact| &contact.email),
            name: latest_with(|contact| &contact.name),
        })
    }

    fn own_names(&self) -> BTreeSet<String> {
        let mut names = BTreeSet::from([self.record.key().id.to_string()]);
        for said in &self.statements {
            names.extend(said.details.aliases.iter().cloned());
            names.extend(said.details.invoice_number.clone());
        }
        if let Some(money) = self.record.money() {
            names.extend(money.entries.iter().map(|entry| entry.id.to_string()));
        }
        names
    }

    /// An address or a name that the customer has since changed still finds them.
    fn names_of_owner(&self) -> BTreeSet<String> {
        let mut names = BTreeSet::from_iter(text(self.record.reference()));
        names.extend(text(self.customer()));
        for contact in self.contacts() {
            names.extend(contact.email.clone());
            names.extend(contact.name.clone());
        }
        names
    }
}
