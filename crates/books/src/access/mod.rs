//! What a user may do. It is worked out at each reading, from their records, the plans and the time.

mod features;
mod policy;

pub use features::{Allowance, Feature};
pub use policy::{Plan, Policy, Revocation};
