//! What the events have done to each object, in the order in which they were created.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use hookbook_books::{Currency, Exponent, ObjectKey, Record, Statement};
use hookbook_providers::Provider;
use hookbook_store::{ReceiptKey, RecordKey};

use crate::columns::{Queries, json};
use crate::{PersonKey, Result, Snapshot, Window};

/// What the events of one second made of one object. They count together, since their order among
/// themselves is often unknown.
pub struct Transition {
    /// Names the object.
    pub key: RecordKey,
    /// When that was, in Unix seconds.
    pub at: i64,
    /// The events.
    pub events: Vec<ReceiptKey>,
    /// The object as the earlier events have it.
    pub before: Record,
    /// The object with these events too. It may be the same.
    pub after: Record,
    provider: &'static dyn Provider,
}

impl Transition {
    /// Says how many digits of its amounts are minor units.
    pub fn exponent(&self, currency: &Currency) -> Exponent {
        self.provider.exponent(currency)
    }
}

/// Some of the events about a person or a payment, and what they did.
pub struct Story {
    /// The events, from the latest to be created.
    pub events: Vec<ReceiptKey>,
    /// What they did, from the latest.
    pub transitions: Vec<Transition>,
    /// Whether there are earlier events.
    pub has_more: bool,
}

/// One event's word on an object.
struct Said {
    event: ReceiptKey,
    at: i64,
    statement: Statement,
}

impl Snapshot {
    /// Says what some of the events about a person did.
    pub fn story_of_person(&self, person: &PersonKey, window: Window) -> Result<Story> {
        self.story(&self.objects_of(std::slice::from_ref(person))?, window)
    }

    /// Says what an event did to each object that it names. One that is not processed names none.
    pub fn effects_of(&self, event: &ReceiptKey) -> Result<Vec<Transition>> {
        let sql = "SELECT object FROM receipts JOIN statements ON receipt = number
                   WHERE (endpoint, id, variant) = (?, ?, ?)";
        let columns = crate::file::columns_of(event);
        let objects = self.file.select(sql, columns, |row| row.get("object"))?;
        self.transitions(&objects, &BTreeSet::from([event]))
    }

    /// Numbers the objects of these persons, and those of their customers that only tell of them.
    pub(crate) fn objects_of(&self, persons: &[PersonKey]) -> Result<Vec<i64>> {
        let sql = "
            WITH theirs AS (
                SELECT number, customer, endpoint FROM objects WHERE person IN (SELECT value FROM json_each(?))
            )
            SELECT number FROM theirs
            UNION
            SELECT number FROM (SELECT DISTINCT customer, endpoint FROM theirs)
            CROSS JOIN objects USING (customer, endpoint)
            WHERE reference IS NULL
              AND NOT EXISTS (SELECT 1 FROM states WHERE object = number)
              AND NOT EXISTS (SELECT 1 FROM entries WHERE object = number)";
        Ok(self
            .file
            .select(sql, [json(&persons)], |row| row.get("number"))?)
    }

    pub(crate) fn story(&self, objects: &[i64], window: Window) -> Result<Story> {
        let sql = format!(
            "SELECT endpoint, id, variant, json_group_array(object) AS objects
             FROM statements JOIN receipts ON number = receipt
             WHERE object IN (SELECT value FROM json_each(?))
             GROUP BY number ORDER BY coalesce(created, arrived / 1000000) DESC, id DESC {}",
            window.clause()
        );
        let rows = self.file.select(&sql, [json(&objects)], |row| {
            Ok((row.receipt_key()?, row.json::<Vec<i64>>("objects")?))
        })?;
        let page = window.page(rows);
        let (events, named): (Vec<_>, Vec<_>) = page.rows.into_iter().unzip();
        let named = Vec::from_iter(BTreeSet::from_iter(named.concat()));
        Ok(Story {
            transitions: self.transitions(&named, &events.iter().collect())?,
            events,
            has_more: page.has_more,
        })
    }

    /// Returns the transitions of these objects in which any of these events has a part.
    fn transitions(
        &self,
        objects: &[i64],
        events: &BTreeSet<&ReceiptKey>,
    ) -> Result<Vec<Transition>> {
        let mut transitions = Vec::new();
        for &object in objects {
            transitions.extend(self.transitions_of(object, events)?);
        }
        transitions.sort_by_key(|step| Reverse((step.at, step.key.object.kind.generation())));
        Ok(transitions)
    }

    fn transitions_of(
        &self,
        object: i64,
        events: &BTreeSet<&ReceiptKey>,
    ) -> Result<Vec<Transition>> {
        let sql = "SELECT endpoint, kind, id FROM objects WHERE number = ?";
        let Some(key) = self.file.find(sql, [object], |row| row.record_key())? else {
            return Ok(Vec::new());
        };
        let provider = self.provider(&key.endpoint)?;
        let parent =
            |parent: &ObjectKey| self.record(&RecordKey::new(&key.endpoint, parent.clone()));

        let mut transitions = Vec::new();
        let mut record = Record::empty(key.object.clone());
        for together in self.said_of(object)?.chunk_by(|a, b| a.at == b.at) {
            let before = record.clone();
            let facts = together
                .iter()
                .filter_map(|said| said.statement.fact.clone());
            record = facts.fold(record, Record::with_fact);
            if together.iter().any(|said| events.contains(&said.event)) {
                transitions.push(Transition {
                    key: key.clone(),
                    at: together[0].at,
                    events: together.iter().map(|said| said.event.clone()).collect(),
                    before: before.inheriting(parent)?,
                    after: record.clone().inheriting(parent)?,
                    provider,
                });
            }
        }
        Ok(transitions)
    }

    fn said_of(&self, object: i64) -> Result<Vec<Said>> {
        let sql = "SELECT endpoint, id, variant, coalesce(created, arrived / 1000000) AS at, json
                   FROM statements JOIN receipts ON number = receipt
                   WHERE object = ? ORDER BY at, id, variant";
        Ok(self.file.select(sql, [object], |row| {
            Ok(Said {
                event: row.receipt_key()?,
                at: row.get("at")?,
                statement: row.json("json")?,
            })
        })?)
    }
}
