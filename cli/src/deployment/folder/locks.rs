//! Decides which process serves a data folder's table.
//!
//! The first to come is the *host*. Any other is its *guest*, and uses the host's emulators. A lock
//! goes with its process, however that ends.

use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use anstream::eprintln;

const HOST: &str = "lock";
const GUESTS: &str = "table.db.guests";
const GATE: &str = "table.db.gate";

/// The right to take a role. A new host keeps it until its note is written, so that no guest reads
/// the note of an earlier host.
pub(crate) struct Gate {
    folder: PathBuf,
    _file: File,
}

/// The right to open the table.
pub(crate) struct HostLock {
    _file: File,
    /// This is dropped last, so that whoever waits for it finds the folder free.
    guests: File,
}

/// Keeps a command that is the host from leaving.
pub(crate) struct GuestLock {
    _file: File,
}

/// What a process is to the folder.
pub(crate) enum Role {
    Host(HostLock),
    Guest(GuestLock),
}

impl Gate {
    /// Waits until no other process is taking a role.
    pub(super) fn enter(folder: &Path) -> io::Result<Self> {
        let file = File::create(folder.join(GATE))?;
        file.lock()?;
        Ok(Self {
            folder: folder.into(),
            _file: file,
        })
    }

    /// Becomes the host, or a guest if there is one.
    pub(crate) fn take_role(&self) -> io::Result<Role> {
        // This waits for a host that is just leaving.
        let guests = File::create(self.folder.join(GUESTS))?;
        guests.lock_shared()?;

        let host = File::create(self.folder.join(HOST))?;
        match host.try_lock() {
            Ok(()) => {
                guests.unlock()?;
                Ok(Role::Host(HostLock {
                    guests,
                    _file: host,
                }))
            }
            Err(TryLockError::WouldBlock) => Ok(Role::Guest(GuestLock { _file: guests })),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }
}

impl HostLock {
    /// Waits until every guest has left, and lets no other in.
    pub(super) fn wait_for_guests(&self) -> io::Result<()> {
        if self.guests.try_lock().is_err() {
            eprintln!("Waiting for the other commands that are using the local table.");
            self.guests.lock()?;
        }
        Ok(())
    }
}
