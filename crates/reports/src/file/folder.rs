//! The folder that holds the report file, and the lock on updating it.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;
use std::time::Duration;

use hookbook_engine::{Progress, Stage};
use rusqlite::Connection;
use tokio::time::sleep;

use crate::{Error, Result};

const FILE: &str = "reports.db";
/// SQLite keeps these beside the file.
const COMPANIONS: [&str; 2] = ["reports.db-wal", "reports.db-shm"];
const TRY_AGAIN_AFTER: Duration = Duration::from_millis(50);

/// With a write-ahead log, no reader holds up an update. What is deleted is overwritten, since it
/// may be personal. The cache is 32 MiB.
const SETTINGS: &str = "
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    PRAGMA secure_delete = ON;
    PRAGMA cache_size = -32768;";
const PREPARED_STATEMENTS: usize = 64;

pub(super) struct Folder(PathBuf);

/// The right to change the file. The system takes it back from a process that is killed.
pub(super) struct Lock {
    _held: File,
}

impl Folder {
    pub(super) fn create(path: PathBuf) -> Result<Self> {
        let folder = Self(path);
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        let created = builder.recursive(true).create(&folder.0);
        // The folder may lie inside a repository.
        created
            .and_then(|()| folder.private_file(".gitignore")?.write_all(b"*\n"))
            .map_err(|cause| folder.unusable(cause))?;
        Ok(folder)
    }

    /// Waits until no other command is changing the file.
    pub(super) async fn lock(&self, progress: &dyn Progress) -> Result<Lock> {
        let file = self.private_file("lock");
        let file = file.map_err(|cause| self.unusable(cause))?;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Lock { _held: file }),
                Err(TryLockError::WouldBlock) => progress.begin(Stage::WaitingForReportFile),
                Err(TryLockError::Error(cause)) => return Err(self.unusable(cause)),
            }
            sleep(TRY_AGAIN_AFTER).await;
        }
    }

    /// Opens the file, which is empty if it was not there.
    pub(super) fn open_file(&self, _: &Lock) -> Result<Connection> {
        let path = self.0.join(FILE);
        // SQLite would let anyone read it. Closing a handle on a file that is open would drop
        // SQLite's locks on that, so only a new one is touched.
        if !path.exists() {
            self.remove(COMPANIONS)?;
            self.private_file(FILE)
                .map_err(|cause| self.unusable(cause))?;
        }
        let file = Connection::open(path)?;
        file.execute_batch(SETTINGS)?;
        file.set_prepared_statement_cache_capacity(PREPARED_STATEMENTS);
        Ok(file)
    }

    /// Whoever is reading the file goes on with the one that they have open.
    pub(super) fn remove_file(&self, _: &Lock) -> Result<()> {
        self.remove([FILE])
    }

    fn remove<const N: usize>(&self, names: [&str; N]) -> Result<()> {
        for name in names {
            if let Err(cause) = fs::remove_file(self.0.join(name))
                && cause.kind() != ErrorKind::NotFound
            {
                return Err(self.unusable(cause));
            }
        }
        Ok(())
    }

    fn private_file(&self, name: &str) -> io::Result<File> {
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        options
            .write(true)
            .create(true)
            .truncate(false)
            .open(self.0.join(name))
    }

    fn unusable(&self, cause: io::Error) -> Error {
        let path = self.0.clone();
        Error::Folder { path, cause }
    }
}
