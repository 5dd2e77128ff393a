//! What a run has come across so far.

use std::collections::HashSet;

use hookbook_books::{EventId, ObjectId};
use sha2::{Digest, Sha256};

/// One thing to remember.
pub(super) enum Mark<'a> {
    /// The provider lists this event.
    Listed(&'a EventId),
    /// A thin event has arrived that names this one as its twin.
    Twin(&'a EventId),
    /// A thin event has arrived that names no twin, and has this type, object and Unix second.
    Thin(&'a str, &'a ObjectId, i64),
    /// This payment has been compared.
    Compared(&'a ObjectId),
}

impl Mark<'_> {
    /// Shortens the mark to eight bytes, so that a month of them can be kept.
    fn hash(&self) -> u64 {
        let text = match self {
            Self::Listed(event) => event.to_string(),
            Self::Twin(event) => format!("twin {event}"),
            Self::Thin(event_type, object, second) => {
                format!("thin {event_type} {object} {second}")
            }
            Self::Compared(payment) => format!("compared {payment}"),
        };
        let mut start = [0; 8];
        start.copy_from_slice(&Sha256::digest(text)[..8]);
        u64::from_be_bytes(start)
    }
}

/// A set of marks.
pub(super) struct Seen {
    all: HashSet<u64>,
    /// Those that have been added since the last checkpoint.
    pub(super) unsaved: Vec<u64>,
}

impl Seen {
    pub(super) fn from_saved(hashes: Vec<u64>) -> Self {
        Self {
            all: hashes.into_iter().collect(),
            unsaved: Vec::new(),
        }
    }

    pub(super) fn add(&mut self, mark: Mark) {
        let hash = mark.hash();
        if self.all.insert(hash) {
            self.unsaved.push(hash);
        }
    }

    pub(super) fn has(&self, mark: Mark) -> bool {
        self.all.contains(&mark.hash())
    }
}
