//! Says whether a deployment is well, and what to do if it is not.
//!
//! The scheduler's alarms and an operator's `status` go by the same checks, but only `status` can
//! see the secrets.

mod backlog;
mod enabled_events;
mod probe;
mod refusals;
mod silence;
#[cfg(feature = "sqlite")]
mod status;

pub(crate) use backlog::{note_taken, stalled_destinations};
pub use enabled_events::{EnabledEvents, enabled_events};
pub use probe::{NoProbe, Probe};
pub use refusals::SignedRefusal;
pub(crate) use refusals::{note_copy, refusing_since};
pub(crate) use silence::is_silent;
#[cfg(feature = "sqlite")]
pub use status::{Effort, EndpointStatus, Problem, Status, count_in_words, status};

/// No list is read further than this.
pub(crate) const MAX_COUNTED: usize = 10_000;
