//! Keeps a process from noting the same thing in the table more than once a minute.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use jiff::{SignedDuration, Timestamp};

/// Remembers when each subject was last noted. Subjects come from the settings, so they are few.
#[derive(Default)]
pub struct Throttle(Mutex<BTreeMap<String, Timestamp>>);

impl Throttle {
    /// What is noted through a throttle may have happened again this much later.
    pub(crate) const PERIOD: SignedDuration = SignedDuration::from_mins(1);

    /// Tells whether the subject may be noted now, and if so takes it that it is.
    pub(crate) fn allows(&self, subject: String, now: Timestamp) -> bool {
        let mut noted = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let is_due = noted
            .get(&subject)
            .is_none_or(|&last| now.duration_since(last).abs() >= Self::PERIOD);
        if is_due {
            noted.insert(subject, now);
        }
        is_due
    }

    /// Forgets the subjects that begin with this, and returns the rest of each.
    pub(crate) fn forget(&self, start: &str) -> Vec<String> {
        let mut noted = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let forgotten = noted.extract_if(.., |subject, _| subject.starts_with(start));
        forgotten
            .map(|(subject, _)| subject[start.len()..].into())
            .collect()
    }
}
