//! A temporary database, for work that may not fit in memory.

use std::error::Error;

use rusqlite::types::Type;
use rusqlite::{Connection, Row};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Nothing in it needs to survive a crash. The cache is 32 MiB.
const SETTINGS: &str =
    "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -32768;";

/// Opens a database with these tables. SQLite removes its file, even if the process is killed.
pub(crate) fn temporary_database(schema: &str) -> rusqlite::Result<Connection> {
    // An empty path asks SQLite for a temporary file.
    let database = Connection::open("")?;
    database.execute_batch(SETTINGS)?;
    database.execute_batch(schema)?;
    Ok(database)
}

/// Writes a value for a column.
pub(crate) fn to_json(value: &impl Serialize) -> rusqlite::Result<String> {
    serde_json::to_string(value)
        .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
}

/// Reads the row's one column.
pub(crate) fn from_json<T: DeserializeOwned>(row: &Row) -> rusqlite::Result<T> {
    let json: String = row.get(0)?;
    serde_json::from_str(&json).map_err(unreadable)
}

/// Says that a column does not hold what was written to it.
pub(crate) fn unreadable(cause: impl Into<Box<dyn Error + Send + Sync>>) -> rusqlite::Error {
    rusqlite::Error::FromSqlConversionFailure(0, Type::Text, cause.into())
}
