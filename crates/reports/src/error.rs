//! Why a question has no answer.

use std::io;
use std::path::PathBuf;

use hookbook_engine::query::QueryError;
use hookbook_engine::{ReadError, SettingsError};
use hookbook_providers::UnknownFormat;
use hookbook_store::StoreError;
use rusqlite::ErrorCode;

/// The result of a question.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a question has no answer. Each message is whole, and is written for an operator.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The table or the settings could not be read, or the question makes no sense.
    #[error(transparent)]
    Engine(#[from] hookbook_engine::Error),
    /// SQLite failed, or the file does not hold what was written to it.
    #[error("the report file failed: {0}")]
    File(rusqlite::Error),
    /// The file was made by another release, under other rules, or from another table.
    #[error("the report file is out of date")]
    Outdated,
    /// The file's folder cannot be used.
    #[error("cannot keep the report file in {}: {cause}", path.display())]
    Folder {
        /// The folder.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// No time zone has this name.
    #[error("there is no time zone {0:?}; use a name such as America/Los_Angeles or UTC")]
    UnknownZone(String),
    /// The name is that of a fixed offset, and is easily taken for a region's clocks.
    #[error("{0:?} has no summer time; name a city, such as America/New_York or America/Denver")]
    ZoneWithoutSummerTime(String),
    /// An operator's SQL is wrong, or is not allowed.
    #[error("{0}")]
    Sql(String),
    /// The rates make an amount that no number holds.
    #[error("the converted total is too large; check the rates in [reports]")]
    TooLargeToConvert,
    /// The ledger could not be written to where it goes.
    #[error(transparent)]
    Output(#[from] csv::Error),
}

impl Error {
    /// Tells whether a new file might do better. It would not on a full disk, for instance.
    pub(crate) fn calls_for_new_file(&self) -> bool {
        match self {
            Self::Outdated => true,
            Self::File(error) => !matches!(
                error.sqlite_error_code(),
                Some(
                    ErrorCode::DiskFull
                        | ErrorCode::OutOfMemory
                        | ErrorCode::DatabaseBusy
                        | ErrorCode::SystemIoFailure
                )
            ),
            _ => false,
        }
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::File(error)
    }
}

/// Lets `?` take the errors that the engine's own is made of.
macro_rules! from_engine {
    ($($cause:ty),+) => {$(
        impl From<$cause> for Error {
            fn from(cause: $cause) -> Self {
                Self::Engine(cause.into())
            }
        }
    )+};
}
from_engine!(
    StoreError,
    SettingsError,
    ReadError,
    QueryError,
    UnknownFormat
);
