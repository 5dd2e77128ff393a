//! Finds a person from whatever support has been handed.

use std::collections::BTreeSet;

use hookbook_books::{CustomerId, EndpointName, Reference};
use serde::Serialize;

use crate::columns::Queries;
use crate::{LedgerEntry, Result, Snapshot, Subscription};

/// A user of the app, or else one of the provider's customers, or else a guest.
#[derive(Debug, Serialize)]
pub struct Person {
    /// The app's own id for them.
    pub reference: Option<Reference>,
    /// Their latest e-mail address.
    pub email: Option<String>,
    /// Their latest name.
    pub name: Option<String>,
    /// Who they are to the providers.
    pub customers: Vec<Customer>,
    /// Their subscriptions, from the oldest.
    pub subscriptions: Vec<Subscription>,
    /// Their payments, refunds and disputes, from the oldest.
    pub entries: Vec<LedgerEntry>,
}

/// One of a provider's customers.
#[derive(Debug, Serialize)]
pub struct Customer {
    /// Whose books they are in.
    pub endpoint: EndpointName,
    /// The provider's id for them.
    pub id: CustomerId,
    /// The e-mail address that the provider has.
    pub email: Option<String>,
    /// The name that the provider has.
    pub name: Option<String>,
}

/// Finds the persons of the objects that have a name.
///
/// An attempt to collect is its payment's. A customer stands for everyone who pays through them, and
/// so does an object of theirs that has no reference.
const PERSONS_NAMED: &str = "
    WITH found AS MATERIALIZED (
        SELECT DISTINCT owner.person, owner.endpoint,
               iif(owner.kind = 'customer' OR owner.reference IS NULL, owner.customer, NULL) AS customer
        FROM names
        JOIN objects AS named ON named.number = names.object
        LEFT JOIN objects AS payment
            ON named.kind = 'intent' AND payment.person IS NOT NULL
            AND (payment.endpoint, payment.kind, payment.id) = (named.endpoint, 'payment', named.payment)
        JOIN objects AS owner ON owner.number = coalesce(payment.number, named.number)
        WHERE names.name = ?
    )
    SELECT person FROM found
    UNION
    SELECT objects.person FROM found CROSS JOIN objects USING (customer, endpoint)";

impl Snapshot {
    /// Finds everyone with this e-mail address, reference, id or invoice number, in any letter case.
    pub fn find_persons(&self, query: &str) -> Result<Vec<Person>> {
        let mut keys = BTreeSet::<String>::new();
        for name in spellings(query) {
            keys = BTreeSet::from_iter(
                self.file
                    .select(PERSONS_NAMED, [name], |row| row.get("person"))?,
            );
            if !keys.is_empty() {
                break;
            }
        }
        let mut persons = Vec::new();
        for key in &keys {
            persons.push(self.person(key)?);
        }
        persons.sort_by_key(|person| person.reference.is_none());
        // A customer or a charge that has nothing of its own would only repeat the others.
        if persons.iter().any(Person::has_anything) {
            persons.retain(Person::has_anything);
        }
        Ok(persons)
    }

    fn person(&self, key: &str) -> Result<Person> {
        let sql = "SELECT reference FROM objects WHERE person = ? LIMIT 1";
        let reference = self
            .file
            .find(sql, [key], |row| row.optional_id("reference"))?;
        Ok(Person {
            reference: reference.flatten(),
            email: self.contact_of(key, "email")?,
            name: self.contact_of(key, "name")?,
            customers: self.customers_of(key)?,
            subscriptions: self.subscriptions_of(key)?,
            entries: self.entries_of(key)?,
        })
    }

    fn customers_of(&self, person: &str) -> Result<Vec<Customer>> {
        let sql = "
            SELECT DISTINCT theirs.endpoint, theirs.customer,
                   own.contact ->> 'email' AS email, own.contact ->> 'name' AS name
            FROM objects AS theirs
            LEFT JOIN objects AS own
                ON (own.endpoint, own.kind, own.id) = (theirs.endpoint, 'customer', theirs.customer)
            WHERE theirs.person = ? AND theirs.customer IS NOT NULL
            ORDER BY 1, 2";
        Ok(self.file.select(sql, [person], |row| {
            Ok(Customer {
                endpoint: row.id("endpoint")?,
                id: row.id("customer")?,
                email: row.get("email")?,
                name: row.get("name")?,
            })
        })?)
    }

    /// Returns their latest `email` or `name`. A customer's own comes before what was typed elsewhere.
    fn contact_of(&self, person: &str, field: &str) -> Result<Option<String>> {
        let sql = "
            SELECT coalesce(own.contact ->> ?2, theirs.contact ->> ?2) AS found
            FROM objects AS theirs
            LEFT JOIN objects AS own
                ON (own.endpoint, own.kind, own.id) = (theirs.endpoint, 'customer', theirs.customer)
            WHERE theirs.person = ?1 AND found IS NOT NULL
            ORDER BY own.contact ->> 'at' DESC, theirs.contact ->> 'at' DESC, found LIMIT 1";
        Ok(self
            .file
            .find(sql, [person, field], |row| row.get("found"))?)
    }
}

impl Person {
    fn has_anything(&self) -> bool {
        self.reference.is_some() || !self.subscriptions.is_empty() || !self.entries.is_empty()
    }
}

/// Returns the query as it is, and then without what a mail program or a receipt puts around it.
fn spellings(query: &str) -> [String; 2] {
    let whole = query.trim().to_lowercase();
    let address = whole.rsplit('<').next().unwrap_or_default();
    let bare = address
        .trim_start_matches("mailto:")
        .trim_matches(|character: char| character.is_whitespace() || "#>\"'.,".contains(character));
    [whole.clone(), bare.into()]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_pasted_around_a_name_is_dropped() {
        for (pasted, bare) in [
            ("Ada L. <Ada@Example.com>", "ada@example.com"),
            ("mailto:ada@example.com.", "ada@example.com"),
            (" #A1B2-0007\n", "a1b2-0007"),
        ] {
            assert_eq!(spellings(pasted)[1], bare);
        }
    }
}
