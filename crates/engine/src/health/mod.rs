//! Says whether a deployment is well, and what to do if it is not.

#[cfg(feature = "sqlite")]
mod plans;
mod probe;
mod silence;
#[cfg(feature = "sqlite")]
mod status;
#[cfg(feature = "sqlite")]
mod upgrade;

pub use probe::{Probe, ProbeError};
pub(crate) use silence::is_silent;
#[cfg(feature = "sqlite")]
pub use status::{Effort, EndpointStatus, Problem, Status, status};
