//! Says whether a deployment is well, and what to do if it is not.

mod probe;
mod status;

pub use probe::{Probe, ProbeError};
pub(crate) use status::is_silent;
pub use status::{EndpointStatus, Problem, Status, status};
