//! A temporary database, for work that may not fit in memory.

use rusqlite::Connection;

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
