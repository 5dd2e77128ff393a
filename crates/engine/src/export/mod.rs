//! Writes the ledger as CSV, and the events as JSON Lines.

mod events;
mod ledger;

pub use events::events;
pub use ledger::ledger;
