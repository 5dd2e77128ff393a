//! Hookbook's five Lambda functions. Each turns Lambda's events into calls to the engine, and the
//! results into replies and log lines.
//!
//! This crate never decides what becomes of an event or a notice, never scans the table, and names
//! no provider. `hookbook dev` runs these same handlers.

pub mod api;
mod batch;
pub mod courier;
mod environment;
pub mod logs;
mod problem;
pub mod receiver;
mod request;
pub mod scheduler;
pub mod worker;

pub use environment::engine_from_env;
