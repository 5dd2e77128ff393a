//! One object, folded from its statements.

use std::collections::BTreeMap;

use hookbook_books::{Details, EndpointName, ObjectKey, Policy, Record, RecordKind, Statement};
use hookbook_providers::{Provider, provider_of};
use hookbook_store::PinnedRules;
use rusqlite::Connection;

use super::number_of;
use crate::columns::{Queries, Row, json, unreadable};
use crate::{Error, Result};

pub(super) struct Object<'a> {
    pub(super) file: &'a Connection,
    pub(super) number: i64,
    pub(super) endpoint: EndpointName,
    pub(super) provider: &'static dyn Provider,
    pub(super) policy: &'a Policy,
    pub(super) statements: Vec<Statement>,
    /// What those give, with what it inherits.
    pub(super) record: Record,
    /// What they gave when its rows were last written.
    former: Record,
}

impl<'a> Object<'a> {
    /// Its parents must be up to date.
    pub(super) fn load(
        file: &'a Connection,
        number: i64,
        pins: &BTreeMap<EndpointName, PinnedRules>,
        policy: &'a Policy,
    ) -> Result<Self> {
        let sql =
            "SELECT endpoint, kind, id, record FROM objects LEFT JOIN records ON object = number
                   WHERE number = ?";
        let stored = file.find(sql, [number], |row| {
            Ok((row.id("endpoint")?, record_in(row)?))
        })?;
        let (endpoint, former): (EndpointName, _) = stored.ok_or(Error::Outdated)?;
        let pin = pins.get(&endpoint).ok_or(Error::Outdated)?;

        // The order is fixed, so that even two details which disagree give the same rows each time.
        let sql = "SELECT json FROM statements JOIN receipts ON number = receipt
                   WHERE object = ? ORDER BY created, id, variant";
        let statements: Vec<Statement> = file.select(sql, [number], |row| row.json("json"))?;
        let facts = statements.iter().filter_map(|said| said.fact.clone());
        let record = facts
            .fold(Record::empty(former.key().clone()), Record::with_fact)
            .inheriting(|parent| stored_record(file, &endpoint, parent))?;
        Ok(Self {
            file,
            number,
            endpoint,
            provider: provider_of(&pin.rules.format)?,
            policy,
            statements,
            record,
            former,
        })
    }

    pub(super) fn write_rows(&self) -> Result<()> {
        let record = (self.number, json(&self.record));
        self.file
            .run("REPLACE INTO records VALUES (?, ?)", record)?;
        self.write_parents()?;
        let plan = match self.kind() {
            RecordKind::Subscription => self.write_subscription()?,
            RecordKind::Payment | RecordKind::Refund | RecordKind::Dispute => self.write_money()?,
            _ => self.record.plan_bought(self.policy),
        };
        self.write_owner(plan)
    }

    /// Children take a plan or a share of tax from most parents, beside what they inherit.
    pub(super) fn may_change_its_children(&self) -> bool {
        let gives_only_heritage = matches!(self.kind(), RecordKind::Customer | RecordKind::Intent);
        !gives_only_heritage || !self.record.hands_down_same_as(&self.former)
    }

    /// Names the payment of a checkout, as it is now and as it was.
    pub(super) fn payments_that_take_its_plan(&self) -> Vec<ObjectKey> {
        if self.kind() != RecordKind::Checkout {
            return Vec::new();
        }
        let payments = [self.former.payment_id(), self.record.payment_id()];
        payments.iter().flatten().map(ObjectKey::from).collect()
    }

    pub(super) fn kind(&self) -> RecordKind {
        self.record.key().kind
    }

    /// Returns a detail as the newest event that has it gives it.
    pub(super) fn latest<'s, T>(&'s self, detail: impl Fn(&'s Details) -> Option<T>) -> Option<T> {
        let mut newest_first = self.statements.iter().rev();
        newest_first.find_map(|said| detail(&said.details))
    }

    fn write_parents(&self) -> Result<()> {
        self.file
            .run("DELETE FROM parents WHERE child = ?", [self.number])?;
        for parent in self.record.parents() {
            let parent = number_of(self.file, &self.endpoint, &parent)?;
            self.file
                .run("REPLACE INTO parents VALUES (?, ?)", [self.number, parent])?;
        }
        Ok(())
    }
}

/// Returns the record that the file has of an object, which may be empty.
pub(in crate::file) fn stored_record(
    file: &Connection,
    endpoint: &EndpointName,
    key: &ObjectKey,
) -> Result<Record> {
    let sql = "SELECT kind, id, record FROM objects JOIN records ON object = number
               WHERE (endpoint, kind, id) = (?, ?, ?)";
    let columns = [endpoint.as_str(), &key.kind.to_string(), key.id.as_str()];
    let stored = file.find(sql, columns, record_in)?;
    Ok(stored.unwrap_or_else(|| Record::empty(key.clone())))
}

fn record_in(row: &Row) -> rusqlite::Result<Record> {
    let key = ObjectKey {
        kind: row.word("kind")?,
        id: row.id("id")?,
    };
    match row.text("record")? {
        Some(json) => Record::from_json(key, json).ok_or_else(|| unreadable("a record is damaged")),
        None => Ok(Record::empty(key)),
    }
}
