//! Writes the events as JSON Lines.

mod events;

pub use events::events;
