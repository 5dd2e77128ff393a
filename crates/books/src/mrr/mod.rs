//! Monthly recurring revenue (MRR): what the subscriptions that are running bring in a month.
//!
//! Each subscription's events give the [changes](MrrChange) to its MRR. The changes of all the
//! customers add up to each month's [`Metrics`].

mod history;
mod interval;
mod month;
mod pricing;
mod timeline;

pub use history::{Certainty, Mrr, MrrChange, TrialOutcome, mrr_changes};
pub use interval::Interval;
pub use month::{Month, NotAMonth};
pub use pricing::{Discount, Pricing, Rate, Reduction};
pub use timeline::{Metrics, MrrMove, MrrMovement, Tally, Timeline};
