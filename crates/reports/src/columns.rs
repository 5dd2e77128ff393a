//! Runs queries, and reads the kinds of column that SQLite has no type for.

use std::error::Error;
use std::str::FromStr;

use hookbook_books::ObjectKey;
use hookbook_store::{ReceiptKey, RecordKey};
use rusqlite::types::{FromSql, Type, ValueRef};
use rusqlite::{Connection, Params, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// A row whose columns are read by name. Asking SQLite for the names of each row would take longer
/// than reading it.
pub(crate) struct Row<'a> {
    values: &'a rusqlite::Row<'a>,
    names: &'a [String],
}

impl Row<'_> {
    pub(crate) fn get<T: FromSql>(&self, column: &str) -> Result<T> {
        T::column_result(self.value(column)?).map_err(unreadable)
    }

    /// Reads one of the books' ids or names.
    pub(crate) fn id<T: From<String>>(&self, column: &str) -> Result<T> {
        self.get::<String>(column).map(T::from)
    }

    pub(crate) fn optional_id<T: From<String>>(&self, column: &str) -> Result<Option<T>> {
        Ok(self.get::<Option<String>>(column)?.map(T::from))
    }

    /// Reads a word from a closed list, such as a status.
    pub(crate) fn word<T: FromStr>(&self, column: &str) -> Result<T> {
        self.optional_word(column)?
            .ok_or_else(|| unreadable("a word is missing"))
    }

    pub(crate) fn optional_word<T: FromStr>(&self, column: &str) -> Result<Option<T>> {
        let parsed = self.text(column)?.map(str::parse).transpose();
        parsed.map_err(|_| unreadable("a word is unknown"))
    }

    /// Reads the columns `endpoint`, `id` and `variant` of a receipt.
    pub(crate) fn receipt_key(&self) -> Result<ReceiptKey> {
        let variant: String = self.get("variant")?;
        Ok(ReceiptKey {
            endpoint: self.id("endpoint")?,
            id: self.id("id")?,
            variant: (!variant.is_empty()).then_some(variant),
        })
    }

    /// Reads the columns `endpoint`, `kind` and `id` of an object.
    pub(crate) fn record_key(&self) -> Result<RecordKey> {
        let object = ObjectKey {
            kind: self.word("kind")?,
            id: self.id("id")?,
        };
        Ok(RecordKey::new(&self.id("endpoint")?, object))
    }

    pub(crate) fn json<T: DeserializeOwned>(&self, column: &str) -> Result<T> {
        serde_json::from_str(self.text(column)?.unwrap_or("null")).map_err(unreadable)
    }

    pub(crate) fn text(&self, column: &str) -> Result<Option<&str>> {
        self.value(column)?.as_str_or_null().map_err(unreadable)
    }

    fn value(&self, column: &str) -> Result<ValueRef<'_>> {
        match self.names.iter().position(|name| name == column) {
            Some(place) => self.values.get_ref(place),
            None => Err(rusqlite::Error::InvalidColumnName(column.into())),
        }
    }
}

/// Runs SQL, and prepares each text only once.
pub(crate) trait Queries {
    fn run(&self, sql: &str, parameters: impl Params) -> Result<()>;

    fn for_each<E: From<rusqlite::Error>>(
        &self,
        sql: &str,
        parameters: impl Params,
        visit: impl FnMut(&Row) -> Result<(), E>,
    ) -> Result<(), E>;

    fn select<T>(
        &self,
        sql: &str,
        parameters: impl Params,
        read: impl Fn(&Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        self.for_each(sql, parameters, |row| read(row).map(|one| all.push(one)))?;
        Ok(all)
    }

    /// Does as [`select`](Self::select), for a query that gives at most one row.
    fn find<T>(
        &self,
        sql: &str,
        parameters: impl Params,
        read: impl Fn(&Row) -> Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.select(sql, parameters, read)?.pop())
    }
}

impl Queries for Connection {
    fn run(&self, sql: &str, parameters: impl Params) -> Result<()> {
        self.prepare_cached(sql)?.execute(parameters)?;
        Ok(())
    }

    fn for_each<E: From<rusqlite::Error>>(
        &self,
        sql: &str,
        parameters: impl Params,
        mut visit: impl FnMut(&Row) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut query = self.prepare_cached(sql)?;
        let names = Vec::from_iter(query.column_names().into_iter().map(String::from));
        let mut rows = query.query(parameters)?;
        while let Some(values) = rows.next()? {
            let names = &names;
            visit(&Row { values, names })?;
        }
        Ok(())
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
