//! The books as a rebuild works them out, kept in a temporary SQLite file so that memory stays bounded.

use anyhow::Result;
use hookbook_books::{Fact, LookupKey, ObjectKey, Record};
use hookbook_store::RecordKey;
use rusqlite::{Connection, OptionalExtension, Row, params};

const PAGE: usize = 500;

pub(super) struct Scratch(Connection);

/// An empty name is a file that SQLite removes by itself, even when the process is killed.
pub(super) fn temporary_database(schema: &str) -> Result<Connection> {
    let database = Connection::open("")?;
    database.execute_batch(&format!(
        "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -32768; {schema}"
    ))?;
    Ok(database)
}

impl Scratch {
    pub(super) fn new() -> Result<Self> {
        let schema = "
            CREATE TABLE records (endpoint TEXT, kind TEXT, id TEXT, record TEXT, met DEFAULT 0, PRIMARY KEY (endpoint, kind, id));
            CREATE INDEX unmet ON records (met);
            CREATE TABLE pointers (endpoint TEXT, kind TEXT, id TEXT, by TEXT, value TEXT, PRIMARY KEY (endpoint, kind, id, by, value));";
        temporary_database(schema).map(Self)
    }

    pub(super) fn learn(&self, endpoint: &hookbook_books::EndpointName, fact: Fact) -> Result<()> {
        let key = fact.key();
        let record = serde_json::to_string(&self.record(endpoint, &key)?.with_fact(fact))?;
        let mut replace = self
            .0
            .prepare_cached("REPLACE INTO records VALUES (?, ?, ?, ?, 0)")?;
        Ok(replace
            .execute(params![endpoint, key.kind.to_string(), key.id, record])
            .map(drop)?)
    }

    fn record(&self, endpoint: &hookbook_books::EndpointName, key: &ObjectKey) -> Result<Record> {
        let mut select = self
            .0
            .prepare_cached("SELECT record FROM records WHERE (endpoint, kind, id) = (?, ?, ?)")?;
        let json: Option<String> = select
            .query_row(params![endpoint, key.kind.to_string(), key.id], |row| {
                row.get(0)
            })
            .optional()?;
        Ok(json
            .and_then(|json| Record::from_json(key.clone(), &json))
            .unwrap_or_else(|| Record::empty(key.clone())))
    }

    /// The folio as it should be. From now on it counts as met, and its pointers as expected.
    pub(super) fn meet(
        &self,
        RecordKey {
            endpoint,
            object: key,
        }: &RecordKey,
    ) -> Result<Record> {
        let (mut folio, kind) = (self.record(endpoint, key)?, key.kind.to_string());
        if let Some(parent) = folio.parent() {
            folio = folio.inheriting_from(&self.record(endpoint, &parent)?);
        }
        self.0
            .prepare_cached("UPDATE records SET met = 1 WHERE (endpoint, kind, id) = (?, ?, ?)")?
            .execute(params![endpoint, kind, key.id])?;
        for pointer in folio.derived().lookups.into_iter().map(|lookup| lookup.by) {
            let mut replace = self
                .0
                .prepare_cached("REPLACE INTO pointers VALUES (?, ?, ?, ?, ?)")?;
            replace.execute(params![
                endpoint,
                kind,
                key.id,
                pointer.kind(),
                pointer.value()
            ])?;
        }
        Ok(folio)
    }

    /// Some of the folios that have not been met.
    pub(super) fn unmet(&self) -> Result<Vec<RecordKey>> {
        self.0
            .prepare_cached("SELECT endpoint, kind, id FROM records WHERE met = 0 LIMIT ?")?
            .query_and_then([PAGE], target)?
            .collect()
    }

    /// Whether this pointer was expected. It is not any more.
    pub(super) fn tick_off(
        &self,
        pointer: &LookupKey,
        RecordKey {
            endpoint,
            object: key,
        }: &RecordKey,
    ) -> Result<bool> {
        let mut delete = self.0.prepare_cached(
            "DELETE FROM pointers WHERE (endpoint, kind, id, by, value) = (?, ?, ?, ?, ?)",
        )?;
        Ok(delete.execute(params![
            endpoint,
            key.kind.to_string(),
            key.id,
            pointer.kind(),
            pointer.value()
        ])? > 0)
    }

    /// Some of the pointers that are still expected.
    pub(super) fn expected_pointers(&self) -> Result<Vec<(LookupKey, RecordKey)>> {
        let pair = |row: &Row| {
            Ok((
                LookupKey::from_parts(&row.get::<_, String>(3)?, &row.get::<_, String>(4)?)
                    .ok_or(rusqlite::Error::InvalidQuery)?,
                target(row)?,
            ))
        };
        self.0
            .prepare_cached("SELECT * FROM pointers LIMIT ?")?
            .query_and_then([PAGE], pair)?
            .collect()
    }
}

fn target(row: &Row) -> Result<RecordKey> {
    Ok(RecordKey {
        endpoint: row.get(0)?,
        object: ObjectKey {
            kind: row.get::<_, String>(1)?.parse()?,
            id: row.get(2)?,
        },
    })
}
