//! Finds people, objects and events from whatever support has been handed.

use std::collections::BTreeSet;

use hookbook_store::{ReceiptKey, RecordKey};

use crate::columns::Queries;
use crate::{Owned, Person, PersonKey, Result, Snapshot, Window};

/// A search for part of a name gives at most this many names of each sort.
const PARTIAL: Window = Window::first(20);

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

/// What a search has found.
#[derive(Default)]
pub struct Found {
    /// Whether the query is the whole of each one's id or address. If not, parts of names were tried.
    pub is_exact: bool,
    /// The people.
    pub persons: Vec<Person>,
    /// The subscriptions, payments, refunds and disputes.
    pub objects: Vec<Owned<NamedObject>>,
    /// The events.
    pub events: Vec<ReceiptKey>,
    /// Whether more has the query within its name.
    pub has_more: bool,
}

/// An object that a search has found.
pub struct NamedObject {
    /// Names its record.
    pub key: RecordKey,
    /// What it was found by, in lower case.
    pub name: String,
    person: PersonKey,
}

impl Found {
    /// Tells whether it holds nothing.
    pub fn is_empty(&self) -> bool {
        self.persons.is_empty() && self.objects.is_empty() && self.events.is_empty()
    }

    /// Unlike an id, one person's whole name is often part of another's.
    fn has_someone_called(&self, name: &str) -> bool {
        let mut names = self
            .persons
            .iter()
            .filter_map(|person| person.identity.name.as_ref());
        names.any(|theirs| theirs.to_lowercase() == name)
    }
}

impl Snapshot {
    /// Finds everyone with this e-mail address, name, reference, id or invoice number, in any letter case.
    pub fn find_persons(&self, query: &str) -> Result<Vec<Person>> {
        self.each_person(&self.find_person_keys(query)?)
    }

    /// Finds whatever has the query as its name, or else within its name.
    pub fn search(&self, query: &str) -> Result<Found> {
        let [whole, bare] = spellings(query);
        if let Some(found) = self.exact_match(&whole)? {
            return Ok(found);
        }
        if bare != whole
            && let Some(found) = self.exact_match(&bare)?
        {
            return Ok(found);
        }
        if bare.is_empty() {
            return Ok(Found::default());
        }
        self.with_part_of_name(&bare)
    }

    pub(crate) fn find_person_keys(&self, query: &str) -> Result<Vec<PersonKey>> {
        let [whole, bare] = spellings(query);
        let keys = self.persons_named(&whole)?;
        if keys.is_empty() && bare != whole {
            return self.persons_named(&bare);
        }
        Ok(keys)
    }

    /// Returns what has this name, unless a search for it as part of a name could find more.
    fn exact_match(&self, name: &str) -> Result<Option<Found>> {
        let found = self.with_name(name)?;
        if found.is_empty() || found.has_someone_called(name) {
            return Ok(None);
        }
        Ok(Some(found))
    }

    fn with_name(&self, name: &str) -> Result<Found> {
        let sql = "SELECT endpoint, id, variant FROM receipts WHERE id = ? COLLATE NOCASE";
        let keys = self.persons_named(name)?;
        Ok(Found {
            is_exact: true,
            persons: self.each_person(&keys)?,
            objects: self.objects_named(name)?,
            events: self.file.select(sql, [name], |row| row.receipt_key())?,
            has_more: false,
        })
    }

    fn with_part_of_name(&self, part: &str) -> Result<Found> {
        let limit = PARTIAL.clause();
        let sql = format!(
            "SELECT DISTINCT name FROM names WHERE is_own = ? AND instr(name, ?) ORDER BY name {limit}"
        );
        let names = |is_own| {
            let names = self
                .file
                .select(&sql, (is_own, part), |row| row.get::<String>("name"));
            names.map(|names| PARTIAL.page(names))
        };
        let of_owners = names(false)?;
        let of_objects = names(true)?;
        let sql =
            format!("SELECT endpoint, id, variant FROM receipts WHERE instr(lower(id), ?) {limit}");
        let events = PARTIAL.page(self.file.select(&sql, [part], |row| row.receipt_key())?);

        let mut objects = Vec::new();
        let mut keys = BTreeSet::new();
        for name in &of_owners.rows {
            keys.extend(self.persons_named(name)?);
        }
        for name in &of_objects.rows {
            let named = self.objects_named(name)?;
            // A checkout or a charge has no page of its own, and leads to its person.
            if named.is_empty() {
                keys.extend(self.persons_named(name)?);
            }
            objects.extend(named);
        }
        Ok(Found {
            is_exact: false,
            persons: self.each_person(&keys)?,
            objects,
            events: events.rows,
            has_more: of_owners.has_more || of_objects.has_more || events.has_more,
        })
    }

    fn each_person<'a>(
        &self,
        keys: impl IntoIterator<Item = &'a PersonKey>,
    ) -> Result<Vec<Person>> {
        keys.into_iter().map(|key| self.person(key)).collect()
    }

    /// Users come first.
    fn persons_named(&self, name: &str) -> Result<Vec<PersonKey>> {
        let mut keys: Vec<PersonKey> = self
            .file
            .select(PERSONS_NAMED, [name], |row| row.id("person"))?;
        keys.sort_by_key(|key| key.reference().is_none());

        // A customer or a charge that has nothing of its own would only repeat the others.
        let mut with_anything = Vec::new();
        for key in &keys {
            if key.reference().is_some() || self.has_subscribed_or_paid(key)? {
                with_anything.push(key.clone());
            }
        }
        Ok(if with_anything.is_empty() {
            keys
        } else {
            with_anything
        })
    }

    fn has_subscribed_or_paid(&self, person: &PersonKey) -> Result<bool> {
        let sql = "SELECT 1 FROM subscriptions WHERE person = ?1
                   UNION ALL SELECT 1 FROM ledger WHERE person = ?1 LIMIT 1";
        Ok(self
            .file
            .find(sql, [person.as_str()], |_| Ok(()))?
            .is_some())
    }

    /// Finds the subscriptions, the money and the unpaid invoices that have this id or number.
    fn objects_named(&self, name: &str) -> Result<Vec<Owned<NamedObject>>> {
        let sql = "SELECT endpoint, kind, id, person FROM names JOIN objects ON number = object
                   WHERE name = ? AND is_own";
        let candidates = self.file.select(sql, [name], |row| {
            Ok(NamedObject {
                key: row.record_key()?,
                name: name.into(),
                person: row.id("person")?,
            })
        })?;
        let mut objects = Vec::new();
        for object in candidates {
            let record = self.record(&object.key)?;
            if record.view().is_some() || record.failed_payment().is_some() {
                objects.push(object);
            }
        }
        Ok(self
            .with_owners(Window::ALL.of(objects), |object| &object.person)?
            .rows)
    }
}

/// Returns the query as it is, and then without what a mail program or a receipt puts around it.
fn spellings(query: &str) -> [String; 2] {
    let whole = query.trim().to_lowercase();
    let address = whole.rsplit('<').next().unwrap_or_default();
    let bare = address
        .trim_start_matches("mailto:")
        .trim_matches(|character: char| character.is_whitespace() || "#>\"'.,".contains(character));
    let words = Vec::from_iter(bare.split_whitespace());
    let bare = words.join(" ");
    [whole, bare]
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
            ("Fern \u{a0} Labs", "fern labs"),
        ] {
            assert_eq!(spellings(pasted)[1], bare);
        }
    }
}
