//! A person, with all that is theirs.

use std::collections::BTreeMap;

use hookbook_books::{Currency, CustomerId, EndpointName, Exponent};
use serde::Serialize;

use crate::columns::Queries;
use crate::{Identity, LedgerEntry, Page, PersonKey, Result, Snapshot, Subscription, Window};

/// A user of the app, or else one of the provider's customers, or else a guest.
#[derive(Debug, Serialize)]
pub struct Person {
    /// What they are called.
    #[serde(flatten)]
    pub identity: Identity,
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

impl Snapshot {
    /// Returns all that is known of a person, which may be nothing.
    pub fn person(&self, key: &PersonKey) -> Result<Person> {
        Ok(Person {
            identity: self.identity(key)?,
            customers: self.customers_of(key)?,
            subscriptions: self.subscriptions_of(key)?,
            entries: self.entries_of(key)?,
        })
    }

    /// Lists whoever has paid, subscribed or been granted a plan, from the latest to pay or to change.
    pub fn persons(&self, window: Window) -> Result<Page<Person>> {
        let sql = format!(
            "SELECT person FROM (
                 SELECT object, at FROM entries
                 UNION ALL SELECT object, at FROM changes WHERE at <= now()
                 UNION ALL SELECT number, 0 FROM objects WHERE kind = 'grant' AND reference IS NOT NULL
             )
             CROSS JOIN objects ON number = object
             GROUP BY person ORDER BY max(at) DESC, person {}",
            window.clause()
        );
        let keys = self.file.select(&sql, [], |row| row.id("person"))?;
        window.page(keys).try_map(|key| self.person(&key))
    }

    fn customers_of(&self, person: &PersonKey) -> Result<Vec<Customer>> {
        let sql = "
            SELECT DISTINCT theirs.endpoint, theirs.customer,
                   own.contact ->> 'email' AS email, own.contact ->> 'name' AS name
            FROM objects AS theirs
            LEFT JOIN objects AS own
                ON (own.endpoint, own.kind, own.id) = (theirs.endpoint, 'customer', theirs.customer)
            WHERE theirs.person = ? AND theirs.customer IS NOT NULL
            ORDER BY 1, 2";
        Ok(self.file.select(sql, [person.as_str()], |row| {
            Ok(Customer {
                endpoint: row.id("endpoint")?,
                id: row.id("customer")?,
                email: row.get("email")?,
                name: row.get("name")?,
            })
        })?)
    }
}

impl Person {
    /// Returns the e-mail address of one of their customers, unless it is their own.
    pub fn other_address_of<'a>(&self, customer: &'a Customer) -> Option<&'a str> {
        if customer.email == self.identity.email {
            return None;
        }
        customer.email.as_deref()
    }

    /// Adds up what they have paid, less refunds and disputes, in each currency.
    pub fn net_paid(&self) -> BTreeMap<(&Currency, Exponent), i64> {
        let mut sums = BTreeMap::<_, i64>::new();
        for entry in &self.entries {
            let sum = sums.entry((&entry.currency, entry.exponent)).or_default();
            *sum = sum.saturating_add(entry.amount);
        }
        sums
    }
}
