//! An operator's own SQL, over the documented views.

mod functions;

use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::types::ValueRef;
use rusqlite::{ErrorCode, Row};
use serde::ser::{Serialize, Serializer};
use serde_json::Value;

pub(crate) use functions::define_views;

use crate::{Error, Result, Snapshot};

/// An answer is held in memory, and a query that recurs may never end.
const MAX_ROWS: usize = 1_000_000;

const ONLY_SELECT: &str = "only one SELECT is allowed, over the views customers, subscriptions, \
                           ledger, mrr_changes and events";

/// What a query gave.
#[derive(Debug, PartialEq)]
pub struct Rows {
    /// The name of each column.
    pub columns: Vec<String>,
    /// The values of each row, which are nulls, numbers and texts.
    pub values: Vec<Vec<Value>>,
}

impl Rows {
    /// Returns a name that two columns have, if there is one. A JSON object could hold only one.
    pub fn repeated_column(&self) -> Option<&str> {
        let mut columns = self.columns.iter().enumerate();
        let (_, name) = columns.find(|(place, name)| self.columns[..*place].contains(name))?;
        Some(name)
    }
}

/// Writes an object for each row, with its columns in order.
impl Serialize for Rows {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        struct Named<'a>(&'a [String], &'a [Value]);
        impl Serialize for Named<'_> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_map(self.0.iter().zip(self.1))
            }
        }
        serializer.collect_seq(self.values.iter().map(|row| Named(&self.columns, row)))
    }
}

impl Snapshot {
    /// Runs one `SELECT`. Anything that writes, attaches or sets something is refused.
    pub fn sql(&self, query: &str) -> Result<Rows> {
        // This takes time, and only that view needs it.
        if query.to_lowercase().contains("mrr_changes") {
            functions::define_movement_of(self)?;
        }
        self.file.authorizer(Some(allow_only_reading));
        let rows = self.run_query(query);
        self.file
            .authorizer(None::<fn(AuthContext) -> Authorization>);
        rows
    }

    fn run_query(&self, query: &str) -> Result<Rows> {
        let mut statement = self.file.prepare(query).map_err(blame)?;
        // SQLite asks no leave for `VACUUM` before it runs.
        if statement.column_count() == 0 || !statement.readonly() {
            return Err(Error::Sql(ONLY_SELECT.into()));
        }
        let columns: Vec<_> = statement
            .column_names()
            .into_iter()
            .map(String::from)
            .collect();
        let read = |row: &Row| {
            (0..columns.len())
                .map(|place| row.get_ref(place).map(to_json))
                .collect()
        };
        let rows = statement.query_map([], read).map_err(blame)?;
        let values: Vec<_> = rows
            .take(MAX_ROWS + 1)
            .collect::<Result<_, _>>()
            .map_err(blame)?;
        if values.len() > MAX_ROWS {
            let message = format!("the query gives more than {MAX_ROWS} rows; add a LIMIT");
            return Err(Error::Sql(message));
        }
        Ok(Rows { columns, values })
    }
}

fn allow_only_reading(context: AuthContext) -> Authorization {
    match context.action {
        AuthAction::Select
        | AuthAction::Read { .. }
        | AuthAction::Recursive
        | AuthAction::Function { .. } => Authorization::Allow,
        _ => Authorization::Deny,
    }
}

/// Tells the file's faults from the query's.
fn blame(error: rusqlite::Error) -> Error {
    match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => error.into(),
        Some(ErrorCode::AuthorizationForStatementDenied) => Error::Sql(ONLY_SELECT.into()),
        _ if matches!(error, rusqlite::Error::MultipleStatement) => Error::Sql(ONLY_SELECT.into()),
        _ => Error::Sql(error.to_string()),
    }
}

fn to_json(value: ValueRef) -> Value {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) if number.is_finite() => number.into(),
        ValueRef::Real(infinite) => infinite.to_string().into(),
        ValueRef::Text(bytes) => String::from_utf8_lossy(bytes).into(),
        ValueRef::Blob(bytes) => hex::encode(bytes).into(),
    }
}
