//! The books as a rebuild works them out. They are kept in a temporary file, so that memory stays
//! bounded.

use std::error::Error;

use hookbook_books::{EndpointName, Fact, Record};
use hookbook_store::{RecordKey, StoredLookup};
use rusqlite::types::Type;
use rusqlite::{Connection, OptionalExtension, Result, Row};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::sqlite::temporary_database;

/// Keys, records and lookups are all JSON.
const SCHEMA: &str = "
    CREATE TABLE records (key TEXT PRIMARY KEY, record TEXT, is_compared DEFAULT 0);
    CREATE INDEX compared ON records (is_compared);
    CREATE TABLE expected_lookups (lookup TEXT PRIMARY KEY) WITHOUT ROWID;";

pub(super) struct Scratch(Connection);

impl Scratch {
    pub(super) fn new() -> Result<Self> {
        temporary_database(SCHEMA).map(Self)
    }

    /// Merges a fact into its record.
    pub(super) fn merge(&self, endpoint: &EndpointName, fact: Fact) -> Result<()> {
        let key = RecordKey::new(endpoint, fact.key());
        let record = self.record(&key)?.with_fact(fact);
        let mut replace = self
            .0
            .prepare_cached("REPLACE INTO records (key, record) VALUES (?, ?)")?;
        replace.execute([to_json(&key)?, to_json(&record)?])?;
        Ok(())
    }

    /// Returns a record as the table should hold it, with its parent's state.
    pub(super) fn record_with_inheritance(&self, key: &RecordKey) -> Result<Record> {
        let record = self.record(key)?;
        let Some(parent) = record.parent() else {
            return Ok(record);
        };
        let parent = self.record(&RecordKey::new(&key.endpoint, parent))?;
        Ok(record.inheriting_from(&parent))
    }

    /// Returns what the facts say of the object itself, which may be nothing.
    fn record(&self, key: &RecordKey) -> Result<Record> {
        let mut select = self
            .0
            .prepare_cached("SELECT record FROM records WHERE key = ?")?;
        let json: Option<String> = select
            .query_row([to_json(key)?], |row| row.get(0))
            .optional()?;
        let Some(json) = json else {
            return Ok(Record::empty(key.object.clone()));
        };
        let record = Record::from_json(key.object.clone(), &json);
        record.ok_or_else(|| unreadable("a record cannot be read back"))
    }

    pub(super) fn mark_compared(&self, key: &RecordKey) -> Result<()> {
        let mut update = self
            .0
            .prepare_cached("UPDATE records SET is_compared = 1 WHERE key = ?")?;
        update.execute([to_json(key)?])?;
        Ok(())
    }

    pub(super) fn any_record_not_compared(&self) -> Result<Option<RecordKey>> {
        let mut select = self
            .0
            .prepare_cached("SELECT key FROM records WHERE is_compared = 0 LIMIT 1")?;
        select.query_row([], from_json).optional()
    }

    pub(super) fn expect_lookup(&self, lookup: &StoredLookup) -> Result<()> {
        let mut replace = self
            .0
            .prepare_cached("REPLACE INTO expected_lookups VALUES (?)")?;
        replace.execute([to_json(lookup)?])?;
        Ok(())
    }

    /// Stops expecting a lookup, and tells whether it was expected.
    pub(super) fn tick_off(&self, lookup: &StoredLookup) -> Result<bool> {
        let mut delete = self
            .0
            .prepare_cached("DELETE FROM expected_lookups WHERE lookup = ?")?;
        Ok(delete.execute([to_json(lookup)?])? > 0)
    }

    pub(super) fn any_expected_lookup(&self) -> Result<Option<StoredLookup>> {
        let mut select = self
            .0
            .prepare_cached("SELECT lookup FROM expected_lookups LIMIT 1")?;
        select.query_row([], from_json).optional()
    }
}

fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value)
        .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
}

/// Reads the row's one column.
fn from_json<T: DeserializeOwned>(row: &Row) -> Result<T> {
    let json: String = row.get(0)?;
    serde_json::from_str(&json).map_err(unreadable)
}

fn unreadable(cause: impl Into<Box<dyn Error + Send + Sync>>) -> rusqlite::Error {
    rusqlite::Error::FromSqlConversionFailure(0, Type::Text, cause.into())
}
