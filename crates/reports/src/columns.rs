//! Reads and writes the kinds of column that SQLite has no type for.

use std::error::Error;
use std::str::FromStr;

use rusqlite::types::Type;
use rusqlite::{Connection, Params, Result, Row};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Reads a row's columns by name.
pub(crate) trait Columns {
    /// Reads one of the books' ids or names.
    fn id<T: From<String>>(&self, column: &str) -> Result<T>;

    fn optional_id<T: From<String>>(&self, column: &str) -> Result<Option<T>>;

    /// Reads a word from a closed list, such as a status.
    fn word<T: FromStr>(&self, column: &str) -> Result<T>;

    fn optional_word<T: FromStr>(&self, column: &str) -> Result<Option<T>>;

    fn json<T: DeserializeOwned>(&self, column: &str) -> Result<T>;
}

impl Columns for Row<'_> {
    fn id<T: From<String>>(&self, column: &str) -> Result<T> {
        self.get::<_, String>(column).map(T::from)
    }

    fn optional_id<T: From<String>>(&self, column: &str) -> Result<Option<T>> {
        Ok(self.get::<_, Option<String>>(column)?.map(T::from))
    }

    fn word<T: FromStr>(&self, column: &str) -> Result<T> {
        self.optional_word(column)?
            .ok_or_else(|| unreadable("a word is missing"))
    }

    fn optional_word<T: FromStr>(&self, column: &str) -> Result<Option<T>> {
        let word = self.get_ref(column)?.as_str_or_null()?;
        let parsed = word.map(str::parse).transpose();
        parsed.map_err(|_| unreadable("a word is unknown"))
    }

    fn json<T: DeserializeOwned>(&self, column: &str) -> Result<T> {
        serde_json::from_str(self.get_ref(column)?.as_str()?).map_err(unreadable)
    }
}

/// Runs statements, each of which is prepared only once.
pub(crate) trait Queries {
    fn run(&self, sql: &str, parameters: impl Params) -> Result<()>;

    fn select<T>(
        &self,
        sql: &str,
        parameters: impl Params,
        read: impl FnMut(&Row) -> Result<T>,
    ) -> Result<Vec<T>>;

    /// Does as [`select`](Self::select), for a statement that gives at most one row.
    fn find<T>(
        &self,
        sql: &str,
        parameters: impl Params,
        read: impl FnMut(&Row) -> Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.select(sql, parameters, read)?.pop())
    }
}

impl Queries for Connection {
    fn run(&self, sql: &str, parameters: impl Params) -> Result<()> {
        self.prepare_cached(sql)?.execute(parameters)?;
        Ok(())
    }

    fn select<T>(
        &self,
        sql: &str,
        parameters: impl Params,
        read: impl FnMut(&Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut statement = self.prepare_cached(sql)?;
        statement.query_map(parameters, read)?.collect()
    }
}

/// Writes an id or a word that may be absent.
pub(crate) fn text(value: Option<impl ToString>) -> Option<String> {
    value.map(|value| value.to_string())
}

pub(crate) fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("plain data has string keys")
}

/// Says that a column does not hold what was written to it.
pub(crate) fn unreadable(cause: impl Into<Box<dyn Error + Send + Sync>>) -> rusqlite::Error {
    rusqlite::Error::FromSqlConversionFailure(0, Type::Text, cause.into())
}
