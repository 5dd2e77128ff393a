//! How far an answer can be trusted.

use hookbook_books::EndpointName;
use jiff::Timestamp;
use rusqlite::Connection;
use serde::Serialize;

use crate::Result;
use crate::columns::Queries;

/// What an answer holds, and what it may lack.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Freshness {
    /// The answer holds the events that had been applied by then.
    #[serde(with = "jiff::fmt::serde::timestamp::second::required")]
    pub as_of: Timestamp,
    /// How many events still wait for the worker, and so are not in it.
    pub waiting: usize,
    /// How many have failed, and so are not in it.
    pub failed: usize,
    /// A sentence for each applied event that cannot be read any more, and so is not in it.
    pub damaged: Vec<String>,
    /// The endpoints whose books an earlier release worked out, so that the read API may differ.
    pub need_rebuild: Vec<EndpointName>,
}

impl Freshness {
    pub(crate) fn of(
        file: &Connection,
        as_of: Timestamp,
        need_rebuild: Vec<EndpointName>,
    ) -> Result<Self> {
        // The first condition lets SQLite use the index that leaves out the processed ones.
        let count = |state| {
            let sql = "SELECT count(*) FROM receipts WHERE state != 'processed' AND state = ?";
            file.query_row(sql, [state], |row| row.get(0))
        };
        let sql = "SELECT damage FROM receipts WHERE state != 'processed' AND state = 'damaged'";
        let mut damaged = file.select(sql, [], |row| row.get("damage"))?;
        damaged.sort();
        Ok(Self {
            as_of,
            waiting: count("received")?,
            failed: count("failed")?,
            damaged,
            need_rebuild,
        })
    }
}
