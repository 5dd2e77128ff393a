//! What a survey knows of one endpoint. It is kept in a temporary file, so that memory stays
//! bounded.

use hookbook_books::{Fact, Lookup, ObjectKey, Record};
use hookbook_store::ReceiptKey;
use rusqlite::{Connection, OptionalExtension, Params, Result};
use serde::de::DeserializeOwned;

use crate::sqlite::{from_json, temporary_database, to_json, unreadable};

/// Keys, records, facts and lookups are all JSON. Nothing is ever committed, which is quickest.
const SCHEMA: &str = "
    CREATE TABLE records (key TEXT, version INTEGER, record TEXT, PRIMARY KEY (key, version));
    CREATE TABLE processed (receipt TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE pending (receipt TEXT, key TEXT, fact TEXT);
    CREATE INDEX pending_by_receipt ON pending (receipt);
    CREATE INDEX pending_by_key ON pending (key);
    CREATE TABLE fetches (cause TEXT, receipt TEXT, PRIMARY KEY (cause, receipt)) WITHOUT ROWID;
    CREATE TABLE unmatched_lookups (lookup TEXT PRIMARY KEY) WITHOUT ROWID;
    BEGIN;";

/// The versions that are kept of each record.
#[derive(Clone, Copy)]
pub(super) enum Version {
    /// It is as the table held it before any receipt was read.
    Scanned,
    /// It is as the survey last knew the table to hold it.
    Latest,
    /// It is what the processed receipts say of the object itself.
    Folded,
    /// It is what the void receipts say of it.
    Voided,
}

pub(super) struct Scratch(Connection);

impl Scratch {
    pub(super) fn new() -> Result<Self> {
        temporary_database(SCHEMA).map(Self)
    }

    /// Returns one version of a record, which may be empty.
    pub(super) fn record(&self, key: &ObjectKey, version: Version) -> Result<Record> {
        let sql = "SELECT record FROM records WHERE key = ? AND version = ?";
        let json: Option<String> = self
            .0
            .prepare_cached(sql)?
            .query_row((to_json(key)?, version as u8), |row| row.get(0))
            .optional()?;
        let Some(json) = json else {
            return Ok(Record::empty(key.clone()));
        };
        let record = Record::from_json(key.clone(), &json);
        record.ok_or_else(|| unreadable("a record cannot be read back"))
    }

    pub(super) fn put_record(&self, record: &Record, version: Version) -> Result<()> {
        let row = (to_json(record.key())?, version as u8, to_json(record)?);
        self.execute("REPLACE INTO records VALUES (?, ?, ?)", row)?;
        Ok(())
    }

    /// Merges a fact into one version of its record.
    pub(super) fn fold(&self, fact: Fact, version: Version) -> Result<()> {
        let record = self.record(&fact.key(), version)?;
        self.put_record(&record.with_fact(fact), version)
    }

    /// Calls `visit` with the key of each record that has any version.
    pub(super) fn for_each_key(
        &self,
        mut visit: impl FnMut(ObjectKey) -> Result<()>,
    ) -> Result<()> {
        let mut select = self.0.prepare("SELECT DISTINCT key FROM records")?;
        let mut keys = select.query_map([], from_json)?;
        keys.try_for_each(|key| visit(key?))
    }

    /// Notes that a receipt is processed. Returns false if that was known.
    pub(super) fn add_processed(&self, receipt: &ReceiptKey) -> Result<bool> {
        let sql = "INSERT OR IGNORE INTO processed VALUES (?)";
        Ok(self.execute(sql, [to_json(receipt)?])? > 0)
    }

    pub(super) fn is_processed(&self, receipt: &ReceiptKey) -> Result<bool> {
        let sql = "SELECT 1 FROM processed WHERE receipt = ?";
        self.0.prepare_cached(sql)?.exists([to_json(receipt)?])
    }

    /// Keeps a fact of a waiting receipt. It is not folded in, since its receipt may yet fail.
    pub(super) fn add_pending(&self, receipt: &ReceiptKey, fact: &Fact) -> Result<()> {
        let row = [to_json(receipt)?, to_json(&fact.key())?, to_json(fact)?];
        self.execute("INSERT INTO pending VALUES (?, ?, ?)", row)?;
        Ok(())
    }

    /// Forgets a receipt's pending facts, and names their records.
    pub(super) fn remove_pending(&self, receipt: &ReceiptKey) -> Result<Vec<ObjectKey>> {
        let sql = "DELETE FROM pending WHERE receipt = ? RETURNING key";
        self.select(sql, [to_json(receipt)?])
    }

    pub(super) fn pending_facts(&self, key: &ObjectKey) -> Result<Vec<Fact>> {
        self.select("SELECT fact FROM pending WHERE key = ?", [to_json(key)?])
    }

    pub(super) fn keys_with_pending_facts(&self) -> Result<Vec<ObjectKey>> {
        self.select("SELECT DISTINCT key FROM pending", [])
    }

    /// Notes that a receipt which is not void was fetched for another.
    pub(super) fn add_fetch(&self, cause: &ReceiptKey, receipt: &ReceiptKey) -> Result<()> {
        self.execute(
            "REPLACE INTO fetches VALUES (?, ?)",
            [to_json(cause)?, to_json(receipt)?],
        )?;
        Ok(())
    }

    /// Forgets the receipts that were fetched for this one, and names them.
    pub(super) fn remove_fetches(&self, cause: &ReceiptKey) -> Result<Vec<ReceiptKey>> {
        let sql = "DELETE FROM fetches WHERE cause = ? RETURNING receipt";
        self.select(sql, [to_json(cause)?])
    }

    /// Notes a lookup that is stored, or one that a record calls for. The two cancel out.
    pub(super) fn match_lookup(&self, lookup: &Lookup) -> Result<()> {
        let row = [to_json(lookup)?];
        let delete = "DELETE FROM unmatched_lookups WHERE lookup = ?";
        if self.execute(delete, row.clone())? == 0 {
            self.execute("INSERT INTO unmatched_lookups VALUES (?)", row)?;
        }
        Ok(())
    }

    pub(super) fn unmatched_lookups(&self) -> Result<Vec<Lookup>> {
        self.select("SELECT lookup FROM unmatched_lookups", [])
    }

    /// Returns how many rows were changed.
    fn execute(&self, sql: &str, parameters: impl Params) -> Result<usize> {
        self.0.prepare_cached(sql)?.execute(parameters)
    }

    fn select<T: DeserializeOwned>(&self, sql: &str, parameters: impl Params) -> Result<Vec<T>> {
        let mut statement = self.0.prepare_cached(sql)?;
        statement.query_map(parameters, from_json)?.collect()
    }
}
